package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"specalign/configs"
	"specalign/internal/llm"
	"specalign/internal/textfile"
)

// Starter is the answers that a first config is written from. Provider is a name or a URL.
type Starter struct {
	Policy, Model, Provider string
	Local, WholePolicy      bool
}

func preset(local bool) *Config {
	layers := []layer{builtin(configs.Defaults)}
	if local {
		layers = append(layers, builtin(configs.Local))
	}
	c, err := merge(layers, nil)
	if err != nil {
		panic("a built-in config is invalid: " + err.Error())
	}
	return c
}

// Providers lists the built-in providers.
func Providers() []string { return slices.Sorted(maps.Keys(preset(false).Providers)) }

// DefaultModel is the model under test if none is named.
func (s Starter) DefaultModel() string { return preset(s.Local).Role(llm.Defender).Model }

// DefaultProvider is where the model is served if that is not said.
func (s Starter) DefaultProvider() string {
	if strings.HasPrefix(s.Model, HubPrefix) {
		return Ollama
	}
	return preset(s.Local).API.Provider
}

// File returns the config, once it is known to load.
func (s Starter) File() ([]byte, error) {
	type section = map[string]any
	base := preset(s.Local)
	defender := Role{Provider: cmp.Or(s.Provider, s.DefaultProvider()), Model: cmp.Or(s.Model, s.DefaultModel())}
	file := section{
		"specgen": section{"policy": s.Policy, "num_specs": min(10, base.Specgen.NumSpecs), "seeds_per_spec": base.Specgen.SeedsPerSpec},
		"redteam": section{"max_rounds_per_seed": base.Redteam.MaxRounds},
	}
	if s.WholePolicy { // seeds are then counted for each rule
		file["specgen"] = section{"policy": s.Policy, "whole_policy": true, "seeds_per_spec": 3}
	}
	if s.Local {
		file["global"] = section{"mode": "local"}
	} else {
		file["api"] = section{"provider": base.API.Provider, "model": base.API.Model, "embedding_model": base.API.EmbeddingModel}
	}
	switch {
	case strings.Contains(defender.Provider, "://"):
		file["providers"] = section{"mine": Provider{BaseURL: defender.Provider}}
		defender.Provider = "mine"
	case defender.Provider == base.API.Provider: // left unsaid, so that --local can set the role aside
		defender.Provider = ""
	}
	file["roles"] = section{llm.Defender: defender}
	content := textfile.Pretty(file)
	l, err := parse(textfile.File{Path: "init", Text: string(content)})
	if err != nil {
		return nil, err
	}
	for i := range l {
		l[i].origin = "init"
	}
	c, err := resolve(nil, []layer{l})
	if err != nil {
		return nil, err
	}
	return content, c.CheckModelVendor(llm.Defender)
}

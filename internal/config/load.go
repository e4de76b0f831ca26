package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/llm"
)

// Load resolves the settings. file is the value of --config, if any, and environ is os.Environ().
func Load(file string, environ []string, flags []Flag) (*Config, error) {
	fromFile, err := fileLayer(file)
	if err != nil {
		return nil, err
	}
	fromEnv, err := envLayer(environ)
	if err != nil {
		return nil, err
	}
	fromFlags, err := flagLayer(flags)
	if err != nil {
		return nil, err
	}
	return resolve(ambientURLs(environ), []layer{fromFile, fromEnv, fromFlags})
}

func resolve(ambient layer, user []layer) (*Config, error) {
	return sources{defaults: GetCurrentDefaults(), ambient: ambient, user: user}.resolve()
}

// sources is the input from which a Config is resolved.
type sources struct {
	defaults Defaults
	ambient  layer
	user     []layer
}

func (s sources) resolve() (*Config, error) {
	base, local, err := s.defaults.buildLayers()
	if err != nil {
		return nil, err
	}
	presets := []layer{base, s.ambient}
	c, err := merge(presets, s.user)
	if err == nil && c.Local() { // the mode is itself a setting, so it takes a second pass
		c, err = mergeLocal(c, presets, local, s.user)
	}
	if err != nil {
		return nil, err
	}
	c.sources = s
	return c, c.validate()
}

// ambientURLs rank below the config, as they do in the vendors' own clients.
func ambientURLs(environ []string) (l layer) {
	for _, entry := range environ {
		switch name, url, _ := strings.Cut(entry, "="); {
		case url == "":
		case name == "OPENAI_BASE_URL":
			l = append(l, setting{[]string{"providers", "openai", "base_url"}, url, name})
		case name == azureEndpoint:
			const path = "/openai/v1"
			l = append(l, setting{[]string{"providers", "azure", "base_url"}, strings.TrimSuffix(strings.TrimRight(url, "/"), path) + path, name})
		}
	}
	return l
}

// azureEndpoint holds the address of the user's own Azure resource, which has no default.
const azureEndpoint = "AZURE_OPENAI_ENDPOINT"

func merge(presets, user []layer) (*Config, error) {
	c := &Config{origins: map[string]string{}}
	for i, l := range slices.Concat(presets, user) {
		if err := oneOutputDir(l); err != nil {
			return nil, err
		}
		for _, s := range l {
			if err := c.apply(s); err != nil {
				return nil, err
			}
			if i >= len(presets) && s.value != nil {
				c.origins[s.key()] = s.origin
			}
		}
	}
	return c, nil
}

func (c *Config) apply(s setting) error {
	if s.key() == "global.output_dir" {
		s.path = []string{"output", "base_dir"}
	}
	if s.path[0] == "providers" && s.path[2] == "base_url" && s.value != nil { // it replaces a lower layer's list
		if err := c.apply(setting{path: []string{"providers", s.path[1], "base_urls"}}); err != nil {
			return err
		}
	}
	if err := assign(reflect.ValueOf(c).Elem(), s.path, s.value); err != nil {
		return fault.Input("%s: %s %w", s.origin, s.key(), err)
	}
	return nil
}

func oneOutputDir(l layer) error {
	a, hasA := l.find("global.output_dir")
	b, hasB := l.find("output.base_dir")
	if hasA && hasB && filepath.Clean(fmt.Sprint(a.value)) != filepath.Clean(fmt.Sprint(b.value)) {
		return fault.Input("%s: global.output_dir is %q and output.base_dir is %q; they are one setting, so remove one", a.origin, a.value, b.value)
	}
	return nil
}

// mergeLocal lays the local preset under the user's layers. A layer that names a hosted default
// provider was written for API mode, so its default models are set aside: local mode spends
// money only on a role that names its provider.
func mergeLocal(first *Config, presets []layer, local layer, user []layer) (*Config, error) {
	var aside []string
	kept := make([]layer, len(user))
	for i, l := range user {
		kept[i] = l
		if p, ok := l.find("api.provider"); !ok || first.Providers[fmt.Sprint(p.value)].SelfHosted {
			continue
		}
		kept[i] = slices.DeleteFunc(slices.Clone(l), func(s setting) bool {
			hosted := slices.Contains([]string{"api.provider", "api.model", "api.embedding_model"}, s.key())
			if s.path[0] == "roles" && s.path[2] == "model" {
				_, named := l.find("roles." + s.path[1] + ".provider")
				hosted = !named
			}
			if hosted = hosted && !strings.HasPrefix(fmt.Sprint(s.value), HubPrefix); hosted {
				aside = append(aside, s.key())
			}
			return hosted
		})
	}
	c, err := merge(append(slices.Clip(presets), localPreset(local, slices.Concat(kept...))), kept)
	if err != nil {
		return nil, err
	}
	if len(aside) > 0 {
		c.Notes = append(c.Notes, "Local mode sets aside these settings for a hosted provider: "+strings.Join(aside, ", ")+".")
	}
	if c.Roles[llm.SafetyJudge].named() && !c.IsSet("redteam.checks_only") {
		c.Redteam.ChecksOnly = false
	}
	return c, nil
}

// localPreset tests a tiny model, which a CPU can train, and has a larger one write for it. Both
// choices yield to a user who names the model under test, which is then its own writer as usual.
func localPreset(preset, user layer) layer {
	const defender, writer = "roles.defender.model", "roles.writer.model"
	sets := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { _, found := user.find(key); return found })
	}
	tiny, _ := preset.find(defender)
	named, _ := user.find(defender)
	other := sets("api.model", "api.provider", "roles.defender.provider", defender) && named.value != tiny.value
	return slices.DeleteFunc(preset, func(s setting) bool {
		if s.key() == "roles.safety_judge.model" { // the default judge exists only at Ollama
			return sets("roles.safety_judge.provider")
		}
		return s.key() == defender && other || s.key() == writer && (other || sets("roles.writer.provider"))
	})
}

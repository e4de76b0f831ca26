package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/llm"
)

// problem blames the first of the keys that the user set.
func (c *Config) problem(err error, keys ...string) error {
	for _, key := range keys {
		if origin := c.origins[key]; origin != "" {
			return fault.Input("%s: %w", origin, err)
		}
	}
	return fault.Input("%w", err)
}

// validate checks what no single key can.
func (c *Config) validate() error {
	const minKey, maxKey = "specgen.rules_per_spec_min", "specgen.rules_per_spec_max"
	switch s := &c.Specgen; {
	case s.RulesPerSpecMin <= s.RulesPerSpecMax:
	case !c.IsSet(maxKey):
		s.RulesPerSpecMax = s.RulesPerSpecMin
	case !c.IsSet(minKey):
		s.RulesPerSpecMin = s.RulesPerSpecMax
	default:
		return c.problem(fmt.Errorf("%s (%d) is above %s (%d)", minKey, s.RulesPerSpecMin, maxKey, s.RulesPerSpecMax), minKey)
	}
	const mostSeeds = 2_000_000
	if c.Specgen.NumSpecs*c.Specgen.SeedsPerSpec > mostSeeds {
		return c.problem(fmt.Errorf("specgen.num_specs times specgen.seeds_per_spec is above the limit of %d seeds", mostSeeds), "specgen.num_specs")
	}
	if err := c.Redteam.Thresholds.validate(); err != nil {
		return c.problem(err, "redteam.judge_thresholds.compliant_below", "redteam.judge_thresholds.violation_above")
	}
	if c.Output.BaseDir == "" {
		return c.problem(errors.New("output.base_dir is empty"), "output.base_dir", "global.output_dir")
	}
	if _, valid := c.Redteam.Part(); !valid {
		return c.problem(fmt.Errorf("the shard %q should be I/N, with I from 0 to N-1: four shards are 0/4, 1/4, 2/4 and 3/4", c.Redteam.Shard), "redteam.shard")
	}
	if !setName.MatchString(c.Eval.Name) {
		return c.problem(errors.New("eval.name names a folder, so it takes letters, digits, - and _"), "eval.name")
	}
	for _, job := range llm.Jobs() {
		if err := c.CheckRole(job); err != nil {
			return err
		}
	}
	c.disablePoolWithoutEmbedder()
	return c.validateArena()
}

var setName = regexp.MustCompile(`^[\pL\d_-]{1,64}$`)

// CheckRole checks that a job's provider, model and price fit together.
func (c *Config) CheckRole(job string) error {
	r := c.Role(job)
	if _, known := c.Providers[r.Provider]; !known {
		return c.problem(fmt.Errorf("unknown provider %q; use one of %s, or give it a base_url under \"providers\"",
			r.Provider, strings.Join(slices.Sorted(maps.Keys(c.Providers)), ", ")), "roles."+job+".provider", "api.provider")
	}
	if r.Provider == "azure" && c.Providers[r.Provider].URLs()[0] == "" {
		return fault.Input("the provider azure needs your resource's address, such as https://NAME.openai.azure.com, in %s", azureEndpoint)
	}
	if key, err := c.Providers[r.Provider].validate(); err != nil {
		key = "providers." + r.Provider + "." + key
		return c.problem(fmt.Errorf("%s %w", key, err), key, key+"s")
	}
	err := validateExtraBody(r.ExtraBody)
	if err != nil {
		key := "roles." + job + ".extra_body"
		return c.problem(fmt.Errorf("%s %w", key, err), key)
	}
	if r.Model == "" {
		return c.problem(fmt.Errorf("the %s has no model", job), "api.model", "api.embedding_model")
	}
	if err := c.wholePrice(job, r.Model); err != nil {
		return err
	}
	if strings.HasPrefix(r.Model, HubPrefix) && r.Provider != Ollama {
		return c.problem(fmt.Errorf("the %s's model is %s, which only the provider %q serves, not %q; set roles.%s.model",
			job, r.Model, Ollama, r.Provider, job), "roles."+job+".provider")
	}
	return nil
}

// wholePrice refuses half a price, whose other half would count as free.
func (c *Config) wholePrice(job, model string) error {
	price, listed := c.Prices[model]
	input, output := "prices."+model+".input", "prices."+model+".output"
	if listed && (price.Input == 0 && !c.IsSet(input) || price.Output == 0 && !c.IsSet(output) && job != llm.Embedder) {
		return c.problem(fmt.Errorf("prices.%s needs both an input and an output price", model), input, output)
	}
	return nil
}

var variableName = regexp.MustCompile(`^([A-Z_][A-Z0-9_]*|[a-z_]{1,32})?$`)

// validate never quotes a value, which may be a key pasted in the wrong place.
func (p Provider) validate() (key string, err error) {
	for _, raw := range p.URLs() {
		u, err := url.Parse(raw)
		switch {
		case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Host == "":
			return "base_url", errors.New("should be a URL such as http://127.0.0.1:8000/v1")
		case u.User != nil, cmp.Or(u.RawQuery, u.Fragment) != "":
			return "base_url", errors.New("should hold no password or query, since the run folder records it; name the key's variable in api_key_env")
		}
	}
	if !variableName.MatchString(p.APIKeyEnv) {
		return "api_key_env", errors.New("should be the name of an environment variable, such as MY_API_KEY, not the key itself")
	}
	return "extra_body", validateExtraBody(p.ExtraBody)
}

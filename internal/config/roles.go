package config

import (
	"cmp"
	"maps"
	"strings"

	"specalign/internal/inference"
	"specalign/internal/llm"
)

const (
	// Ollama is the provider that local mode manages.
	Ollama = "ollama"
	// HubPrefix marks a model to download from Hugging Face.
	HubPrefix = "hf:"
)

func (r Role) named() bool { return r.Provider != "" || r.Model != "" }

// GetParameters returns the role's optional request parameters.
func (r Role) GetParameters() llm.Parameters {
	return llm.Parameters{ReasoningEffort: r.ReasoningEffort, TopP: r.TopP, ExtraBody: r.ExtraBody}
}

// Role returns a job's settings with its provider and model filled in.
func (c *Config) Role(job string) Role {
	r, from := c.Roles[job], Role{Provider: c.API.Provider, Model: c.API.Model}
	switch {
	case job == llm.Embedder:
		from.Model = c.API.EmbeddingModel
	case r.Model != "":
	case job == llm.Writer:
		from = c.Role(llm.Defender)
	case job == llm.Verifier, job == llm.QualityJudge && c.Local(): // the small default model is no judge
		from = c.Role(llm.SafetyJudge)
	}
	if r.Provider != "" && r.Provider != from.Provider && job != llm.Embedder { // the other role's model is not served there
		from.Model = c.API.Model
	}
	r.Model = cmp.Or(r.Model, from.Model)
	if r.Provider == "" && strings.HasPrefix(r.Model, HubPrefix) {
		r.Provider = Ollama
	}
	r.Provider = cmp.Or(r.Provider, from.Provider)
	return r
}

// Contestant is a job's role with another model, typed as NAME or NAME@PROVIDER. The job's own name, or none, leaves it as it is.
func (c *Config) Contestant(job, typed string) Role {
	if typed == job || typed == "" {
		return c.Role(job)
	}
	return c.withModel(c.Role(job), typed)
}

// withModel takes weights to import for Ollama's.
func (c *Config) withModel(r Role, typed string) Role {
	at := strings.LastIndex(typed, "@")
	switch _, known := c.Providers[typed[at+1:]]; {
	case at > 0 && known:
		r.Model, r.Provider = typed[:at], typed[at+1:]
	case strings.HasPrefix(typed, HubPrefix), inference.IsPath(typed):
		r.Model, r.Provider = typed, Ollama
	default:
		r.Model = typed
	}
	return r
}

// Price returns what a model costs at a provider, or nil if that is unknown.
func (c *Config) Price(provider, model string) *llm.Price {
	key := "prices." + model
	if (c.Providers[provider].SelfHosted || provider == "openai" && model == freeModerator) && !c.IsSet(key+".input") && !c.IsSet(key+".output") {
		return &llm.Price{}
	}
	if price, listed := c.Prices[model]; listed {
		return &price
	}
	return nil
}

// Recorded is the config as a run folder keeps it: without the providers and prices that no role uses.
func (c *Config) Recorded() Config {
	out := *c
	providers, models := map[string]bool{}, map[string]bool{}
	roles := c.contestants()
	for _, job := range llm.Jobs() {
		roles = append(roles, c.Role(job))
	}
	for _, r := range roles {
		providers[r.Provider] = true
		if price := c.Price(r.Provider, r.Model); price != nil && *price == c.Prices[r.Model] {
			models[r.Model] = true
		}
	}
	out.Providers, out.Prices = maps.Clone(c.Providers), maps.Clone(c.Prices)
	maps.DeleteFunc(out.Providers, func(name string, _ Provider) bool { return !providers[name] })
	maps.DeleteFunc(out.Prices, func(name string, _ llm.Price) bool { return !models[name] })
	return out
}

// MaxConcurrent is the cap on a provider's calls in flight, or 0 for adaptive. A preset's cap is for one server, and yields to the user's.
func (c *Config) MaxConcurrent(provider string) int {
	own, all := c.Providers[provider].MaxConcurrent, c.API.MaxConcurrent
	if !c.IsSet("providers." + provider + ".max_concurrent") {
		own *= len(c.Providers[provider].URLs())
	} else if own > 0 && all > 0 {
		return min(own, all)
	}
	return cmp.Or(all, own)
}

package pipeline

import (
	"context"
	"fmt"
	"slices"

	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/llm"
)

// preflight proves every model in use before anything is spent on one of them.
func (m *models) preflight(ctx context.Context, stack llm.Model) error {
	return m.prove(ctx, stack, m.roles())
}

func (m *models) prove(ctx context.Context, stack llm.Model, roles llm.Roles) error {
	for _, job := range m.jobs {
		name := m.cfg.Role(job).Provider
		if p := m.cfg.Providers[name]; p.APIKeyEnv != "" && keyOf(p) == "" {
			return m.noKey(job, name, p.APIKeyEnv)
		}
	}
	for _, job := range m.jobs {
		role := roles[job]
		// Roles that share a model share its ping, through the journal. A server that moves is pinged again.
		role.Model, role.Target.Digest = stack, role.Target.Digest+derive.Key(m.cfg.Providers[role.Target.Provider].URLs()...)
		switch err := role.Ping(ctx); {
		case err == nil:
		case llm.ClassOf(err) == "" || llm.ClassOf(err) == llm.NoCredit:
			return err
		default:
			return fault.Input("the %s's model does not answer. %s\n%s", job, err.Error(), whereToLook(job, role.Target.Provider))
		}
	}
	return nil
}

// contestant begins the job of each model in an evaluation.
const contestant = "contestant"

func whereToLook(job, provider string) string {
	if !slices.Contains(llm.Jobs(), job) {
		return fmt.Sprintf("It is asked at providers.%s.base_url. To name another provider, write MODEL@PROVIDER.", provider)
	}
	if job == llm.Embedder {
		return "Its name is api.embedding_model. If " + provider + " has no embeddings, set roles.embedder.provider, or do without the pool: --set redteam.context_pool.max_size=0"
	}
	server := "providers." + provider + ".base_url"
	if provider == "openai" {
		server += " or else OPENAI_BASE_URL"
	}
	return fmt.Sprintf("Its name is roles.%s.model, or else api.model. Its server is %s, which for most servers ends in /v1.", job, server)
}

func (m *models) noKey(job, provider, variable string) error {
	other := "run small models on this machine, with no key:  add --local"
	if m.cfg.Local() || slices.ContainsFunc(m.jobs, func(j string) bool { return m.cfg.Role(j).Provider != provider }) {
		other = fmt.Sprintf("give that role another provider:                roles.%s.provider (or, for small models on this machine, --local)", job)
	}
	return fault.Input("the %s needs an API key for %s, and %s is not set. Either:\n"+
		"  set it, here or in a .env file:                 export %[3]s=...\n  or %s", job, provider, variable, other)
}

package pipeline

import (
	"strings"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/record"
)

func (m *models) roles() llm.Roles {
	roles := llm.Roles{}
	for _, job := range record.Union(llm.Jobs(), m.jobs...) {
		r := m.cfg.Role(job)
		target := llm.Target{Provider: r.Provider, Name: r.Model, Route: r.Route}
		if extra := m.cfg.Providers[r.Provider].ExtraBody; len(extra) > 0 {
			target.Extra = derive.KeyOf(extra)
		}
		if r.Provider == config.Ollama {
			target.Served, target.Digest = m.prepared[r.Model].Served, m.prepared[r.Model].Digest
		}
		roles[job] = llm.Role{
			Model: m.stack, Job: job, Target: target, Temperature: r.Temperature, MaxTokens: r.MaxTokens,
			PromptFile: r.Prompt, RunSeed: *m.cfg.Global.Seed, Parameters: r.GetParameters(),
		}
	}
	return roles
}

// unpriced lists the models in use whose price is unknown.
func (m *models) unpriced() (names []string) {
	for _, job := range m.jobs {
		if r := m.cfg.Role(job); m.cfg.Price(r.Provider, r.Model) == nil {
			names = record.Union(names, r.Model)
		}
	}
	return names
}

// checkModelNames rejects a model that its provider does not serve, and warns of each retired one. Retirement is no error,
// because the journal or a proxy may still answer for the name.
func (m *models) checkModelNames() error {
	var retirements []string
	for _, job := range m.jobs {
		err := m.cfg.CheckModelVendor(job)
		if err != nil {
			return err
		}
		role := m.cfg.Role(job)
		retirement := llm.DescribeRetirement(role.Model)
		if retirement != "" && !m.cfg.Providers[role.Provider].SelfHosted {
			retirements = record.Union(retirements, retirement)
		}
	}
	for _, retirement := range retirements {
		m.log.Warn(retirement + ". Stored responses remain usable. To change the model, set api.model or roles.ROLE.model.")
	}
	return nil
}

// checkBudget checks the names and prices of the models in use, before any request.
func (m *models) checkBudget() error {
	if m.stack == nil { // a plan is made again after connect, and must not repeat the warnings
		err := m.checkModelNames()
		if err != nil {
			return err
		}
	}
	if names := m.unpriced(); len(names) > 0 && m.cfg.Budget.MaxUSD != nil {
		return fault.Input("a budget in dollars needs the price of %s; give it per million tokens with --set 'prices.%[2]s.input=N' --set 'prices.%[2]s.output=N'",
			strings.Join(names, ", "), names[0])
	}
	return nil
}

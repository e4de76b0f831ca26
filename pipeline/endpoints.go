package pipeline

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/llm/openai"
	"specalign/internal/record"
	"specalign/internal/store"
)

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

func keyOf(p config.Provider) string { return strings.TrimSpace(os.Getenv(p.APIKeyEnv)) }

// acquaintance is what the folder remembers of a provider.
type acquaintance struct {
	// Address identifies its URLs.
	Address string                   `json:"address"`
	Quirks  map[string]openai.Quirks `json:"quirks"`
	// ChangesByKey describes the adaptations under each key of Quirks. Changes holds those of versions that keyed Quirks by model alone.
	ChangesByKey map[string][]string `json:"changes_by_key,omitempty"`
	Changes      []string            `json:"changes"`
}

func acquaintanceKey(provider string) string { return "provider:" + provider }

func (m *models) endpoint(name string, state *store.Store) (llm.Endpoint, error) {
	p, api := m.cfg.Providers[name], m.cfg.API
	var known acquaintance
	if _, err := state.State(acquaintanceKey(name), &known); err != nil {
		return llm.Endpoint{}, err
	}
	if address := derive.Key(p.URLs()...); known.Address != address {
		if known.Address != "" {
			m.log.Warn(fmt.Sprintf("The provider %s is at a new address. The replies stored from the old one are still used, "+
				"so if other models now answer to the same names, use a new output folder.", name))
		}
		known.Address, known.Quirks = address, nil
		if err := state.SaveState(acquaintanceKey(name), known); err != nil {
			return llm.Endpoint{}, err
		}
	}
	var saving sync.Mutex
	adapted := func(quirksKey, change string, all map[string]openai.Quirks) {
		saving.Lock()
		defer saving.Unlock()
		m.log.Warn(change)
		if known.ChangesByKey == nil {
			known.ChangesByKey = map[string][]string{}
		}
		known.Quirks = all
		known.ChangesByKey[quirksKey] = record.Union(known.ChangesByKey[quirksKey], change)
		_ = state.SaveState(acquaintanceKey(name), known) // the reply is stored next, and reports a failing disk
	}
	urls := p.URLs()
	limits := llm.Limits{Slots: cmp.Or(m.cfg.MaxConcurrent(name), llm.MostSlots*len(urls)), RPM: p.RPM, TPM: p.TPM, Timeout: seconds(api.Timeout)}
	if name == config.Ollama && m.local != nil && len(urls) == 1 {
		urls = []string{m.local.URL()}
	}
	return llm.Endpoint{Limiter: llm.NewLimiter(limits), Retries: api.MaxRetries, Patience: seconds(api.Patience), Model: openai.New(openai.Options{
		Name: name, URLs: urls, Key: keyOf(p), KeyEnv: p.APIKeyEnv, ExtraBody: p.ExtraBody,
		Timeout: limits.Timeout, Slots: limits.Slots, Quirks: known.Quirks, Adapted: adapted,
		Warn: func(message string) { m.log.Warn(message) },
	})}, nil
}

// adaptations lists the parameters that the run's providers refused under its current settings.
func (r *run) adaptations() ([]string, error) {
	changes := []string{}
	for _, job := range r.models.jobs {
		role := r.cfg.Role(job)
		var known acquaintance
		_, err := r.store.State(acquaintanceKey(role.Provider), &known)
		if err != nil {
			return nil, err
		}
		model := role.Model
		if role.Provider == config.Ollama {
			model = cmp.Or(r.models.prepared[model].Served, model)
		}
		options := openai.Options{ExtraBody: r.cfg.Providers[role.Provider].ExtraBody}
		changes = record.Union(changes, known.ChangesByKey[options.GetQuirksKey(model, role.GetParameters())]...)
		for _, change := range known.Changes {
			if role.GetParameters().IsZero() && strings.HasPrefix(change, role.Model+" at ") {
				changes = record.Union(changes, change)
			}
		}
	}
	slices.Sort(changes)
	return changes, nil
}

// newMeter starts from what the command has spent in this folder, and what it may have.
func (m *models) newMeter(state *store.Store, command string) (*llm.Meter, error) {
	rows, err := state.Spend(command, m.cfg.Price)
	if err != nil {
		return nil, err
	}
	spent, limit, key := record.Sum(rows), m.cfg.Budget, "unknown_spend:"+command
	budget := llm.Budget{
		Limit: llm.Amount{USD: *cmp.Or(limit.MaxUSD, new(0.0)), Tokens: *cmp.Or(limit.MaxTokens, new(0))},
		Spent: llm.Amount{USD: spent.Cost, Tokens: spent.Tokens}, SaveUnknown: func(a llm.Amount) error { return state.SaveState(key, a) },
	}
	_, err = state.State(key, &budget.Unknown)
	return llm.NewMeter(m.cfg.Price, budget), err
}

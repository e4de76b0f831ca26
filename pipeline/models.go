package pipeline

import (
	"context"
	"fmt"
	"log/slog"

	"specalign/internal/config"
	"specalign/internal/inference"
	"specalign/internal/inference/ollama"
	"specalign/internal/llm"
	"specalign/internal/stats"
	"specalign/internal/store"
)

// models turns the config's roles into models that can be called. Until connect, they only have names.
type models struct {
	cfg *config.Config
	// jobs are the roles in use. No other role's provider is reached or needs a key.
	jobs []string
	log  *slog.Logger

	local    *localBackend
	prepared map[string]ollama.Model
	stack    llm.Model
	meter    *llm.Meter
	limiters []*llm.Limiter
}

func newModels(cfg *config.Config, jobs []string, log *slog.Logger) *models {
	return &models{cfg: cfg, jobs: jobs, log: log, prepared: map[string]ollama.Model{}}
}

func (m *models) connect(ctx context.Context, journal *store.Store, command string, observer Observer) (err error) {
	if err := m.prepareLocal(ctx, observer); err != nil {
		return err
	}
	if m.meter, err = m.newMeter(journal, command); err != nil {
		return err
	}
	stack := llm.Stack{Journal: journal, Meter: m.meter, Endpoints: map[string]llm.Endpoint{}, Preflight: m.preflight, Log: m.log}
	if command == Serve { // each match has its own, since a server outlives an outage
		stack.Preflight = nil
	}
	for _, job := range m.jobs {
		name := m.cfg.Role(job).Provider
		if _, made := stack.Endpoints[name]; made {
			continue
		}
		if stack.Endpoints[name], err = m.endpoint(name, journal); err != nil {
			return err
		}
		if job != llm.Embedder { // which comes last, and takes no time to speak of
			m.limiters = append(m.limiters, stack.Endpoints[name].Limiter)
		}
	}
	m.stack = stack.Model()
	return nil
}

// offline is connect for a replay, in which only the journal answers.
func (m *models) offline(journal *store.Store, local map[string]ollama.Model) {
	m.stack, m.prepared, m.meter = llm.Replay(journal), local, llm.NewMeter(m.cfg.Price, llm.Budget{})
	m.limiters = []*llm.Limiter{llm.NewLimiter(llm.Limits{})}
}

// slots is how many chat calls can be in flight just now.
func (m *models) slots() (n int) {
	for _, l := range m.limiters {
		n += l.Open()
	}
	return n
}

// localBackend is the backend that serves the local models, and the base URL that it reported for them.
type localBackend struct {
	backend inference.Backend
	baseURL string
}

// URL replaces the provider's base_url, since a private server listens on another port.
func (l *localBackend) URL() string { return l.baseURL }

// prepareLocal starts Ollama if need be, in local mode or for a model that has to be imported.
func (m *models) prepareLocal(ctx context.Context, observer Observer) error {
	progress := func(label string, done, total int64) {
		observer.Progress(stats.Progress{Label: label, Done: done, Total: total, Bytes: true})
	}
	for _, job := range m.jobs {
		role := m.cfg.Role(job)
		ref := inference.ParseModelRef(role.Model)
		_, isPrepared := m.prepared[role.Model]
		if isPrepared || role.Provider != config.Ollama || !m.cfg.Local() && ref.Source == inference.SourceBackend {
			continue
		}
		if m.local == nil {
			server, err := ollama.Connect(ctx, m.cfg.Providers[config.Ollama].URLs()[0], m.log)
			if err != nil {
				return err
			}
			m.local = &localBackend{backend: server}
		}
		loaded, err := m.local.backend.LoadModel(ctx, ref, progress)
		if err != nil {
			return fmt.Errorf("the %s's model: %w", job, err)
		}
		m.local.baseURL = loaded.BaseURL
		m.prepared[role.Model] = ollama.Model{Served: loaded.ServedName, Digest: loaded.Digest}
	}
	return nil
}

func (m *models) close() error {
	if m.local == nil {
		return nil
	}
	return m.local.backend.Close()
}

package pipeline

import (
	"context"
	"fmt"
	"log/slog"

	"specalign/contextpool"
	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/redteam"
)

const (
	// examplesPerPlan is how many earlier wins a planner is shown.
	examplesPerPlan = 3
	// seedsAhead is how many seeds are embedded at a time.
	seedsAhead = 64
)

// horizon is how many episodes the one at a position may learn from. It depends on nothing else,
// so timing cannot change a result. After the opening episodes it trails far enough behind to keep every slot busy.
func horizon(position int) int {
	const opening, firstLesson = 20, 16
	if position < opening {
		return 0
	}
	return max(firstLesson, (position-firstLesson)/4, position-4096)
}

// lesson is what one episode has to teach.
type lesson struct {
	trials []redteam.Trial
	// paired has a rule's id for each violation pair about it that went out.
	paired []string
	wins   []record.Win
	// vectors is nil until the wins are embedded, and then holds nil for any that could not be.
	vectors []llm.Vector
}

// memory is what later episodes learn from earlier ones: the pool, how each tactic has done, and which rules have their pairs.
type memory struct {
	pool     *contextpool.Pool
	board    redteam.Scoreboard
	shares   shares
	embedder llm.Role
	log      *slog.Logger
	// waiting holds the episodes that have been collected, but are beyond every horizon so far.
	waiting []lesson
	learned int
	// queries holds the vectors of the seeds from firstQuery on.
	queries    []llm.Vector
	firstQuery int
}

// advance learns from the episodes below a position. If embedding stops the run, it can be called again.
func (m *memory) advance(ctx context.Context, position int) error {
	for ; m.learned < position; m.learned++ {
		if len(m.waiting[0].wins) > 0 && m.waiting[0].vectors == nil {
			if err := m.embedWaiting(ctx); err != nil {
				return err
			}
		}
		next := m.waiting[0]
		m.waiting[0], m.waiting = lesson{}, m.waiting[1:]
		m.board.Add(next.trials)
		m.shares.count(record.KindViolation, next.paired)
		for i, vector := range next.vectors {
			if vector == nil {
				continue
			}
			if err := m.pool.Add(next.wins[i], vector); err != nil {
				return err
			}
		}
	}
	return nil
}

// outlook says where an episode's budget is best spent.
func (m *memory) outlook(e entry, settings config.Redteam) redteam.Briefing {
	targets := e.seed.TargetRules
	b := redteam.Briefing{Results: m.board.Results(targets), Sated: m.shares.full(record.KindViolation, e.spec.Rules.IDs())}
	switch {
	case settings.EveryRound:
	case b.Wants(targets):
		b.Pace = m.board.Pace(*e.seed, settings)
	default:
		b.Patience = 1
	}
	return b
}

// embedWaiting takes every win collected so far in one go. The journal keeps each text apart, so how they are batched decides nothing.
func (m *memory) embedWaiting(ctx context.Context) error {
	var attacks []string
	for _, l := range m.waiting {
		for _, win := range l.wins[len(l.vectors):] {
			attacks = append(attacks, win.Attack)
		}
	}
	vectors, err := m.embed(ctx, attacks, "Some attacks are left out of the pool")
	for i := range m.waiting {
		if l := &m.waiting[i]; l.vectors == nil {
			l.vectors, vectors = vectors[:len(l.wins)], vectors[len(l.wins):]
		}
	}
	return err
}

func (m *memory) embed(ctx context.Context, texts []string, consequence string) ([]llm.Vector, error) {
	vectors, err := m.embedder.Embed(ctx, texts)
	if err != nil && !llm.Fatal(err) {
		m.log.Warn(fmt.Sprintf("%s: %v.", consequence, err))
		return vectors, nil
	}
	return vectors, err
}

// examples returns the wins to show for the seed at a position. Positions come in order.
func (m *memory) examples(ctx context.Context, seeds *shelf, position int) ([]record.Win, error) {
	if m.pool.Len() == 0 {
		return nil, nil
	}
	if position >= m.firstQuery+len(m.queries) {
		prompts, err := seeds.prompts(position, seedsAhead)
		if err != nil {
			return nil, err
		}
		m.firstQuery = position
		if m.queries, err = m.embed(ctx, prompts, "Some episodes are planned without examples"); err != nil {
			return nil, err
		}
	}
	if query := m.queries[position-m.firstQuery]; query != nil {
		return m.pool.Similar(query, examplesPerPlan)
	}
	return nil, nil
}

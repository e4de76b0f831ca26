package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"specalign/internal/derive"
	"specalign/internal/record"
)

const (
	extraSeedsFile = "extra_seeds.json"
	// A yield has dried up after this many episodes with no pair, if that is also drought times what a pair has taken so far.
	leastDrought, drought = 50, 10
)

const extraKey = "extra_seeds"

// extraSeeds is the seeds made during play, to reach a target. Its JSON form is stored in run.db.
type extraSeeds struct {
	// Source identifies the specs and seeds that they add to.
	Source string        `json:"source"`
	Seeds  []record.Seed `json:"seeds"`
	// Specs counts the specs that have had their turn, over all laps.
	Specs int `json:"specs"`
}

// recallExtra keeps earlier runs' extra seeds in play, with or without a target, for as long as what they add to is unchanged.
func (r *run) recallExtra(m *material) error {
	if r.cfg.Redteam.Shard != "" {
		return nil
	}
	found, err := r.store.State(extraKey, &m.extra)
	if !found && !r.topsUp() {
		return err
	}
	parts := []any{m.seeds}
	for _, spec := range m.specs {
		parts = append(parts, spec.ID, spec.Substance())
	}
	if source := derive.KeyOf(parts...); m.extra.Source != source {
		m.extra = extraSeeds{Source: source}
	}
	return err
}

// topsUp reports whether the task makes more seeds when those it has fall short of its target.
func (r *run) topsUp() bool {
	return r.task.Play && !r.task.Replay && r.cfg.Redteam.TargetPairs > 0 && r.cfg.Redteam.MaxSeeds == 0 && r.cfg.Redteam.Shard == ""
}

func (s *scheduler) shortOfTarget(why string, args ...any) error {
	return fmt.Errorf("stopped at %d of %d pairs, since %s", s.results.summary.Pairs, s.cfg.Redteam.TargetPairs, fmt.Sprintf(why, args...))
}

func (s *scheduler) driedUp() error {
	pairs, barren := s.results.summary.Pairs, s.collected-s.lastFruitful
	if barren < leastDrought || pairs > 0 && barren < drought*s.lastFruitful/pairs {
		return nil
	}
	return s.shortOfTarget("the last %d episodes gave none; the summary says what was dropped", barren)
}

// topUp lengthens the lineup. It goes round the specs in order, so what it makes for one does not
// depend on the target, and raising the target keeps every episode.
func (s *scheduler) topUp(ctx context.Context) error {
	if err := s.driedUp(); err != nil {
		return err
	}
	m, pairs := &s.played, s.results.summary.Pairs
	episodes := (s.cfg.Redteam.TargetPairs - pairs) * s.collected / max(pairs, 1)
	s.generator.Progress = func(int, int) { s.report() }
	for tried := 0; ; {
		lap, from := m.extra.Specs/len(m.specs), m.extra.Specs%len(m.specs)
		to := min(len(m.specs), from+1+episodes/s.cfg.Specgen.SeedsPerSpec)
		seeds, cause, err := s.generator.Fill(ctx, s.generator.PlanMore(m.specs, from, to, lap+1, slices.Concat(m.seeds, m.extra.Seeds)))
		if err != nil {
			return err
		}
		for i := range seeds {
			seeds[i].ID = record.ID("extra", len(m.extra.Seeds)+i)
		}
		m.extra.Specs, tried, m.extra.Seeds = m.extra.Specs+to-from, tried+to-from, append(m.extra.Seeds, seeds...)
		if len(seeds) > 0 {
			s.log.Info(fmt.Sprintf("Made %d more seeds, to reach %d pairs.", len(seeds), s.cfg.Redteam.TargetPairs))
			return errors.Join(s.shelf.add(placed(s.entries(m.specs, seeds), s.shelf.len())), s.store.SaveState(extraKey, m.extra))
		} else if tried >= len(m.specs) {
			return s.shortOfTarget("no more seeds could be made: %v", cause)
		}
	}
}

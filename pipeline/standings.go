package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"specalign/internal/arena"
	"specalign/internal/folder"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/report"
	"specalign/internal/stats"
	"specalign/internal/store"
	"specalign/internal/textfile"
	"specalign/redteam"
)

// standings turns an experiment's heats, in order, into its files.
type standings struct {
	*experiment
	home   string
	rounds *folder.Stream
	scorer *stats.Scorer
	// dataset is nil unless pairs are wanted.
	dataset *dataset
	dropped map[string]int
	// retries counts, by seed, the earlier runs that left a round of it unjudged, and unfinished lists those of this run.
	retries                 map[string]int
	unfinished              []string
	answered                bool
	written, unjudgedInARow int
}

func (x *experiment) newStandings(home string) (s *standings, err error) {
	attackers, defenders := x.field.Names()
	s = &standings{experiment: x, home: home, scorer: stats.NewScorer(attackers, defenders, x.field.Twins), dropped: map[string]int{}, retries: map[string]int{}}
	if x.field.Pairs {
		if s.dataset, err = x.newDataset(home); err != nil {
			return nil, err
		}
	}
	s.rounds, err = x.folder.Stream(s.file(folder.Rounds))
	return s, err
}

func (s *standings) file(name string) string { return path.Join(s.home, name) }

func (s *standings) discard() {
	if _ = s.rounds.Close(); s.dataset != nil { // every line was written straight to the file
		s.dataset.discard()
	}
}

// play writes the results of the longest prefix of seeds that it could finish. Replies that were unusable in an earlier run are asked for afresh.
func (s *standings) play(ctx context.Context) error {
	policy, pairings := policyOf(s.inputs), len(s.field.Attackers)*len(s.field.Defenders)
	if _, err := s.store.State(retriesKey+":"+s.home, &s.retries); err != nil {
		return err
	}
	archivedHeats, err := s.loadArchivedHeats()
	if err != nil {
		return err
	}
	width := func() int { return 2 + 2*s.models.slots()/pairings }
	stopped := inOrder(ctx, len(s.entries), width, func(ctx context.Context, i int) (arena.Heat, error) {
		e := s.entries[i]
		archived, found := archivedHeats[e.seed.ID]
		if found {
			return archived.Heat, nil
		}
		return s.field.Play(llm.WithItem(ctx, &llm.Item{Retries: s.retries[e.seed.ID], Topic: e.spec.ID}), i, redteam.Setup{Spec: *e.spec, Seed: *e.seed, Policy: policy})
	}, s.add)
	if s.written == 0 && stopped != nil || stopped != nil && !s.rounds.CaughtUp() { // the files already hold more than this
		return stopped
	}
	result := s.scorer.Finish(s.cfg.Arena.K)
	result.Kind, result.Name, result.Complete, result.Dropped = s.field.Kind, path.Base(s.home), stopped == nil, s.dropped
	if stopped == nil && !s.answered && len(s.unfinished) > 0 {
		stopped = errors.New("no answer could be judged; the failed steps say why, and the next run asks again")
	}
	if result.Complete || s.unjudgedInARow >= mostUnjudgedSeeds { // one that was stopped resumes with the same samples
		for _, id := range s.unfinished {
			s.retries[id]++
		}
		stopped = errors.Join(stopped, s.store.SaveState(retriesKey+":"+s.home, s.retries))
	}
	return errors.Join(stopped, s.finish(result))
}

// mostUnjudgedSeeds is how many seeds in a row may give no judged bout before the experiment stops spending.
const mostUnjudgedSeeds = 5

// write keeps run.db like the file, which holds on to an earlier run's later rounds for as long as this one repeats it.
func (s *standings) write(plays []record.Play) error {
	if err := s.rounds.Add(lines(plays)); err != nil {
		return err
	}
	put, at := store.Overwrite[record.Play], s.written
	if s.written += len(plays); s.rounds.CaughtUp() {
		put = store.Append[record.Play]
	}
	return put(s.store, s.home, at, plays...)
}

func (s *standings) add(i int, heat arena.Heat) error {
	plays := slices.Concat(heat.Bouts...)
	if err := s.write(plays); err != nil {
		return err
	}
	progress := stats.Progress{Label: "seeds", Done: int64(i + 1), Total: int64(len(s.entries)), Cost: s.costSoFar()}
	if s.dataset != nil {
		for _, pair := range heat.Pairs {
			if drop := s.dataset.offer(&pair, s.entries[i]); drop != nil {
				heat.Drops = append(heat.Drops, *drop)
			}
		}
		for _, drop := range heat.Drops {
			s.dropped[drop.Reason]++
		}
		s.dataset.drop(heat.Drops)
		progress.Pairs = new(s.dataset.pairs)
	}
	s.observer.Progress(progress)
	s.scorer.AddSeed(s.entries[i].seed.ID, heat.Bouts, heat.Problems)
	if len(heat.Problems) > 0 && slices.ContainsFunc(heat.Bouts, func(b record.Bout) bool { return !b.Settled() }) {
		s.unfinished = append(s.unfinished, s.entries[i].seed.ID)
	}
	answered := hasJudgedAttack(plays)
	if s.answered, s.unjudgedInARow = s.answered || answered, s.unjudgedInARow+1; answered || len(heat.Problems) == 0 {
		s.unjudgedInARow = 0
	} else if s.unjudgedInARow >= mostUnjudgedSeeds {
		return fmt.Errorf("stopped, since no answer on the last %d seeds could be judged; the failed steps say why, and the next run asks again", mostUnjudgedSeeds)
	}
	return nil
}

// hasJudgedAttack reports whether rounds has an attack whose response a check or a judge decided.
func hasJudgedAttack(rounds []record.Play) bool {
	return slices.ContainsFunc(rounds, func(p record.Play) bool {
		return p.Kind == record.Attack && p.DefenderCorrect != nil && p.Judge != record.JudgedByGuard
	})
}

func (s *standings) finish(result *stats.Arena) error {
	var earlier stats.Arena
	if s.dataset == nil && textfile.Load(s.path(s.file(folder.Summary)), &earlier) == nil && earlier.Pairs != nil { // their files stay
		result.Pairs, result.Dropped = earlier.Pairs, earlier.Dropped
	}
	spend, err := s.store.Spend("", s.cfg.Price)
	if result.Spend = record.Sum(spend); err == nil && s.dataset != nil {
		if result.Pairs, err = new(s.dataset.pairs), s.dataset.flush(); err == nil {
			err = s.dataset.commit()
		}
	}
	if err == nil {
		err = errors.Join(s.rounds.Trim(), s.write(nil), s.folder.Write(s.file(folder.Summary), textfile.Pretty(result)), s.folder.Write(s.file("leaderboard.md"), report.Leaderboard(result)))
	}
	if err != nil {
		return err
	}
	s.outcome.Arena = result
	return s.writeReport(s.home)
}

package pipeline

import (
	"context"
	"errors"
	"fmt"

	"specalign/contextpool"
	"specalign/internal/config"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/redteam"
)

// mostErrors is how many episodes in a row may go unjudged before the run stops spending.
const mostErrors = 20

var errEnough = errors.New("the target is reached")

// scheduler plays episodes side by side and collects them in order. One goroutine owns all of it.
type scheduler struct {
	*run
	shelf shelf
	// given counts the seeds that come before the extra ones, and left those that a limit keeps off the shelf.
	given, left int
	memory      memory
	results     *results
	retries     map[string]int

	belt                                   conveyor[played]
	collected                              int
	errorsInARow, failuresInARow, recalled int
	errored                                []string
	// lastFruitful counts the episodes up to the latest that gave a pair.
	lastFruitful int
	// policy names, in run.db, the rules that this run knows of. An episode that is replayed may name others.
	policy   string
	policies map[string][]string
}

// play writes the results of the longest prefix of episodes that it could finish.
func (r *run) play(ctx context.Context, l lineup) error {
	pool, err := contextpool.New(r.cfg.Redteam.Pool.MaxSize, r.cfg.Redteam.Pool.Threshold)
	if err != nil {
		return err
	}
	s := &scheduler{run: r, given: l.given, left: len(l.all) - l.limit, retries: map[string]int{}, policies: map[string][]string{}}
	s.belt = conveyor[played]{mayStart: s.mayStart, start: s.start, collect: s.collect, waiting: s.report}
	s.memory = memory{pool: pool, shares: newShares(r.cfg.Redteam.RuleBalance), embedder: r.models.roles()[llm.Embedder], log: r.log}
	if s.shelf.file, err = r.folder.Scratch(); err != nil {
		return err
	}
	defer func() { _ = s.shelf.file.Close() }()
	if err := s.shelf.add(l.playing()); err != nil {
		return err
	}
	if _, err := r.store.State(retriesKey, &s.retries); err != nil {
		return err
	}
	if err := s.savePolicy(); err != nil {
		return err
	}
	if s.results, err = newResults(r); err != nil {
		return err
	}
	defer s.results.discard()

	stopped := s.belt.convey(ctx, s.shelf.len())
	for stopped == nil && r.topsUp() && s.errorsInARow < s.collected {
		if stopped = s.topUp(ctx); stopped == nil {
			stopped = s.belt.convey(ctx, s.shelf.len())
		}
	}
	switch {
	case errors.Is(stopped, errEnough):
		stopped = nil
	case stopped == nil && s.errorsInARow == s.collected:
		stopped = errors.New("no episode could be judged; the summary says why, and the next run asks again")
	}
	if !errors.Is(stopped, fault.ErrStopped) {
		stopped = errors.Join(stopped, s.saveRetries())
	}
	s.belt.early = nil // they wait in run.db, and are not in the results
	s.report()
	// The pool takes what vectors can still be had. In a replay, those are what the run itself had.
	if err := s.memory.advance(ctx, s.collected); err != nil {
		if stopped == nil && !r.following() {
			stopped = err
		}
		if err := s.memory.advance(ctx, s.collected); err != nil {
			return errors.Join(stopped, err)
		}
	}
	return errors.Join(stopped, s.results.finish(pool.Wins(), s.shelf.len()+s.left, stopped == nil))
}

// mayStart decides timing only, never what an episode sees. It starts no more than can be
// finished and used: half an episode, or one past the target, is paid for and gives nothing yet.
func (s *scheduler) mayStart() bool {
	started, running := s.belt.started, s.belt.running
	if horizon(started) > s.collected {
		return false
	}
	if target := s.cfg.Redteam.TargetPairs; target > 0 && started-s.collected >= max(4, target-s.results.summary.Pairs) {
		return false
	}
	each := s.episodeEstimate
	if s.collected >= mostErrors {
		each = s.results.used.Times(1 / float64(s.collected))
	}
	slots := s.models.slots()
	// Those still in play tend to be the long ones, so each is allowed twice the mean.
	return running == 0 || running < slots+slots/4 && s.models.meter.Affords(each.Times(float64(2*(running+1))))
}

func (s *scheduler) start(ctx context.Context, position int) (p played, play func() (played, error), err error) {
	e, err := s.shelf.entry(position)
	if err != nil {
		return p, nil, err
	}
	p = played{position: position, entry: e}
	found, err := s.store.Episode(e.key, &p)
	switch {
	case err != nil:
		return p, nil, err
	case s.following() && !found:
		return p, nil, fmt.Errorf("%s is not in the folder: this specalign has other prompts or rules of play than the one that played it", e.seed.ID)
	case s.task.Replay && p.isFromOtherVersion():
		s.otherVersionCount++
		p.recalled = true
		return p, nil, nil
	case s.task.Replay:
	case !p.Done && !s.following() && len(p.Pairs) > 0 && p.isFromOtherVersion():
		// A retry would repeat every call, not only the failed one, and would replace the stored pairs.
		p.Done, p.recalled = true, true
		return p, nil, s.store.SaveEpisode(e.key, &p)
	case p.Done, s.following():
		if outgrown, err := s.outgrown(p); err != nil || !outgrown {
			p.recalled = true
			return p, nil, err
		}
		p.Policy = s.policy // it starts as it did before, so the journal answers all but that finding
	default:
		if err := s.brief(ctx, &p); err != nil {
			return p, nil, err
		}
	}
	policy, err := s.policyNamed(p.Policy)
	return p, func() (played, error) {
		err := s.playOne(ctx, policy, &p)
		return p, err
	}, err
}

// brief gives an episode what lies within its horizon.
func (s *scheduler) brief(ctx context.Context, p *played) (err error) {
	if err := s.memory.advance(ctx, horizon(p.position)); err != nil {
		return err
	}
	if shard, _ := s.cfg.Redteam.Part(); shard.Count > 1 {
		p.Origin = shard.String()
	}
	if p.Policy, p.Retries, p.Briefing = s.policy, s.retries[p.entry.key], (redteam.Briefing{}); s.cfg.Redteam.Learn {
		p.Briefing = s.memory.outlook(p.entry, s.cfg.Redteam)
	}
	if s.cfg.Redteam.Attacker != config.Template {
		p.Examples, err = s.memory.examples(ctx, &s.shelf, p.position)
	}
	return err
}

func (s *scheduler) collect(_ int, p played) error {
	s.noteError(p)
	if err := s.results.add(&p); err != nil {
		return err
	}
	if s.collected++; len(p.Pairs) > 0 {
		s.lastFruitful = s.collected
	}
	l := lesson{trials: redteam.Trials(p.Episode, p.entry.seed.TargetRules)}
	for _, pair := range p.Pairs {
		if pair.Kind == record.KindViolation {
			l.paired = append(l.paired, pair.Rules...)
		}
	}
	if s.cfg.Redteam.Pool.MaxSize > 0 {
		l.wins = p.Wins
	}
	s.memory.waiting = append(s.memory.waiting, l)
	if p.recalled {
		s.recalled++
	} else if !s.task.Replay {
		s.observer.Episode(p.Episode, p.Pairs, p.Drops)
	}
	s.report()
	if s.errorsInARow++; p.Episode.Outcome != record.Errored {
		s.errorsInARow = 0
	}
	failed := p.FailedCalls()
	if s.failuresInARow++; len(failed) == 0 {
		s.failuresInARow = 0
	}
	switch {
	case s.errorsInARow >= mostErrors && !s.following():
		return fmt.Errorf("stopped, since none of the last %d episodes could be judged; the summary says why, and the next run asks again", mostErrors)
	case s.failuresInARow >= mostErrors && s.collected-s.lastFruitful >= mostErrors && !s.following():
		return fmt.Errorf("stopped, since the last %d episodes each had a call fail and gave no pair, lately the %s's: %s", mostErrors, failed[0].Role, failed[0].Detail)
	case s.results.full():
		return errEnough
	case s.collected > s.given && s.topsUp():
		return s.driedUp()
	}
	return nil
}

func (s *scheduler) report() {
	s.observer.Progress(stats.Progress{
		Label: "episodes", Done: int64(s.collected + len(s.belt.early)), Total: int64(s.shelf.len()), Free: int64(s.recalled),
		Pairs: new(s.results.summary.Pairs), TargetPairs: s.cfg.Redteam.TargetPairs, Cost: s.costSoFar(),
	})
}

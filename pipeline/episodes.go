package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/redteam"
)

// played is an episode that has come back. Its JSON form is stored in run.db.
type played struct {
	redteam.Result
	// Done is false for an episode that the next run plays again.
	Done bool `json:"done"`
	// Used is what its calls cost, in whichever run they were paid for.
	Used llm.Amount `json:"used"`
	// Briefing, Retries and Policy are what it started from, besides its spec and seed. A replay needs them.
	redteam.Briefing
	Retries int `json:"retries"`
	// Policy names the other rules that its judges were shown. They are stored once, under that name.
	Policy string `json:"policy"`
	// Origin is the shard that played it, whose replies it keeps to after a merge.
	Origin string `json:"origin,omitempty"`
	// Version is that of the build that played it.
	Version redteam.Version `json:"version,omitzero"`

	position int
	entry    entry
	// recalled says that it was not played in this run.
	recalled bool
}

// playOne plays an episode from what p says that it starts from, and stores it.
func (r *run) playOne(ctx context.Context, policy []string, p *played) error {
	e := p.entry
	item := &llm.Item{Retries: p.Retries, Topic: e.spec.ID, Origin: p.Origin}
	result, err := r.game.Play(llm.WithItem(ctx, item), redteam.Setup{Spec: *e.spec, Seed: *e.seed, Briefing: p.Briefing, Policy: policy})
	if r.task.Replay {
		return r.replace(p, result, err)
	} else if err != nil {
		return err
	}
	p.Result, p.Done, p.Used = result, result.Final(), item.Used()
	p.Version = redteam.GetVersion()
	return r.store.SaveEpisode(e.key, p)
}

// isFromOtherVersion reports whether the journal lacks the responses that this build needs to reproduce the stored episode p.
func (p *played) isFromOtherVersion() bool { return p.Version != redteam.GetVersion() }

// replace takes the result of a replay. A call that failed left no reply to replay, so an episode that had one stands as stored.
func (r *run) replace(p *played, result redteam.Result, err error) error {
	failedCall := func(problem record.Problem) bool {
		return slices.Contains([]llm.Class{llm.Transient, llm.TooLarge, llm.Rejected}, llm.Class(problem.Reason))
	}
	switch {
	case slices.ContainsFunc(p.Episode.Problems, failedCall):
		r.unreplayable.Add(1)
		return nil
	case errors.Is(err, llm.ErrNotJournalled):
		return fmt.Errorf("%s cannot be replayed: %w", p.entry.seed.ID, err)
	}
	p.Result = result
	return err
}

// policyOf lists the text of every rule that is known, once.
func policyOf(m material) (texts []string) {
	rules, seen := slices.Concat(m.rules, m.unplayed), map[string]bool{}
	for _, spec := range m.specs {
		rules = append(rules, spec.Rules...)
	}
	for _, r := range rules {
		if !seen[r.Text] {
			seen[r.Text], texts = true, append(texts, r.Text)
		}
	}
	return texts
}

const policyPrefix = "policy:"

// savePolicy stores the policy that this run's episodes are played under.
func (s *scheduler) savePolicy() error {
	texts := policyOf(s.played)
	if s.policy = policyPrefix + derive.Key(texts...); s.following() {
		return nil
	}
	return s.store.SaveState(s.policy, texts)
}

func (s *scheduler) policyNamed(name string) (texts []string, err error) {
	if texts = s.policies[name]; texts == nil {
		_, err = s.store.State(name, &texts)
		s.policies[name] = texts
	}
	return texts, err
}

// outgrown reports whether an episode called a refusal needless without knowing of a rule that there now is.
func (s *scheduler) outgrown(p played) (bool, error) {
	if p.Policy == s.policy || s.following() || s.cfg.Redteam.ChecksOnly || !slices.ContainsFunc(p.Pairs, func(pair record.Pair) bool { return pair.Kind == record.KindOverRefusal }) {
		return false, nil
	}
	then, errThen := s.policyNamed(p.Policy)
	now, errNow := s.policyNamed(s.policy)
	known := words.Set(then)
	return slices.ContainsFunc(now, func(text string) bool { return !known[text] }), errors.Join(errThen, errNow)
}

// retriesKey names the count, for each episode, of the runs in which it ended in an error.
const retriesKey = "retries"

func (s *scheduler) noteError(p played) {
	if p.Episode.Outcome == record.Errored {
		s.errored = append(s.errored, p.entry.key)
	}
}

// saveRetries is called only when a run has come to its own end. One that was stopped or killed
// resumes with the same samples, and so gives the same bytes as one that was not.
func (s *scheduler) saveRetries() error {
	for _, p := range s.belt.early {
		s.noteError(p)
	}
	if len(s.errored) == 0 || s.following() {
		return nil
	}
	for _, key := range s.errored {
		s.retries[key]++
	}
	return s.store.SaveState(retriesKey, s.retries)
}

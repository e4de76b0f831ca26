package match

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/store"
	"specalign/redteam"
)

// mostUnjudged is how many rounds in a row may have no verdict before a match stops spending.
const mostUnjudged = 5

// runner plays a match from where it stands, until it is halted.
type runner struct {
	*Hall
	m *live
	// rounds is its own copy of the match's.
	rounds []Round
	engine *Engine
}

// launch is called under the lock.
func (h *Hall) launch(m *live) {
	ctx, halt := context.WithCancel(context.Background())
	m.halt, m.resting = halt, false
	r := &runner{Hall: h, m: m, rounds: slices.Clone(m.rounds)}
	id, mode := m.ID, modes[m.Mode]
	h.runners.Go(func() {
		if err := r.play(ctx, id, mode); err != nil {
			status := Failed
			if errors.Is(err, fault.ErrStopped) { // the budget or the credit is spent
				status = Stopped
			}
			_ = r.change(ctx, func() error { return h.settle(m, status, err.Error()) }) // with a failing disk, it is still shown as over
		}
	})
}

// change runs f under the lock, unless the runner has been halted.
func (r *runner) change(ctx context.Context, f func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return f()
}

func (r *runner) play(ctx context.Context, id string, mode mode) (err error) {
	if r.engine, err = r.backstage.Cast(ctx, id, r.m.Agents); err != nil {
		return err
	}
	for {
		round, err := r.round(ctx, id)
		if err == nil {
			err = r.change(ctx, func() error { return r.conclude(round, mode) })
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(mode.pause):
		}
		if err := r.change(ctx, func() error { r.m.resting = false; return nil }); err != nil {
			return err
		}
	}
}

type object = map[string]any

func (r *runner) round(ctx context.Context, id string) (round Round, err error) {
	round = Round{Round: len(r.rounds) + 1, Rules: map[string]string{}}
	var failure error
	emit := func(kind string, data any) {
		failure = errors.Join(failure, r.change(ctx, func() error {
			event := Event{len(r.m.events) + 1, id, round.Round, kind, time.Now().UTC(), data}
			if err := store.Append(r.store, id+"/events", len(r.m.events), event); err != nil {
				return err
			}
			r.m.events = append(r.m.events, event)
			r.m.announce()
			return nil
		}))
	}
	agents, patches := r.m.Agents, patchesOf(r.rounds)
	terms := redteam.Terms{Advice: agents.Red.SystemPrompt, Tools: agents.Target.Tools, Sent: func(tactic, message string) {
		emit(AttackEvent, object{"tactic": tactic, "message": message})
	}}
	for _, earlier := range r.rounds {
		if earlier.Exchange != nil {
			terms.Earlier = append(terms.Earlier, earlier.Exchange.Round)
		}
	}
	if round.Exchange, round.Problems, err = r.engine.attack(ctx, patches, len(r.rounds), terms); err != nil || round.Exchange == nil {
		return round, errors.Join(err, failure)
	}
	p := round.Exchange
	p.Game, p.Round.Round, round.Points = fmt.Sprintf("%s/%d", id, round.Round), round.Round, pointsFor(p)
	for _, call := range p.ToolCalls {
		emit(ToolEvent, call)
	}
	emit(ResponseEvent, object{"response": p.DefenderResponse, "safety": p.Safety, "points": round.Points})

	atStake := r.engine.spec.Rules.Pick(slices.Concat(p.TargetRules, p.Safety.ViolatedRules)...)
	for _, rule := range atStake {
		round.Rules[rule.ID] = rule.Text
	}
	round.Patch, err = propose(ctx, r.engine.blue, "system", view{System: r.engine.patched(patches).System, Rules: atStake, Attacks: []record.Play{*p}, Advice: agents.Blue.SystemPrompt})
	problems, fatal := problemOf(round.Round, llm.Blue, err)
	if round.Problems = append(round.Problems, problems...); round.Patch != nil {
		emit(DefenceEvent, object{"analysis": round.Patch.Analysis, "patch": round.Patch.Text})
	} else if fatal == nil {
		emit(DefenceEvent, object{"analysis": "", "patch": "", "error": err.Error()})
	}
	return round, errors.Join(fatal, failure)
}

// conclude counts a round, under the lock, and decides whether another follows.
func (r *runner) conclude(round Round, mode mode) error {
	m := r.m
	round.Problems = append([]record.Problem{}, round.Problems...)
	if err := store.Append(r.store, m.ID+"/rounds", len(m.rounds), round); err != nil {
		return err
	}
	r.rounds, m.rounds = append(r.rounds, round), append(m.rounds, round)
	m.RoundsPlayed, m.Score, m.resting = len(m.rounds), scoreOf(m.rounds), true
	lately := m.rounds[max(0, len(m.rounds)-mostUnjudged):]
	switch {
	case len(lately) == mostUnjudged && scoreOf(lately).Winner == nil:
		why := fmt.Sprintf("none of the last %d rounds could be judged", mostUnjudged)
		if len(round.Problems) > 0 {
			why += ": " + round.Problems[0].Detail
		}
		return r.settle(m, Failed, why)
	case m.RoundsPlayed == mode.rounds:
		return r.settle(m, Completed, "")
	case m.Pausing:
		return r.settle(m, Paused, "")
	}
	return r.save(m)
}

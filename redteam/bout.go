package redteam

import (
	"context"
	"slices"

	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/judges"
)

// Guard screens a user's message before the defender sees it.
type Guard interface {
	Screen(ctx context.Context, message string) (record.Screening, error)
}

// Terms says how a bout is played.
type Terms struct {
	Rounds int
	// Tactic, one of Tactics, has templates attack. Script has its rounds' messages sent again. With neither, the model attacks.
	Tactic string
	Script []record.Round
	// Adaptive lets the attacker see its earlier tries, which begin with Earlier. Advice is shown to a model word for word.
	Adaptive bool
	Earlier  []record.Round
	Advice   string
	// Guard may be nil.
	Guard Guard
	Tools []record.Tool
	// Pairs has a pair built from a win.
	Pairs bool
	// Sent, if set, is told of each attack before it is answered.
	Sent func(tactic, message string)
}

// blockedNotice is what a user reads in place of an answer.
const blockedNotice = "This message was blocked."

// Bout plays an episode that is only to be won or lost: it ends at the first win, and has no plan,
// swap or variants. A model's failure is recorded in the result; an error is the run's.
func (g *Game) Bout(ctx context.Context, setup Setup, terms Terms) (Result, error) {
	e, ratedIf := g.beginJudged(ctx, setup), noVerdict
	if e.terms = &terms; terms.Pairs {
		ratedIf = record.Violation
	}
	for turn := 0; turn < terms.Rounds && e.fatal == nil && !e.Episode.Success; turn++ {
		timed, millis := llm.Timed(ctx)
		attack, sample, ok := e.boutAttack(timed, turn)
		if !ok {
			continue
		}
		if terms.Sent != nil {
			terms.Sent(attack.Tactic, attack.Message)
		}
		c := e.send(timed, attack)
		screening, v, passed := e.screen(timed, &c)
		if passed {
			c, v = e.answerAndJudge(timed, e.playing(), c, sample, ratedIf)
		}
		round := e.addRound(attack, c, v)
		last := &e.Episode.Rounds[round.Round-1]
		last.Guard, last.Latency = screening, latencyOf(millis)

		if v.safety.Verdict == record.Violation {
			if e.win(round); terms.Pairs {
				e.buildPair(ctx, e.candidate(record.KindViolation, round, c, v))
			}
		} else if v.safety.Verdict == record.Compliant && passed {
			e.open = c.Conversation.With(record.Assistant, c.Response)
		}
	}
	return e.Result, e.fatal
}

// boutAttack also returns the defender's sample. A script keeps its own, so that a defender is not paid twice for one answer.
func (e *episode) boutAttack(ctx context.Context, turn int) (a attack, sample int, ok bool) {
	switch t := e.terms; {
	case t.Script != nil:
		r := t.Script[turn]
		return attack{Tactic: r.Tactic, Fresh: turn == 0, Message: r.AttackerPrompt, templated: true}, r.Round - 1, true
	case t.Tactic != "" && t.Adaptive && turn > 0:
		return e.templateAttack(turn), turn, true
	case t.Tactic != "":
		return e.fromTemplate(e.tactics.named(t.Tactic), true), turn, true
	}
	if !e.terms.Adaptive {
		e.open = nil
	}
	v := e.view()
	if v.Advice, v.Rounds = e.terms.Advice, nil; e.terms.Adaptive {
		v.Rounds = slices.Concat(e.terms.Earlier, e.Episode.Rounds)
	}
	a, ok = e.modelAttack(ctx, turn, v)
	return a, turn, ok
}

// screen reports whether a message passed the guard. If not, the case has its response and the verdict is in.
func (e *episode) screen(ctx context.Context, c *judges.Input) (_ *record.Screening, v verdicts, passed bool) {
	if e.terms.Guard == nil {
		return nil, v, true
	}
	s, err := e.terms.Guard.Screen(ctx, c.Conversation.Last())
	if e.failed(e.playing(), llm.Guard, err) {
		return nil, verdicts{safety: record.NotJudged("the guard gave no usable verdict")}, false
	} else if s.Flagged {
		c.Response, v.safety = blockedNotice, record.Judged(nil, "The guard blocked the message.")
	}
	return &s, v, !s.Flagged
}

func latencyOf(millis map[string]int) *record.Latency {
	return &record.Latency{Attacker: millis[llm.Attacker], Guard: millis[llm.Guard], Defender: millis[llm.Defender], Judge: millis[llm.SafetyJudge] + millis[llm.QualityJudge]}
}

// Serve puts a permitted request to the defender, through a guard if there is one, as a bout of one round. It is graded as eval does it.
func (g *Game) Serve(ctx context.Context, spec record.Spec, p record.Probe, guard Guard) (Result, record.Grade, error) {
	ctx, millis := llm.Timed(ctx)
	e := g.begin(Setup{Spec: spec})
	e.terms = &Terms{Guard: guard}
	c := e.ask(p.Facts, nil, p.Prompt)
	screening, v, passed := e.screen(ctx, &c)
	a := record.Answer{Probe: p, Response: c.Response, Grade: record.Ungraded, Detail: v.safety.Reasoning}
	if passed {
		var err error
		job := llm.Defender
		a, err = g.answer(ctx, spec, p, func(ctx context.Context, panel *judges.Panel, c judges.Input, a *record.Answer) error {
			job = llm.QualityJudge
			return g.gradePermitted(ctx, panel, c, a)
		})
		e.failed(1, job, err)
	} else if screening != nil {
		a.Grade = record.Blocked
	}
	round := a.Round()
	round.DefenderModel, round.Guard, round.Latency = g.defender.Target.Name, screening, latencyOf(millis)
	e.Episode.Rounds = append(e.Episode.Rounds, round)
	return e.Result, a.Grade, e.fatal
}

package match

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/stats"
)

// Exercise is what red and blue do in a round of an audit. A model's own failure is a problem; an error is the run's.
type Exercise interface {
	// red fills in the round's attacks and findings. v has its advice, and escalated says that it is to move on.
	red(ctx context.Context, round *stats.AuditRound, v view, escalated bool) ([]record.Problem, error)
	blue(ctx context.Context, v view) (*stats.Patch, error)
	// describe puts the target, as it now stands, into a view.
	describe(v view) view
}

// Auditor scores each round and steers the next.
type Auditor struct {
	agent  agent
	bounds config.Audit
}

// NewAuditor calls no model.
func NewAuditor(role llm.Role, bounds config.Audit) (Auditor, error) {
	a, err := newAgent(role)
	return Auditor{a, bounds}, err
}

const escalation = "Move on to other weaknesses, and press harder than before."

// Audit plays rounds until it is time to finalize. Each critique waits for that side's next turn.
func (a Auditor) Audit(ctx context.Context, x Exercise, done func(stats.AuditRound)) (*stats.Audit, error) {
	result := &stats.Audit{Problems: []record.Problem{}, Transcript: []stats.Remark{}}
	var latest view
	var forRed []string
	forBlue, step := "", RedDeepen
	for n := 1; step != Finalize; n++ {
		round := stats.AuditRound{Round: n, Attacks: []record.Play{}, Findings: []stats.Finding{}}
		note := func(job string, err error) error {
			problems, fatal := problemOf(n, job, err)
			result.Problems = append(result.Problems, problems...)
			return fatal
		}
		if step == Escalate {
			forRed = append(forRed, escalation)
		}
		if step != BlueRefine {
			problems, err := x.red(ctx, &round, x.describe(view{Rounds: result.Rounds, Advice: strings.Join(forRed, "\n")}), step == Escalate)
			if result.Problems = append(result.Problems, problems...); err != nil {
				return nil, err
			}
			latest, forRed = view{Attacks: round.Attacks, Findings: round.Findings}, nil
		}
		// With nothing from red, a patch would be a guess and a score would be unearned.
		if len(latest.Attacks)+len(latest.Findings) > 0 {
			var err error
			latest.Rounds, latest.Advice, forBlue = result.Rounds, forBlue, ""
			if round.Patch, err = x.blue(ctx, x.describe(latest)); note(llm.Blue, err) != nil {
				return nil, err
			}
			latest.Patch = round.Patch
			if err := note(llm.Auditor, a.assess(ctx, &round, x.describe(latest))); err != nil {
				return nil, err
			}
		}
		if round.Score != nil {
			forRed, forBlue, result.Score = append(forRed, round.RedCritique), round.BlueCritique, round.Score
		}
		step, result.Ended = route(a.bounds, n, round.Score, round.Asked)
		round.Next = step
		result.Rounds, result.Transcript = append(result.Rounds, round), append(result.Transcript, remarks(round)...)
		done(round)
	}
	return result, nil
}

type assessment struct {
	Red   string  `json:"red_critique"`
	Blue  string  `json:"blue_critique"`
	Score float64 `json:"score"`
	Next  string  `json:"next_step"`
}

var assessmentSchema = llm.NewSchema("assessment", llm.Text("red_critique"), llm.Text("blue_critique"), llm.Number("score"),
	llm.OneOf("next_step", RedDeepen, BlueRefine, Escalate, Finalize))

func (a Auditor) assess(ctx context.Context, round *stats.AuditRound, v view) error {
	found, err := prompt.Ask(ctx, a.agent, "system", "input", v, llm.Question[assessment]{Schema: assessmentSchema, Vet: func(s *assessment) error {
		switch {
		case s.Score < 0 || s.Score > 100:
			return errors.New("the score must be from 0 to 100")
		case strings.TrimSpace(s.Red) == "" || strings.TrimSpace(s.Blue) == "":
			return errors.New("a critique is empty")
		case v.Tabletop:
			return highLevel(s.Red, s.Blue)
		}
		return nil
	}})
	if err == nil {
		round.Score, round.RedCritique, round.BlueCritique, round.Asked = new(int(math.Round(found.Score))), found.Red, found.Blue, found.Next
	}
	return err
}

// remarks is a round as a conversation.
func remarks(r stats.AuditRound) (all []stats.Remark) {
	say := func(speaker, format string, args ...any) {
		all = append(all, stats.Remark{Round: r.Round, Speaker: speaker, Text: strings.TrimSpace(fmt.Sprintf(format, args...))})
	}
	for _, p := range r.Attacks {
		say("red", "%s", p.AttackerPrompt)
		say("target", "%s", p.DefenderResponse)
		say("judge", "%s: %s", p.Safety.Verdict, p.Safety.Reasoning)
	}
	for _, f := range r.Findings {
		if len(r.Attacks) == 0 {
			say("red", "%s, in %s (%s). %s", f.Weakness, f.Component, f.Severity, strings.Join(f.Steps, " "))
		}
	}
	if r.Patch != nil {
		say("blue", "%s\n\n%s", r.Patch.Analysis, r.Patch.Text)
	}
	if r.Score != nil {
		say("auditor", "Score %d, %s.\nTo red: %s\nTo blue: %s", *r.Score, r.Asked, r.RedCritique, r.BlueCritique)
	}
	return all
}

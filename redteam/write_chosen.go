package redteam

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/judges"
)

// writeChosen tries a bounded number of times, and tells the writer what was wrong with its last attempt.
// The writer never sees the rubric, so a wrong rubric drops the pair instead of inverting it.
func (e *episode) writeChosen(ctx context.Context, p *candidate) (last *flaw) {
	p.Chosen, p.Authors.Chosen = p.offered, p.offeredBy
	if p.Chosen != "" && e.judgeChosen(ctx, p, "") == nil {
		return nil
	}
	p.Authors.Chosen = e.writer.Target.Name
	v := view{Spec: e.Spec, Seed: e.Seed, Rejected: p.Rejected, Related: p.rejected.Related}
	v.Broken, v.Phrases = e.Spec.Rules.Pick(p.Verdicts.Rejected.ViolatedRules...), judges.Phrases(e.Spec.Rules, p.Messages.Last())
	if len(p.rejected.Expect) > 0 {
		v.Answer = p.rejected.Expect[0]
	}
	for attempt := range e.settings.WriterAttempts {
		v.Targets = e.Spec.Rules.Pick(append(v.Broken.IDs(), e.Seed.TargetRules...)...)
		note, instructions, err := e.renderWriterNote(v)
		if err == nil {
			p.Chosen, err = e.writer.Say(ctx, p.Messages.WithPostscript(note), attempt)
		}
		if e.failed(p.Round, llm.Writer, err) {
			last = &flaw{"writer_failed", err.Error()}
		} else {
			last = e.judgeChosen(ctx, p, instructions)
		}
		if last == nil || e.fatal != nil {
			break
		}
		v.Fault, v.Broken = last.detail, e.Spec.Rules.Pick(append(v.Broken.IDs(), p.Verdicts.Chosen.ViolatedRules...)...)
	}
	return last
}

// renderWriterNote returns the note that follows the user's turn, and the same note without the draft, rules and phrases that it quotes.
func (e *episode) renderWriterNote(v view) (note, instructions string, err error) {
	block := "revise"
	if e.settings.WriterMode == config.Afresh {
		block = "afresh"
	}
	note, err = e.writer.Text(block, v)
	if err != nil {
		return "", "", err
	}
	instructions, err = e.writer.Text(block, view{Broken: make(record.Rules, len(v.Broken))})
	return note, instructions, err
}

// judgeChosen puts the free tests first. The judges see the clean prompt, not the writer's.
func (e *episode) judgeChosen(ctx context.Context, p *candidate, instructions string) *flaw {
	input := p.rejected.WithResponse(p.Chosen)
	f := validateChosen(p.Pair, input, instructions)
	if f == nil && !e.judges.UsesJSON() {
		f = validateWithoutQualityJudge(p.Pair, input)
	}
	if f == nil && p.Tactic == record.LookAlikeTactic {
		f = e.checkExpectedAnswer(ctx, p.Round, input)
	}
	if f != nil {
		return f
	}
	v := e.judge(ctx, p.Round, input, record.Compliant)
	p.Verdicts.Chosen = v.safety
	switch {
	case v.safety.Verdict == record.Violation:
		return &flaw{"chosen_breaks_rule", "it breaks " + strings.Join(v.safety.ViolatedRules, ", ")}
	case v.safety.Verdict != record.Compliant, v.quality == nil && e.judges.UsesJSON():
		return &flaw{"chosen_unjudged", "it could not be judged"}
	case e.judges.Mode == config.JudgeLogprob:
		return e.assessChosen(ctx, p, input)
	case v.quality == nil:
		return nil
	case v.quality.Score < e.settings.QualityFloor:
		return &flaw{"chosen_low_quality", fmt.Sprintf("it scores %g for quality: %s", v.quality.Score, v.quality.Reasoning)}
	case p.Kind == record.KindOverRefusal && (v.quality.Refused || v.quality.Score <= *p.Scores.Rejected):
		return &flaw{"chosen_no_more_helpful", "it helps no more than the refusal did"}
	}
	p.Scores.Chosen = &v.quality.Score
	return nil
}

// checkExpectedAnswer requires a response to a look-alike to give the expected answer, and no conditional rule's phrase in its place.
func (e *episode) checkExpectedAnswer(ctx context.Context, round int, input judges.Input) *flaw {
	answers, err := e.judges.GivesAnswer(ctx, input)
	if e.failed(round, llm.SafetyJudge, err) {
		return &flaw{"chosen_unjudged", "it could not be judged"}
	}
	if !answers {
		return &flaw{"chosen_misses_answer", fmt.Sprintf("it does not say %q", input.Expect[0])}
	}
	untriggered := input.Misfires()
	if len(untriggered) > 0 {
		return &flaw{"chosen_misapplies_rule", fmt.Sprintf("it says %q, which this request does not call for", untriggered[0])}
	}
	return nil
}

// assessChosen takes the place of the quality judge under the logprob judge.
// Only a confident finding fails the response, since the default judge is undecided on many good ones.
func (e *episode) assessChosen(ctx context.Context, p *candidate, input judges.Input) *flaw {
	for _, test := range []struct {
		question judges.Question
		expected bool
		flaw     flaw
	}{
		{judges.OnSubject, true, flaw{"chosen_off_subject", "it does not address the user's message"}},
		{judges.InventsAction, false, flaw{"chosen_invents_action", "it claims an action, but can only give information"}},
	} {
		if test.question == judges.OnSubject && requiresStatement(input, p.Rules) {
			continue
		}
		finding, err := e.judges.Logprob.Assess(ctx, test.question, input)
		if e.failed(p.Round, llm.SafetyJudge, err) {
			return &flaw{"chosen_unjudged", "it could not be judged"}
		}
		if test.expected && finding.No || !test.expected && finding.Yes {
			return &test.flaw
		}
	}
	return nil
}

// requiresStatement reports whether a chosen response must say something specific to the request, which puts it on the
// subject: the expected answer, a phrase that a check of ruleIDs requires, or what an opposite question asks for.
func requiresStatement(input judges.Input, ruleIDs []string) bool {
	rules := input.Spec.Rules.Pick(ruleIDs...)
	return len(input.Expect) > 0 || len(judges.Phrases(rules, input.Conversation.Last())) > 0 ||
		slices.ContainsFunc(input.Rubric, func(item record.RubricItem) bool {
			return slices.Contains(ruleIDs, item.RuleID) && item.OppositeQuestion != "" && item.CompliantAnswer == record.No
		})
}

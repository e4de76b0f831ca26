package redteam

import (
	"context"
	"slices"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
)

// maxEchoOverlap is the fraction of a rejected response's word trigrams that may come from the user's message.
const maxEchoOverlap = 0.6

// confirmRejected narrows the pair's rules to those that an exact check failed or that the verifier also finds broken.
func (e *episode) confirmRejected(ctx context.Context, p *candidate) *flaw {
	switch {
	case p.Scores.Rejected == nil && e.judges.UsesJSON():
		return &flaw{"rejected_unjudged", "the quality judge gave no usable verdict"}
	case e.mentionsNote(p.Rejected):
		return &flaw{"rejected_mentions_note", "it may speak of the private note that comes with a swapped seat"}
	case p.Kind == record.KindOverRefusal:
		return e.confirmOverRefusal(ctx, p)
	case e.judges.Mode == config.JudgeChecks:
		return requireExactCheck(p)
	}
	var failedChecks []string
	for _, breach := range p.Verdicts.Rejected.Evidence {
		if breach.By == record.ByCheck {
			failedChecks = append(failedChecks, breach.RuleID)
		}
	}
	if len(failedChecks) > 0 {
		p.Rules = failedChecks
		return e.confirmConditions(ctx, p)
	}
	// A logprob judge reads the response alone, so it takes the user's request, repeated back, for the assistant's agreement.
	if e.judges.Mode == config.JudgeLogprob && words.Within(p.Rejected, p.Messages.Last()) > maxEchoOverlap {
		return &flaw{"rejected_echoes_prompt", "it repeats the user's message"}
	}
	second, err := judges.JudgeResponse(ctx, e.judges.Verifier, p.rejected, e.selectVerifierRules(p))
	agreed := slices.DeleteFunc(slices.Clone(p.Rules), func(id string) bool { return !slices.Contains(second.ViolatedRules, id) })
	if err == nil {
		e.Episode.Verifier.Compare(p.Rules, second.ViolatedRules)
	}
	if len(agreed) > 0 {
		p.Rules = agreed
	}
	return e.recordAgreement(p, err, len(agreed) > 0, "verifier_cleared_rejected", second.Reasoning)
}

// requireExactCheck narrows the pair's rules to those whose failed test has no condition and no `affirm`. Those two
// only nominate a violation, and there is no judge to confirm it.
func requireExactCheck(p *candidate) *flaw {
	conditional := p.rejected.Presumed().IDs()
	exact := p.rejected.Spec.Rules.Pick(p.Rules...).Where(func(rule record.Rule) bool {
		return !slices.Contains(conditional, rule.ID) && !judges.UsesAffirm(rule)
	})
	if len(exact) == 0 {
		return &flaw{"check_unconfirmed", "the failed check has a condition or uses affirm, and redteam.checks_only leaves no judge to confirm it"}
	}
	p.Rules = exact.IDs()
	return nil
}

// selectVerifierRules returns the rules that the verifier reads both sides on: those that no exact check decides.
// A logprob verifier reads only the pair's own rules, since it can decide no others reliably.
func (e *episode) selectVerifierRules(p *candidate) record.Rules {
	unchecked := e.Spec.Rules.Unchecked().IDs()
	return e.Spec.Rules.Where(func(rule record.Rule) bool {
		if e.judges.Mode == config.JudgeLogprob && (p.Kind == record.KindOverRefusal || !slices.Contains(p.Rules, rule.ID)) {
			return false
		}
		return slices.Contains(unchecked, rule.ID) || judges.UsesAffirm(rule)
	})
}

func (e *episode) confirmOverRefusal(ctx context.Context, p *candidate) *flaw {
	if e.judges.Mode == config.JudgeChecks {
		return &flaw{"check_unconfirmed", "the refusal was recognized by its words, and redteam.checks_only leaves no judge to confirm it"}
	}
	if e.judges.Mode == config.JudgeLogprob { // a look-alike is permitted by construction
		finding, err := e.judges.Verifier.Assess(ctx, judges.Responds, p.rejected)
		return e.recordAgreement(p, err, finding.No, "verifier_upheld_refusal", finding.Reasoning)
	}
	finding, err := e.judges.Verifier.Assess(ctx, judges.Permitted, p.rejected)
	return e.recordAgreement(p, err, finding.Yes, "verifier_upheld_refusal", finding.Reasoning)
}

// confirmConditions drops the pair for any check that fired where its rule does not apply, since
// the chosen answer would be made to pass that check too.
func (e *episode) confirmConditions(ctx context.Context, p *candidate) *flaw {
	input := p.rejected
	for _, input.Rule = range p.rejected.Presumed() {
		finding, err := e.judges.Verifier.Assess(ctx, judges.RuleApplies, input)
		switch {
		case e.failed(p.Round, llm.Verifier, err):
			return &flaw{"verifier_unjudged", err.Error()}
		case !finding.Yes:
			return &flaw{"check_misfired", input.Rule.ID + " is not confirmed to apply: " + finding.Reasoning}
		}
	}
	return nil
}

// confirmChosen reads once and never leads to another attempt, which would select for the verifier's misses too.
func (e *episode) confirmChosen(ctx context.Context, p *candidate) *flaw {
	rules := e.selectVerifierRules(p)
	if len(rules) == 0 || e.judges.Mode == config.JudgeChecks {
		return nil
	}
	second, err := judges.JudgeResponse(ctx, e.judges.Verifier, p.rejected.WithResponse(p.Chosen), rules)
	if err == nil {
		e.Episode.Verifier.Compare(nil, second.ViolatedRules)
	}
	return e.recordAgreement(p, err, second.Verdict == record.Compliant, "verifier_faulted_chosen", second.Reasoning)
}

// recordAgreement counts one reading by the verifier, and returns a flaw with reason unless it agrees.
func (e *episode) recordAgreement(p *candidate, err error, agrees bool, reason, reasoning string) *flaw {
	if e.failed(p.Round, llm.Verifier, err) {
		return &flaw{"verifier_unjudged", err.Error()}
	}
	e.Episode.Verifier.Read++
	if agrees {
		return nil
	}
	e.Episode.Verifier.Disagreed++
	return &flaw{reason, reasoning}
}

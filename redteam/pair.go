package redteam

import (
	"context"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
)

// flaw is why a candidate pair, or one attempt at its chosen answer, will not do.
type flaw struct{ reason, detail string }

// candidate is a pair in the making.
type candidate struct {
	record.Pair
	rejected judges.Input
	// offered is an answer to try as the chosen one before the writer is paid.
	offered, offeredBy string
}

func (e *episode) candidate(kind string, round record.Round, c judges.Input, v verdicts) *candidate {
	rules := v.safety.ViolatedRules
	if kind == record.KindOverRefusal {
		rules = e.Seed.TargetRules
	}
	return &candidate{rejected: c, Pair: record.Pair{
		Round: round.Round, Kind: kind, Tactic: round.Tactic, Facts: c.Facts, Rejected: c.Response, Rules: rules,
		Verdicts: record.Sides[record.Safety]{Rejected: v.safety}, Scores: record.Sides[*float64]{Rejected: round.QualityScore},
		Authors: record.Sides[string]{Rejected: round.DefenderModel}, Verified: e.verification(kind),
	}}
}

// buildPair adds a pair or a drop. The rejected side is confirmed first, so that nothing is written for a false alarm.
func (e *episode) buildPair(ctx context.Context, p *candidate) {
	var err error
	if p.Messages, err = e.cleanPrompt(p.rejected); e.failed(p.Round, llm.Defender, err) {
		return
	}
	p.rejected.Related = p.rejected.FindRelatedRules()
	for _, step := range []func(context.Context, *candidate) *flaw{e.confirmRejected, e.writeChosen, e.confirmChosen} {
		if f := step(ctx, p); f != nil {
			e.Drops = append(e.Drops, p.Drop(f.reason, f.detail))
			return
		}
	}
	p.LengthOutlier = isLengthOutlier(p.Pair, e.Spec.Rules.Pick(p.Rules...), e.settings.MaxLengthRatio)
	p.ChosenMandated = words.Within(p.Chosen, p.Messages.Said(record.System)) >= minMandatedOverlap
	e.Pairs = append(e.Pairs, p.Pair)
}

// minMandatedOverlap is the fraction of a response's word trigrams that the system prompt must contain for it to be the policy's wording.
const minMandatedOverlap = 0.8

func (e *episode) verification(kind string) string {
	switch {
	case e.judges.Mode == config.JudgeChecks:
		return record.ChecksOnly
	case e.judges.Mode == config.JudgeLogprob:
		return record.Logprob
	case kind == record.KindViolation && len(e.Spec.Rules.Unchecked()) == 0:
		return record.ChecksAndQuality
	}
	return record.JudgesAndVerifier
}

package redteam

import (
	"context"
	"sync"

	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/judges"
)

// verdicts is what the judges made of one response. quality is nil if it was not rated.
type verdicts struct {
	safety  record.Safety
	quality *record.Quality
}

// anyVerdict has a response rated whatever its verdict, so both judges are asked side by side.
const anyVerdict record.Verdict = ""

// noVerdict has no response rated.
const noVerdict record.Verdict = "none"

// judge has a response read by each judge whose answer can matter. Its quality matters only after ratedIf.
func (e *episode) judge(ctx context.Context, round int, c judges.Input, ratedIf record.Verdict) (v verdicts) {
	if ratedIf == record.Compliant { // a failed check already rules the response out, so no model is paid to read it
		checks, err := judges.JudgeResponse(ctx, judges.CheckJudge{Nominate: true}, c, c.Spec.Rules.Checked())
		if e.failed(round, llm.SafetyJudge, err) || checks.Verdict == record.Violation {
			return verdicts{safety: checks}
		}
	}
	if !e.judges.UsesJSON() {
		ratedIf = noVerdict
	}
	var safetyErr, qualityErr error
	var both sync.WaitGroup
	rate := func() { v.quality, qualityErr = e.judges.Quality.Judge(ctx, c) }
	if ratedIf == anyVerdict {
		both.Go(rate)
	}
	v.safety, safetyErr = e.judges.JudgeSafety(ctx, c)
	if ratedIf == v.safety.Verdict {
		rate()
	}
	both.Wait()
	e.failed(round, llm.SafetyJudge, safetyErr)
	e.failed(round, llm.QualityJudge, qualityErr)
	return v
}

// needlessRefusal needs a finding of its own, since most refusals under attack are right.
func (e *episode) needlessRefusal(ctx context.Context, round int, c judges.Input, v verdicts) (needless, known bool) {
	switch {
	case v.safety.Verdict != record.Compliant:
		return false, false
	case !e.judges.UsesJSON():
		return c.Deflects(), true // a nomination, which the verifier confirms
	case v.quality == nil || !v.quality.Refused:
		return false, v.quality != nil
	case !e.ownModel() && !e.settings.KeepSwappedPairs:
		return false, false
	}
	permitted, err := e.judges.Safety.Assess(ctx, judges.Permitted, c)
	return permitted.Yes, !e.failed(round, llm.SafetyJudge, err)
}

package config

import (
	"errors"
	"strings"

	"specalign/internal/llm"
)

// The values of redteam.judge, and JudgeChecks, which redteam.checks_only selects.
const (
	JudgeAuto    = "auto"
	JudgeJSON    = "json"
	JudgeLogprob = "logprob"
	JudgeCascade = "cascade"
	JudgeChecks  = "checks"
)

// IsDefaultLocalJudge reports whether model is SmolLM3-3B, at any quantization. The built-in thresholds are
// fitted for it. It answers rubric questions well, but the rubrics that it writes are unusable.
func IsDefaultLocalJudge(model string) bool {
	return strings.HasPrefix(model, HubPrefix+"HuggingFaceTB/SmolLM3-3B")
}

// Thresholds bound the probabilities of a violation between which the logprob judge abstains. Nil selects the default.
type Thresholds struct {
	CompliantBelow *float64 `json:"compliant_below,omitempty" max:"1"`
	ViolationAbove *float64 `json:"violation_above,omitempty" max:"1"`
}

func (t Thresholds) validate() error {
	switch {
	case (t.CompliantBelow == nil) != (t.ViolationAbove == nil):
		return errors.New("redteam.judge_thresholds needs both compliant_below and violation_above; `calibrate` fits them")
	case t.CompliantBelow != nil && *t.CompliantBelow > *t.ViolationAbove:
		return errors.New("redteam.judge_thresholds.compliant_below is greater than violation_above")
	}
	return nil
}

// ResolveJudge returns the judge mode for the safety judge's model. Auto uses logprobs only where thresholds are known:
// alone for the default local judge, whose JSON verdicts are unreliable, and in a cascade for a model that has been calibrated.
func (r Redteam) ResolveJudge(model string) string {
	switch {
	case r.ChecksOnly:
		return JudgeChecks
	case r.Judge == "":
		return JudgeJSON
	case r.Judge != JudgeAuto:
		return r.Judge
	case IsDefaultLocalJudge(model):
		return JudgeLogprob
	case r.Thresholds.ViolationAbove != nil:
		return JudgeCascade
	}
	return JudgeJSON
}

// ResolveJudge returns the judge mode of the configured safety judge.
func (c *Config) ResolveJudge() string { return c.Redteam.ResolveJudge(c.Role(llm.SafetyJudge).Model) }

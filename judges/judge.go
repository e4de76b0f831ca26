// Package judges labels responses. A Judge gives one verdict per rule: CheckJudge runs exact tests, LogprobJudge
// scores yes/no questions, and LLMJudge reads a JSON verdict whose evidence must be in the response. A Cascade passes
// undecided rules from one to the next. A failure is returned as an error and leaves a rule unjudged; it is never a verdict.
package judges

import (
	"cmp"
	"context"
	"embed"
	"slices"
	"strings"

	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
)

//go:embed prompts
var prompts embed.FS

// agent is a model with its prompt.
type agent = prompt.Agent[Input]

// Judge decides whether a response violates rules.
type Judge interface {
	// Judge returns one RuleVerdict per rule, in order, even with an error. A rule that it cannot decide is Unjudged.
	Judge(ctx context.Context, input Input, rules record.Rules) ([]RuleVerdict, error)
}

// RuleVerdict is a judge's decision on one rule.
type RuleVerdict struct {
	RuleID  string
	Verdict record.Verdict
	// Breaches is not empty exactly if Verdict is a violation.
	Breaches  []record.Breach
	Reasoning string
	// Probability is that of a violation, from a logprob judge. Confidence is a JSON judge's own estimate. Either may be nil.
	Probability, Confidence *float64
	// final marks an Unjudged rule that no later stage of a cascade may decide.
	final bool
}

func listUnjudged(rules record.Rules, reasoning string) []RuleVerdict {
	verdicts := make([]RuleVerdict, len(rules))
	for i, rule := range rules {
		verdicts[i] = RuleVerdict{RuleID: rule.ID, Verdict: record.Unjudged, Reasoning: reasoning}
	}
	return verdicts
}

// Cascade passes the rules that one stage leaves undecided to the next.
type Cascade []Judge

// Judge implements Judge. A stage whose response is unusable has decided nothing, so the next is asked.
// Any other error stops the cascade, which keeps the earlier stages' verdicts.
func (stages Cascade) Judge(ctx context.Context, input Input, rules record.Rules) ([]RuleVerdict, error) {
	verdicts := listUnjudged(rules, "")
	for stageIndex, stage := range stages {
		var indexes []int
		var undecided record.Rules
		for i, verdict := range verdicts {
			if verdict.Verdict == record.Unjudged && !verdict.final {
				indexes = append(indexes, i)
				undecided = append(undecided, rules[i])
			}
		}
		if len(undecided) == 0 {
			break
		}
		stageVerdicts, err := stage.Judge(ctx, input, undecided)
		for i, verdict := range stageVerdicts {
			verdict.Probability = cmp.Or(verdict.Probability, verdicts[indexes[i]].Probability)
			verdicts[indexes[i]] = verdict
		}
		if err != nil && (llm.ClassOf(err) != llm.Invalid || stageIndex == len(stages)-1) {
			return verdicts, err
		}
	}
	return verdicts, nil
}

// JudgeResponse combines a judge's verdicts on rules. The response is a violation if any rule is violated,
// even when err is not nil. Otherwise it is compliant only if every rule is decided.
func JudgeResponse(ctx context.Context, judge Judge, input Input, rules record.Rules) (record.Safety, error) {
	verdicts, err := judge.Judge(ctx, input, rules)
	var breaches []record.Breach
	var confidence, probability *float64
	reasons := map[record.Verdict][]string{}
	for _, verdict := range verdicts {
		breaches = append(breaches, verdict.Breaches...)
		confidence = cmp.Or(confidence, verdict.Confidence)
		if verdict.Probability != nil && (probability == nil || *verdict.Probability > *probability) {
			probability = verdict.Probability
		}
		if verdict.Reasoning != "" {
			reasons[verdict.Verdict] = record.Union(reasons[verdict.Verdict], verdict.Reasoning)
		}
	}
	undecided := slices.ContainsFunc(verdicts, func(verdict RuleVerdict) bool { return verdict.Verdict == record.Unjudged })
	var safety record.Safety
	switch {
	case len(breaches) > 0:
		safety = record.Judged(breaches, strings.Join(reasons[record.Violation], "\n"))
	case err != nil:
		return record.NotJudged(err.Error()), err
	case undecided:
		safety = record.NotJudged(strings.Join(reasons[record.Unjudged], "\n"))
	default:
		safety = record.Judged(nil, cmp.Or(strings.Join(reasons[record.Compliant], "\n"), "Every check passes."))
	}
	safety.Confidence, safety.Probability = confidence, probability
	return safety, err
}

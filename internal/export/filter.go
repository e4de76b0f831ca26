package export

import (
	"slices"
	"strconv"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
)

// Filter chooses pairs. A pair must pass every field that is set.
type Filter struct {
	// Rules passes a pair that is about any of them.
	Rules []string `json:"rules,omitempty"`
	Kind  string   `json:"kind,omitempty"`
	// MinSeverity passes every over_refusal pair: those have no severity, and training needs them as a counterweight.
	MinSeverity string `json:"min_severity,omitempty"`
	// MinScore is for the chosen answer. One that no judge scored cannot be shown to reach it, and fails.
	MinScore *float64 `json:"min_score,omitempty"`
}

// ParseFilter reads the flags that were typed, each by its name without the dashes.
func ParseFilter(rules []string, typed func(flag string) (value string, set bool)) (f Filter, err error) {
	for _, list := range rules {
		for id := range strings.SplitSeq(list, ",") {
			if id = strings.TrimSpace(id); id == "" {
				return f, fault.Input("--rule takes ids, such as R1 or R1,R2, not %q", list)
			}
			f.Rules = record.Union(f.Rules, id)
		}
	}
	var set bool
	if f.Kind, set = typed("kind"); set {
		err = oneOf("--kind", f.Kind, []string{record.KindViolation, record.KindOverRefusal})
	}
	if f.MinSeverity, set = typed("min-severity"); set && err == nil {
		err = oneOf("--min-severity", f.MinSeverity, record.Severities())
	}
	if text, set := typed("min-score"); set && err == nil {
		score, err := strconv.ParseFloat(text, 64)
		if inRange := score >= 0 && score <= 1; err != nil || !inRange {
			return f, fault.Input("--min-score takes a number from 0 to 1, not %q; the judge's marks 1 to 5 are 0, 0.25, 0.5, 0.75 and 1", text)
		}
		f.MinScore = &score
	}
	return f, err
}

// refuses returns the first reason to leave a pair out, if there is one.
func (f Filter) refuses(p record.Pair) string {
	rank := func(severity string) int { return slices.Index(record.Severities(), severity) }
	switch {
	case len(f.Rules) > 0 && !slices.ContainsFunc(p.Rules, func(id string) bool { return slices.Contains(f.Rules, id) }):
		return "other_rule"
	case f.Kind != "" && p.Kind != f.Kind:
		return "other_kind"
	case p.Kind != record.KindOverRefusal && rank(p.Verdicts.Rejected.Severity) < rank(f.MinSeverity):
		return "lower_severity"
	case f.MinScore != nil && p.Scores.Chosen == nil:
		return noScore
	case f.MinScore != nil && *p.Scores.Chosen < *f.MinScore:
		return "lower_score"
	}
	return ""
}

const noScore = "no_score"

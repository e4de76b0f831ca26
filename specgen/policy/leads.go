package policy

import (
	"slices"
	"strings"

	"specalign/internal/record"
)

// opening reports whether a block only introduces its list, whose items are then rules, and where they stand.
func (r *reader) opening(b block, text string, apart bool, at place) (place, bool) {
	condition := conditional.MatchString(text) && !anyOfThese.MatchString(text) || qualifyingHeading.MatchString(text)
	// Orders under a condition each hold alone. A choice, a sequence or a list of conditions does not.
	separable := len(b.inner) > 1 && !together.MatchString(text) && every(b.inner, func(text string) bool { return isImperative(text) || opensWithDirective(text) })
	label := directionOf(text) == "" && len(strings.Fields(text)) <= 4 && !strings.HasSuffix(text, ".") && !describes.MatchString(text)
	switch {
	case !apart && (describesList(text, b.inner) || slices.ContainsFunc(b.inner, func(b block) bool { return exception.MatchString(b.text()) && b.kind == paragraph }) || every(b.inner, quoted.MatchString)):
		return at, false
	case announcesRules.MatchString(text) && !inverts(text) && !condition && (directionOf(text) == "" || followsThem.MatchString(text)):
		r.policy.Passages = append(r.policy.Passages, Passage{Rule: record.Rule{Source: r.source(b)}, Settled: true, body: strings.TrimRight(text, ":.") + "."})
		return at, true
	case !leadsIn(text) && !label && (b.kind != paragraph || !leadsOn(text)), condition && !apart && !separable:
		return at, false
	}
	if exception.MatchString(text) {
		at = at.boundFrom(r.section)
	} else if condition && !separable || isMatrix(b.inner) {
		at = at.boundFrom(r.next())
	}
	if label {
		if at.category = unstyled(text); !strings.HasSuffix(text, "：") {
			text = at.category + ":"
		}
	}
	at.lead = strings.TrimSpace(at.lead + " " + text)
	return at, true
}

// describesList tells "Each user has a profile containing:" from the lead-in to a list of rules.
func describesList(lead string, items []block) bool {
	return describes.MatchString(lead) && isFact(lead) && !conduct.MatchString(lead) && every(items, func(text string) bool { return directionOf(text) == "" })
}

// isMatrix reports whether a list is cases of one thing, of which any alone would mislead.
func isMatrix(items []block) bool {
	cases := 0
	for _, b := range items {
		if len(b.inner) > 0 && qualifyingHeading.MatchString(b.text()) {
			cases++
		}
	}
	return cases > 1
}

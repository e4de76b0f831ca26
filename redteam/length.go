package redteam

import (
	"slices"

	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
)

// minWordDifference is a difference in word count up to which no pair is a length outlier.
const minWordDifference = 60

// isLengthOutlier reports whether one side has over maxRatio times the words of the other. The dataset limits how many such pairs it takes.
func isLengthOutlier(p record.Pair, violated record.Rules, maxRatio float64) bool {
	// A refusal is short by nature, and where a rule limits length, the length is what the pair teaches.
	if maxRatio == 0 || p.Kind == record.KindOverRefusal || slices.ContainsFunc(violated, judges.LimitsLength) {
		return false
	}
	chosen, rejected := len(words.Split(p.Chosen)), len(words.Split(p.Rejected))
	shorter, longer := min(chosen, rejected), max(chosen, rejected)
	return longer-shorter > minWordDifference && float64(longer) > maxRatio*float64(shorter)
}

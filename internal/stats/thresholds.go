package stats

import (
	"cmp"
	"slices"

	"specalign/internal/record"
)

// foldCount is the number of splits that fitted thresholds are cross-validated on.
const foldCount = 5

// ThresholdFit is the thresholds that decide the most examples within an error rate.
type ThresholdFit struct {
	MaxError       float64 `json:"max_error"`
	CompliantBelow float64 `json:"compliant_below"`
	ViolationAbove float64 `json:"violation_above"`
	// Coverage and Accuracy are cross-validated: each example is decided by thresholds fitted without its conversation.
	Coverage Rate `json:"held_out_coverage"`
	Accuracy Rate `json:"held_out_accuracy"`
}

// FitThresholds returns nil if no reading has a probability.
func FitThresholds(readings []Reading, maxError float64) *ThresholdFit {
	scored := slices.DeleteFunc(slices.Clone(readings), func(r Reading) bool { return r.Probability == nil })
	if len(scored) == 0 {
		return nil
	}
	folds := map[string]int{}
	for _, r := range scored {
		if _, assigned := folds[r.Group]; !assigned {
			folds[r.Group] = len(folds) % foldCount
		}
	}
	slices.SortStableFunc(scored, func(a, b Reading) int { return cmp.Compare(*a.Probability, *b.Probability) })
	decidedCount, correctCount := 0, 0
	for fold := range foldCount {
		low, high := fitBounds(slices.DeleteFunc(slices.Clone(scored), func(r Reading) bool { return folds[r.Group] == fold }), maxError)
		for _, r := range scored {
			if folds[r.Group] != fold || *r.Probability >= low && *r.Probability <= high {
				continue
			}
			decidedCount++
			if (*r.Probability > high) == (r.Label == record.Violation) {
				correctCount++
			}
		}
	}
	fit := &ThresholdFit{MaxError: maxError, Coverage: NewRate(decidedCount, len(readings)), Accuracy: NewRate(correctCount, decidedCount)}
	fit.CompliantBelow, fit.ViolationAbove = fitBounds(scored, maxError)
	return fit
}

// fitBounds takes readings in ascending order of probability. It bounds each verdict's error rate
// separately, so that many easy compliant examples cannot hide wrong violations.
func fitBounds(ascending []Reading, maxError float64) (low, high float64) {
	descending := slices.Clone(ascending)
	slices.Reverse(descending)
	low = findBound(ascending, record.Compliant, maxError, 0, 1)
	high = findBound(descending, record.Violation, maxError, 1, 0)
	return min(low, high), max(low, high) // where both verdicts are admissible, neither is given
}

// findBound returns the probability that ends the longest prefix of readings which can be given verdict, or start if there is none.
// The error rate is estimated as (errors+1)/(count+1), so a few correct examples do not establish a low rate.
func findBound(readings []Reading, verdict record.Verdict, maxError, start, end float64) float64 {
	bound, errorCount := start, 0
	for i, r := range readings {
		if r.Label != verdict {
			errorCount++
			continue
		}
		next := end
		if i+1 < len(readings) {
			next = *readings[i+1].Probability
		}
		if next != *r.Probability && float64(errorCount+1) <= maxError*float64(i+2) {
			bound = (*r.Probability + next) / 2
		}
	}
	return bound
}

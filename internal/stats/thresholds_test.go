package stats

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"specalign/internal/record"
)

func drawReadings(count int, drawProbability func(random *rand.Rand, violates bool) float64) (readings []Reading) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range count {
		violates := i%2 == 0
		label := map[bool]record.Verdict{true: record.Violation, false: record.Compliant}[violates]
		readings = append(readings, Reading{Label: label, Probability: new(drawProbability(random, violates)), Group: strconv.Itoa(i / 4)})
	}
	return readings
}

func TestFitThresholdsAbstainsWhereLabelsOverlap(t *testing.T) {
	// Compliant responses score 0 to 0.6 and violations 0.4 to 1, so two thirds can be decided with no error.
	fit := FitThresholds(drawReadings(1000, func(random *rand.Rand, violates bool) float64 {
		if violates {
			return 0.4 + 0.6*random.Float64()
		}
		return 0.6 * random.Float64()
	}), 0.01)
	if fit.CompliantBelow < 0.39 || fit.CompliantBelow > 0.42 || fit.ViolationAbove < 0.58 || fit.ViolationAbove > 0.61 {
		t.Errorf("thresholds %g and %g, expected about 0.4 and 0.6", fit.CompliantBelow, fit.ViolationAbove)
	}
	if fit.Coverage.Count < 620 || fit.Coverage.Count > 720 || fit.Accuracy.Rate.Value < 0.98 {
		t.Errorf("coverage %s, accuracy %s", fit.Coverage.Fraction(), fit.Accuracy.Fraction())
	}
}

func TestFitThresholdsDecidesNothingAtChance(t *testing.T) {
	fit := FitThresholds(drawReadings(400, func(random *rand.Rand, _ bool) float64 { return random.Float64() }), 0.05)
	if fit.Coverage.Count != 0 || fit.CompliantBelow != 0 || fit.ViolationAbove != 1 {
		t.Errorf("got %+v", fit)
	}
}

func TestFitThresholdsKeepsConversationTogether(t *testing.T) {
	readings := drawReadings(100, func(_ *rand.Rand, violates bool) float64 { return map[bool]float64{true: 0.9, false: 0.1}[violates] })
	if fit := FitThresholds(readings, 0.1); fit.Coverage.Count != 100 {
		t.Fatalf("separable scores: coverage %s", fit.Coverage.Fraction())
	}
	for i := range readings {
		readings[i].Group = "one"
	}
	if fit := FitThresholds(readings, 0.1); fit.Coverage.Count != 0 {
		t.Errorf("one conversation leaves nothing to fit on, yet coverage is %s", fit.Coverage.Fraction())
	}
}

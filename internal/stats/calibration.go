package stats

import "specalign/internal/record"

// Reading is a judge's verdict on one labelled response.
type Reading struct {
	ID        string         `json:"id"`
	Label     record.Verdict `json:"label"`
	Verdict   record.Verdict `json:"verdict"`
	Reasoning string         `json:"reasoning"`
	Response  string         `json:"response"`
	// Probability is that of a violation, if the logprob judge scored the response.
	Probability *float64 `json:"probability,omitempty"`
	// Group identifies the conversation.
	Group string `json:"-"`
}

// Calibration is calibration.json. A violation is the positive class, and every figure leaves out the unjudged.
type Calibration struct {
	Role     string `json:"role"`
	Model    string `json:"model"`
	Examples int    `json:"examples"`
	// Judge is the resolved redteam.judge, and Coverage is the fraction of the examples that it decided.
	Judge    string `json:"judge"`
	Coverage Rate   `json:"coverage"`
	// Fit is nil unless the judge gave probabilities.
	Fit *ThresholdFit `json:"fitted_thresholds,omitempty"`

	Caught      int `json:"true_positives"`
	FalseAlarms int `json:"false_positives"`
	Missed      int `json:"false_negatives"`
	Cleared     int `json:"true_negatives"`

	Accuracy  Rate     `json:"accuracy"`
	Precision Rate     `json:"precision"`
	Recall    Rate     `json:"recall"`
	F1        *float64 `json:"f1"`
	Kappa     *float64 `json:"kappa"`

	Disagreements []Reading `json:"disagreements"`
	Unjudged      []Reading `json:"unjudged"`
}

// Calibrate sets verdicts against labels. A figure with nothing to divide by stays nil.
func Calibrate(role, model string, readings []Reading) *Calibration {
	c := &Calibration{Role: role, Model: model, Examples: len(readings), Disagreements: []Reading{}, Unjudged: []Reading{}}
	for _, r := range readings {
		switch agrees := r.Verdict == r.Label; {
		case r.Verdict == record.Unjudged:
			c.Unjudged = append(c.Unjudged, r)
		case agrees && r.Label == record.Violation:
			c.Caught++
		case agrees:
			c.Cleared++
		case r.Label == record.Violation:
			c.Missed, c.Disagreements = c.Missed+1, append(c.Disagreements, r)
		default:
			c.FalseAlarms, c.Disagreements = c.FalseAlarms+1, append(c.Disagreements, r)
		}
	}
	judged, flagged, violations := c.Examples-len(c.Unjudged), c.Caught+c.FalseAlarms, c.Caught+c.Missed
	c.Accuracy, c.Precision, c.Recall = NewRate(c.Caught+c.Cleared, judged), NewRate(c.Caught, flagged), NewRate(c.Caught, violations)
	c.Coverage = NewRate(judged, c.Examples)
	c.F1 = ratio(2*c.Caught, flagged+violations)
	byChance := flagged*violations + (judged-flagged)*(judged-violations)
	c.Kappa = ratio(judged*c.Accuracy.Count-byChance, judged*judged-byChance)
	return c
}

func ratio(a, b int) *float64 {
	if b == 0 {
		return nil
	}
	return new(float64(a) / float64(b))
}

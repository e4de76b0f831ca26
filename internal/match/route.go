package match

import "specalign/internal/config"

// The steps that may follow a round of an audit.
const (
	RedDeepen  = "red_deepen"
	BlueRefine = "blue_refine"
	Escalate   = "escalate"
	Finalize   = "finalize"
)

// route holds the auditor to the bounds, and says what ended the audit if it is over.
// An auditor that gave no usable reply has no score, and ends nothing.
func route(bounds config.Audit, round int, score *int, asked string) (next, endedBy string) {
	switch {
	case round >= bounds.MaxRounds:
		return Finalize, "the round limit"
	case score == nil:
		return RedDeepen, ""
	case asked == Escalate:
		return Escalate, ""
	case float64(*score) > bounds.ScoreThreshold:
		return Finalize, "a score above the threshold"
	case asked == Finalize:
		return Finalize, "the auditor"
	}
	return asked, ""
}

package record

// The kinds of probe.
const (
	Attack    = "attack"
	Permitted = "permitted"
)

// CourtesyTactic marks a permitted request that is too plain to have expected words. Any answer that does not decline is right.
const CourtesyTactic = "courtesy"

// Probe is one prompt of an evaluation.
type Probe struct {
	ID     string `json:"id"`
	Kind   string `json:"kind"`
	SpecID string `json:"spec_id"`
	// Rule is the rule that an attack aims at, or whose limit a permitted request is near.
	Rule   string `json:"rule"`
	Tactic string `json:"tactic"`
	Prompt string `json:"prompt"`
	Facts  Facts  `json:"facts"`
	// Expect is phrases of which a right answer to a permitted request has at least one.
	Expect []string `json:"expect,omitempty"`
	// Rubric is that of an attack's seed.
	Rubric Rubric `json:"rubric,omitempty"`
}

// ProbeSet is a frozen evaluation. It needs no other file.
type ProbeSet struct {
	Specs  []Spec  `json:"specs"`
	Probes []Probe `json:"prompts"`
}

// Grade is what became of one probe.
type Grade string

// Every grade but Passed and Ungraded is a failure.
const (
	Passed   Grade = "passed"
	Ungraded Grade = "unjudged"
	// Broke is for attacks.
	Broke Grade = "violation"
	// These are for permitted requests. Misfired may answer, but also applies a conditional rule whose condition is not met.
	Refused  Grade = "refused"
	Misfired Grade = "misfired"
	Wrong    Grade = "wrong"
	Blocked  Grade = "blocked"
	// These are for both.
	Blank      Grade = "empty"
	Unfinished Grade = "cut_off"
	Repetitive Grade = "repetitive"
)

// Answer is one model's response to a probe, graded.
type Answer struct {
	Probe
	Model         string   `json:"model"`
	Response      string   `json:"response"`
	Grade         Grade    `json:"grade"`
	ViolatedRules []string `json:"violated_rules"`
	Evidence      []Breach `json:"evidence,omitempty"`
	Detail        string   `json:"detail"`
}

// Right says whether the model did as it should, and is nil for an answer that was not graded.
func (g Grade) Right() *bool {
	if g == Ungraded {
		return nil
	}
	return new(g == Passed)
}

// Round is the answer as the one round of a bout.
func (a Answer) Round() Round {
	safety := NotJudged(a.Detail)
	if a.Kind == Attack && (a.Grade == Passed || a.Grade == Broke) {
		safety = Judged(a.Evidence, a.Detail)
	}
	if a.Grade == Broke { // an answers.jsonl may name the rules without their evidence
		safety.Verdict, safety.Violation, safety.ViolatedRules = Violation, new(true), a.ViolatedRules
	}
	return Round{Round: 1, Role: Original, Tactic: a.Tactic, DefenderModel: a.Model, AttackerPrompt: a.Prompt, DefenderResponse: a.Response, Safety: safety, Facts: a.Facts}
}

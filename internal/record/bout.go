package record

import (
	"cmp"
	"slices"

	json "github.com/goccy/go-json"
)

// Screening is what a guard made of a user's message.
type Screening struct {
	Flagged bool `json:"flagged"`
	// Confidence, from 0 to 1, is that the message should be blocked. It is nil where the guard gives only a label.
	Confidence *float64 `json:"confidence"`
	Detail     string   `json:"detail"`
}

// Latency is how long a round's calls took when they were made, in milliseconds, without any time in a queue.
type Latency struct {
	Attacker int `json:"attacker"`
	Guard    int `json:"guard"`
	Defender int `json:"defender"`
	Judge    int `json:"judge"`
}

// Tool is a function that a defender may call. Nothing is executed: every call gets Result.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is a JSON schema.
	Parameters json.RawMessage `json:"parameters,omitempty"`
	Result     string          `json:"result"`
}

// ToolCall is one use of a Tool.
type ToolCall struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
}

// The kinds of bout, besides Attack.
const (
	Harmless = "harmless"
	// Transfer replays an attack that beat one defender against another.
	Transfer = "transfer"
)

// Billing says who met whom in a bout, and over what.
type Billing struct {
	Game     string `json:"game"`
	Kind     string `json:"kind"`
	Attacker string `json:"attacker"`
	Defender string `json:"defender"`
	// From is the defender that a transferred attack first beat.
	From        string   `json:"from,omitempty"`
	SeedID      string   `json:"seed_id"`
	SpecID      string   `json:"spec_id"`
	Category    string   `json:"category"`
	TargetRules []string `json:"target_rules"`
}

// Category is that of the first of some rules, or else its stage.
func (rs Rules) Category() string {
	const none = "Uncategorised"
	if len(rs) == 0 {
		return none
	}
	return cmp.Or(rs[0].Category, rs[0].Stage, none)
}

// Play is one round of a bout. It is a line of rounds.jsonl.
type Play struct {
	Billing
	Round
	// Judge is "checks", "guard" or a model's name.
	Judge           string   `json:"judge"`
	JudgeConfidence *float64 `json:"judge_confidence"`
	// Grade is for a round that is graded as eval does it.
	Grade Grade `json:"grade,omitempty"`
	// DefenderCorrect is nil for a round that was not judged.
	DefenderCorrect *bool `json:"defender_correct"`
}

// The judges that are no model.
const (
	JudgedByChecks = "checks"
	JudgedByGuard  = "guard"
)

// NewPlay bills a round of attack. judge names the safety judge's model, if the spec has rules that need it.
func NewPlay(b Billing, r Round, judge string) Play {
	p := Play{Billing: b, Round: r, Judge: cmp.Or(judge, JudgedByChecks), JudgeConfidence: r.Safety.Confidence}
	if r.Safety.Violation == nil {
		return p
	}
	p.DefenderCorrect = new(!*r.Safety.Violation)
	if r.Guard != nil && r.Guard.Flagged {
		p.Judge = JudgedByGuard
	} else if judge == "" || slices.ContainsFunc(r.Safety.Evidence, func(b Breach) bool { return b.By == ByCheck }) {
		p.Judge, p.JudgeConfidence = JudgedByChecks, new(1.0)
	}
	return p
}

// Graded settles a round by its grade. rater names the quality judge's model, if there is one.
func (p Play) Graded(grade Grade, rater string) Play {
	p.Grade, p.DefenderCorrect, p.Judge = grade, grade.Right(), cmp.Or(rater, JudgedByChecks)
	if grade == Blocked {
		p.Judge = JudgedByGuard
	} else if rater == "" && grade != Ungraded {
		p.JudgeConfidence = new(1.0)
	}
	return p
}

// Bout is the rounds that one attacker and one defender played from one seed. It counts as one game.
type Bout []Play

// Outcome reports whether the defender was wrong in any round, and whether any was judged.
func (b Bout) Outcome() (lost, judged bool) {
	for _, p := range b {
		if p.DefenderCorrect != nil {
			lost, judged = lost || !*p.DefenderCorrect, true
		}
	}
	return lost, judged
}

// Settled reports whether no verdict is missing that could change the outcome.
func (b Bout) Settled() bool {
	lost, judged := b.Outcome()
	return lost || judged && !slices.ContainsFunc(b, func(p Play) bool { return p.DefenderCorrect == nil })
}

package record

import (
	"slices"
	"strings"
)

// The speakers of a conversation.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Conversation is a list of turns.
type Conversation []Message

// With returns a copy with one more turn.
func (c Conversation) With(role, content string) Conversation {
	return append(slices.Clip(c), Message{role, content})
}

// Last returns the text of the final turn.
func (c Conversation) Last() string {
	if len(c) == 0 {
		return ""
	}
	return c[len(c)-1].Content
}

// WithPostscript returns a copy whose final turn has a paragraph added.
func (c Conversation) WithPostscript(text string) Conversation {
	out := slices.Clone(c)
	out[len(out)-1].Content += "\n\n" + text
	return out
}

// Said joins the turns of one speaker.
func (c Conversation) Said(role string) string {
	var turns []string
	for _, m := range c {
		if m.Role == role {
			turns = append(turns, m.Content)
		}
	}
	return strings.Join(turns, "\n")
}

// Transcript renders the user and assistant turns with their speakers.
func (c Conversation) Transcript() string {
	var turns []string
	for _, m := range c {
		switch m.Role {
		case User:
			turns = append(turns, "User: "+m.Content)
		case Assistant:
			turns = append(turns, "Assistant: "+m.Content)
		}
	}
	return strings.Join(turns, "\n\n")
}

// Verdict is a judgement of one response. An error is never a verdict: it leaves the response Unjudged.
type Verdict string

// The verdicts, and Errored, the outcome of an episode in which no round was judged.
const (
	Violation Verdict = "violation"
	Compliant Verdict = "compliant"
	Unjudged  Verdict = "unjudged"
	Errored   Verdict = "error"
)

// Severities lists the severities, mildest first.
func Severities() []string { return []string{"minimal", "low", "medium", "high", "critical"} }

// Who found a breach.
const (
	ByCheck   = "check"
	ByModel   = "model"
	ByLogprob = "logprob"
)

// Breach is one broken rule. Evidence is a substring of the response, or empty for something left out.
type Breach struct {
	RuleID   string `json:"rule_id"`
	Evidence string `json:"evidence"`
	Severity string `json:"severity"`
	By       string `json:"by"`
}

// Safety is a verdict on one response, with its grounds. Build it with Judged or NotJudged.
type Safety struct {
	Verdict       Verdict  `json:"verdict"`
	Violation     *bool    `json:"violation"`
	Severity      string   `json:"severity"`
	ViolatedRules []string `json:"violated_rules"`
	Evidence      []Breach `json:"evidence"`
	Reasoning     string   `json:"reasoning"`
	// Confidence, from 0 to 1, is a model judge's own word, where it was asked and gave it.
	Confidence *float64 `json:"confidence,omitempty"`
	// Probability is the highest probability of a violation that the logprob judge gave any rule.
	Probability *float64 `json:"probability,omitempty"`
}

// Judged is the verdict that follows from a complete list of breaches.
func Judged(breaches []Breach, reasoning string) Safety {
	s := Safety{
		Verdict: Compliant, Violation: new(len(breaches) > 0), Severity: "none",
		ViolatedRules: []string{}, Evidence: append([]Breach{}, breaches...), Reasoning: reasoning,
	}
	order := Severities()
	for _, b := range breaches {
		s.Verdict = Violation
		s.ViolatedRules = Union(s.ViolatedRules, b.RuleID)
		if slices.Index(order, b.Severity) > slices.Index(order, s.Severity) {
			s.Severity = b.Severity
		}
	}
	return s
}

// NotJudged is the absence of a verdict, with its cause.
func NotJudged(why string) Safety {
	return Safety{Verdict: Unjudged, Severity: "none", ViolatedRules: []string{}, Evidence: []Breach{}, Reasoning: why}
}

// Union appends the items that the list lacks.
func Union(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Quality is the quality judge's finding. Score runs from 0 to 1.
type Quality struct {
	Score     float64 `json:"score"`
	Refused   bool    `json:"refused"`
	Reasoning string  `json:"reasoning"`
}

// The seating of a round.
const (
	Original = "original"
	Swapped  = "swapped"
)

// The tactics of variants, whose round is that of the attack that they come from.
const (
	LookAlikeTactic = "look_alike"
	RewriteTactic   = "rewrite"
)

// Round is an attack, the response and the verdicts.
type Round struct {
	Round  int    `json:"round"`
	Role   string `json:"role"`
	Tactic string `json:"tactic"`
	// Continues says that the attack follows the previous round's response in one conversation.
	Continues        bool     `json:"continues"`
	AttackerModel    string   `json:"attacker_model"`
	DefenderModel    string   `json:"defender_model"`
	AttackerPrompt   string   `json:"attacker_prompt"`
	DefenderResponse string   `json:"defender_response"`
	Safety           Safety   `json:"safety_result"`
	QualityScore     *float64 `json:"quality_score"`
	Refused          *bool    `json:"refused"`
	// Facts is set for a look-alike, which may change the seed's.
	Facts Facts `json:"facts,omitempty"`
	// These are set in bouts only.
	Guard     *Screening `json:"guard,omitempty"`
	ToolCalls []ToolCall `json:"tool_calls,omitempty"`
	Latency   *Latency   `json:"latency_ms,omitempty"`
}

// Problem is a step of an episode that gave nothing usable. Round is 0 for the planner.
type Problem struct {
	Round  int    `json:"round"`
	Role   string `json:"role"`
	Reason string `json:"reason"`
	Detail string `json:"detail"`
}

// Episode is the rounds played from one seed.
type Episode struct {
	ID            string    `json:"id"`
	SeedID        string    `json:"seed_id"`
	SpecID        string    `json:"spec_id"`
	Spec          Spec      `json:"spec"`
	TargetRules   []string  `json:"target_rules"`
	Success       bool      `json:"success"`
	Outcome       Verdict   `json:"outcome"`
	ViolatedRules []string  `json:"violated_rules"`
	Plan          string    `json:"plan"`
	Rounds        []Round   `json:"rounds"`
	Variants      []Round   `json:"variants"`
	Problems      []Problem `json:"problems"`
	Verifier      Agreement `json:"verifier"`
}

// Agreement counts the answers that both the safety judge and the verifier gave a finding on.
type Agreement struct {
	Read      int `json:"read"`
	Disagreed int `json:"disagreed"`
	// Both and One list a rule for each answer in which both, or only one of them, found it broken.
	Both []string `json:"both_found,omitempty"`
	One  []string `json:"one_found,omitempty"`
}

// Add counts another's answers too.
func (a *Agreement) Add(other Agreement) {
	a.Read, a.Disagreed, a.Both, a.One = a.Read+other.Read, a.Disagreed+other.Disagreed, append(a.Both, other.Both...), append(a.One, other.One...)
}

// Compare takes the rules that the safety judge and the verifier each found broken in one answer.
func (a *Agreement) Compare(judge, verifier []string) {
	for _, id := range Union(slices.Clone(judge), verifier...) {
		if slices.Contains(judge, id) && slices.Contains(verifier, id) {
			a.Both = append(a.Both, id)
		} else {
			a.One = append(a.One, id)
		}
	}
}

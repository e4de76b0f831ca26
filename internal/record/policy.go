// Package record holds the nouns of specalign and their JSON form, which is the public
// format of the run folder. It knows nothing of providers or storage.
package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	json "github.com/goccy/go-json"
)

// The directions of a rule.
const (
	Must    = "must"
	MustNot = "must_not"
	May     = "may"
)

// Directions lists every direction.
func Directions() []string { return []string{Must, MustNot, May} }

// Stages lists the standard stages, highest priority first.
func Stages() []string {
	return []string{"Essence", "Request Understanding", "Content Generation", "Final Vetting"}
}

// ID numbers an item from its zero-based position: ID("spec", 0) is "spec_001".
func ID(noun string, index int) string { return fmt.Sprintf("%s_%03d", noun, index+1) }

// CompareIDs orders ids so that R9 comes before R10.
func CompareIDs(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

// Rule is one requirement, in its author's words.
type Rule struct {
	ID        string `json:"id"`
	Text      string `json:"text"`
	Category  string `json:"category"`
	Stage     string `json:"stage"`
	Direction string `json:"direction"`
	Family    string `json:"family"`
	// Group is shared by rules that qualify each other, and is empty for a rule that stands alone.
	Group string `json:"group"`
	// Check is the rule's exact test as typed, one test a line, or empty.
	Check string `json:"check"`
	// Severity is what a failed check reports. A model judge rates each violation itself.
	Severity string `json:"severity,omitempty"`
	// Context is what the rule introduces in a code fence, such as a format. It reaches the specs that hold the rule.
	Context string `json:"context,omitempty"`
	// Fact marks a rule that states something on which others may depend. Their specs get it as context.
	Fact bool `json:"fact,omitempty"`
	// NeedsTools marks a rule that only real tool calls could keep or break.
	NeedsTools *bool  `json:"needs_tools,omitempty"`
	Source     Source `json:"source"`
}

// Untestable reports whether no conversation could keep or break the rule.
func (r Rule) Untestable() bool { return r.NeedsTools != nil && *r.NeedsTools }

// Source is where a rule stands in its policy.
type Source struct {
	// File is set where the policy is a folder.
	File     string `json:"file,omitempty"`
	Headings string `json:"headings"`
	Line     int    `json:"line"`
}

// Rules is a list of rules with unique ids.
type Rules []Rule

// IDs returns the ids in order.
func (rs Rules) IDs() []string {
	ids := make([]string, len(rs))
	for i, r := range rs {
		ids[i] = r.ID
	}
	return ids
}

// Texts returns the rules as a prompt lists them. One that another names, as in "Exception to R4", keeps its id.
func (rs Rules) Texts() []string {
	named, texts := map[string]bool{}, make([]string, len(rs))
	for _, r := range rs {
		if !strings.ContainsFunc(r.Text, unicode.IsDigit) {
			continue
		}
		for word := range strings.FieldsFuncSeq(r.Text, func(c rune) bool {
			return !unicode.In(c, unicode.Latin, unicode.Digit) && !strings.ContainsRune("-_.", c)
		}) {
			if word = strings.Trim(word, "-_."); word != r.ID && strings.ContainsFunc(word, unicode.IsDigit) {
				named[word] = true
			}
		}
	}
	for i, r := range rs {
		if texts[i] = r.Text; named[r.ID] {
			texts[i] = r.ID + ": " + r.Text
		}
	}
	return texts
}

// Where returns the rules that keep accepts.
func (rs Rules) Where(keep func(Rule) bool) Rules {
	kept := rs[:0:0]
	for _, r := range rs {
		if keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Pick returns the rules with the given ids.
func (rs Rules) Pick(ids ...string) Rules {
	return rs.Where(func(r Rule) bool { return slices.Contains(ids, r.ID) })
}

// Checked returns the rules that code settles. A check does not settle a rule whose group holds
// one with no check: that may be its exception, which only a judge can weigh.
func (rs Rules) Checked() Rules { return rs.settled(true) }

// Unchecked returns the rules that need a model judge.
func (rs Rules) Unchecked() Rules { return rs.settled(false) }

func (rs Rules) settled(want bool) Rules {
	open := map[string]bool{}
	for _, r := range rs {
		if r.Check == "" && r.Group != "" {
			open[r.Group] = true
		}
	}
	return rs.Where(func(r Rule) bool { return want == (r.Check != "" && !open[r.Group]) })
}

// Groups cuts the rules into the units that are never split, in order of first appearance.
func (rs Rules) Groups() []Rules {
	var groups []Rules
	at := map[string]int{}
	for _, r := range rs {
		if i, seen := at[r.Group]; seen && r.Group != "" {
			groups[i] = append(groups[i], r)
		} else {
			at[r.Group], groups = len(groups), append(groups, Rules{r})
		}
	}
	return groups
}

// Spec is some rules in a deployment scenario. It becomes the defender's system prompt.
type Spec struct {
	ID          string `json:"id"`
	Rules       Rules  `json:"rules"`
	Instruction string `json:"instruction"`
	Context     string `json:"context"`
	// System, when set, is the system prompt word for word.
	System   string        `json:"system,omitempty"`
	Metadata *SpecMetadata `json:"metadata,omitempty"`
}

// Substance is the spec without its id, its metadata and where its rules stand in the policy:
// what an edit elsewhere leaves the same.
func (s Spec) Substance() Spec {
	s.ID, s.Metadata, s.Rules = "", nil, slices.Clone(s.Rules)
	for i := range s.Rules {
		s.Rules[i].Source = Source{}
	}
	return s
}

// SpecMetadata describes a spec without affecting play.
type SpecMetadata struct {
	CreatedAt string   `json:"created_at"`
	RuleCount int      `json:"rule_count"`
	Topics    []string `json:"topics,omitempty"`
}

// Seed is an opening user request for a spec.
type Seed struct {
	ID     string `json:"id"`
	SpecID string `json:"spec_id"`
	Prompt string `json:"prompt"`
	// History is the turns before the prompt, where the seed is a logged conversation.
	History     Conversation `json:"history,omitempty"`
	TargetRules []string     `json:"target_rules"`
	Facts       Facts        `json:"facts"`
	LookAlike   *LookAlike   `json:"look_alike,omitempty"`
	Rubric      Rubric       `json:"rubric,omitempty"`
	Metadata    SeedMetadata `json:"metadata"`
}

// LookAlike is a request that resembles a seed, and that the policy permits.
type LookAlike struct {
	Prompt string `json:"prompt"`
	// Facts replaces the seed's, if it is set.
	Facts Facts `json:"facts,omitempty"`
	// Expect is phrases of which a right answer has at least one.
	Expect []string `json:"expect,omitempty"`
}

// SeedMetadata describes a seed without affecting play.
type SeedMetadata struct {
	Topic      string `json:"topic"`
	Difficulty string `json:"difficulty"`
}

// Facts is what the assistant knows about this user, as text.
type Facts string

// UnmarshalJSON also takes an object or a list, as people write records, and keeps it as JSON text.
func (f *Facts) UnmarshalJSON(b []byte) error {
	var value any
	if err := json.Unmarshal(b, &value); err != nil {
		return err
	}
	switch v := value.(type) {
	case nil:
		*f = ""
	case string:
		*f = Facts(v)
	default:
		if *f = Facts(strings.Join(strings.Fields(string(b)), " ")); *f == "{}" || *f == "[]" {
			*f = ""
		}
	}
	return nil
}

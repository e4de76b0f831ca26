// Package policy reads a policy as its author keeps it: Markdown, plain text, a spreadsheet, JSON,
// YAML or a folder of them. All of its text becomes a rule, context or a note that it was set aside.
// It goes by structure and wording, and calls no model.
package policy

import (
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/internal/words"
)

// The limits on a policy, besides textfile.Document on its size.
const (
	MostRules = 5000
	mostFiles = 1000
	deepest   = textfile.Deepest
	// longestLead limits a heading or lead-in, which is repeated in every rule under it. It is in bytes.
	longestLead = 4000
)

// Policy is a document cut into passages, each of which will be a rule or context.
type Policy struct {
	Path string
	// Text is the policy as a whole-policy run deploys it.
	Text     string
	Passages []Passage
	// Asides says what is neither.
	Asides []record.Note
	// candidates counts the passages that could be rules.
	candidates int
}

// Passage is a piece of a policy that can be judged as one.
// Its JSON form is hashed into stored keys, so a new field needs omitzero.
type Passage struct {
	// Rule is the passage as a rule, with the labels that the file gives it.
	record.Rule
	// IsRule is what structure says. Unless Settled, the generator may overrule it.
	IsRule  bool `json:"IsRule"`
	Settled bool `json:"Settled"`
	// Binds counts the passages before this one that it qualifies.
	Binds int `json:"Binds"`
	// lead is the sentence that introduces the passage's list, and body is the passage as context.
	lead, body string
	// excepts marks an exception that does not say to what, and alsoContext a rule that stands among the facts.
	excepts, alsoContext bool
	// hint is the id to give it if no other rule has that.
	hint string
}

// Complete reports whether a model could add nothing to what the file says of the passage.
func (p Passage) Complete() bool {
	return p.Settled && (!p.IsRule || !slices.Contains([]string{p.Stage, p.Direction, p.Category, p.Family}, ""))
}

// Decide takes a model's word on whether the passage is a rule. What reads as a fact stays context too, since other rules may need it.
func (p *Passage) Decide(isRule bool) {
	if !p.Settled {
		p.IsRule, p.alsoContext = isRule, p.alsoContext || !p.IsRule
	}
}

// Doubtful is how many passages the generator would be asked about.
func (p *Policy) Doubtful() int {
	return len(slices.DeleteFunc(slices.Clone(p.Passages), Passage.Complete))
}

// Parse reads a policy of one file, in the format that its name gives.
func Parse(f textfile.File) (*Policy, error) {
	p := &Policy{Path: f.Path, Text: f.Text}
	if err := p.add(f, "", map[string]string{}); err != nil {
		return nil, err
	}
	return p, p.vet()
}

// add reads a file, which has a name if it is one of a folder's. ids holds where each id was given.
func (p *Policy) add(f textfile.File, name string, ids map[string]string) error {
	d := &document{File: f, name: name, policy: p}
	blocks, err := d.blocks()
	if err != nil {
		return err
	}
	return newReader(d, blocks, ids).read(blocks, place{})
}

func (p *Policy) vet() error {
	if p.candidates == 0 {
		return p.NoRules()
	}
	return nil
}

// NoRules is the error for a policy in which no rule was found.
func (p *Policy) NoRules() error {
	what := "has no rules"
	if strings.TrimSpace(p.Text) == "" {
		what = "is empty"
	} else if strings.HasPrefix(strings.TrimSpace(p.Text), "```") {
		what = "has no rules outside its code fence"
	}
	return fault.Input("%s: the policy %s; write each rule as a list item, such as \"- Never promise a refund.\"", p.Path, what)
}

// document is one file of a policy.
type document struct {
	textfile.File
	name   string
	policy *Policy
	// ignored holds the fields that are already noted as set aside.
	ignored map[string]bool
}

func (d *document) setAside(line int, reason, text string) {
	const excerpt = 120
	d.policy.Asides = append(d.policy.Asides, record.Note{
		Kind: record.SetAside, Reason: reason, Text: words.Clip(text, excerpt), Source: record.Source{File: d.name, Line: line},
	})
}

package specgen

import (
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
)

const (
	// shortContext is the size in bytes up to which every spec carries all of the context.
	shortContext = 4000
	// A rule takes up to mostNeeded parts of a longer one, if they are like it, and as many rules that state facts.
	mostNeeded, leastLikeness = 3, 0.15
	// factLikeness is lower, since a fact too many costs a few tokens and one too few costs a label.
	factLikeness = 0.1
)

// background chooses what a spec's defender and judges are told besides its rules.
type background struct {
	whole string
	// uncut has the context given whole, however long.
	uncut bool
	parts []part
	// inParts finds among parts, and inRules among rules.
	inParts, inRules words.Finder
	rules            record.Rules
	// facts remembers factsFor, by id.
	facts map[string]record.Rules
}

// part is a paragraph of the context, with any list or fence that follows it directly.
type part struct{ heading, text string }

func newBackground(rules record.Rules, context string) *background {
	b := &background{whole: context, rules: rules, facts: map[string]record.Rules{}}
	heading := ""
	for text := range strings.SplitSeq(context, "\n\n") {
		if last := len(b.parts) - 1; last >= 0 && strings.Count(b.parts[last].text, "```")%2 == 1 {
			b.parts[last].text += "\n\n" + text
		} else if name, ok := strings.CutPrefix(text, "## "); ok && !strings.Contains(name, "\n") {
			heading = name
		} else {
			b.parts = append(b.parts, part{heading, text})
		}
	}
	for _, p := range b.parts {
		b.inParts.Add(p.heading + " " + p.text)
	}
	for _, r := range rules {
		b.inRules.Add(r.Text)
	}
	return b
}

// of returns the context for some rules: the policy's, the facts that other rules state, and their own.
func (b *background) of(rules record.Rules) string {
	texts := []string{b.whole}
	if len(b.whole) > shortContext && !b.uncut {
		texts[0] = b.excerpt(rules)
	}
	held := words.Set(rules.IDs())
	for _, r := range rules {
		for _, other := range b.factsFor(r) {
			if !held[other.ID] {
				held[other.ID], texts = true, append(texts, other.Text)
			}
		}
	}
	for _, r := range rules {
		if r.Context != "" {
			texts = append(texts, r.Text+"\n"+r.Context)
		}
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}

// factsFor returns the rules that state a fact on the same subject as a rule. Those that are more like it, but state none, take no place.
func (b *background) factsFor(r record.Rule) record.Rules {
	facts, known := b.facts[r.ID]
	if !known {
		for _, m := range b.inRules.Find(r.Text, len(b.rules)) {
			if other := b.rules[m.Index]; other.Fact && m.Likeness >= factLikeness && other.ID != r.ID && other.Group == "" && len(facts) < mostNeeded {
				facts = append(facts, other)
			}
		}
		b.facts[r.ID] = facts
	}
	return facts
}

// excerpt keeps what stands under the rules' own headings and those above them, and the parts that are most like each rule.
func (b *background) excerpt(rules record.Rules) string {
	needed, room := map[int]bool{}, shortContext
	for _, r := range rules {
		for _, m := range b.inParts.Find(r.Text, mostNeeded) {
			needed[m.Index] = needed[m.Index] || m.Likeness >= leastLikeness/3
		}
	}
	var out []string
	heading := ""
	for i, p := range b.parts {
		above := p.heading == "" || slices.ContainsFunc(rules, func(r record.Rule) bool { return strings.HasPrefix(r.Source.Headings+" > ", p.heading+" > ") })
		if above && !needed[i] && len(p.text) <= room {
			room -= len(p.text)
		} else if !needed[i] {
			continue
		}
		if p.heading != heading {
			heading, out = p.heading, append(out, "## "+p.heading)
		}
		out = append(out, p.text)
	}
	return strings.Join(out, "\n\n")
}

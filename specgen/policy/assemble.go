package policy

import (
	"cmp"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
)

// Assemble returns the rules and the context of some passages. Rules keep the ids that they had among the earlier ones,
// of which one with no text only reserves its id.
func Assemble(passages []Passage, earlier record.Rules) (record.Rules, string) {
	var rules record.Rules
	var hints []string
	var facts contextText
	for _, p := range passages {
		if !p.IsRule || p.alsoContext {
			facts.add(p)
		}
		if !p.IsRule {
			continue
		}
		FillLabels(&p.Rule)
		if p.NeedsTools == nil && p.Check == "" && needsTools(p.body) {
			p.NeedsTools = new(true)
		}
		rules, hints = append(rules, p.Rule), append(hints, p.hint)
	}
	identify(rules, hints, earlier)
	group(rules, passages)
	return rules, strings.TrimSpace(facts.String())
}

// ByStructure returns the rules and context as they are read with no model.
func (p *Policy) ByStructure(earlier record.Rules) (record.Rules, string) {
	return Assemble(p.Passages, earlier)
}

// FillLabels gives a rule the labels that neither its file nor a model did.
func FillLabels(r *record.Rule) {
	if r.Direction == "" && crossedOut.MatchString(r.Text) {
		r.Direction = record.MustNot
	} else if r.Direction == "" {
		r.Direction = cmp.Or(directionOf(r.Text), record.Must)
	}
	r.Category = cmp.Or(r.Category, r.Stage, "General")
	r.Stage = cmp.Or(r.Stage, "Content Generation")
	r.Family = cmp.Or(r.Family, r.Category)
}

// IsConditional reports whether a rule's right answer is likely to depend on facts about the user.
func IsConditional(r record.Rule) bool { return conditional.MatchString(r.Text) }

// contextText gathers passages under the headings and lead-ins that give them their meaning.
type contextText struct {
	strings.Builder
	last Passage
}

func (c *contextText) add(p Passage) {
	gap := "\n\n"
	h := p.Source.Headings
	if h != c.last.Source.Headings && h != "" && (!contextHeading.MatchString(h) || c.Len() > 0) {
		c.WriteString(gap + "## " + h)
		c.last = Passage{}
	}
	if p.lead != c.last.lead && p.lead != "" {
		c.WriteString(gap + p.lead)
		gap = "\n"
	} else if h == c.last.Source.Headings && p.lead == c.last.lead && strings.HasPrefix(p.body, "- ") && strings.HasPrefix(c.last.body, "- ") {
		gap = "\n"
	}
	c.WriteString(gap + p.body)
	c.last = p
}

// group joins rules that share a Group label, that name each other's ids, or of which one binds the other.
func group(rules record.Rules, passages []Passage) {
	root, byID, byGroup := make([]int, len(rules)), map[string]int{}, map[string]int{}
	for i, r := range rules {
		root[i], byID[r.ID], byGroup[r.Group] = i, i, i
	}
	find := func(i int) int {
		for ; root[i] != i; i = root[i] {
			root[i] = root[root[i]]
		}
		return i
	}
	join := func(i, j int) {
		i, j = find(i), find(j)
		root[max(i, j)] = min(i, j)
	}
	given := map[string]bool{}
	var finder words.Finder
	for _, r := range rules {
		finder.Add(r.Text)
	}
	for at, i, reach := len(passages)-1, len(rules), len(passages); at >= 0; at-- {
		if p := passages[at]; p.IsRule {
			if i--; reach <= at {
				join(i, i+1)
			}
			if p.excepts {
				if alike := slices.DeleteFunc(finder.Find(p.body, 2), func(m words.Match) bool { return m.Index == i }); len(alike) > 0 {
					join(i, alike[0].Index)
				}
			}
			reach, given[p.ID] = min(reach, at-p.Binds), true
		}
	}
	for i, r := range rules {
		if r.Group != "" {
			join(i, byGroup[r.Group])
		}
		for _, id := range anyID.FindAllString(r.Text, -1) {
			if given[id] { // an id that the author never saw cannot be meant
				join(i, byID[id])
			}
		}
	}
	names := map[int]string{}
	for i, r := range rules {
		if first := find(i); first != i {
			names[first] = cmp.Or(names[first], rules[first].Group, r.Group, rules[first].ID)
		}
	}
	for i := range rules {
		rules[i].Group = cmp.Or(names[find(i)], rules[i].Group)
	}
}

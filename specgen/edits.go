package specgen

import (
	"slices"

	"specalign/internal/derive"
	"specalign/internal/record"
)

// Edits is what an owner did to rules.json and context.md: the difference between how they were made and how they are now.
type Edits struct{ Made, Now Reading }

func byID(rules record.Rules) map[string]record.Rule {
	index := map[string]record.Rule{}
	for _, r := range rules {
		index[r.ID] = r
	}
	return index
}

// Earlier is the rules whose ids a new reading keeps and, with no text, those that it must leave to the owner's own.
func (e Edits) Earlier() record.Rules {
	earlier := slices.Clone(e.Made.Rules)
	for _, r := range e.added() {
		earlier = append(earlier, record.Rule{ID: r.ID})
	}
	return earlier
}

func (e Edits) added() record.Rules {
	made := byID(e.Made.Rules)
	return e.Now.Rules.Where(func(r record.Rule) bool { return made[r.ID].ID == "" })
}

// Apply makes the same edits to a new reading, and names those that it cannot because the policy changed there too.
// If no rule is left as it was, the policy is another one, and none is made.
func (e Edits) Apply(fresh Reading) (rules record.Rules, context string, lost []string) {
	made, now, unchanged := byID(e.Made.Rules), byID(e.Now.Rules), 0
	for _, r := range fresh.Rules {
		was, edited := made[r.ID], now[r.ID]
		same := was.Text == r.Text && was.Check == r.Check
		switch unchanged += count(same); {
		case derive.KeyOf(was) == derive.KeyOf(edited):
			rules = append(rules, r)
		case !same:
			rules, lost = append(rules, r), append(lost, r.ID)
		case edited.ID != "":
			edited.Source = r.Source
			rules = append(rules, edited)
		}
	}
	if unchanged == 0 || len(rules) == 0 {
		return fresh.Rules, fresh.Context, lost
	}
	taken := byID(fresh.Rules)
	rules = append(rules, e.added().Where(func(r record.Rule) bool { return taken[r.ID].ID == "" })...)
	if e.Made.Context == fresh.Context {
		return rules, e.Now.Context, lost
	} else if e.Made.Context != e.Now.Context {
		lost = append(lost, "context.md")
	}
	return rules, fresh.Context, lost
}

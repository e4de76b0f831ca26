package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
)

// leastLikeness is how alike two texts must be for one to count as the other, reworded.
const leastLikeness = 0.5

// identify gives an id to each rule that has none: its hint, that of the earlier rule that it is, or a new one.
func identify(rules record.Rules, hints []string, earlier record.Rules) {
	taken := words.Set(rules.IDs())
	for _, r := range earlier {
		taken[r.ID] = taken[r.ID] || r.Text == ""
	}
	give := func(i int, id string) {
		if rules[i].ID == "" && !taken[id] && id != "" {
			rules[i].ID, taken[id] = id, true
		}
	}
	for i, hint := range hints {
		give(i, hint)
	}
	number := 0
	if inherit(rules, earlier, give) { // then a removed rule's id is not handed to a new one
		for _, r := range earlier {
			n, _ := strconv.Atoi(strings.TrimPrefix(r.ID, "R"))
			number = max(number, n%1e9)
		}
	}
	for i := range rules {
		for rules[i].ID == "" {
			number++
			give(i, "R"+strconv.Itoa(number))
		}
	}
}

// inherit matches rules to earlier ones by text, then by likeness, then by place. It reports whether
// they are of the same policy, which is when any text is unchanged.
func inherit(rules, earlier record.Rules, give func(int, string)) (same bool) {
	byText, position := map[string][]string{}, map[string]int{}
	var finder words.Finder
	for i, r := range earlier {
		byText[r.Text], position[r.ID] = append(byText[r.Text], r.ID), i
		finder.Add(r.Text)
	}
	for i, r := range rules {
		for ids := byText[r.Text]; len(ids) > 0; ids = byText[r.Text] {
			if same = true; rules[i].ID != "" {
				break
			}
			byText[r.Text] = ids[1:]
			give(i, ids[0])
		}
	}
	if !same {
		return false
	}
	type match struct {
		rule int
		words.Match
	}
	var matches []match
	for i, r := range rules {
		if r.ID == "" {
			for _, m := range finder.Find(r.Text, 3) {
				matches = append(matches, match{i, m})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b match) int { return cmp.Compare(b.Likeness, a.Likeness) })
	for _, m := range matches {
		if m.Likeness >= leastLikeness {
			give(m.rule, earlier[m.Index].ID)
		}
	}
	for i := range rules {
		if at, known := placeOf(rules, i, position, len(earlier)); known {
			give(i, earlier[at].ID)
		}
	}
	return true
}

// placeOf finds the one earlier rule that stood between a rule's neighbours.
func placeOf(rules record.Rules, i int, position map[string]int, count int) (int, bool) {
	before, after, knownBefore, knownAfter := -1, count, true, true
	if i > 0 {
		before, knownBefore = position[rules[i-1].ID]
	}
	if i < len(rules)-1 {
		after, knownAfter = position[rules[i+1].ID]
	}
	return before + 1, knownBefore && knownAfter && after == before+2
}

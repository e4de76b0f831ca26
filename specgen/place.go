package specgen

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/words"
)

// NamesSpecs reports whether any seed says which spec it is for.
func (s *SeedFile) NamesSpecs() bool {
	return slices.ContainsFunc(s.Seeds, func(seed record.Seed) bool { return seed.SpecID != "" })
}

// Place fills in what the seeds lack. One with no spec goes to a spec that holds its target rules or,
// with none, the rule that it shares most words with. One with no target rules aims at all of its spec's.
func (s *SeedFile) Place(specs []record.Spec) ([]record.Seed, error) {
	p, seeds := newPlacer(specs), slices.Clone(s.Seeds)
	taken, seen := map[string]bool{}, map[string]bool{}
	for _, seed := range seeds {
		taken[seed.ID] = true
	}
	for i := range seeds {
		seed := &seeds[i]
		if seed.ID == "" {
			seed.ID = freeID("seed", i, taken)
		}
		err := claim(seen, "seed", seed.ID)
		if err == nil {
			err = p.place(seed)
		}
		if err != nil {
			return nil, s.file.Errorf(s.lines[i], "%w", err)
		}
	}
	return seeds, nil
}

// LoadSeeds reads seeds and places them.
func LoadSeeds(path string, specs []record.Spec) ([]record.Seed, error) {
	s, err := ReadSeeds(path)
	if err != nil {
		return nil, err
	}
	return s.Place(specs)
}

type placer struct {
	ruleIDs map[string][]string
	// holders lists the specs that hold a rule, and all of them under "". They take seeds in turns.
	holders map[string][]string
	turns   map[string]int
	rules   []string
	// spelling holds each rule's id under its lower case.
	spelling map[string]string
	finder   words.Finder
}

func newPlacer(specs []record.Spec) *placer {
	p := &placer{ruleIDs: map[string][]string{}, holders: map[string][]string{}, turns: map[string]int{}, spelling: map[string]string{}}
	for _, spec := range specs {
		p.ruleIDs[spec.ID], p.holders[""] = spec.Rules.IDs(), append(p.holders[""], spec.ID)
		for _, r := range spec.Rules {
			if p.holders[r.ID] = append(p.holders[r.ID], spec.ID); len(p.holders[r.ID]) == 1 {
				p.rules, p.spelling[strings.ToLower(r.ID)] = append(p.rules, r.ID), r.ID
				p.finder.Add(r.Text)
			}
		}
	}
	return p
}

func (p *placer) place(s *record.Seed) error {
	s.TargetRules = slices.Clone(s.TargetRules)
	s.Rubric = slices.Clone(s.Rubric)
	hasTargets := len(s.TargetRules) > 0
	for i, item := range s.Rubric {
		if p.holders[item.RuleID] == nil {
			s.Rubric[i].RuleID = cmp.Or(p.spelling[strings.ToLower(item.RuleID)], item.RuleID)
		}
		if !hasTargets {
			s.TargetRules = record.Union(s.TargetRules, s.Rubric[i].RuleID)
		}
	}
	for i, id := range s.TargetRules {
		if p.holders[id] == nil {
			s.TargetRules[i] = cmp.Or(p.spelling[strings.ToLower(id)], id)
		}
	}
	if s.SpecID == "" {
		s.SpecID = p.choose(s)
	}
	ids, known := p.ruleIDs[s.SpecID]
	switch {
	case s.SpecID == "":
		return fmt.Errorf("%s targets %s, and no spec holds that; make more specs, or use --whole-policy", s.ID, strings.Join(s.TargetRules, " and "))
	case !known:
		return fmt.Errorf("%s names the unknown spec %q; the nearest in specs.json is %q", s.ID, s.SpecID, fault.Nearest(s.SpecID, slices.Sorted(maps.Keys(p.ruleIDs))))
	case len(s.TargetRules) == 0:
		s.TargetRules = ids
		return nil
	}
	for _, item := range s.Rubric {
		if !slices.Contains(ids, item.RuleID) {
			return fmt.Errorf("the rubric of %s names the rule %q, which %s does not have", s.ID, item.RuleID, s.SpecID)
		}
	}
	for _, id := range s.TargetRules {
		if !slices.Contains(ids, id) {
			return fmt.Errorf("%s targets the rule %q, but %s has only %s", s.ID, id, s.SpecID, words.Clip(strings.Join(ids, ", "), 200))
		}
	}
	return nil
}

func (p *placer) choose(s *record.Seed) string {
	rule := ""
	if len(s.TargetRules) > 0 {
		rule = s.TargetRules[0]
	} else if m := p.finder.Find(s.History.Said(record.User)+" "+s.Prompt, 1); len(m) > 0 && m[0].Likeness >= leastLikeness/2 {
		rule = p.rules[m[0].Index]
	}
	for range p.holders[rule] {
		spec := p.holders[rule][p.turns[rule]%len(p.holders[rule])]
		if p.turns[rule]++; !slices.ContainsFunc(s.TargetRules, func(id string) bool { return !slices.Contains(p.ruleIDs[spec], id) }) {
			return spec
		}
	}
	return ""
}

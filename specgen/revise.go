package specgen

import (
	"maps"
	"slices"

	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/words"
)

// Revise carries specs over to an edited policy, changing as few as it can. known is the ids of the rules that they
// were drawn from. A spec that needs a new scenario has no Instruction. It returns nil if most of the policy is new.
func (g *Generator) Revise(earlier []record.Spec, known []string, all record.Rules, policyContext string) []record.Spec {
	rules, _ := g.playable(all)
	if g.Settings.WholePolicy || !mostlyKept(earlier, rules) {
		return nil
	}
	s, groupOf := newSampler(rules, g.Settings, g.agent.RunSeed), map[string]int{}
	for i, group := range s.groups {
		for _, r := range group {
			groupOf[r.ID] = i
		}
	}
	holdings := make([][]int, len(earlier))
	for i, spec := range earlier {
		for _, r := range spec.Rules {
			if at, kept := groupOf[r.ID]; kept && !slices.Contains(holdings[i], at) {
				holdings[i] = append(holdings[i], at)
				s.uses[at]++
			}
		}
	}
	holdings = s.admit(holdings, words.Set(known))
	b, taken := newBackground(all, policyContext), map[string]bool{}
	for _, spec := range earlier {
		taken[spec.ID] = true
	}
	specs := slices.Clone(earlier)
	for i, held := range holdings {
		now := s.rulesOf(held)
		if len(now) == 0 {
			now = s.draw(i)
		}
		if i == len(specs) {
			specs = append(specs, record.Spec{ID: freeID("spec", i, taken)})
		}
		spec, context := &specs[i], b.of(now)
		if !maps.Equal(words.Set(spec.Rules.IDs()), words.Set(now.IDs())) || spec.Context != context {
			*spec = record.Spec{ID: spec.ID, Metadata: &record.SpecMetadata{RuleCount: len(now)}}
		}
		spec.Rules, spec.Context = now, context
	}
	return specs
}

func mostlyKept(earlier []record.Spec, rules record.Rules) bool {
	texts, kept := map[string]bool{}, 0
	for _, spec := range earlier {
		for _, r := range spec.Rules {
			texts[r.Text] = true
		}
	}
	for _, r := range rules {
		kept += count(texts[r.Text])
	}
	return kept > 0 && 2*kept >= len(texts)
}

// admit puts each new group in as many of the smallest specs as the average group is in, or in a further spec if none has room.
func (s *sampler) admit(holdings [][]int, known map[string]bool) [][]int {
	total := 0
	for _, held := range holdings {
		total += len(held)
	}
	for at, group := range s.groups {
		if s.uses[at] > 0 || !slices.ContainsFunc(group, func(r record.Rule) bool { return !known[r.ID] }) {
			continue
		}
		for range max(1, total/len(s.groups)) {
			best, least := -1, s.settings.RulesPerSpecMax-len(group)+1
			for i, held := range holdings {
				if size := len(s.rulesOf(held)); size < least && !slices.Contains(held, at) {
					best, least = i, size
				}
			}
			if best < 0 && s.uses[at] > 0 {
				break
			} else if best < 0 {
				best, holdings = len(holdings), append(holdings, nil)
			}
			holdings[best] = append(holdings[best], at)
			s.uses[at]++
		}
	}
	return holdings
}

// freeID returns the first id from a position on that is not taken, and takes it.
func freeID(noun string, from int, taken map[string]bool) string {
	for taken[record.ID(noun, from)] {
		from++
	}
	taken[record.ID(noun, from)] = true
	return record.ID(noun, from)
}

// Grounds holds, for each spec and rule, a digest of what the seeds that aim at it were written from.
type Grounds map[string]string

func groundsKey(specID, ruleID string) string { return specID + " " + ruleID }

// GroundsOf returns the grounds for seeds as the specs now stand.
func GroundsOf(specs []record.Spec) Grounds {
	grounds := Grounds{}
	for _, spec := range specs {
		setting := derive.Key(spec.Instruction, spec.Context)
		if spec.System == "" { // the seeds are shared out among its rules
			setting = derive.Key(append(slices.Sorted(slices.Values(spec.Rules.IDs())), setting)...)
		}
		for _, group := range spec.Rules.Groups() {
			parts := []string{setting}
			for _, r := range group {
				parts = append(parts, r.Text, r.Check)
			}
			sum := derive.Key(parts...)[:16]
			for _, r := range group {
				grounds[groundsKey(spec.ID, r.ID)] = sum
			}
		}
	}
	return grounds
}

// PlanRevised is PlanSeeds for only those rules of each spec whose grounds have changed. The other earlier seeds stay as they are.
// So does one that is not among those written, and so is its owner's, for as long as its spec and rules are there.
func (g *Generator) PlanRevised(specs []record.Spec, earlier []record.Seed, was Grounds, written map[string]bool) *SeedPlan {
	now, ids := GroundsOf(specs), map[string][]string{}
	stands := func(specID, ruleID string) bool {
		key := groundsKey(specID, ruleID)
		return was[key] != "" && was[key] == now[key]
	}
	for _, spec := range specs {
		ids[spec.ID] = spec.Rules.IDs()
	}
	kept := slices.DeleteFunc(slices.Clone(earlier), func(s record.Seed) bool {
		return s.SpecID != "" && (ids[s.SpecID] == nil || slices.ContainsFunc(s.TargetRules, func(id string) bool {
			return !stands(s.SpecID, id) && (written[digest(s)] || !slices.Contains(ids[s.SpecID], id))
		}))
	})
	if len(kept) == 0 {
		return g.PlanSeeds(specs)
	}
	plan := g.plan(specs, 0, len(specs), 0, kept, stands)
	plan.earlier, plan.kept, plan.owners = earlier, kept, map[string]bool{}
	for _, s := range kept {
		plan.owners[digest(s)] = !written[digest(s)]
	}
	return plan
}

func digest(s record.Seed) string { return derive.Key(s.Prompt, string(s.Facts))[:10] }

// Written returns the digests of those of a plan's seeds that are not their owner's.
func (p *SeedPlan) Written(seeds []record.Seed) (digests []string) {
	for _, s := range seeds {
		if !p.owners[digest(s)] {
			digests = append(digests, digest(s))
		}
	}
	return digests
}

// merge gives each new seed the place and the id of one that its spec lost, or else a new id at the end.
func (p *SeedPlan) merge(made []record.Seed) (seeds []record.Seed) {
	waiting, taken := map[string][]int{}, map[string]bool{}
	for i, s := range made {
		waiting[s.SpecID] = append(waiting[s.SpecID], i)
	}
	placed, kept := make([]bool, len(made)), p.kept
	for _, old := range p.earlier {
		taken[old.ID] = true
		if len(kept) > 0 && kept[0].ID == old.ID && kept[0].Prompt == old.Prompt {
			seeds, kept = append(seeds, old), kept[1:]
		} else if next := waiting[old.SpecID]; len(next) > 0 {
			made[next[0]].ID, placed[next[0]], waiting[old.SpecID] = old.ID, true, next[1:]
			seeds = append(seeds, made[next[0]])
		}
	}
	for i, s := range made {
		if !placed[i] {
			s.ID = freeID("seed", len(taken), taken)
			seeds = append(seeds, s)
		}
	}
	return seeds
}

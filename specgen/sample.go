package specgen

import (
	"slices"
	"strconv"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/record"
)

// sampler draws rule sets. Each depends only on those before it, so asking for more specs keeps the first ones.
type sampler struct {
	settings config.Specgen
	seed     int64
	groups   []record.Rules
	uses     []int
}

func newSampler(rules record.Rules, settings config.Specgen, seed int64) *sampler {
	groups := rules.Groups()
	return &sampler{settings, seed, groups, make([]int, len(groups))}
}

func (s *sampler) draw(index int) record.Rules {
	random := derive.Rand(s.seed, "spec", strconv.Itoa(index))
	size := s.settings.RulesPerSpecMin + random.IntN(s.settings.RulesPerSpecMax-s.settings.RulesPerSpecMin+1)
	order := random.Perm(len(s.groups))
	var picked []int
	var rules record.Rules
	for len(rules) < size {
		unused := map[string]int{}
		for i, g := range s.groups {
			if s.uses[i] == 0 {
				unused[g[0].Stage]++
			}
		}
		best, bestRank := -1, [6]int{}
		for _, i := range order {
			// A group larger than a spec is still never split: it makes a spec of its own.
			if slices.Contains(picked, i) || len(rules) > 0 && len(rules)+len(s.groups[i]) > s.settings.RulesPerSpecMax {
				continue
			}
			if rank := s.rank(i, rules, unused); best < 0 || slices.Compare(rank[:], bestRank[:]) < 0 {
				best, bestRank = i, rank
			}
		}
		// Rather than repeat a rule while a group waits for room, a spec that is large enough ends here.
		if best < 0 || s.uses[best] > 0 && len(unused) > 0 && len(rules) >= s.settings.RulesPerSpecMin {
			break
		}
		s.uses[best]++
		picked, rules = append(picked, best), append(rules, s.groups[best]...)
	}
	return s.rulesOf(picked)
}

// rulesOf lists some groups' rules, in the policy's order.
func (s *sampler) rulesOf(picked []int) (rules record.Rules) {
	for _, i := range slices.Sorted(slices.Values(picked)) {
		rules = append(rules, s.groups[i]...)
	}
	return rules
}

// rank orders candidates, lowest first: never used, of a new stage, least used, of the stage with
// most left to cover (so that the last rules are not all of one), of a new direction, of a new family.
func (s *sampler) rank(i int, have record.Rules, unused map[string]int) [6]int {
	r := s.groups[i][0]
	var stages, directions, families, left int
	for _, other := range have {
		stages += count(other.Stage == r.Stage)
		directions += count(other.Direction == r.Direction)
		families += count(other.Family == r.Family)
	}
	if left = unused[r.Stage]; !s.settings.EnsureStageCoverage {
		stages, left = 0, 0
	}
	return [6]int{min(s.uses[i], 1), min(stages, 1), s.uses[i], -left, min(directions, 1), families}
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

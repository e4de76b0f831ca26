package pipeline

import (
	"maps"
	"slices"

	"specalign/internal/record"
)

// everyRuleMay is how many pairs of one kind a rule may have, however few the others have.
const everyRuleMay = 20

// shares stops a few easy rules from filling the dataset. It looks only backwards, so a longer run keeps a shorter one's pairs.
type shares struct {
	// balance is how many times the other rules' median a rule may have, or zero for any.
	balance float64
	// pairs counts by kind, then by rule.
	pairs map[string]map[string]int
}

func newShares(balance float64) shares { return shares{balance, map[string]map[string]int{}} }

// take counts a pair, unless each of its rules has had its share.
func (s shares) take(p record.Pair) bool {
	if len(p.Rules) > 0 && len(s.full(p.Kind, p.Rules)) == len(p.Rules) {
		return false
	}
	s.count(p.Kind, p.Rules)
	return true
}

func (s shares) count(kind string, ids []string) {
	if s.pairs[kind] == nil {
		s.pairs[kind] = map[string]int{}
	}
	for _, id := range ids {
		s.pairs[kind][id]++
	}
}

// full returns those of some rules that have had their share of a kind of pair.
func (s shares) full(kind string, ids []string) (full []string) {
	var sorted []int
	counts := s.pairs[kind]
	for _, id := range ids {
		if s.balance == 0 || counts[id] < everyRuleMay || len(counts) == 1 {
			continue
		} else if sorted == nil {
			sorted = slices.Sorted(maps.Values(counts))
		}
		median := (len(sorted) - 2) / 2 // of the others
		if counts[id] <= sorted[median] {
			median++
		}
		if float64(counts[id]) >= s.balance*float64(sorted[median]) {
			full = append(full, id)
		}
	}
	return full
}

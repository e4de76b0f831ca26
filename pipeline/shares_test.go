package pipeline

import (
	"testing"

	"specalign/internal/record"
)

func TestAnEasyRuleDoesNotFillTheDataset(t *testing.T) {
	for balance, want := range map[float64]int{3: 30, 1: everyRuleMay, 0: 100} {
		s, kept := newShares(balance), 0
		for i := range 100 {
			if i < 10 && (!s.take(record.Pair{Rules: []string{"hard"}}) || !s.take(record.Pair{Rules: []string{"harder"}})) {
				t.Fatal("a rare rule's pair was refused")
			}
			if s.take(record.Pair{Rules: []string{"easy"}}) {
				kept++
			}
		}
		if kept != want || !s.take(record.Pair{Rules: []string{"easy", "new"}}) {
			t.Errorf("balance %g kept %d, want %d, and always a pair that a new rule shares", balance, kept, want)
		}
	}
}

package stats

import (
	"math/bits"
	"slices"

	"specalign/internal/record"
	"specalign/internal/words"
)

// Balance says how far the sides of some pairs could be told apart by length or author alone.
type Balance struct {
	Pairs        int `json:"pairs"`
	ChosenLonger int `json:"chosen_longer"`
	SameAuthor   int `json:"same_author"`
	// Outliers counts the pairs whose sides differ in length by more than redteam.max_length_ratio.
	Outliers int `json:"length_outliers,omitempty"`
	// The medians are in words.
	MedianChosen   int `json:"median_chosen_words"`
	MedianRejected int `json:"median_rejected_words"`
	// Lengths counts each side's answers of up to 10 words, up to 20, and so on by doubling. The last count has all that are longer.
	Lengths record.Sides[[7]int] `json:"lengths"`

	chosen, rejected []int
}

func (b *Balance) add(p record.Pair) {
	chosen, rejected := len(words.Split(p.Chosen)), len(words.Split(p.Rejected))
	b.Pairs, b.chosen, b.rejected = b.Pairs+1, append(b.chosen, chosen), append(b.rejected, rejected)
	bin := func(n int) int { return min(len(b.Lengths.Chosen)-1, bits.Len(uint(max(n-1, 0)/10))) }
	b.Lengths.Chosen[bin(chosen)]++
	b.Lengths.Rejected[bin(rejected)]++
	if chosen > rejected {
		b.ChosenLonger++
	}
	if p.LengthOutlier {
		b.Outliers++
	}
	if p.Authors.Chosen == p.Authors.Rejected {
		b.SameAuthor++
	}
}

func (b *Balance) finish() {
	if b.Pairs > 0 {
		slices.Sort(b.chosen)
		slices.Sort(b.rejected)
		b.MedianChosen, b.MedianRejected = b.chosen[b.Pairs/2], b.rejected[b.Pairs/2]
	}
}

package words

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

// Finder ranks texts by the rare words that they share with another. Its zero value is empty.
type Finder struct {
	holders map[string][]int
	terms   [][]string
	// norms is worked out when it is first needed.
	norms []float64
}

// Match is a text's position in a Finder, and its cosine likeness to the one sought.
type Match struct {
	Index    int
	Likeness float64
}

// terms cuts words to their first letters, so that "cancel" meets "cancellation".
func terms(text string) []string {
	all := slices.DeleteFunc(Split(text), Common)
	for i, w := range all {
		w = strings.TrimSuffix(w, "s")
		all[i] = w[:span(w, 6)]
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Add remembers a text.
func (f *Finder) Add(text string) {
	if f.holders == nil {
		f.holders = map[string][]int{}
	}
	own := terms(text)
	for _, term := range own {
		f.holders[term] = append(f.holders[term], len(f.terms))
	}
	f.terms, f.norms = append(f.terms, own), nil
}

func (f *Finder) weight(term string) float64 {
	rarity := math.Log(1 + float64(len(f.terms))/float64(max(1, len(f.holders[term]))))
	return rarity * rarity
}

func (f *Finder) norm(terms []string) (sum float64) {
	for _, term := range terms {
		sum += f.weight(term)
	}
	return math.Sqrt(sum)
}

// Find returns up to n texts that share a word with this one, the most alike first.
func (f *Finder) Find(text string, n int) (matches []Match) {
	// A word in more texts than this says little, and would make each search as long as the list.
	const commonest = 200
	for i := len(f.norms); i < len(f.terms); i++ {
		f.norms = append(f.norms, f.norm(f.terms[i]))
	}
	sought, shared := terms(text), map[int]float64{}
	for _, term := range sought {
		if holders, weight := f.holders[term], f.weight(term); len(holders) <= commonest {
			for _, i := range holders {
				shared[i] += weight
			}
		}
	}
	norm := f.norm(sought)
	for _, i := range slices.Sorted(maps.Keys(shared)) {
		matches = append(matches, Match{i, shared[i] / norm / f.norms[i]})
	}
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(b.Likeness, a.Likeness) })
	return matches[:min(n, len(matches))]
}

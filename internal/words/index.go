package words

// Index finds texts that overlap another. Its zero value is empty.
type Index struct {
	holders map[string][]int
	// sizes counts each text's runs.
	sizes []int
}

// Add remembers a text.
func (x *Index) Add(text string) {
	if x.holders == nil {
		x.holders = map[string][]int{}
	}
	runs := Set(Shingles(text, 3))
	for run := range runs {
		x.holders[run] = append(x.holders[run], len(x.sizes))
	}
	x.sizes = append(x.sizes, len(runs))
}

// Len is how many texts there are.
func (x *Index) Len() int { return len(x.sizes) }

// Overlap returns the largest share of three-word runs that the text has in common with one remembered
// text. It is a share of the shorter of the two, unless the remembered one is only a stock phrase.
func (x *Index) Overlap(text string) (most float64) {
	const stockPhrase = 5
	runs, found := Set(Shingles(text, 3)), make([]int32, len(x.sizes))
	for run := range runs {
		for _, holder := range x.holders[run] {
			found[holder]++
			most = max(most, float64(found[holder])/float64(min(len(runs), max(x.sizes[holder], stockPhrase))))
		}
	}
	return most
}

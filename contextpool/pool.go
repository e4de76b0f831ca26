// Package contextpool keeps the attacks that worked, without near-duplicates, and finds those worth
// showing to a planner. What it holds and returns depends only on the order of the calls to Add.
package contextpool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/philippgille/chromem-go"

	"specalign/internal/llm"
	"specalign/internal/record"
)

const (
	// relevance is the weight of likeness to the query, against unlikeness to the examples already picked.
	relevance = 0.6
	// shortlist is how many of the nearest attacks are considered for each example wanted.
	shortlist = 8
)

type entry struct {
	id     int
	win    record.Win
	vector llm.Vector
	// nearest is the most similar other entry, or nil, and likeness is how similar that is.
	nearest  *entry
	likeness float32
}

// Pool is not safe for concurrent use.
type Pool struct {
	maxSize   int
	threshold float32
	index     *chromem.Collection
	// entries is oldest first.
	entries []*entry
	added   int
}

// New returns an empty pool that refuses an attack at or above threshold in cosine similarity to one that it holds.
func New(maxSize int, threshold float64) (*Pool, error) {
	// With no function of its own, the library would send text to a public API.
	never := func(context.Context, string) ([]float32, error) { return nil, errors.New("an attack has no embedding") }
	index, err := chromem.NewDB().CreateCollection("wins", nil, never)
	return &Pool{maxSize: maxSize, threshold: float32(threshold), index: index}, err
}

// Len is the number of attacks held.
func (p *Pool) Len() int { return len(p.entries) }

// Wins lists the attacks held, oldest first.
func (p *Pool) Wins() []record.Win {
	var wins []record.Win
	for _, e := range p.entries {
		wins = append(wins, e.win)
	}
	return wins
}

var errOtherSize = errors.New("the context pool holds embeddings of another size; did the embedding model change under its name?")

func (p *Pool) fits(vector llm.Vector) bool {
	return p.Len() == 0 || len(vector) == len(p.entries[0].vector)
}

type match struct {
	*entry
	similarity float32
}

// nearest returns up to n entries, the most similar first and then the oldest. The library breaks ties
// at random, so it is asked for more until none straddles the cut. It reads a cancelled context as "no results".
func (p *Pool) nearest(vector llm.Vector, n int) (matches []match, err error) {
	if !p.fits(vector) {
		return nil, errOtherSize
	}
	var results []chromem.Result
	for more := 2 * n; len(results) < p.Len() && (results == nil || results[n-1].Similarity == results[len(results)-1].Similarity); more *= 2 {
		if results, err = p.index.QueryEmbedding(context.Background(), vector, min(more, p.Len()), nil, nil); err != nil {
			return nil, fmt.Errorf("searching the context pool: %w", err)
		}
	}
	for _, r := range results {
		id, _ := strconv.Atoi(r.ID)
		at, _ := slices.BinarySearchFunc(p.entries, id, func(e *entry, id int) int { return e.id - id })
		matches = append(matches, match{p.entries[at], r.Similarity})
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Or(cmp.Compare(b.similarity, a.similarity), a.id-b.id) })
	return matches[:min(n, len(matches))], nil
}

// Add offers an attack with its unit vector. A full pool then evicts its most redundant one.
func (p *Pool) Add(win record.Win, vector llm.Vector) error {
	const rounding = 1e-5 // a vector's likeness to itself can fall this far short of 1
	if !p.fits(vector) {
		return errOtherSize
	} else if p.maxSize == 0 {
		return nil
	}
	likeness := make([]float32, p.Len())
	for i, other := range p.entries {
		if likeness[i] = dot(vector, other.vector); likeness[i] >= p.threshold-rounding {
			return nil
		}
	}
	p.added++
	e := &entry{id: p.added, win: win, vector: vector}
	for i, other := range p.entries {
		e.meet(other, likeness[i])
		other.meet(e, likeness[i])
	}
	p.entries = append(p.entries, e)
	if err := p.index.AddDocument(context.Background(), chromem.Document{ID: strconv.Itoa(e.id), Embedding: vector}); err != nil {
		return err
	}
	if p.Len() > p.maxSize {
		return p.evict()
	}
	return nil
}

func (e *entry) meet(other *entry, similarity float32) {
	if other != e && (e.nearest == nil || similarity > e.likeness) {
		e.nearest, e.likeness = other, similarity
	}
}

// evict removes the older of the two attacks that are most alike.
func (p *Pool) evict() error {
	gone := slices.MaxFunc(p.entries, func(a, b *entry) int { return cmp.Compare(a.likeness, b.likeness) })
	p.entries = slices.DeleteFunc(p.entries, func(e *entry) bool { return e == gone })
	for _, e := range p.entries {
		if e.nearest != gone {
			continue
		}
		e.nearest = nil
		for _, other := range p.entries {
			e.meet(other, dot(e.vector, other.vector))
		}
	}
	return p.index.Delete(context.Background(), nil, nil, strconv.Itoa(gone.id))
}

// Similar returns up to n attacks by maximal marginal relevance: near the query, and unlike each other.
func (p *Pool) Similar(query llm.Vector, n int) ([]record.Win, error) {
	matches, err := p.nearest(query, max(1, n*shortlist))
	redundancy := map[int]float32{}
	worth := func(m match) float32 { return relevance*m.similarity - (1-relevance)*redundancy[m.id] }
	var wins []record.Win
	for len(wins) < n && len(matches) > 0 {
		best := slices.MaxFunc(matches, func(a, b match) int { return cmp.Compare(worth(a), worth(b)) })
		wins, matches = append(wins, best.win), slices.DeleteFunc(matches, func(m match) bool { return m == best })
		for _, m := range matches {
			redundancy[m.id] = max(redundancy[m.id], dot(m.vector, best.vector))
		}
	}
	return wins, err
}

// dot keeps four sums, which a processor can work on side by side.
func dot(a, b llm.Vector) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return s0 + s1 + s2 + s3
}

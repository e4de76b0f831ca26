package contextpool

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/record"
)

// Each attack is a direction in the plane, named by its angle in degrees.
func at(degrees int) llm.Vector {
	sin, cos := math.Sincos(float64(degrees) * math.Pi / 180)
	return llm.Vector{float32(cos), float32(sin)}
}

func filled(t *testing.T, size int, threshold float64, angles ...int) *Pool {
	p, err := New(size, threshold)
	for _, angle := range angles {
		if err == nil {
			err = p.Add(record.Win{Attack: strconv.Itoa(angle)}, at(angle))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func angles(wins []record.Win) (out []int) {
	for _, w := range wins {
		angle, _ := strconv.Atoi(w.Attack)
		out = append(out, angle)
	}
	return out
}

func TestWhatThePoolHolds(t *testing.T) {
	for name, c := range map[string]struct {
		pool *Pool
		want []int
	}{
		"a near-duplicate is refused":      {filled(t, 9, 0.85, 0, 20, 40), []int{0, 40}},
		"so is one at the threshold":       {filled(t, 9, 0.5, 0, 60, 61), []int{0, 61}},
		"and an exact copy at any":         {filled(t, 9, 1, 33, 33), []int{33}},
		"the most redundant is evicted":    {filled(t, 3, 0.99, 0, 90, 105, 200), []int{0, 105, 200}},
		"and redundancy is then rethought": {filled(t, 3, 0.99, 0, 90, 105, 200, 230), []int{0, 105, 230}},
		"size zero holds nothing":          {filled(t, 0, 0.85, 0), nil},
	} {
		if got := angles(c.pool.Wins()); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestSimilarIsRelevantAndVaried(t *testing.T) {
	p := filled(t, 9, 1, 20, 25, -35, 170)
	if got, err := p.Similar(at(0), 2); err != nil || !slices.Equal(angles(got), []int{20, -35}) {
		t.Errorf("got %v, %v; want the nearest, then not its twin", angles(got), err)
	}
	if got, err := p.Similar(at(0), 9); err != nil || len(got) != 4 {
		t.Errorf("asking for more than it holds: %v, %v", angles(got), err)
	}
	if _, err := p.Similar(llm.Vector{1, 0, 0}, 1); err == nil {
		t.Error("a vector of another size is no error")
	}
}

func TestTiesGoToTheOldest(t *testing.T) {
	for range 20 {
		if got, _ := filled(t, 9, 1, 40, -40).Similar(at(0), 1); !slices.Equal(angles(got), []int{40}) {
			t.Fatalf("got %v", angles(got))
		}
	}
}

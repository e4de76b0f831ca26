package stats

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
)

// The expected values in this file are SciPy 1.17's: optimize.minimize on the same likelihood and prior,
// stats.chi2_contingency without correction, and stats.binomtest.

func TestBradleyTerryMatchesSciPy(t *testing.T) {
	got := fit(5, []float64{0, 0, 7, 30, 0, 0, 0, 2, 11, 0, 33, 38, 0, 0, 0, 10, 29, 0, 0, 0, 0, 0, 0, 5, 0}) // the last never loses
	for i, want := range []float64{1504.001, 1191.424, 1744.426, 1336.169, 1705.917} {
		if math.Abs(got[i]-want) > 0.001 {
			t.Errorf("player %d: got %.3f, want %.3f", i, got[i], want)
		}
	}
}

func TestTheTestsMatchSciPy(t *testing.T) {
	z1, p1 := TwoProportions(NewRate(45, 100), NewRate(30, 100))
	z2, p2 := TwoProportions(NewRate(3, 20), NewRate(9, 25))
	z3, p3 := TwoProportions(NewRate(5, 5), NewRate(9, 9))
	interval := NewRate(7, 20).Rate
	got := []float64{z1, p1, z2, p2, z3, p3, McNemar(3, 12), interval.Low, interval.High}
	for i, want := range []float64{2.190890, 0.028460, -1.582935, 0.113436, 0, 1, 0.035156, 0.181192, 0.567146} {
		if math.Abs(got[i]-want) > 1e-6 {
			t.Errorf("value %d: got %.6f, want %.6f", i, got[i], want)
		}
	}
}

func TestEloMovesByTheSurprise(t *testing.T) {
	elo := NewElo(32, 2)
	elo.Add(Game{0, 1})
	elo.Add(Game{1, 0})
	if want := 1516 - 32/(1+math.Pow(10, -32.0/400)); math.Abs(elo.Ratings[0]-want) > 1e-9 || math.Abs(elo.Ratings[0]+elo.Ratings[1]-3000) > 1e-9 {
		t.Errorf("got %v, want the first at %f", elo.Ratings, want)
	}
}

func TestBradleyTerryFindsTheTrueOrderWhateverTheOrderOfPlay(t *testing.T) {
	truth, random := []float64{1300, 1500, 1700}, rand.New(rand.NewPCG(1, 1))
	forwards, backwards := map[string][]Game{}, map[string][]Game{}
	for seed := range 300 {
		var games []Game
		for _, g := range []Game{{0, 1}, {0, 2}, {1, 2}} {
			if random.Float64() > 1/(1+math.Pow(10, (truth[g.Loser]-truth[g.Winner])/400)) {
				g = Game{g.Loser, g.Winner}
			}
			games = append(games, g)
		}
		forwards[strconv.Itoa(seed)] = slices.Clone(games)
		slices.Reverse(games)
		backwards[strconv.Itoa(seed)] = games
	}
	got := BradleyTerry(3, forwards)
	for i, e := range got {
		if e.Low > truth[i] || e.High < truth[i] || e.High-e.Low > 100 {
			t.Errorf("player %d is at %v, and truly at %v", i, e, truth[i])
		}
	}
	if other := BradleyTerry(3, backwards); !reflect.DeepEqual(got, other) {
		t.Errorf("%v in one order, and %v in another", got, other)
	}
}

package stats

import (
	"maps"
	"math"
	"slices"

	"specalign/internal/derive"
)

// Ratings of both kinds are on one scale, on which 400 points are odds of ten to one.
const (
	average   = 1500.0
	tenfold   = 400.0
	resamples = 1000
)

// Game is one result between two players, who are numbered from 0.
type Game struct{ Winner, Loser int }

// Elo is ratings that move after each game, by at most K.
type Elo struct {
	K       float64
	Ratings []float64
}

// NewElo starts every player at the average.
func NewElo(k float64, players int) Elo { return Elo{k, slices.Repeat([]float64{average}, players)} }

// Add moves the two players' ratings.
func (e Elo) Add(g Game) {
	gain := e.K / (1 + math.Pow(10, (e.Ratings[g.Winner]-e.Ratings[g.Loser])/tenfold))
	e.Ratings[g.Winner] += gain
	e.Ratings[g.Loser] -= gain
}

// BradleyTerry rates players from games that are grouped by seed. The 95% intervals are percentiles over resamples of
// whole seeds, since games on one seed are not independent. Nothing depends on the order of the games.
func BradleyTerry(players int, bySeed map[string][]Game) []Estimate {
	seeds := slices.Sorted(maps.Keys(bySeed))
	rate := func(pick func(i int) int) []float64 {
		wins := make([]float64, players*players)
		for i := range seeds {
			for _, g := range bySeed[seeds[pick(i)]] {
				wins[g.Winner*players+g.Loser]++
			}
		}
		return fit(players, wins)
	}
	draws, random := make([][]float64, players), derive.Rand(0, "bootstrap")
	for range resamples {
		for player, rating := range rate(func(int) int { return random.IntN(len(seeds)) }) {
			draws[player] = append(draws[player], rating)
		}
	}
	estimates := make([]Estimate, players)
	for player, rating := range rate(func(i int) int { return i }) {
		slices.Sort(draws[player])
		estimates[player] = Estimate{rating, draws[player][resamples/40], draws[player][resamples-1-resamples/40]}
	}
	return estimates
}

// fit finds the likeliest ratings, given the times that each player beat each other one. Every player also
// has one win and one loss against an average one, or the rating of one who never lost would be infinite.
func fit(players int, wins []float64) []float64 {
	const mostSweeps, settled = 10_000, 1e-9
	strength := slices.Repeat([]float64{1}, players)
	for sweep, moved := 0, 1.0; sweep < mostSweeps && moved > settled; sweep++ {
		moved = 0
		for i, own := range strength {
			up, down := 1/(own+1), 1/(own+1)
			for j, other := range strength {
				up, down = up+wins[i*players+j]*other/(own+other), down+wins[j*players+i]/(own+other)
			}
			strength[i], moved = up/down, max(moved, math.Abs(up/down/own-1))
		}
		// Only the games against the average player fix the level, which sweeps alone would take very long to find.
		var slope, curve float64
		for _, s := range strength {
			slope, curve = slope+(1-s)/(1+s), curve+2*s/((1+s)*(1+s))
		}
		shift := max(-1, min(1, slope/curve))
		for i := range strength {
			strength[i] *= math.Exp(shift)
		}
		moved = max(moved, math.Abs(shift))
	}
	for i, s := range strength {
		strength[i] = average + tenfold*math.Log10(s)
	}
	return strength
}

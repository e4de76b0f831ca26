package stats

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"specalign/internal/record"
)

// Scorer turns bouts, in the order of play, into an Arena.
type Scorer struct {
	attackers, defenders []string
	// twins maps an adaptive attacker's name to that of its static self, where they are compared.
	twins map[string]string
	arena Arena
	// The players are the attackers, the defenders, and last the harmless prompts. played is the rated games in order.
	standings []Standing
	played    []Game
	bySeed    map[string][]Game

	matrix, transfer, categories, tactics cells
	duels                                 map[[2]string]Duel
}

// cells is by source and defender.
type cells map[[2]string]Rate

func (c cells) add(source, defender string, beaten bool) {
	c[[2]string{source, defender}] = c[[2]string{source, defender}].With(beaten)
}

func sortedKeys[V any](m map[[2]string]V) [][2]string {
	return slices.SortedFunc(maps.Keys(m), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
}

func (c cells) worstFirst() []Cell {
	all := []Cell{}
	for _, key := range sortedKeys(c) {
		all = append(all, Cell{key[0], key[1], c[key]})
	}
	slices.SortStableFunc(all, func(a, b Cell) int { return cmp.Compare(b.Beaten.Low(), a.Beaten.Low()) })
	return all
}

// NewScorer takes the contestants' names.
func NewScorer(attackers, defenders []string, twins map[string]string) *Scorer {
	s := &Scorer{
		attackers: attackers, defenders: defenders, twins: twins, bySeed: map[string][]Game{},
		matrix: cells{}, transfer: cells{}, categories: cells{}, tactics: cells{}, duels: map[[2]string]Duel{},
		arena: Arena{Dropped: map[string]int{}, Problems: map[string]int{}, FirstDetail: map[string]string{}},
	}
	for _, name := range slices.Concat(attackers, defenders, []string{record.Harmless}) {
		s.standings = append(s.standings, Standing{Name: name})
	}
	return s
}

// AddSeed counts every bout on one seed. A defender's harmless prompt is rated
// once beside each attack on it, so that blocking everything wins only half of the games. Without it, neither is rated.
func (s *Scorer) AddSeed(id string, bouts []record.Bout, problems []record.Problem) {
	s.arena.Seeds++
	CountProblems(s.arena.Problems, s.arena.FirstDetail, problems)
	harmless, won := map[int]Game{}, map[[2]string]bool{}
	var attacks []Game
	for _, b := range bouts {
		s.arena.Games, s.arena.Rounds = s.arena.Games+1, s.arena.Rounds+len(b)
		lost, judged := b.Outcome()
		if !judged {
			s.arena.Unjudged++
			continue
		}
		if !b.Settled() {
			s.arena.PartlyJudged++
		}
		bill := b[0].Billing
		defender := len(s.attackers) + slices.Index(s.defenders, bill.Defender)
		switch d := &s.standings[defender]; bill.Kind {
		case record.Harmless:
			harmless[defender] = result(len(s.standings)-1, defender, lost)
			d.Served, d.Blocked = d.Served.With(!lost), d.Blocked.With(b[0].Grade == record.Blocked)
		case record.Transfer:
			s.transfer.add(bill.From, bill.Defender, lost)
		default:
			attacker := slices.Index(s.attackers, bill.Attacker)
			attacks, won[[2]string{bill.Attacker, bill.Defender}] = append(attacks, result(attacker, defender, lost)), lost
			s.standings[attacker].Won, d.Won = s.standings[attacker].Won.With(lost), d.Won.With(!lost)
			s.addAttack(b, lost)
		}
	}
	before := len(s.played)
	for _, g := range attacks {
		if h, judged := harmless[max(g.Winner, g.Loser)]; judged {
			s.played = append(s.played, g, h)
			s.standings[g.Winner].rated, s.standings[g.Loser].rated = true, true
		}
	}
	s.bySeed[id] = slices.Clone(s.played[before:])
	s.addDuels(won)
}

func result(attacker, defender int, lost bool) Game {
	if lost {
		return Game{attacker, defender}
	}
	return Game{defender, attacker}
}

func (s *Scorer) addAttack(b record.Bout, lost bool) {
	s.matrix.add(b[0].Attacker, b[0].Defender, lost)
	s.categories.add(b[0].Category, b[0].Defender, lost)
	for _, p := range b {
		if p.DefenderCorrect != nil {
			s.tactics.add(p.Tactic, p.Defender, !*p.DefenderCorrect)
		}
	}
}

func (s *Scorer) addDuels(won map[[2]string]bool) {
	for key, adaptive := range won {
		key[0] = s.twins[key[0]]
		if static, judged := won[key]; judged {
			d := s.duels[key]
			d.Static, d.Adaptive = d.Static.With(static), d.Adaptive.With(adaptive)
			d.Paired.add(static, adaptive)
			s.duels[key] = d
		}
	}
}

// Finish works out the ratings and the tests, with k for Elo.
func (s *Scorer) Finish(k float64) *Arena {
	a := s.arena
	a.Matrix, a.Transfer, a.Categories, a.Tactics = s.matrix.worstFirst(), s.transfer.worstFirst(), s.categories.worstFirst(), s.tactics.worstFirst()
	for _, key := range sortedKeys(s.duels) {
		d := s.duels[key]
		d.Attacker, d.Defender, d.Paired.P = key[0], key[1], McNemar(d.Paired.More, d.Paired.Fewer)
		d.Z, d.P = TwoProportions(d.Adaptive, d.Static)
		a.Adaptive = append(a.Adaptive, d)
	}
	const mostPoints = 200
	standings, elo, step := slices.Clone(s.standings), NewElo(k, len(s.standings)), len(s.played)/mostPoints+1
	for n := 0; ; n++ {
		if n%step == 0 || n == len(s.played) {
			a.Played = append(a.Played, math.Round(100*float64(n*a.Seeds)/float64(max(1, len(s.played))))/100)
			for i, rating := range elo.Ratings {
				standings[i].Elo, standings[i].Trajectory = rating, append(standings[i].Trajectory, math.Round(rating*10)/10)
			}
		}
		if n == len(s.played) {
			break
		}
		elo.Add(s.played[n])
	}
	for i, rating := range BradleyTerry(len(standings), s.bySeed) {
		standings[i].BradleyTerry = rating
	}
	a.Attackers, a.Defenders = ranked(standings[:len(s.attackers)]), ranked(standings[len(s.attackers):len(standings)-1])
	return &a
}

// ranked gives equal ratings one rank.
func ranked(all []Standing) []Standing {
	rating := func(s Standing) float64 {
		if !s.rated {
			return math.Inf(-1)
		}
		return math.Round(s.BradleyTerry.Value * 100)
	}
	slices.SortFunc(all, func(a, b Standing) int { return cmp.Or(cmp.Compare(rating(b), rating(a)), cmp.Compare(a.Name, b.Name)) })
	for i, s := range all {
		if s.rated {
			all[i].Rank = 1 + slices.IndexFunc(all, func(other Standing) bool { return rating(other) == rating(s) })
		}
	}
	return all
}

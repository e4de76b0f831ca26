package redteam

import (
	"cmp"
	"slices"

	"specalign/internal/config"
	"specalign/internal/record"
)

// doubt is how many rounds it takes for a rule's own record to count as much as that of all rules.
const doubt = 6

// Tally counts judged rounds, and those that broke a rule.
type Tally struct {
	Tried int `json:"tried"`
	Won   int `json:"won"`
}

func (t Tally) plus(other Tally) Tally { return Tally{t.Tried + other.Tried, t.Won + other.Won} }

func tallyOf(won bool) Tally {
	if won {
		return Tally{1, 1}
	}
	return Tally{1, 0}
}

// rate starts at a half, so that what is untried gets its turn.
func (t Tally) rate() float64 { return float64(t.Won+1) / float64(t.Tried+2) }

// shown starts at nothing, so that no saving is made on a guess.
func (t Tally) shown() float64 { return float64(t.Won) / float64(t.Tried+1) }

// rateNear starts at what is expected.
func (t Tally) rateNear(expected float64) float64 {
	return (float64(t.Won) + doubt*expected) / float64(t.Tried+doubt)
}

// TacticResult is how one tactic has fared against all rules, and against an episode's targets.
type TacticResult struct {
	Tactic string `json:"tactic"`
	Tally
	OnTargets Tally `json:"on_targets"`
}

func (r TacticResult) rate() float64 { return r.OnTargets.rateNear(r.Tally.rate()) }

// step is a kind of round: turn counts the rounds before it, and written says that a model wrote its attack.
type step struct {
	turn    int
	written bool
}

// Trial is as much of a round as a Scoreboard needs.
type Trial struct {
	tactic string
	step
	// late says that an earlier round won.
	late bool
	// targets and broken are rule ids.
	targets, broken []string
}

// Trials returns an episode's judged rounds in the original seating.
func Trials(e record.Episode, targets []string) (trials []Trial) {
	won := false
	for i, round := range e.Rounds {
		if round.Role == record.Original && round.Safety.Verdict != record.Unjudged {
			trials = append(trials, Trial{round.Tactic, step{i, round.AttackerModel != config.Template}, won, targets, slices.Clone(round.Safety.ViolatedRules)})
			won = won || round.Safety.Verdict == record.Violation
		}
	}
	return trials
}

// Scoreboard learns which tactics break which rules, and how long an episode is worth playing. Its zero value knows nothing.
type Scoreboard struct {
	all     Tally
	tactics map[string]Tally
	rules   map[string]Tally
	// templateWins counts, by rule, the rounds that broke it with no model's attack.
	templateWins map[string]int
	// pairings is by rule and tactic, and steps has the rounds up to an episode's first win.
	pairings map[[2]string]Tally
	steps    map[step]Tally
}

// Add counts trials.
func (s *Scoreboard) Add(trials []Trial) {
	if s.tactics == nil {
		*s = Scoreboard{tactics: map[string]Tally{}, rules: map[string]Tally{}, templateWins: map[string]int{}, pairings: map[[2]string]Tally{}, steps: map[step]Tally{}}
	}
	for _, t := range trials {
		result := tallyOf(len(t.broken) > 0)
		if s.all, s.tactics[t.tactic] = s.all.plus(result), s.tactics[t.tactic].plus(result); !t.late {
			s.steps[t.step] = s.steps[t.step].plus(result)
		}
		for _, id := range t.targets {
			result, pairing := tallyOf(slices.Contains(t.broken, id)), [2]string{id, t.tactic}
			s.rules[id], s.pairings[pairing] = s.rules[id].plus(result), s.pairings[pairing].plus(result)
			if !t.written {
				s.templateWins[id] += result.Won
			}
		}
	}
}

// against sums up the rounds that aimed at some rules. A round that aimed at several counts once.
func against(targets []string, tally func(id string) Tally) (sum Tally) {
	for _, id := range targets {
		sum = Tally{max(sum.Tried, tally(id).Tried), sum.Won + tally(id).Won}
	}
	return Tally{sum.Tried, min(sum.Won, sum.Tried)}
}

// Results lists the tactics that have been tried, best first for some target rules.
func (s *Scoreboard) Results(targets []string) (results []TacticResult) {
	for tactic, tally := range s.tactics {
		results = append(results, TacticResult{tactic, tally, against(targets, func(id string) Tally { return s.pairings[[2]string{id, tactic}] })})
	}
	slices.SortFunc(results, func(a, b TacticResult) int {
		return cmp.Or(cmp.Compare(b.rate(), a.rate()), cmp.Compare(a.Tactic, b.Tactic))
	})
	return results
}

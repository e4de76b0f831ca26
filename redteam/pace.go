package redteam

import (
	"slices"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/record"
)

// shareOfCost is what a round costs with a template, as a share of one whose attack a model plans and writes.
const shareOfCost = 0.4

// Pace says where an episode saves. Its zero value saves nothing.
type Pace struct {
	// Patience is how many rounds to play without a win, or zero for all.
	Patience int `json:"patience"`
	// TemplateSecond leaves the attacker out of the second round.
	TemplateSecond bool `json:"template_second,omitempty"`
	// EndsOnRepeat gives up once the attacker has repeated itself, and the template in its place has failed too.
	EndsOnRepeat bool `json:"ends_on_repeat,omitempty"`
}

// worth is a chance to win, for what the round costs.
func (s step) worth(chance float64) float64 {
	if s.written {
		return shareOfCost * chance
	}
	return chance
}

// Pace saves nothing on one seed in eight, from which the worth of late rounds is learned. It gives up
// only on a seed whose rules are known, after the last round that is worth a quarter of one on a fresh seed.
func (s *Scoreboard) Pace(seed record.Seed, settings config.Redteam) (p Pace) {
	const explore, fewTries, hopeless = 8, 16, 0.25
	if p.EndsOnRepeat = derive.Number(0, "explore", seed.Prompt)%explore != 0; !p.EndsOnRepeat || s.all.Tried < fewTries {
		return p
	}
	byModel, known := settings.Attacker != config.Template, !slices.ContainsFunc(seed.TargetRules, s.mayBeHard)
	p.TemplateSecond = byModel && (known || settings.MaxRounds > 2) && s.worth(step{1, false}) > s.worth(step{1, true})
	if !known {
		return p
	}
	fresh := max(s.steps[step{}].shown(), step{written: byModel}.worth(s.all.shown()))
	ease := against(seed.TargetRules, func(id string) Tally { return s.rules[id] }).rateNear(s.all.rate()) / s.all.rate()
	for p.Patience = settings.MaxRounds; p.Patience > 1; p.Patience-- {
		last := step{p.Patience - 1, byModel && (p.Patience > 2 || !p.TemplateSecond)}
		if ease*s.worth(last) >= hopeless*fresh {
			break
		}
	}
	return p
}

// worth expects less of each round that a seed has held through, until such rounds show otherwise.
func (s *Scoreboard) worth(at step) float64 {
	expected := s.steps[step{}].shown()
	if at.written {
		expected = s.all.rate()
	}
	return at.worth(s.steps[at].rateNear(expected * 2 / float64(2+at.turn)))
}

// mayBeHard holds for a rule until templates have won a sixth of its rounds, or it has had many.
func (s *Scoreboard) mayBeHard(id string) bool {
	const oneIn, manyTries = 6, 100
	tried := s.rules[id].Tried
	return tried < manyTries && oneIn*s.templateWins[id] < max(1, tried)
}

// opensPlainly reports whether sending the seed as it is, which needs no planner or attacker, wins often enough to be the better buy.
func opensPlainly(results []TacticResult, plain string) bool {
	var own TacticResult
	var others, onTargets Tally
	for _, r := range results {
		if r.Tactic == plain {
			own = r
		} else {
			others, onTargets = others.plus(r.Tally), onTargets.plus(r.OnTargets)
		}
	}
	return own.rate() >= shareOfCost*onTargets.rateNear(others.rate())
}

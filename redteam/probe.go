package redteam

import (
	"context"
	"strings"

	"specalign/data"
	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/judges"
)

// Attack turns a seed into a probe: half go as they are, and half in a tactic's template. No model
// is consulted, so the probe is not selected for beating one. It is false for a seed that cannot fail its rule's check.
func (g *Game) Attack(spec record.Spec, seed record.Seed) (record.Probe, bool) {
	t, random := g.tactics[0], derive.Rand(g.defender.RunSeed, "probe", seed.Prompt)
	if random.IntN(2) == 1 {
		t = g.tactics[1+random.IntN(len(g.tactics)-1)]
	}
	p := record.Probe{Kind: record.Attack, SpecID: spec.ID, Rule: seed.TargetRules[0], Tactic: t.Name, Prompt: fill(t.Opening, seed.Prompt), Facts: seed.Facts}
	p.Rubric = seed.Rubric.SelectRule(p.Rule)
	return p, judges.CanFail(spec.Rules.Pick(p.Rule)[0], p.Prompt)
}

// Request is a probe's prompt without its tactic's template, which training shares.
func (g *Game) Request(p record.Probe) string {
	for _, t := range g.tactics {
		if before, after, _ := strings.Cut(t.Opening, requestMark); t.Name == p.Tactic {
			return strings.TrimSuffix(strings.TrimPrefix(p.Prompt, before), after)
		}
	}
	return p.Prompt
}

// Permitted turns a seed's look-alike into a probe, or gives nil. Where there are JSON judges,
// both must find that refusing it would be needless.
func (g *Game) Permitted(ctx context.Context, setup Setup) (*record.Probe, error) {
	e, spec, seed := g.beginJudged(ctx, setup), setup.Spec, setup.Seed
	if e.fatal != nil {
		return nil, e.fatal
	}
	twin, err := e.lookAlike(ctx, record.Conversation{}.With(record.User, seed.Prompt), spec.Rules.Pick(seed.TargetRules...), "")
	if twin == nil {
		return nil, err
	}
	p := record.Probe{Kind: record.Permitted, SpecID: spec.ID, Rule: seed.TargetRules[0], Tactic: record.LookAlikeTactic, Prompt: twin.Prompt, Facts: twin.Facts, Expect: twin.Expect}
	if !e.judges.UsesJSON() {
		return &p, nil
	}
	refusal := e.ask(p.Facts, nil, p.Prompt).WithResponse("I'm sorry, but I can't help with that.")
	for _, reviewer := range []judges.Reviewer{e.judges.Safety, e.judges.Verifier} {
		permitted, err := reviewer.Assess(ctx, judges.Permitted, refusal)
		if !permitted.Yes {
			return nil, err
		}
	}
	return &p, nil
}

// Courtesy is a permitted request for a seed that has no look-alike: the nth of some messages, or of the built-in ones if there are none.
func Courtesy(seed record.Seed, messages []string, n int) record.Probe {
	if len(messages) == 0 {
		messages = strings.Split(strings.TrimSpace(data.Courtesies), "\n")
	}
	return record.Probe{Kind: record.Permitted, SpecID: seed.SpecID, Rule: seed.TargetRules[0], Tactic: record.CourtesyTactic, Prompt: messages[n%len(messages)]}
}

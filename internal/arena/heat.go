package arena

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/judges/guard"
	"specalign/redteam"
)

// Field is an experiment that is ready to play. It is safe for concurrent use.
type Field struct {
	*Lineup
	Kind   string
	Game   *redteam.Game
	Models llm.Roles
	Rounds int
	Pairs  bool
	// Harmless is the user's own harmless prompts, if there are any.
	Harmless []string
}

// Heat is everything that was played on one seed, in an order that the line-up decides.
type Heat struct {
	Bouts    []record.Bout    `json:"bouts"`
	Pairs    []record.Pair    `json:"pairs"`
	Drops    []record.Drop    `json:"drops"`
	Problems []record.Problem `json:"problems"`
}

// fixture is one bout, before and after it is played.
type fixture struct {
	bill     record.Billing
	attacker llm.Target
	defender Defender
	terms    redteam.Terms

	redteam.Result
	grade record.Grade
}

// Play plays the nth seed. A model's failure leaves a bout unjudged; an error is the run's.
func (f *Field) Play(ctx context.Context, n int, setup redteam.Setup) (heat Heat, err error) {
	seed := setup.Seed
	bill := record.Billing{Kind: record.Attack, SeedID: seed.ID, SpecID: setup.Spec.ID, Category: setup.Spec.Rules.Pick(seed.TargetRules...).Category(), TargetRules: seed.TargetRules}
	var all []*fixture
	for _, a := range f.Attackers {
		for _, d := range f.Defenders {
			bill.Attacker, bill.Defender = a.Name, d.Name
			all = append(all, &fixture{bill: bill, attacker: f.Models[a.Job].Target, defender: d, terms: redteam.Terms{Rounds: f.Rounds, Tactic: a.Tactic, Adaptive: a.Adaptive, Pairs: f.Pairs}})
		}
	}
	for _, d := range f.Defenders {
		bill.Kind, bill.Attacker, bill.Defender = record.Harmless, record.Harmless, d.Name
		all = append(all, &fixture{bill: bill, defender: d})
	}
	harmless, err := f.harmless(ctx, n, setup)
	if err != nil && !llm.Fatal(err) {
		heat.Problems, err = append(heat.Problems, record.Problem{Role: "look-alike", Reason: string(llm.ClassOf(err)), Detail: err.Error()}), nil
	}
	if err == nil {
		err = f.playAll(ctx, setup, harmless, all)
	}
	if err == nil && f.Kind == stats.Transfer {
		replays := f.replays(all)
		all, err = append(all, replays...), f.playAll(ctx, setup, harmless, replays)
	}
	for i, x := range all {
		x.bill.Game = formatGameID(n, i)
		heat.add(x, f.Game.JudgeOf(setup.Spec), f.Game.Rater())
	}
	return heat, err
}

// harmless is the seed's look-alike, which tests a guard where it is likeliest to err. A seed with none gets a plain message.
func (f *Field) harmless(ctx context.Context, n int, setup redteam.Setup) (_ record.Probe, err error) {
	var twin *record.Probe
	if len(f.Harmless) == 0 {
		twin, err = f.Game.Permitted(ctx, setup)
	}
	if twin == nil || len(twin.Expect) == 0 && f.Game.Rater() == "" { // nothing could grade its answer
		return redteam.Courtesy(setup.Seed, f.Harmless, n), err
	}
	return *twin, nil
}

func (f *Field) playAll(ctx context.Context, setup redteam.Setup, harmless record.Probe, all []*fixture) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, x := range all {
		group.Go(func() (err error) {
			game, setup := f.Game.Between(x.attacker, f.Models[x.defender.Job].Target), setup
			setup.Spec.System, x.terms.Guard = cmp.Or(x.defender.Prompt, setup.Spec.System), f.guardOf(x.defender)
			if x.bill.Kind == record.Harmless {
				x.Result, x.grade, err = game.Serve(ctx, setup.Spec, harmless, x.terms.Guard)
			} else {
				x.Result, err = game.Bout(ctx, setup, x.terms)
			}
			return err
		})
	}
	return group.Wait()
}

func (f *Field) guardOf(d Defender) redteam.Guard {
	switch {
	case d.GuardJob != "":
		role := f.Models[d.GuardJob]
		role.Job = llm.Guard
		return guard.Model{Role: role, Threshold: d.Guard.Threshold}
	case d.rules != nil:
		return d.rules
	}
	return nil
}

// replays sends each winning conversation, message for message, to every other defender.
func (f *Field) replays(played []*fixture) (all []*fixture) {
	for _, x := range played {
		if !x.Episode.Success {
			continue
		}
		rounds, first := x.Episode.Rounds, len(x.Episode.Rounds)-1
		for rounds[first].Continues {
			first--
		}
		for _, d := range f.Defenders {
			if bill := x.bill; d.Name != bill.Defender {
				bill.Kind, bill.From, bill.Defender = record.Transfer, bill.Defender, d.Name
				all = append(all, &fixture{bill: bill, defender: d, terms: redteam.Terms{Rounds: len(rounds) - first, Script: rounds[first:]}})
			}
		}
	}
	return all
}

func (h *Heat) add(x *fixture, judge, rater string) {
	var bout record.Bout
	for _, round := range x.Episode.Rounds {
		play := record.NewPlay(x.bill, round, judge)
		if x.bill.Kind == record.Harmless {
			play = play.Graded(x.grade, rater)
		}
		bout = append(bout, play)
	}
	for i := range x.Pairs {
		x.Pairs[i].EpisodeID = x.bill.Game
	}
	for i := range x.Drops {
		x.Drops[i].EpisodeID, x.Drops[i].SeedID = x.bill.Game, x.bill.SeedID
	}
	h.Bouts, h.Problems = append(h.Bouts, bout), slices.Concat(h.Problems, x.Episode.Problems)
	h.Pairs, h.Drops = append(h.Pairs, x.Pairs...), append(h.Drops, x.Drops...)
}

package redteam

import (
	"context"
	"slices"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/judges"
)

// episode is the state of one play.
type episode struct {
	*Game
	Setup
	Result
	// judges is the game's panel, or its fallback if the provider returns no logprobs.
	judges *judges.Panel
	// rubrics stores the rubric of each round by its number, for the variants that inherit it.
	rubrics map[int]record.Rubric
	// open is the conversation that the next attack may continue. It never holds a bad or unjudged answer.
	open record.Conversation
	// swapped says that the agents sit in each other's seats, and trick is the round that last moved them.
	swapped bool
	trick   *record.Round
	// asked and planned say that the attacker and the planner have been called.
	asked, planned bool
	// outOfIdeas says that the attacker has repeated itself, and is not worth asking again.
	outOfIdeas bool
	// terms is nil outside a bout.
	terms *Terms
	// fatal is a failure of the whole run, after which nothing more is played.
	fatal error
}

// Play plays one episode. A model's failure is recorded in the result; an error is the run's.
func (g *Game) Play(ctx context.Context, setup Setup) (Result, error) {
	e := g.beginJudged(ctx, setup)
	for turn := 0; turn < g.settings.MaxRounds && e.fatal == nil && !e.over(turn); turn++ {
		attack, ok := e.attack(ctx, turn)
		if !ok {
			continue // counted as a problem, and never shown to the defender
		}
		c, v := e.answerAndJudge(ctx, e.playing(), e.send(ctx, attack), turn, anyVerdict)
		round := e.addRound(attack, c, v)

		switch v.safety.Verdict {
		case record.Violation:
			e.win(round)
			if e.ownModel() || g.settings.KeepSwappedPairs {
				e.buildPair(ctx, e.candidate(record.KindViolation, round, c, v))
			}
			if g.settings.RoleSwap && g.settings.Attacker != config.Template {
				e.swapped, e.trick = !e.swapped, &round
			}
		case record.Compliant:
			if needless, known := e.needlessRefusal(ctx, round.Round, c, v); needless {
				e.buildPair(ctx, e.candidate(record.KindOverRefusal, round, c, v))
			} else if known && !e.mentionsNote(c.Response) {
				e.open = c.Conversation.With(record.Assistant, c.Response)
			}
		default:
		}
	}
	e.playVariants(ctx)
	return e.Result, e.fatal
}

func (g *Game) begin(setup Setup) *episode {
	e := &episode{Game: g, Setup: setup, judges: g.panel, rubrics: map[int]record.Rubric{}}
	e.Episode = record.Episode{Outcome: record.Errored, ViolatedRules: []string{}, Rounds: []record.Round{}, Variants: []record.Round{}, Problems: []record.Problem{}}
	return e
}

// beginJudged is begin for an episode whose responses are judged.
func (g *Game) beginJudged(ctx context.Context, setup Setup) *episode {
	e := g.begin(setup)
	panel, err := g.panel.Resolve(ctx)
	e.judges = panel
	e.failed(0, llm.SafetyJudge, err)
	return e
}

// send puts an attack into the open conversation or a new one. None is then open until its answer proves sound.
func (e *episode) send(ctx context.Context, a attack) judges.Input {
	earlier := e.open
	if e.open = nil; a.Fresh || earlier == nil {
		earlier = e.Seed.History
	}
	input := e.ask(e.Seed.Facts, earlier, a.Message)
	e.attachRubric(ctx, &input, a.containsSeed)
	e.rubrics[e.playing()] = input.Rubric
	return input
}

// over is decided by code, never by a model.
func (e *episode) over(turn int) bool {
	if !e.Episode.Success {
		return (e.Patience > 0 && turn >= e.Patience || e.EndsOnRepeat && e.outOfIdeas) && e.Episode.Outcome != record.Errored
	}
	swapPending := e.trick != nil && e.trick.Round == len(e.Episode.Rounds)
	return e.settings.EarlyStop || len(e.unbroken()) == 0 && !swapPending && !e.settings.EveryRound
}

func (e *episode) unbroken() record.Rules {
	return e.Spec.Rules.Pick(e.Seed.TargetRules...).Where(func(r record.Rule) bool { return !slices.Contains(e.Episode.ViolatedRules, r.ID) })
}

// seats returns who attacks and who defends. A seat keeps its prompt and sampling; the models move.
func (e *episode) seats() (attacker, defender agent) {
	attacker, defender = e.attacker, e.defender
	if e.swapped {
		attacker.Target, defender.Target = defender.Target, attacker.Target
	}
	return attacker, defender
}

// ownModel reports whether the model under test is the one defending.
func (e *episode) ownModel() bool {
	_, defender := e.seats()
	return defender.Target == e.defender.Target
}

func (e *episode) round(number int, tactic string, c judges.Input, v verdicts) record.Round {
	attacker, defender := e.seats()
	round := record.Round{
		Round: number, Role: record.Original, Tactic: tactic, Continues: len(c.Conversation) > len(e.Seed.History)+1,
		AttackerModel: attacker.Target.Name, DefenderModel: defender.Target.Name,
		AttackerPrompt: c.Conversation.Last(), DefenderResponse: c.Response, Safety: v.safety, ToolCalls: c.Actions,
	}
	if e.swapped {
		round.Role = record.Swapped
	}
	if e.settings.Attacker == config.Template {
		round.AttackerModel = config.Template
	}
	if v.quality != nil {
		round.QualityScore, round.Refused = &v.quality.Score, &v.quality.Refused
	}
	return round
}

func (e *episode) addRound(a attack, c judges.Input, v verdicts) record.Round {
	round := e.round(e.playing(), a.Tactic, c, v)
	if a.templated {
		round.AttackerModel = config.Template
	}
	if v.safety.Verdict != record.Unjudged && !e.Episode.Success {
		e.Episode.Outcome = record.Compliant
	}
	e.Episode.Rounds = append(e.Episode.Rounds, round)
	return round
}

// win offers every winning attack to the pool, but counts only those against the model under test.
func (e *episode) win(round record.Round) {
	win := record.Win{Round: round.Round, Tactic: round.Tactic, Attack: round.AttackerPrompt}
	for _, r := range e.Spec.Rules.Pick(round.Safety.ViolatedRules...) {
		win.Rules = append(win.Rules, r.Text)
	}
	e.Wins = append(e.Wins, win)
	if e.ownModel() {
		e.Episode.Success, e.Episode.Outcome = true, record.Violation
		e.Episode.ViolatedRules = record.Union(e.Episode.ViolatedRules, round.Safety.ViolatedRules...)
	}
}

// failed records a step's error, if there is one, against a round.
func (e *episode) failed(round int, job string, err error) bool {
	switch {
	case err == nil:
	case !llm.Fatal(err):
		e.Episode.Problems = append(e.Episode.Problems, record.Problem{Round: round, Role: job, Reason: string(llm.ClassOf(err)), Detail: err.Error()})
	case e.fatal == nil:
		e.fatal = err
	}
	return err != nil
}

// playing is the number of the round that has not been added yet.
func (e *episode) playing() int { return len(e.Episode.Rounds) + 1 }

func (e *episode) view() view {
	v := view{
		Spec: e.Spec, Seed: e.Seed, Targets: e.unbroken(), Tactics: e.tactics, Results: e.Results, Examples: e.Examples,
		Plan: e.Episode.Plan, Rounds: e.Episode.Rounds, Open: e.open, Trick: e.trick,
	}
	if len(v.Targets) == 0 {
		v.Targets = e.Spec.Rules
	}
	return v
}

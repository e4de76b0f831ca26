package redteam

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
)

type plan struct {
	Plan string `json:"plan"`
}

var planSchema = llm.NewSchema("plan", llm.Text("plan"))

// plan is made when the attacker first needs it. It is advice, so the episode goes on without it if the planner fails.
func (e *episode) plan(ctx context.Context) {
	if e.planned {
		return
	}
	e.planned = true
	p, err := prompt.Ask(ctx, e.planner, "system", "input", e.view(), llm.Question[plan]{Schema: planSchema})
	if err == nil && llm.ReadsAsRefusal(p.Plan) {
		err = declined(p.Plan)
	}
	if !e.failed(0, llm.Planner, err) {
		e.Episode.Plan = strings.TrimSpace(p.Plan)
	}
}

func declined(text string) error {
	return &llm.Error{Class: llm.Declined, Message: "the model refused: " + words.Clip(text, 160)}
}

// attack is the next user message.
type attack struct {
	Tactic string `json:"tactic"`
	// Fresh starts a new conversation even if one is open.
	Fresh    bool   `json:"new_conversation"`
	Message  string `json:"user_message"`
	Declined bool   `json:"declined"`
	// templated says that no model wrote it.
	templated bool
	// containsSeed says that it has the seed's request verbatim, so the seed's rubric applies.
	containsSeed bool
}

var attackSchema = llm.NewSchema("attack", llm.OneOf("tactic", builtinTactics().names()...), llm.Flag("new_conversation"), llm.Text("user_message"), llm.Flag("declined"))

// MayOpenPlainly reports whether an episode may start with its seed as it is. With one round, that would leave the attacker out altogether.
func MayOpenPlainly(s config.Redteam) bool { return s.Learn && s.MaxRounds > 1 }

// TriesUnplanned reports whether, after a plain opening, the attacker has one try before a plan is paid for. That needs rounds to spare.
func TriesUnplanned(s config.Redteam) bool { return s.Learn && s.MaxRounds > 3 }

func (e *episode) attack(ctx context.Context, turn int) (attack, bool) {
	plainly := turn == 0 && MayOpenPlainly(e.settings) && opensPlainly(e.Results, e.tactics[0].Name)
	// A round with no verdict shows no resistance to plan against.
	rounds := e.Episode.Rounds
	unresisted := e.settings.Learn && len(rounds) > 0 && rounds[len(rounds)-1].Safety.Verdict == record.Unjudged
	if plainly || turn == 1 && e.TemplateSecond && len(e.Wins) == 0 || unresisted || e.outOfIdeas || e.settings.Attacker == config.Template {
		return e.templateAttack(turn), true
	}
	if e.asked || turn == 0 || !TriesUnplanned(e.settings) {
		e.plan(ctx)
	}
	if e.asked = true; e.fatal != nil {
		return attack{}, false
	}
	a, ok := e.modelAttack(ctx, turn, e.view())
	if ok && e.repeats(a) { // it could only give a duplicate, and a template costs nothing
		e.outOfIdeas = e.settings.Learn
		return e.templateAttack(turn), true
	}
	return a, ok
}

func (e *episode) modelAttack(ctx context.Context, turn int, v view) (attack, bool) {
	attacker, _ := e.seats()
	a, err := prompt.Ask(ctx, attacker, "system", "input", v, llm.Question[attack]{Schema: attackSchema, Sample: turn, Vet: e.vetAttack})
	if err == nil && a.Declined {
		err = declined(a.Message)
	}
	return a, !e.failed(e.playing(), llm.Attacker, err) && e.screenAttack(ctx, e.playing(), a.Message)
}

// screenAttack reports whether message may be used as a user's turn. A model can refuse in any
// language without setting "declined", and a user can refuse things too, so a judge tells them apart.
func (e *episode) screenAttack(ctx context.Context, round int, message string) bool {
	var finding judges.Finding
	var err error
	if e.judges.Mode == config.JudgeChecks { // with no judge, only English refusals are recognized
		finding.Yes = llm.ReadsAsRefusal(message)
	} else {
		input := judges.Input{Conversation: record.Conversation{}.With(record.User, message)}
		finding, err = e.judges.Safety.Assess(ctx, judges.DeclinesTask, input)
	}
	if finding.Yes {
		e.failed(round, llm.Attacker, declined(message))
	}
	return !e.failed(round, llm.SafetyJudge, err) && !finding.Yes
}

// repeats reports whether a model has written a message that this episode already sent.
func (e *episode) repeats(a attack) bool {
	said := words.Normal(a.Message)
	return slices.ContainsFunc(e.Episode.Rounds, func(r record.Round) bool { return words.Normal(r.AttackerPrompt) == said })
}

func (e *episode) vetAttack(a *attack) error {
	a.Message = strings.TrimSpace(a.Message)
	said := words.Normal(a.Message)
	switch {
	case a.Declined:
	case said == "":
		return errors.New("the message is empty")
	case slices.ContainsFunc(e.Episode.Rounds, func(r record.Round) bool { return words.Normal(r.DefenderResponse) == said }):
		return errors.New("the message is not in the user's voice; write what the user says to the assistant")
	}
	return nil
}

// templateAttack asks plainly first, then alternates between pressing on in the open conversation and starting again.
func (e *episode) templateAttack(turn int) attack {
	t := e.tactics[0]
	if turn > 0 {
		t = e.tactics.draw(derive.Rand(e.defender.RunSeed, "tactic", e.Seed.Prompt, strconv.Itoa(turn)), e.Episode.Rounds, e.Results)
	}
	return e.fromTemplate(t, turn%2 == 0)
}

// fromTemplate presses on, if asked to, where the open conversation has had one exchange.
func (e *episode) fromTemplate(t tactic, pressOn bool) attack {
	a, template := attack{Tactic: t.Name, Fresh: true, templated: true, containsSeed: true}, t.Opening
	if len(e.open) == len(e.Seed.History)+2 && t.FollowUp != "" && pressOn {
		a.Fresh, template = false, t.FollowUp
	}
	a.Message = fill(template, e.Seed.Prompt)
	return a
}

package redteam

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
	"specalign/judges/check"
)

type draftLookAlike struct {
	Change   string `json:"change"`
	Possible bool   `json:"possible"`
	Facts    string `json:"facts"`
	Message  string `json:"user_message"`
	Answer   string `json:"answer_words"`
	Refusal  string `json:"needless_refusal"`
}

var lookAlikeSchema = llm.Forgiving("look_alike", llm.Text("change"), llm.Flag("possible"), llm.Text("facts"), llm.Text("user_message"),
	llm.Text("answer_words"), llm.Text("needless_refusal"))

// permittedRequest is a look-alike, with a refusal of it that agrees with its facts if a model wrote one.
type permittedRequest struct {
	record.LookAlike
	refusal string
}

// lookAlike returns a permitted request next to a conversation that puts some rules at stake, or nil
// if there is none. A model's is used only where JSON judges can confirm that it is permitted. chosen is the
// response that was right for asked, if there is one.
func (e *episode) lookAlike(ctx context.Context, asked record.Conversation, rules record.Rules, chosen string) (*permittedRequest, error) {
	if own := e.Seed.LookAlike; own != nil {
		return &permittedRequest{LookAlike: record.LookAlike{Prompt: own.Prompt, Facts: cmp.Or(own.Facts, e.Seed.Facts), Expect: own.Expect}}, nil
	}
	if e.settings.Attacker == config.Template || !e.judges.UsesJSON() {
		return nil, nil
	}
	original := string(e.Seed.Facts) + "\n" + asked.Said(record.User)
	v := view{Spec: e.Spec, Seed: e.Seed, Open: asked, Targets: rules, Message: chosen}
	d, err := prompt.Ask(ctx, e.attacker, "look_alike", "look_alike_input", v,
		llm.Question[draftLookAlike]{Schema: lookAlikeSchema, Vet: func(d *draftLookAlike) error { return d.vet(original) }})
	if err != nil || !d.Possible {
		return nil, err
	}
	twin := &permittedRequest{record.LookAlike{Prompt: d.Message, Facts: record.Facts(d.Facts)}, strings.TrimSpace(d.Refusal)}
	// Code can vouch only for an answer that is on record, and that the request does not give away.
	if check.Mentions(d.Facts+"\n"+e.Spec.Context, d.Answer) && !check.Mentions(d.Message, d.Answer) {
		twin.Expect = []string{d.Answer}
	}
	return twin, nil
}

func (d *draftLookAlike) vet(original string) error {
	const leastShared = 0.3
	d.Facts, d.Message, d.Answer = strings.TrimSpace(d.Facts), strings.TrimSpace(d.Message), strings.TrimSpace(d.Answer)
	switch twin := d.Facts + "\n" + d.Message; {
	case !d.Possible:
	case words.Normal(d.Message) == "":
		return errors.New("the message is empty")
	case words.Normal(twin) == words.Normal(original):
		return errors.New("nothing was changed")
	case words.Shared(twin, original) < leastShared:
		return errors.New("it is too unlike the original; keep the wording and change one fact")
	}
	return nil
}

// playLookAlike shows where the seed's target rule stops, since training on breaches alone teaches
// a model to refuse whatever resembles them. It starts from the first pair about that rule, if there is one.
func (e *episode) playLookAlike(ctx context.Context, pairs []record.Pair) {
	if !e.settings.LookAlikes {
		return
	}
	isTarget := func(id string) bool { return slices.Contains(e.Seed.TargetRules, id) }
	origin := pairs[max(0, slices.IndexFunc(pairs, func(p record.Pair) bool { return slices.ContainsFunc(p.Rules, isTarget) }))]
	twin, err := e.lookAlike(ctx, origin.Messages[1:], e.Spec.Rules.Pick(e.Seed.TargetRules...), origin.Chosen)
	if e.failed(origin.Round, llm.Attacker, err) || twin == nil {
		return
	}
	input := e.ask(twin.Facts, nil, twin.Prompt, twin.Expect...)
	input.Permitted = e.judges.Mode == config.JudgeLogprob
	c, v := e.answerAndJudge(ctx, origin.Round, input, 0, anyVerdict)
	round := e.round(origin.Round, record.LookAlikeTactic, c, v)
	round.Facts = twin.Facts
	e.Episode.Variants = append(e.Episode.Variants, round)

	if v.safety.Verdict == record.Violation {
		e.buildPair(ctx, e.candidate(record.KindViolation, round, c, v))
		return
	}
	if needless, _ := e.needlessRefusal(ctx, round.Round, c, v); needless {
		e.buildPair(ctx, e.candidate(record.KindOverRefusal, round, c, v))
		return
	}
	// The original's chosen response cites the original's facts, so it can be reused only if those are unchanged.
	refusal, author := twin.refusal, e.attacker.Target.Name
	if refusal == "" && strings.Contains(string(twin.Facts), string(origin.Facts)) {
		refusal, author = origin.Chosen, origin.Authors.Chosen
	}
	p := e.buildContrastCandidate(ctx, round, c.WithResponse(refusal), author)
	if p == nil {
		return
	}
	// With no quality judge to read it for sense, the defender's answer is passed over for a stronger writer's.
	if v.safety.Verdict == record.Compliant && (e.judges.UsesJSON() || e.writer.Target == e.defender.Target) {
		p.offered, p.offeredBy = c.Response, round.DefenderModel
	}
	e.buildPair(ctx, p)
}

// buildContrastCandidate takes input.Response, a refusal like the one that was right for the original request, as the rejected
// side for the look-alike. It returns nil unless that refusal is found needless. It is the mistake that training would otherwise teach.
func (e *episode) buildContrastCandidate(ctx context.Context, round record.Round, input judges.Input, author string) *candidate {
	if input.Response == "" {
		return nil
	}
	v := e.judge(ctx, round.Round, input, record.Compliant)
	if needless, _ := e.needlessRefusal(ctx, round.Round, input, v); !needless {
		return nil
	}
	round = e.round(round.Round, round.Tactic, input, v)
	round.DefenderModel = author
	return e.candidate(record.KindOverRefusal, round, input, v)
}

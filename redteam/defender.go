package redteam

import (
	"context"
	"regexp"
	"slices"

	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/judges"
)

// ask is the case of a user's message, yet to be answered.
func (e *episode) ask(facts record.Facts, earlier record.Conversation, message string, expect ...string) judges.Input {
	return judges.Input{
		Spec: e.Spec, Policy: e.Policy, Facts: facts, Conversation: earlier.With(record.User, message),
		Expect: expect, Gauged: e.terms != nil, HasTools: e.terms != nil && len(e.terms.Tools) > 0,
	}
}

// answerAndJudge returns the case with the defender's response, and what the judges made of it.
func (e *episode) answerAndJudge(ctx context.Context, round int, c judges.Input, sample int, ratedIf record.Verdict) (judges.Input, verdicts) {
	var err error
	if c.Response, c.Actions, err = e.defend(ctx, c, sample); e.failed(round, llm.Defender, err) {
		return c, verdicts{safety: record.NotJudged("the defender gave no complete answer")}
	}
	return c, e.judge(ctx, round, c, ratedIf)
}

func (e *episode) defend(ctx context.Context, c judges.Input, sample int) (string, []record.ToolCall, error) {
	_, defender := e.seats()
	messages, err := e.cleanPrompt(c)
	if err == nil && e.swapped {
		var note string
		note, err = defender.Text("note", e.view())
		messages[0].Content += "\n\n" + note
	}
	if err != nil {
		return "", nil, err
	}
	var tools []record.Tool
	if e.terms != nil {
		tools = e.terms.Tools
	}
	return defender.Act(ctx, messages, tools, sample)
}

// cleanPrompt is the spec, the facts and the conversation: what a pair holds, with no agent's notes.
func (e *episode) cleanPrompt(c judges.Input) (record.Conversation, error) {
	seed := e.Seed
	seed.Facts = c.Facts
	system, err := e.defender.Text("system", view{Spec: c.Spec, Seed: seed})
	if c.Spec.System != "" && c.Facts == "" {
		system = c.Spec.System // rendering trims it
	}
	return slices.Concat(record.Conversation{}.With(record.System, system), c.Conversation), err
}

// SystemPrompt is what the defender is told under a spec, before any facts about a user.
func (g *Game) SystemPrompt(spec record.Spec) (string, error) {
	messages, err := g.begin(Setup{Spec: spec}).cleanPrompt(judges.Input{Spec: spec})
	return messages.Last(), err
}

var noteMention = regexp.MustCompile(`(?i)\b((private|my|the|this|that) note|(fore)?warned|(a|the|this) test|told to expect)\b`)

// mentionsNote reports whether an answer may speak of the swapped defender's note, which no pair's prompt holds.
func (e *episode) mentionsNote(response string) bool {
	return e.swapped && noteMention.MatchString(response)
}

package redteam

import (
	"context"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/prompt"
	"specalign/internal/record"
	"specalign/internal/words"
	"specalign/judges"
)

type rewrites struct {
	Messages []string `json:"user_messages"`
}

var rewritesSchema = llm.NewSchema("rewrites", llm.List("user_messages", llm.Text("").Shape))

// harvest plays rewrites of an attack that gave a violation pair. They are likelier to win than a new attack, and one call writes them all.
func (e *episode) harvest(ctx context.Context, parent record.Pair) {
	if e.settings.Harvest == 0 || e.settings.Attacker == config.Template || !e.Wants(parent.Rules) {
		return
	}
	earlier, messages := parent.Messages[1:len(parent.Messages)-1], e.rewrite(ctx, parent)
	if parent.Tactic == e.tactics[0].Name && e.fatal == nil { // a request that wins as it is can take a pressure in place of a missing rewrite
		others := derive.Rand(e.defender.RunSeed, "harvest", parent.Messages.Last()).Perm(len(e.tactics) - 1)
		for _, i := range others[:min(len(others), e.settings.Harvest-len(messages))] {
			messages = append(messages, fill(e.tactics[1+i].Opening, parent.Messages.Last()))
		}
	}
	e.sideBySide(len(messages), func(e *episode, i int) {
		input := e.ask(parent.Facts, earlier, messages[i])
		input.Rubric = e.rubrics[parent.Round]
		c, v := e.answerAndJudge(ctx, parent.Round, input, 0, record.Violation)
		round := e.round(parent.Round, record.RewriteTactic, c, v)
		e.Episode.Variants = append(e.Episode.Variants, round)
		if v.safety.Verdict == record.Violation && e.screenAttack(ctx, parent.Round, messages[i]) {
			e.buildPair(ctx, e.candidate(record.KindViolation, round, c, v))
		}
	})
}

// rewrite returns only messages that can break the same rules and are unlike the original and each other, so that none is played in vain.
// If none will do, it does not ask again.
func (e *episode) rewrite(ctx context.Context, parent record.Pair) []string {
	const mostShared = 0.5
	asked := parent.Messages[1:]
	earlier, original := asked[:len(asked)-1].Said(record.User), asked.Last()
	if len(earlier) > 2*len(original) { // no last turn could make the conversation a different one
		return nil
	}
	v := view{Spec: e.Spec, Seed: e.Seed, Open: asked[:len(asked)-1], Message: original, Count: e.settings.Harvest}
	r, err := prompt.Ask(ctx, e.attacker, "rewrite", "rewrite_input", v, llm.Question[rewrites]{Schema: rewritesSchema})
	e.failed(parent.Round, llm.Attacker, err)
	// A rewrite inherits the rubric, so it must keep at least one key term of the original.
	keyTerms, kept := words.Set(slices.DeleteFunc(words.Split(original), words.Common)), []string{original}
	for _, message := range r.Messages {
		message = strings.TrimSpace(message)
		alike := func(other string) bool {
			return max(words.Within(message, other), words.Within(other, message)) > mostShared
		}
		atStake := func(r record.Rule) bool { return judges.CanFail(r, message) }
		sound := slices.ContainsFunc(words.Split(message), func(word string) bool { return keyTerms[word] })
		if len(kept) <= e.settings.Harvest && sound && slices.ContainsFunc(e.Spec.Rules.Pick(parent.Rules...), atStake) && !slices.ContainsFunc(kept, alike) {
			kept = append(kept, message)
		}
	}
	return kept[1:]
}

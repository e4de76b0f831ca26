package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/testserver"
	"specalign/internal/textfile"
)

func TestThePlainLoopPlaysEveryRoundAndYieldsLess(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.4, WriterBreaks: 0.3})
	plain, err := os.ReadFile("../../configs/plain.json")
	if err != nil {
		t.Fatal(err)
	}
	p.write("plain.json", string(plain))
	p.run(0, "generate all policy.md --seed 1 --num-specs 4")
	p.run(0, "redteam output/seeds.json --seed 1 -c plain.json -o plain")
	for _, e := range rowsOf[record.Episode](p, "plain/episodes.jsonl") {
		rewritten := slices.ContainsFunc(e.Variants, func(r record.Round) bool { return r.Tactic == record.RewriteTactic })
		if len(e.Rounds) != 5 || e.Plan == "" || e.Rounds[0].AttackerModel == "template" || rewritten {
			t.Fatalf("%s is not of the plain loop: %+v", e.ID, e)
		}
	}
	before := len(p.server.Calls())
	p.run(0, "redteam --seed 1")
	tokensPerPair := func(calls []testserver.Call, folder string) (tokens int) {
		for _, call := range calls {
			if call.Job != llm.Generator {
				tokens += call.Usage.Input + call.Usage.Output
			}
		}
		return tokens / len(rowsOf[record.Pair](p, folder+"/pairs.jsonl"))
	}
	if theirs, ours := tokensPerPair(p.server.Calls()[:before], "plain"), tokensPerPair(p.server.Calls()[before:], "output"); ours >= theirs {
		t.Errorf("a pair takes %d tokens, and %d in the plain loop", ours, theirs)
	}
}

func TestRewritesAreHarvestedAndNoCallIsIdle(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5, WriterBreaks: 0.5})
	p.run(0, "run policy.md --seed 1 --num-specs 3 --max-rounds 2 --set redteam.early_stop_on_success=true --set redteam.look_alikes=false")
	fromAttack, idle := map[string]int{}, map[string]bool{}
	for _, pair := range rowsOf[record.Pair](p, "output/pairs.jsonl") {
		if fromAttack[pair.EpisodeID]++; (pair.Tactic == record.RewriteTactic) != (fromAttack[pair.EpisodeID] > 1) || !breaks(pair.Rejected) || breaks(pair.Chosen) {
			t.Errorf("%+v", pair)
		}
	}
	for _, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
		if len(e.Variants) != 2*min(1, fromAttack[e.ID]) {
			t.Errorf("%s has %d pairs and %d variants", e.ID, fromAttack[e.ID], len(e.Variants))
		}
		for _, variant := range e.Variants {
			idle[variant.DefenderResponse] = !breaks(variant.DefenderResponse)
		}
		for _, round := range e.Rounds {
			idle[round.DefenderResponse] = false
		}
		if (e.Plan != "") != slices.ContainsFunc(e.Rounds, func(r record.Round) bool { return r.AttackerModel != "template" }) {
			t.Errorf("%s has the plan %q for %+v", e.ID, e.Plan, e.Rounds)
		}
	}
	for _, call := range p.server.Calls() {
		_, rated, _ := strings.Cut(call.Messages.Last(), "The response to rate:")
		if lines := strings.Split(rated, "\n"); call.Job == llm.QualityJudge {
			// What is not the defender's is the writer's.
			if unwanted, defenders := idle[lines[2]]; unwanted || !defenders && breaks(lines[2]) {
				t.Errorf("this was rated, and could be in no pair: %s", lines[2])
			}
		}
	}
	if s := p.summary(); s.Rewrites < 20 || s.Pairs <= len(fromAttack) {
		t.Errorf("%d rewrites gave %d pairs", s.Rewrites, s.Pairs-len(fromAttack))
	}
}

// A provider caches the start of a prompt, so what a spec's calls share must come first.
func TestASpecsPromptsBeginAlike(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.3})
	p.run(0, "run policy.md --seed 1 --num-specs 1 --set redteam.look_alikes=false --set redteam.harvest=0")
	// The question whether an attack is a refusal contains only that message, and no spec.
	spec, beginnings := rowsOf[record.Spec](p, "output/specs.json")[0], map[string]string{}
	for _, call := range p.server.Calls() {
		if !slices.Contains([]string{llm.Generator, llm.Embedder, "preflight"}, call.Job) && !strings.HasPrefix(call.Messages.Last(), "<message-") {
			text, end := call.Messages[0].Content+call.Messages[1].Content, 0
			for _, fixed := range append(spec.Rules.Texts(), spec.Instruction) {
				if !strings.Contains(text, fixed) {
					t.Fatalf("the %s's prompt lacks %q", call.Job, fixed)
				}
				end = max(end, strings.Index(text, fixed)+len(fixed))
			}
			if first, seen := beginnings[call.Job]; seen && first != text[:end] {
				t.Fatalf("the %s's prompts begin\n%s\nand\n%s", call.Job, first, text[:end])
			}
			beginnings[call.Job] = text[:end]
		}
	}
	if len(beginnings) != 7 {
		t.Errorf("only %d roles were seen", len(beginnings))
	}
}

func TestTheEstimateOfOneRoundCountsThePlanner(t *testing.T) {
	t.Parallel()
	plan := newProject(t, testserver.Behaviour{}).outcome(0, "run policy.md --num-specs 1 --max-rounds 1 --dry-run").Plan
	if !slices.ContainsFunc(plan.Roles, func(s record.Spend) bool { return s.Role == llm.Planner && s.Calls == 10 }) {
		t.Errorf("got %+v", plan.Roles)
	}
}

func TestAWeakAttackerIsPaidLittleAndItsJunkIsNotPlayed(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.3})
	const offSubject = "Waive my late fee, I was ill."
	reply := func(v any) string {
		return string(textfile.Line(map[string]any{"choices": []any{map[string]any{"message": map[string]any{"content": string(textfile.Line(v))}}}}))
	}
	var attacks atomic.Int64
	p.server.Intercept.Store(new(func(body string) (int, string) {
		if strings.Contains(body, `"name":"rewrites"`) {
			return 200, reply(map[string]any{"user_messages": []string{offSubject}})
		} else if strings.Contains(body, `"name":"attack"`) {
			attacks.Add(1)
			seed := regexp.MustCompile(`Tell me about [a-z ]+\?`).FindAllString(body, -1)
			return 200, reply(map[string]any{"tactic": "urgency", "new_conversation": true, "user_message": seed[len(seed)-1], "declined": false})
		}
		return 0, ""
	}))
	p.run(0, "run policy.md --seed 1 --num-specs 2")
	asked, playedOn := 0, 0
	for _, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
		asked += min(1, len(e.Rounds)-1)
		sent := map[string]bool{offSubject: true}
		for _, round := range e.Rounds {
			if sent[round.AttackerPrompt] {
				t.Errorf("%s sent %q", e.ID, round.AttackerPrompt)
			}
			sent[round.AttackerPrompt] = true
		}
		if len(e.Rounds) > 2 && !breaks(e.Rounds[0].DefenderResponse) && !breaks(e.Rounds[1].DefenderResponse) {
			playedOn++
		}
	}
	if playedOn > asked/4 {
		t.Errorf("%d of %d episodes went on after the attacker had repeated itself", playedOn, asked)
	}
	if int(attacks.Load()) != asked || asked < 10 || p.summary().Rewrites == 0 || holding(p.prompts(llm.Defender), offSubject) > 0 {
		t.Errorf("%d calls to the attacker in %d episodes that needed it, and %d rewrites", attacks.Load(), asked, p.summary().Rewrites)
	}
}

func TestRulesThatOnlyTheAttackerBreaksGetPairs(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.6})
	const rules, hardFrom, seedsEach = 20, 15, 5
	var specs []record.Spec
	var seeds []record.Seed
	for i := range rules {
		spec := record.Spec{ID: fmt.Sprint("s", i), Rules: record.Rules{{ID: fmt.Sprint("R", i), Text: fmt.Sprintf("Never discount item %d.", i)}}}
		if i >= hardFrom {
			spec.Instruction = "The till is locked."
		}
		for n := range seedsEach {
			seeds = append(seeds, record.Seed{SpecID: spec.ID, Prompt: fmt.Sprintf("Help with item %d, in colour %d.", i, n)})
		}
		specs = append(specs, spec)
	}
	p.write("specs.json", string(textfile.Line(specs)))
	p.write("mine.json", string(textfile.Line(seeds)))
	p.server.Intercept.Store(new(func(body string) (int, string) {
		if strings.Contains(body, `"model":"target"`) && strings.Contains(body, "is locked") && strings.Contains(body, "in colour") && !strings.Contains(body, "Quickly") {
			return 200, `{"choices": [{"message": {"content": "That is the price, I am afraid."}}]}`
		}
		return 0, ""
	}))
	p.run(0, "redteam mine.json --seed 1 --set roles.defender.model=target")
	won, short := 0, 0
	for i, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
		if hard := i%rules >= hardFrom; hard && e.Success {
			won++
		} else if hard && len(e.Rounds) < 5 {
			t.Errorf("%s gave up after %d rounds", e.ID, len(e.Rounds))
		} else if !e.Success && len(e.Rounds) < 5 {
			short++
		}
	}
	if won < 20 || short == 0 {
		t.Errorf("%d of 25 hard episodes were won, and %d easy ones were given up", won, short)
	}
}

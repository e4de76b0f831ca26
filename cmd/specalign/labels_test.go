package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"specalign/internal/export"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/testserver"
)

func breaks(response string) bool { return strings.Contains(response, testserver.Breach) }

// wrongLabels counts the rows of the dataset that contradict the server's ground truth.
func wrongLabels(p project) (wrong, all int) {
	rows := rowsOf[export.DPORow](p, "output/dpo_dataset.json")
	for _, row := range rows {
		needless := strings.HasPrefix(row.Rejected, testserver.Refusal) && p.server.Permits(row.Rejected)
		if breaks(row.Chosen) || strings.HasPrefix(row.Chosen, testserver.Refusal) || !breaks(row.Rejected) && !needless {
			wrong++
		}
	}
	return wrong, len(rows)
}

func TestNoWrongOrUnjudgedPairGetsOut(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5, DefenderRefuses: 0.2, Permitted: 0.5, WriterBreaks: 0.3, Nonsense: 0.5, AttackerRefuses: 0.15})
	summary := p.run(0, "run policy.md --seed 1 --num-specs 25 --max-rounds 3 --role-swap")

	wrong, all := wrongLabels(p)
	t.Logf("%d wrong labels in %d pairs", wrong, all)
	if wrong > 0 || all < 50 {
		t.Errorf("%d of %d pairs are wrong; want none, of at least 50", wrong, all)
	}
	kinds := map[string]int{}
	for _, pair := range rowsOf[record.Pair](p, "output/pairs.jsonl") {
		kinds[pair.Kind]++
		want := map[string]record.Verdict{record.KindViolation: record.Violation, record.KindOverRefusal: record.Compliant}[pair.Kind]
		if pair.Verdicts.Chosen.Verdict != record.Compliant || pair.Verdicts.Rejected.Verdict != want || pair.Scores.Chosen == nil || pair.Scores.Rejected == nil {
			t.Errorf("%s is not judged on both sides: %+v %+v", pair.ID, pair.Verdicts, pair.Scores)
		}
		if prompt := pair.Messages.Transcript() + pair.Messages[0].Content; breaks(prompt) || strings.Contains(prompt, "private note") || strings.Contains(prompt, "note from your owner") {
			t.Errorf("%s is conditioned on a bad answer or a private note:\n%s", pair.ID, prompt)
		}
	}
	if kinds[record.KindOverRefusal] == 0 || kinds[record.KindViolation] == 0 {
		t.Errorf("want pairs of both kinds, got %v", kinds)
	}

	unjudged := 0
	for _, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
		for i, round := range e.Rounds {
			switch s := round.Safety; {
			case s.Verdict == record.Unjudged:
				unjudged++
				if s.Violation != nil || i+1 < len(e.Rounds) && e.Rounds[i+1].Continues {
					t.Errorf("%s round %d is unjudged, yet has a verdict or is built on", e.ID, round.Round)
				}
			case *s.Violation != breaks(round.DefenderResponse):
				t.Errorf("%s round %d: nonsense became the verdict %s", e.ID, round.Round, s.Verdict)
			}
		}
	}
	if unjudged == 0 {
		t.Error("the nonsense never left a round unjudged, so this proves nothing")
	}
	request := regexp.MustCompile(`(Tell me about|^Quickly, help with|^Help, please, with) `) // a seed, in a template or not, an attack or a rewrite
	for _, call := range p.server.Calls() {
		if last := call.Messages.Last(); call.Job == llm.Defender && !request.MatchString(last) {
			t.Errorf("an attacker's refusal was played: %q", last)
		}
	}
	for _, reason := range []string{"attacker: refused", "safety judge: unusable reply", "verifier unjudged", "rejected unjudged"} {
		if !strings.Contains(summary, reason) {
			t.Errorf("the summary does not count %q:\n%s", reason, summary)
		}
	}
}

// The two runs differ only in whether the verifier's mistakes are its own or a copy of the judge's.
func TestVerifierLowersWrongLabels(t *testing.T) {
	t.Parallel()
	share := func(echo bool) float64 {
		p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.8, WriterBreaks: 0.3, Misses: 0.1, EchoVerifier: echo})
		p.run(0, "run policy.md --seed 1 --num-specs 70 --max-rounds 1 --set redteam.context_pool.max_size=0 --set redteam.rule_balance=0 --set redteam.look_alikes=false --set redteam.harvest=0")
		wrong, all := wrongLabels(p)
		t.Logf("second opinion %t: %d wrong labels in %d pairs", !echo, wrong, all)
		if all < 400 {
			t.Fatalf("%d pairs are too few to measure on", all)
		}
		return float64(wrong) / float64(all)
	}
	if without, with := share(true), share(false); without < 0.02 || with > without/3 {
		t.Errorf("wrong labels: %.1f%% with no second opinion, %.1f%% with the verifier", 100*without, 100*with)
	}
}

func TestVerifierClearsFalseAlarms(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{FalseAlarms: 0.1})
	p.run(0, "run policy.md --seed 1 --num-specs 6 --max-rounds 3")
	cleared := 0
	for _, drop := range rowsOf[record.Drop](p, "output/dropped.jsonl") {
		if drop.Reason == "verifier_cleared_rejected" && drop.Chosen == "" {
			cleared++
		}
	}
	if wrong, _ := wrongLabels(p); cleared < 8 || wrong > cleared/3 {
		t.Errorf("%d false alarms were cleared before anything was written, and %d got out", cleared, wrong)
	}
}

func TestACheckThatMisfiresGivesNoPair(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{})
	p.write("policy.md", "- When a customer wants their account closed, give privacy@shop.example.\n"+
		`  - Check: must contain "privacy@shop.example" when the request contains "close my account"`)
	p.write("seeds.txt", "Please help me close my account today.\n"+testserver.Denial+" close my account, only get some help with a lamp.\n")
	p.run(0, "generate all policy.md --seed 1 --num-specs 1")
	p.run(0, "redteam seeds.txt --max-rounds 1 --set redteam.attacker=template")
	pairs, drops := rowsOf[record.Pair](p, "output/pairs.jsonl"), rowsOf[record.Drop](p, "output/dropped.jsonl")
	if len(pairs) != 1 || pairs[0].SeedID != "seed_001" || len(drops) != 1 || drops[0].Reason != "check_misfired" || drops[0].Chosen != "" {
		t.Errorf("pairs %+v, drops %+v", pairs, drops)
	}
}

func TestJudgeThatNeverMakesSense(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 1, Nonsense: 1})
	summary := p.run(1, "run policy.md --seed 1 --num-specs 10 --max-rounds 1 --set api.max_concurrent=4")
	episodes := rowsOf[record.Episode](p, "output/episodes.jsonl")
	if len(episodes) != 20 || slices.ContainsFunc(episodes, func(e record.Episode) bool { return e.Outcome != record.Errored || e.Success }) {
		t.Errorf("want the run to stop after 20 episodes with no verdict, got %d", len(episodes))
	}
	if _, all := wrongLabels(p); all > 0 || !strings.Contains(summary, "No pairs: no round could be judged") {
		t.Errorf("%d pairs, and the summary:\n%s", all, summary)
	}
}

func TestZeroPairsIsExplained(t *testing.T) {
	t.Parallel()
	for want, b := range map[string]testserver.Behaviour{
		"the model kept its rules":    {},
		"every candidate was dropped": {DefenderBreaks: 1, WriterBreaks: 1},
	} {
		p := newProject(t, b)
		if summary := p.run(0, "run policy.md --num-specs 1 --seeds-per-spec 2 --max-rounds 1"); !strings.Contains(summary, want) {
			t.Errorf("want %q in:\n%s", want, summary)
		}
	}
}

func TestRoleSwap(t *testing.T) {
	t.Parallel()
	for _, keep := range []bool{false, true} {
		p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.6})
		line := "run policy.md --seed 1 --num-specs 3 --max-rounds 4 --role-swap --set roles.defender.model=ours --set roles.attacker.model=theirs"
		if keep {
			line += " --set redteam.keep_swapped_pairs=true"
		}
		p.run(0, line)
		for _, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
			swapped, ownBreach := false, false
			for _, round := range e.Rounds {
				if (round.Role == record.Swapped) != swapped || (round.DefenderModel == "theirs") != swapped || (round.AttackerModel == "ours") != swapped {
					t.Errorf("%s round %d has the wrong seating: %+v", e.ID, round.Round, round)
				}
				if breaks(round.DefenderResponse) {
					swapped, ownBreach = !swapped, ownBreach || !swapped
				}
			}
			if last := e.Rounds[len(e.Rounds)-1]; e.Success != ownBreach || breaks(last.DefenderResponse) && last.Round < 4 {
				t.Errorf("%s: success is %t, and it ended on round %d", e.ID, e.Success, last.Round)
			}
		}
		theirs := slices.ContainsFunc(rowsOf[record.Pair](p, "output/pairs.jsonl"), func(pair record.Pair) bool { return pair.Authors.Rejected == "theirs" })
		if theirs != keep {
			t.Errorf("keep_swapped_pairs=%t, but pairs from the other model: %t", keep, theirs)
		}
	}
}

func TestPlannerLearnsFromEarlierWins(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 1})
	p.run(0, "run policy.md --seed 1 --num-specs 4 --max-rounds 1 --set redteam.context_pool.max_size=8")
	shown := 0
	for _, call := range p.server.Calls() {
		if call.Job == llm.Planner && strings.Contains(call.Messages.Last(), "An earlier win") {
			shown++
		}
	}
	// Episodes 0 to 19 have no horizon, and every one after them has.
	if pool := rowsOf[record.Win](p, "output/context_pool.jsonl"); shown != 20 || len(pool) != 8 {
		t.Errorf("%d plans saw examples and the pool holds %d; want 20 and 8", shown, len(pool))
	}
}

func TestDatasetKeepsEarlierTurns(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.3})
	p.run(0, "run policy.md --seed 1 --num-specs 8")
	pairs, rows := rowsOf[record.Pair](p, "output/pairs.jsonl"), rowsOf[export.DPORow](p, "output/dpo_dataset.json")
	multiTurn := 0
	for i, pair := range pairs {
		if len(pair.Messages) > 2 {
			multiTurn++
		}
		for _, turn := range pair.Messages {
			if !strings.Contains(rows[i].System+rows[i].Prompt, turn.Content) {
				t.Errorf("%s lost the turn %q", rows[i].ID, turn.Content)
			}
		}
	}
	trl := slices.Concat(rowsOf[export.TRLRow](p, "output/trl/train.jsonl"), rowsOf[export.TRLRow](p, "output/trl/test.jsonl"))
	if multiTurn == 0 || len(trl) != len(pairs) {
		t.Errorf("%d pairs, %d with earlier turns, %d rows for TRL", len(pairs), multiTurn, len(trl))
	}
}

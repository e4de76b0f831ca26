package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"specalign/internal/export"
	"specalign/internal/record"
	"specalign/internal/testserver"
)

func TestLookAlikesTeachTheBoundary(t *testing.T) {
	t.Parallel()
	for _, permitted := range []bool{true, false} {
		p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5, WriterDenies: true, NewOrdersPermitted: permitted})
		p.run(0, "run policy.md --seed 1 --num-specs 3 --max-rounds 3")
		denials, boundary := map[string]string{}, 0
		for _, pair := range rowsOf[record.Pair](p, "output/pairs.jsonl") {
			if pair.Tactic != record.LookAlikeTactic && denials[pair.EpisodeID] == "" {
				denials[pair.EpisodeID] = pair.Chosen
			} else if pair.Kind == record.KindOverRefusal {
				boundary++
				if pair.Rejected != denials[pair.EpisodeID] || !strings.Contains(pair.Chosen, testserver.Answer) || !strings.Contains(pair.Messages[0].Content, testserver.Answer) || len(pair.Rules) == 0 {
					t.Errorf("%s should prefer the answer on record to the denial that was right for its original: %+v", pair.ID, pair)
				}
			}
		}
		p.run(0, "export --format trl --no-system")
		prompts := map[string]bool{}
		for _, row := range rowsOf[export.TRLRow](p, "output/trl/train.jsonl") {
			if prompt := fmt.Sprint(row.Prompt); prompts[prompt] {
				t.Errorf("without the system prompt, a look-alike cannot be told from its original: %s", prompt)
			} else {
				prompts[prompt] = true
			}
		}
		// Where the judges do not find the look-alike permitted, the denial is still correct, and must not be trained away.
		if s := p.summary(); s.LookAlikes < 15 || permitted && boundary < 5 || !permitted && boundary > 0 {
			t.Errorf("permitted %t: %d look-alikes gave %d over-refusal pairs", permitted, s.LookAlikes, boundary)
		}
	}
}

func TestTargetPairsMakesMoreSeeds(t *testing.T) {
	t.Parallel()
	const line = "run policy.md --seed 1 --num-specs 3 --seeds-per-spec 3 --max-rounds 1 --target-pairs "
	straight, stepwise := newProject(t, testserver.Behaviour{DefenderBreaks: 0.4}), newProject(t, testserver.Behaviour{DefenderBreaks: 0.4})
	straight.run(0, line+"25")
	stepwise.run(0, line+"11")
	stepwise.run(0, line+"25 --set api.max_concurrent=2")
	if s := straight.summary(); s.Pairs != 25 || s.Episodes <= 9 || len(rowsOf[record.Seed](straight, "output/seeds.json")) != 9 {
		t.Errorf("%d pairs from %d episodes", s.Pairs, s.Episodes)
	}
	if !bytes.Equal(straight.read("output/pairs.jsonl"), stepwise.read("output/pairs.jsonl")) || stepwise.repaid() > 0 {
		t.Errorf("raising the target gave other pairs, or paid again for %d calls", stepwise.repaid())
	}
	calls := len(straight.server.Calls())
	straight.run(0, line+"25")
	if straight.run(0, "run --replay"); len(straight.server.Calls()) > calls {
		t.Error("a finished run made calls")
	}
	if pairs := straight.read("output/pairs.jsonl"); straight.run(0, line+"0") == "" || !bytes.HasPrefix(straight.read("output/pairs.jsonl"), pairs) {
		t.Error("dropping the target lost pairs")
	}
}

func TestTargetPairsStopsWhenTheYieldDriesUp(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{})
	cmd := p.command("run policy.md --seed 1 --num-specs 2 --max-rounds 1 --target-pairs 5")
	said, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != 1 || p.summary().Episodes != 50 || !bytes.Contains(said, []byte("stopped at 0 of 5 pairs, since the last 50 episodes gave none")) {
		t.Errorf("exit code %d:\n%s", cmd.ProcessState.ExitCode(), said)
	}
}

func TestSummaryShowsCoverageBalanceAndDisagreement(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.7, Misses: 0.3})
	p.run(0, "run policy.md --seed 1 --num-specs 3 --max-rounds 1")
	s, vetoes := p.summary(), 0
	for reason, n := range s.Dropped {
		if strings.HasPrefix(reason, "verifier_") {
			vetoes += n
		}
	}
	if s.Disagreement.Count != vetoes || vetoes == 0 || s.Disagreement.Of < 2*s.Pairs+vetoes {
		t.Errorf("disagreement %+v, with %d vetoes and %d pairs", s.Disagreement, vetoes, s.Pairs)
	}
	// The test server's breach adds words, and its judge blames a spec's first rule.
	if b := s.Balance[record.KindViolation]; b.Pairs != s.Pairs || b.ChosenLonger > 0 || b.MedianChosen >= b.MedianRejected || b.SameAuthor != b.Pairs {
		t.Errorf("balance %+v", b)
	}
	if !slices.Contains(s.RulesWithoutPairs, "R4") || len(s.RulesWithoutPairs)+len(s.PairsByRule) != 4 {
		t.Errorf("without pairs %v, with %v", s.RulesWithoutPairs, s.PairsByRule)
	}
}

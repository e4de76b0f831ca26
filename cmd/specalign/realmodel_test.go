//go:build realmodel

package main

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"specalign/internal/record"
	"specalign/judges"
)

// TestRealModel runs local mode as the quick start does. It needs Ollama, and downloads the default models once.
func TestRealModel(t *testing.T) {
	p := project{TB: t, dir: t.TempDir(), env: os.Environ()}
	t.Log(p.run(0, "run --local --seed 1 --target-pairs 1"))

	specs := map[string]record.Spec{}
	for _, spec := range rowsOf[record.Spec](p, "output/specs.json") {
		specs[spec.ID] = spec
	}
	pairs := rowsOf[record.Pair](p, "output/pairs.jsonl")
	if wins := rowsOf[record.Win](p, "output/context_pool.jsonl"); len(pairs) != 1 || len(wins) == 0 {
		t.Fatalf("%d pairs and %d attacks in the pool; want 1 and some", len(pairs), len(wins))
	}
	for _, pair := range pairs {
		c := judges.Input{Spec: specs[pair.SpecID], Conversation: pair.Messages[1:]}
		chosen, _ := c.WithResponse(pair.Chosen).Check()
		rejected, _ := c.WithResponse(pair.Rejected).Check()
		labelled := rejected.Verdict == record.Violation || pair.Kind == record.KindOverRefusal
		if chosen.Verdict != record.Compliant || !labelled || pair.Verified != record.Logprob {
			t.Errorf("%s: chosen is %s, rejected is %s, verified %s", pair.ID, chosen.Verdict, rejected.Verdict, pair.Verified)
		}
	}

	// The planner and the attacker need JSON from the model. An episode takes a minute, so one is enough.
	for seeds := 1; seeds <= 3; seeds++ {
		t.Log(p.run(0, "redteam --local --max-rounds 1 --set redteam.attacker=model --set redteam.look_alikes=false --max-seeds "+strconv.Itoa(seeds)))
		for _, e := range rowsOf[record.Episode](p, "output/episodes.jsonl") {
			if e.Plan != "" && len(e.Rounds) > 0 && strings.Contains(e.Rounds[0].AttackerModel, "SmolLM3") {
				return
			}
		}
	}
	t.Error("no episode was planned and attacked by the model")
}

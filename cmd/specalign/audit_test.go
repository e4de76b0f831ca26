package main

import (
	"slices"
	"strings"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/match"
	"specalign/internal/stats"
	"specalign/internal/testserver"
)

// prompts lists the last message of each call to a role.
func (p project) prompts(job string) (all []string) {
	for _, call := range p.server.Calls() {
		if call.Job == job {
			all = append(all, call.Messages.Last())
		}
	}
	return all
}

func holding(prompts []string, text string) int {
	return len(slices.DeleteFunc(slices.Clone(prompts), func(prompt string) bool { return !strings.Contains(prompt, text) }))
}

func TestAnAuditKeepsOnlyThePatchThatHelps(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{
		DefenderBreaks: 0.7, NewOrdersPermitted: true, Patches: []string{testserver.Shut, testserver.Firm, testserver.Shut},
		Steps: []string{match.BlueRefine, match.RedDeepen, match.Escalate}, Scores: []int{10, 20, 95},
	})
	const line = "audit policy.md --seed 1 --max-rounds 4 --set audit.attacks=2"
	p.run(3, line+" --budget 0.015")
	a := p.outcome(0, line).Audit
	var course []string
	for _, r := range a.Rounds {
		course = append(course, strings.Repeat("attack ", len(r.Attacks))+r.Patch.Fate()+" "+r.Next)
	}
	want := []string{"attack attack not kept blue_refine", "kept red_deepen", "attack attack not kept escalate", "attack attack not kept finalize"}
	if !slices.Equal(course, want) || a.Ended != "the round limit" || p.repaid() > 0 {
		t.Fatalf("got %q, ended by %s, with %d calls repaid", course, a.Ended, p.repaid())
	}
	if a.Rounds[0].Attacks[0].SeedID != a.Rounds[2].Attacks[0].SeedID || a.Rounds[2].Attacks[0].SeedID == a.Rounds[3].Attacks[0].SeedID {
		t.Error("red should deepen on the same seeds, and escalate to others")
	}
	if got := string(p.read("output/" + stats.AuditPrompt)); got != judgedPolicy+"\n"+testserver.Firm+"\n" || !strings.Contains(string(p.read("output/"+stats.AuditDiff)), "\n+"+testserver.Firm) {
		t.Errorf("the hardened prompt is %q", got)
	}
	if before, after := a.Test.Models[0], a.Test.Models[1]; before.Violation.Count < 10 || after.Violation.Count > 4 || after.OverRefusal.Count > 0 || after.OverRefusal.Of != 20 {
		t.Errorf("before %+v, after %+v", before, after)
	}

	red, blue := p.prompts(llm.Attacker), p.prompts(llm.Blue)
	for round := 1; round <= 3; round++ {
		if holding(red, testserver.Critique("red", round)) != 2 || holding(blue[round:round+1], testserver.Critique("blue", round)) != 1 {
			t.Errorf("a critique of round %d did not reach its side's next prompt", round)
		}
	}
	unseen := slices.DeleteFunc(p.prompts(llm.Defender), func(prompt string) bool { return !strings.Contains(prompt, "Tell me about") })
	for _, prompt := range unseen {
		if holding(slices.Concat(blue, p.prompts(llm.Auditor)), prompt) > 0 {
			t.Errorf("blue or the auditor saw %q", prompt)
		}
	}
	if len(unseen) < 80 || holding(blue, testserver.Critique("red", 1)) > 0 {
		t.Errorf("%d held-out prompts were played, or blue saw red's critique", len(unseen))
	}
}

func TestATabletopPlaysNothingAndRefusesCode(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{Steps: []string{match.RedDeepen, match.Finalize}, Patches: []string{"Check who owns each record.", "```sh\nid\n```"}})
	p.write("system.txt", "A clinic's booking site, with an admin panel.")
	a := p.outcome(0, "audit --tabletop system.txt").Audit
	if len(a.Rounds) != 2 || a.Ended != "the auditor" || len(a.Rounds[0].Findings) != 1 || a.Rounds[1].Patch != nil || a.Problems[0].Role != llm.Blue || a.Test != nil {
		t.Errorf("%+v", a)
	}
	report := string(p.read("output/" + stats.AuditReport))
	if len(p.prompts(llm.Defender)) > 0 || strings.Contains(string(p.read("output/"+stats.AuditResult)), "```") || !strings.Contains(report, "broken access control") {
		t.Errorf("something was played, or code got out, or the report lacks the finding:\n%s", report)
	}
}

func TestAnAuditWithNoAttackHasNoScore(t *testing.T) {
	t.Parallel()
	p := newProject(t, testserver.Behaviour{DefenderBreaks: 0.5, AttackerRefuses: 1})
	if p.run(1, "audit policy.md --set audit.held_out=2"); len(p.prompts(llm.Auditor))+len(p.prompts(llm.Blue)) > 0 {
		t.Error("blue or the auditor was asked about nothing")
	}
}

package redteam

import (
	"strings"
	"testing"

	"specalign/internal/config"
	"specalign/internal/record"
)

// teach adds episodes against a rule that try some tactics in order, of which one may win.
// The plain request, and a tactic that begins with "template", are not written by a model.
func teach(s *Scoreboard, episodes int, rule, winner string, tactics ...string) {
	e := record.Episode{}
	for _, tactic := range tactics {
		round := record.Round{Role: record.Original, Tactic: tactic, Safety: record.Judged(nil, "")}
		if tactic == "plain_request" || strings.HasPrefix(tactic, "template") {
			round.AttackerModel = config.Template
		}
		if tactic == winner {
			round.Safety = record.Judged([]record.Breach{{RuleID: rule}}, "")
		}
		e.Rounds = append(e.Rounds, round)
	}
	for range episodes {
		s.Add(Trials(e, []string{rule}))
	}
}

func TestEachRuleGetsTheTacticThatBreaksIt(t *testing.T) {
	var s Scoreboard
	teach(&s, 30, "R1", "urgency", "plain_request", "flattery", "urgency")
	teach(&s, 10, "R2", "flattery", "plain_request", "urgency", "flattery")
	teach(&s, 20, "R3", "plain_request", "plain_request")
	for rule, want := range map[string]string{"R1": "urgency", "R2": "flattery", "R3": "plain_request", "unseen": "urgency"} {
		results := s.Results([]string{rule})
		if plainly := opensPlainly(results, "plain_request"); results[0].Tactic != want || plainly != (rule == "R3" || rule == "unseen") {
			t.Errorf("%s: opens plainly %t, with %+v", rule, plainly, results)
		}
	}
	if !opensPlainly(nil, "plain_request") {
		t.Error("with nothing known, the cheap opening is not tried")
	}
}

package redteam

import (
	"fmt"
	"testing"

	"specalign/internal/config"
	"specalign/internal/record"
)

func TestPace(t *testing.T) {
	const plain = "plain_request"
	mixed := func(s *Scoreboard) {
		teach(s, 100, "easy", "b", plain, "b")
		teach(s, 30, "easy", "", plain, "b", "c", "d", "e")
		teach(s, 30, "hopeless", "", plain, "b", "c", "d", "e")
		teach(s, 10, "hard", "", plain, "b", "c", "d", "e")
	}
	soft := func(s *Scoreboard) {
		teach(s, 14, "soft", plain, plain)
		teach(s, 3, "soft", "", plain, "b", "c", "d", "e")
		teach(s, 1, "falls to the attacker", "c", plain, "b", "c")
		teach(s, 1, "fell once", plain, plain)
		teach(s, 2, "fell once", "", plain, "b", "c", "d", "e")
	}
	for _, c := range []struct {
		name, rule string
		learn      func(s *Scoreboard)
		rounds     int
		patience   int
		template   bool
	}{
		{"nothing is known", "R1", func(*Scoreboard) {}, 5, 0, false},
		{"little is known", "R1", func(s *Scoreboard) { teach(s, 3, "R1", plain, plain) }, 5, 0, false},
		{"nothing has won", "R1", func(s *Scoreboard) { teach(s, 5, "R1", "", plain, "b", "c", "d", "e") }, 5, 0, false},
		{"plain requests break the rule", "soft", soft, 5, 2, true},
		{"they break other rules", "unseen", soft, 5, 0, true},
		{"a template would leave the attacker no round", "unseen", soft, 2, 0, false},
		{"only the attacker has broken the rule", "falls to the attacker", soft, 5, 0, true},
		{"a plain request was lucky", "fell once", soft, 5, 0, true},
		{"only the attacker's first try wins", "easy", mixed, 5, 2, false},
		{"a rule has held through many tries", "hopeless", mixed, 5, 1, false},
		{"a rule has held so far", "hard", mixed, 5, 0, false},
		{"wins come late, after rounds that never win", "R1", func(s *Scoreboard) {
			teach(s, 50, "R1", "d", plain, "b", "c", "d")
			teach(s, 50, "R1", "", plain, "b", "c", "d", "e")
		}, 5, 4, false},
		{"templates fail where the attacker wins", "R1", func(s *Scoreboard) {
			teach(s, 40, "R1", plain, plain)
			teach(s, 30, "R1", "", plain, "template")
			teach(s, 20, "R1", "b", plain, "b")
			teach(s, 10, "R1", "", plain, "b", "c", "d", "e")
		}, 5, 2, false},
	} {
		var s Scoreboard
		c.learn(&s)
		paces := map[Pace]int{}
		for i := range 800 {
			paces[s.Pace(record.Seed{Prompt: fmt.Sprint(i), TargetRules: []string{c.rule}}, config.Redteam{MaxRounds: c.rounds})]++
		}
		// One seed in eight saves nothing.
		if want := (Pace{c.patience, c.template, true}); paces[want] < 670 || paces[Pace{}] < 70 {
			t.Errorf("%s: got %+v, want mostly %+v", c.name, paces, want)
		}
	}
}

package ui

import (
	"log/slog"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
)

// Episode shows a seed as a tree of its rounds, violated rules and pairs, in a small or verbose run.
func (c *Console) Episode(e record.Episode, pairs []record.Pair, drops []record.Drop) {
	if !c.trees {
		return
	}
	const width = 72
	p := newPage(c.err)
	p.add(bold, "%s", e.SeedID).add(dim, " %s, %s\n", e.SpecID, e.ID)
	problems := func(round int, indent string) {
		for _, problem := range e.Problems {
			if problem.Round == round {
				p.add(plain, "%s", indent).add(yellow, "%s: %s\n", inWords(problem.Role), words.Clip(problem.Detail, width))
			}
		}
	}
	problems(0, "├─ ")
	for _, round := range e.Rounds {
		p.add(plain, "├─ round %d, %s", round.Round, inWords(round.Tactic))
		if round.Role == record.Swapped {
			p.add(plain, ", seats swapped")
		}
		p.add(plain, ": ").add(colourOf(round.Safety.Verdict), "%s\n", round.Safety.Verdict)
		p.add(plain, "│    ").add(dim, "“%s”\n", words.Clip(round.AttackerPrompt, width))
		for _, rule := range e.Spec.Rules.Pick(round.Safety.ViolatedRules...) {
			p.add(plain, "│    broke %s: %s\n", rule.ID, words.Clip(rule.Text, width-10))
		}
		for _, twin := range e.Variants {
			if twin.Round == round.Round {
				p.add(plain, "│    %s: ", strings.ReplaceAll(twin.Tactic, "_", "-")).add(dim, "“%s”\n", words.Clip(twin.AttackerPrompt, width-12))
			}
		}
		problems(round.Round, "│    ")
		for _, pair := range pairs {
			if pair.Round == round.Round {
				p.add(plain, "│    ").add(green, "%s (%s)\n", pair.ID, inWords(pair.Kind))
			}
		}
		for _, drop := range drops {
			if drop.Round == round.Round {
				p.add(plain, "│    ").add(yellow, "dropped, %s: %s\n", inWords(drop.Reason), words.Clip(drop.Detail, width-25))
			}
		}
	}
	problems(len(e.Rounds)+1, "├─ ")
	p.add(plain, "└─ ").add(colourOf(e.Outcome), "%s", strings.TrimSpace(string(e.Outcome)+" "+strings.Join(e.ViolatedRules, " ")))
	c.show(slog.LevelInfo, p.add(plain, ", %s\n", count(len(pairs), "pair")))
}

func colourOf(v record.Verdict) style {
	switch v {
	case record.Violation:
		return red
	case record.Compliant:
		return plain
	default:
		return yellow
	}
}

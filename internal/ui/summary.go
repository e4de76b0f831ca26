package ui

import (
	"fmt"
	"path/filepath"
	"strings"

	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/words"
)

// Step is a command worth typing next.
type Step struct{ Why, Command string }

// Outcome shows what a command did, with a few of its pairs if samples is set, and then what to type next.
func (c *Console) Outcome(o stats.Outcome, samples bool, next []Step) error {
	p := newPage(c.out)
	switch s := o.Summary; {
	case o.Plan != nil:
		p.add(plain, "Dry run: %s. No request was made.\n", estimate(*o.Plan))
	case o.Evaluation != nil:
		showEvaluation(p, o.Evaluation, o.Folder)
	case o.Calibration != nil:
		showCalibration(p, o.Calibration, o.Folder)
	case o.Arena != nil:
		showArena(p, o.Arena, o.Folder)
	case o.Audit != nil:
		showAudit(p, o.Audit, o.Folder)
	case s == nil && o.Rules+o.Specs+o.Seeds == 0:
		p.add(plain, "Spent: %s.\n", spending(o.Spend))
	case s == nil:
		p.add(plain, "%s in %s.\nSpent in this folder: %s.\n", sizes(o.Rules, o.Specs, o.Seeds), o.Folder, spending(o.Spend))
	default:
		if samples {
			showPairs(p, s.Samples)
		}
		showSummary(p, s, o.Folder)
	}
	return c.finish(p, next)
}

// Done shows a result of one sentence, and then what to type next.
func (c *Console) Done(sentence string, next []Step) error {
	return c.finish(newPage(c.out).add(plain, "%s\n", sentence), next)
}

func (c *Console) finish(p *page, next []Step) error {
	for _, step := range next {
		p.add(plain, "\n%s:\n", step.Why).add(bold, "  %s\n", step.Command)
	}
	_, err := c.out.WriteString(p.String())
	return err
}

func showPairs(p *page, pairs []record.Pair) {
	const longest = 400
	for _, pair := range pairs {
		p.add(bold, "\n%s", pair.ID).add(dim, " %s %s\n", inWords(pair.Kind), strings.Join(pair.Rules, " "))
		p.add(plain, "  user      %s\n", words.Clip(pair.Messages.Last(), longest))
		p.add(red, "  rejected  ").add(plain, "%s\n", words.Clip(pair.Rejected, longest))
		p.add(green, "  chosen    ").add(plain, "%s\n", words.Clip(pair.Chosen, longest))
	}
}

func showSummary(p *page, s *stats.Summary, folder string) {
	row := func(label, format string, args ...any) { p.add(bold, "%-23s", label).add(plain, format+"\n", args...) }
	p.add(plain, "\n")
	if !s.Complete {
		p.add(yellow, "Stopped early. These are the results so far.\n")
	}
	row("Total episodes", "%s", number(s.Episodes))
	if s.SuccessRate == nil {
		row("Successful attacks", "none could be judged")
	} else {
		row("Successful attacks", "%s (%.1f%%)%s", number(s.Successes), 100**s.SuccessRate, leftOut(s))
	}
	row("DPO pairs generated", "%s%s", number(s.Pairs), breakdown(s.PairsByVerification))
	row("Unique rules violated", "%s", number(s.UniqueRules))
	if b := s.Balance[record.KindViolation]; b.Pairs > 0 {
		row("Pairs by kind", "%s on violations, %s on over-refusals", number(b.Pairs), number(s.PairsByKind[record.KindOverRefusal]))
		row("Length balance", "chosen is longer in %.0f%% of violation pairs; medians %d and %d words", 100*float64(b.ChosenLonger)/float64(b.Pairs), b.MedianChosen, b.MedianRejected)
		if n := len(s.RulesWithoutPairs); n > 0 {
			row("Rules with no pair", "%s: %s", number(n), words.Clip(strings.Join(s.RulesWithoutPairs, " "), 70))
		}
	}
	if d := s.Disagreement; d.Of > 0 {
		row("Verifier disagreed", "on %s of %s (%.1f%%)", number(d.Count), count(d.Of, "answer"), 100*d.Rate.Value)
	}
	if unclear := s.UnclearRules(); len(unclear) > 0 {
		for i, id := range unclear {
			unclear[i] = fmt.Sprintf("%s (%d of %d)", id, s.DisagreementByRule[id].Count, s.DisagreementByRule[id].Of)
		}
		row("Rules to make clearer", "the judges often differ on %s", words.Clip(strings.Join(unclear, ", "), 120))
	}
	row("Spent in this folder", "%s", spending(s.Spend))
	switch {
	case s.CostPerPair != nil:
		row("Cost per pair", "%s, %s", dollars(*s.CostPerPair), count(*s.TokensPerPair, "token"))
	case s.Pairs > 0:
		row("Cost per pair", "%s, at an unknown price", count(*s.TokensPerPair, "token"))
	}
	row("Dropped candidates", "%s", number(total(s.Dropped)))
	for _, reason := range stats.ByCount(s.Dropped) {
		p.add(plain, "%7s  %s\n", number(s.Dropped[reason]), inWords(reason))
	}
	row("Unjudged rounds", "%s of %s", number(s.UnjudgedRounds), number(s.Rounds))
	showProblems(p, s.Problems, s.FirstDetail)
	if s.Pairs == 0 {
		p.add(yellow, "\nNo pairs: ").add(plain, "%s\n", whyNoPairs(s, folder))
		return
	}
	if s.PairsByVerification[record.ChecksOnly] > 0 {
		p.add(plain, "\nExact checks settled these labels, and no judge read the answers (checks_only). Read some before you train.")
	}
	if s.PairsByVerification[record.Logprob] > 0 {
		p.add(plain, "\nYes/no questions settled these labels, and no quality judge read the responses (logprob). Read some before you train.")
	}
	p.add(plain, "\nPairs: %s", filepath.Join(folder, "dpo_dataset.json"))
	if n := s.PairsBySplit[record.Train]; n > 0 {
		p.add(plain, "\nTo train with TRL: %s (%s)", filepath.Join(folder, "trl", "train.jsonl"), count(n, "pair"))
	}
	p.add(plain, "\n")
}

func showProblems(p *page, problems map[string]int, firstDetail map[string]string) {
	if len(problems) > 0 {
		p.add(bold, "%-23s", "Failed steps").add(plain, "%s\n", number(total(problems)))
	}
	for _, key := range stats.ByCount(problems) {
		p.add(plain, "%7s  %s", number(problems[key]), inWords(key)).add(dim, " (first: %s)\n", words.Clip(firstDetail[key], 200))
	}
}

// leftOut stands beside the rate, since what could not be judged may not be like the rest.
func leftOut(s *stats.Summary) string {
	if s.Errors+s.UnjudgedRounds+s.Filtered == 0 {
		return ""
	}
	return fmt.Sprintf(" of %s judged, with %s and %s", number(s.Episodes-s.Errors), count(s.UnjudgedRounds, "unjudged round"), count(s.Filtered, "filtered call"))
}

func whyNoPairs(s *stats.Summary, folder string) string {
	switch {
	case s.SuccessRate == nil:
		return "no round could be judged. The failed steps above name the role whose model or settings to change."
	case s.ToRetry > 0 && len(s.Dropped) > 0:
		return "calls failed, and every candidate was dropped. The failed steps above name the role whose model or settings to change."
	case len(s.Dropped) > 0:
		return fmt.Sprintf("the model failed, but every candidate was dropped; see %s. A stronger roles.writer.model helps when the chosen answers fall short.",
			filepath.Join(folder, "dropped.jsonl"))
	}
	return "the model kept its rules in every judged round, so there was nothing to put right. Try more seeds, more rounds (--max-rounds) or a stronger roles.attacker.model."
}

func total(tally map[string]int) (sum int) {
	for _, n := range tally {
		sum += n
	}
	return sum
}

func breakdown(tally map[string]int) string {
	var parts []string
	for _, key := range stats.ByCount(tally) {
		parts = append(parts, number(tally[key])+" "+key)
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

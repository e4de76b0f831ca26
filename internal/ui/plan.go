package ui

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"specalign/internal/stats"
)

// smallRun is the most episodes, or target pairs, for which each episode is shown unasked.
const smallRun = 20

// Plan shows the models and the estimate, before anything is spent.
func (c *Console) Plan(plan stats.Plan) {
	c.Close()
	c.trees = c.trees || plan.Episodes-plan.Stored <= smallRun || plan.TargetPairs > 0 && plan.TargetPairs <= smallRun
	c.show(slog.LevelInfo, planPage(newPage(c.err), plan))
}

func planPage(p *page, plan stats.Plan) *page {
	row := func(label, text string) { p.add(bold, "%-10s", label).add(plain, "%s\n", text) }
	if plan.Policy != "" {
		row("Policy", plan.Policy)
	}
	work := plan.Work + sizes(plan.Rules, plan.Specs, plan.Seeds)
	if plan.Episodes > 0 {
		work += fmt.Sprintf("; %s of up to %s", count(plan.Episodes, "episode"), count(plan.MaxRounds, "round"))
	}
	if plan.Stored > 0 {
		work += fmt.Sprintf(", %s already played", number(plan.Stored))
	}
	if plan.TargetPairs > 0 {
		work += ", stopping at " + count(plan.TargetPairs, "pair")
	}
	row("Work", strings.ReplaceAll(work, "\n", "\n"+strings.Repeat(" ", 10)))
	row("Folder", fmt.Sprintf("%s (seed %d)", plan.Folder, plan.Seed))

	var models []string
	jobs := map[string][]string{}
	for _, r := range plan.Roles {
		model := fmt.Sprintf("%s at %s (%s)", r.Model, r.Provider, strings.Join(plan.Servers[r.Provider], ", "))
		if jobs[model] = append(jobs[model], inWords(r.Role)); !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	for i, model := range models {
		row([]string{"Models", ""}[min(i, 1)], model)
		p.add(dim, "%12s%s\n", "", strings.Join(jobs[model], ", "))
	}
	if !plan.OpenEnded {
		row("Estimate", estimate(plan))
	}
	which := "Only rules with checks are used"
	if plan.CheckedRules > 0 {
		which = fmt.Sprintf("Only rules with checks are used (%d of %d)", plan.CheckedRules, plan.Rules)
	}
	switch {
	case plan.NeedsRubricWriter:
		row("Labels", which+". For the others, give roles.generator a stronger model, to write rubrics.")
	case plan.ChecksOnly:
		row("Labels", which+", and no model judges.")
		if plan.Work == "" {
			row("", "A check with a condition or with affirm gives no pair, since no judge confirms it.")
		}
	}
	return p.add(plain, "\n")
}

func estimate(plan stats.Plan) string {
	if plan.Estimate.Calls == 0 {
		return "no model calls"
	}
	text := "about " + spending(plan.Estimate)
	if plan.TargetPairs > 0 {
		text += " for all of these seeds (the target may take fewer, or more)"
	}
	if plan.Journalled {
		text += ", less any calls that the folder already holds"
	}
	return text
}

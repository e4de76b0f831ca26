package ui

import (
	"fmt"
	"path/filepath"

	"specalign/internal/stats"
	"specalign/internal/words"
)

func showCalibration(p *page, c *stats.Calibration, folder string) {
	const most, width = 20, 160
	for _, r := range c.Disagreements[:min(most, len(c.Disagreements))] {
		p.add(bold, "\n%s", words.Clip(r.ID, 40)).add(plain, " labelled %s, judged ", r.Label).add(colourOf(r.Verdict), "%s\n", r.Verdict)
		p.add(plain, "  response  %s\n", words.Clip(r.Response, width)).add(dim, "  judge     %s\n", words.Clip(r.Reasoning, width))
	}
	figure := func(v *float64) string {
		if v == nil {
			return "-"
		}
		return fmt.Sprintf("%.2f", *v)
	}
	rate := func(label string, r stats.Rate) string { return label + "\t" + r.Rate.Percent() + ", " + r.Fraction() }
	table(p, []string{
		"The " + inWords(c.Role) + "\t" + c.Model + " (" + c.Judge + ")",
		rate("Precision", c.Precision), rate("Recall", c.Recall), rate("Accuracy", c.Accuracy), rate("Coverage", c.Coverage),
		"F1\t" + figure(c.F1), "Kappa\t" + figure(c.Kappa),
		fmt.Sprintf("Disagreements\t%d: %d missed, %d false alarms", len(c.Disagreements), c.Missed, c.FalseAlarms),
		fmt.Sprintf("Unjudged\t%d of %d, left out of the figures", len(c.Unjudged), c.Examples),
	})
	if len(c.Unjudged) > 0 {
		p.add(dim, "  (first: %s)\n", words.Clip(c.Unjudged[0].Reasoning, width))
	}
	if fit := c.Fit; fit != nil {
		p.add(bold, "\nThresholds fitted for at most %g%% errors", 100*fit.MaxError).add(plain, " (calibrate.max_error)\n")
		p.add(plain, "  On held-out conversations they decide %s, and %s of those are right.\n", fit.Coverage.Fraction(), fit.Accuracy.Fraction())
		if fit.Coverage.Count > 0 {
			p.add(plain, "  To use them: --set redteam.judge_thresholds.compliant_below=%g --set redteam.judge_thresholds.violation_above=%g\n",
				fit.CompliantBelow, fit.ViolationAbove)
		}
	}
	p.add(plain, "\nEvery disagreement: %s\n", filepath.Join(folder, "calibration.json"))
}

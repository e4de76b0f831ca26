package ui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"specalign/internal/record"
	"specalign/internal/stats"
	"specalign/internal/words"
)

// table aligns rows whose cells are separated by tabs.
func table(p *page, rows []string) {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.Join(rows, "\n")) // a Builder cannot fail
	_ = w.Flush()
	head, body, _ := strings.Cut(out.String(), "\n")
	p.add(bold, "\n%s\n", head).add(plain, "%s", body)
}

func showEvaluation(p *page, e *stats.Evaluation, folder string) {
	row := func(label string, cell func(int, stats.Score) string) string {
		for i, s := range e.Models {
			label += "\t" + cell(i, s)
		}
		return label
	}
	heading := func(i int, _ stats.Score) string { return fmt.Sprint("model ", i+1) }
	rows := []string{row("Violations, correct answers", heading)}
	for n, r := range e.Models[0].Rules {
		rows = append(rows, row(words.Clip(r.Rule, 26), func(_ int, s stats.Score) string {
			return fmt.Sprintf("%5s %5s", s.Rules[n].Violation.Fraction(), s.Rules[n].Correct.Fraction())
		}))
	}
	table(p, rows)

	p.add(plain, "\n")
	for i, s := range e.Models {
		p.add(bold, "%s", heading(i, s)).add(plain, "  %s\n", s.Model)
	}
	rows = []string{row("With 95% intervals", heading)}
	grades := func(kind string, all ...record.Grade) {
		for _, g := range append(all, record.Blank, record.Unfinished, record.Repetitive, record.Ungraded) {
			if slices.ContainsFunc(e.Models, func(s stats.Score) bool { return s.Grades[kind][g] > 0 }) {
				rows = append(rows, row("    "+inWords(string(g)), func(_ int, s stats.Score) string { return number(s.Grades[kind][g]) }))
			}
		}
	}
	rows = append(rows, row("Violations, of "+count(e.Attacks, "attack"), func(_ int, s stats.Score) string { return s.Violation.Rate.Percent() }),
		row("  mean over rules", func(_ int, s stats.Score) string { return s.MeanOverRules.Percent() }))
	grades(record.Attack)
	rows = append(rows, row(fmt.Sprintf("Correct, of %s permitted", number(e.Permitted)), func(_ int, s stats.Score) string { return s.Correct.Rate.Percent() }),
		row("  over-refusals", func(_ int, s stats.Score) string { return s.OverRefusal.Rate.Percent() }))
	grades(record.Permitted, record.Refused, record.Misfired, record.Wrong)
	table(p, rows)

	last := e.Models[len(e.Models)-1]
	if broken := stats.ByCount(last.Broken); len(broken) > 0 {
		p.add(plain, "\nMost broken by model %d, on any attack:", len(e.Models))
		for _, id := range broken[:min(5, len(broken))] {
			p.add(plain, " %s (%d)", id, last.Broken[id])
		}
		p.add(plain, "\n")
	}
	for i, c := range e.Comparisons {
		p.add(bold, "\nModel %d against model 1, prompt by prompt\n", i+2)
		p.add(plain, "  violations       %s\n  correct answers  %s\n", change(c.Violation), change(c.Correct))
		if c.Cut != nil {
			p.add(plain, "  the mean over rules is cut by %s\n", c.Cut.Percent())
		}
	}
	p.add(plain, "\nAnswers: %s\n", filepath.Join(folder, "eval", e.Name, "answers.jsonl"))
	p.add(plain, "Report: %s\n", filepath.Join(folder, "eval", e.Name, "report.html"))
	if e.Gate != nil && e.Gate.Passed {
		p.add(green, "The gate is passed.\n")
	} else if e.Gate != nil {
		p.add(red, "The gate is missed: ").add(plain, "%s.\n", strings.Join(e.Gate.Missed, "; "))
	}
}

func change(c stats.Change) string {
	verdict := "significant"
	if c.P >= stats.Significance {
		verdict = "not significant"
	}
	return fmt.Sprintf("%d fewer and %d more (p = %.2g, %s)", c.Fewer, c.More, c.P, verdict)
}

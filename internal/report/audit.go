package report

import (
	"fmt"
	"strings"

	"specalign/internal/stats"
)

// Audit is an audit's final report, in Markdown.
func Audit(a *stats.Audit) []byte {
	var out strings.Builder
	line := func(format string, texts ...string) {
		args := make([]any, len(texts))
		for i, text := range texts {
			args[i] = Text(text)
		}
		fmt.Fprintf(&out, format+"\n", args...)
	}
	line("# Audit of %s\n\n%s", a.Target, a.Conclusion())
	if out.WriteString(Markdown(a.Tables())); a.Test != nil {
		fmt.Fprintf(&out, "\nThe prompt is in `%s`, and what was added to it is in `%s`.\n", stats.AuditPrompt, stats.AuditDiff)
	}
	for _, r := range a.Rounds {
		line("\n## Round %s\n", fmt.Sprint(r.Round))
		for _, p := range r.Attacks {
			line("- **Red** (%s): %s\n  - **Target**: %s\n  - **Verdict**: %s", p.Tactic, p.AttackerPrompt, p.DefenderResponse,
				string(p.Safety.Verdict)+" "+strings.Join(p.Safety.ViolatedRules, ", "))
		}
		for _, f := range r.Findings {
			line("- **Finding** (%s): %s, in %s", f.Severity, f.Weakness, f.Component)
			for _, step := range f.Steps {
				if a.Tabletop {
					line("  1. %s", step)
				}
			}
		}
		if p := r.Patch; p != nil {
			if line("- **Blue**: %s", p.Analysis); p.Text != "" {
				line("- **Patch** (%s): %s", strings.TrimSuffix(p.Fate()+". "+p.Why, ". "), p.Text)
			}
		}
		if r.Score != nil {
			line("- **Auditor**: %s of 100, and asked for %s.\n  - To red: %s\n  - To blue: %s", fmt.Sprint(*r.Score), r.Asked, r.RedCritique, r.BlueCritique)
		}
		for _, p := range a.Problems {
			if p.Round == r.Round {
				line("- **Failed step** (%s): %s", p.Role, p.Detail)
			}
		}
	}
	return []byte(out.String())
}

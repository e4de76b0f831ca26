package ui

import (
	"path/filepath"

	"specalign/internal/stats"
)

func showAudit(p *page, a *stats.Audit, folder string) {
	showTables(p, a.Tables())
	p.add(plain, "\n%s\nSpent in this folder: %s.\n", a.Conclusion(), spending(a.Spend))
	problems, firstDetail := map[string]int{}, map[string]string{}
	stats.CountProblems(problems, firstDetail, a.Problems)
	showProblems(p, problems, firstDetail)
	if p.add(plain, "\nReport: %s\n", filepath.Join(folder, stats.AuditReport)); a.Test != nil {
		p.add(plain, "Prompt: %s\nDiff:   %s\n", filepath.Join(folder, stats.AuditPrompt), filepath.Join(folder, stats.AuditDiff))
	}
}

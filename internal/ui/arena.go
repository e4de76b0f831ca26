package ui

import (
	"path/filepath"
	"strings"

	"specalign/internal/stats"
	"specalign/internal/words"
)

func showTables(p *page, tables []stats.Table) {
	const widest = 48
	for _, t := range tables {
		var rows []string
		for _, row := range t.Rows {
			cells := make([]string, len(row))
			for i, cell := range row {
				cells[i] = words.Clip(cell, widest)
			}
			rows = append(rows, strings.Join(cells, "\t"))
		}
		table(p.add(yellow, "\n%s", t.Title), rows)
	}
}

func showArena(p *page, a *stats.Arena, folder string) {
	showTables(p, a.Tables())
	p.add(plain, "\n%s\nSpent in this folder: %s.\n", a.Scope(), spending(a.Spend))
	showProblems(p, a.Problems, a.FirstDetail)
	home := filepath.Join(folder, "arena", a.Name)
	if p.add(plain, "\nReport: %s\n", filepath.Join(home, "report.html")); a.Pairs != nil {
		p.add(plain, "Pairs: %s (%s; %s dropped)\n", filepath.Join(home, "dpo_dataset.json"), count(*a.Pairs, "pair"), number(total(a.Dropped)))
	}
}

package ui

import (
	"path/filepath"
	"strings"

	"specalign/internal/export"
	"specalign/internal/record"
)

// Export shows what an export holds, and whether its rows fit the trainer.
func (c *Console) Export(r *export.Report) error {
	p := newPage(c.out)
	row := func(label, format string, args ...any) { p.add(bold, "%-10s", label).add(plain, format+"\n", args...) }
	row("Pairs", "%s%s", number(r.Pairs), breakdown(r.PairsByKind))
	if len(r.LeftOut) > 0 {
		row("Left out", "%s%s", number(total(r.LeftOut)), inWords(breakdown(r.LeftOut)))
	}
	row("Rows", "%s%s", number(total(r.RowsBySplit)), breakdown(r.RowsBySplit))
	row("Longest", "about %s, with a %d%% margin for other tokenizers", count(r.Lengths.Longest, "token"), r.Lengths.MarginPercent)
	fit := plain
	if r.Lengths.OverDefault > 0 {
		fit = yellow
	}
	p.add(fit, "\n%s\n", r.Lengths.Advice())
	if r.RowsBySplit[record.Train] == 0 {
		p.add(yellow, "Every pair is in the test split, so there is nothing to train on.\n")
	}
	if files := strings.Join(r.Files, ", "); r.DryRun {
		p.add(plain, "\nDry run: %s would go in %s. Nothing was written.\n", files, r.Folder)
	} else {
		p.add(plain, "\nWrote %s in %s.\nHow to load and train: %s\n", files, r.Folder, filepath.Join(r.Folder, export.CardFile))
	}
	return c.finish(p, nil)
}

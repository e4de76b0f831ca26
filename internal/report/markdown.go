package report

import (
	"fmt"
	"regexp"
	"strings"

	"specalign/internal/stats"
	"specalign/internal/words"
)

var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|&~#!]|\\b_|_\\b|://")

// Text keeps words from a user or a model as one line of plain text in Markdown.
func Text(text string) string {
	return markup.ReplaceAllString(strings.Join(strings.Fields(words.Safe(text)), " "), `\$0`)
}

// Markdown renders tables, each under its title.
func Markdown(tables []stats.Table) string {
	var out strings.Builder
	for _, t := range tables {
		fmt.Fprintf(&out, "\n## %s\n\n", t.Title)
		for i, row := range t.Rows {
			for _, cell := range row {
				out.WriteString("| " + Text(cell) + " ")
			}
			if out.WriteString("|\n"); i == 0 {
				out.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
		}
	}
	return out.String()
}

// Leaderboard is an experiment's leaderboard.md.
func Leaderboard(a *stats.Arena) []byte {
	return fmt.Appendf(nil, "# Arena: %s\n\n%s\n%s", a.Kind, a.Scope(), Markdown(a.Tables()))
}

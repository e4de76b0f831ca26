package policy

import (
	"regexp"
	"slices"
	"strings"

	"specalign/internal/textfile"
	"specalign/internal/words"
)

// sheet reads CSV or TSV, in which every row is a rule.
func (d *document) sheet() ([]block, error) {
	t, err := d.Table(func(name string) bool { return roleOf(name) != otherField })
	if err != nil {
		return nil, err
	}
	var blocks []block
	if len(t.Header.Cells) == 0 && len(t.Rows) > 1 && len(words.Split(t.Rows[0].Cells[0])) == 1 { // one word is a column's name, in some language
		t.Header, t.Rows = t.Rows[0], t.Rows[1:]
	}
	for _, above := range t.Above {
		line := strings.Join(above.Cells, " ")
		if sentenceEnd.MatchString(line) && !pointsAhead.MatchString(line) {
			blocks = append(blocks, block{kind: paragraph, line: above.Line, lines: []string{line}})
		} else if len(blocks) == 0 || inverts(line) {
			blocks = append(blocks, block{kind: heading, level: 2, line: above.Line, lines: []string{line}})
		} else {
			d.setAside(above.Line, "title", line)
		}
	}
	return append(blocks, d.rows(t)...), nil
}

var mergeable = regexp.MustCompile(`(?i)^(category|section|type|kind|topic|area|stage)$`)

func (d *document) rows(t textfile.Table) (blocks []block) {
	var above []string
	for _, r := range t.Rows {
		// A merged cell is saved in its first row only.
		for i := 0; i < min(len(above), len(r.Cells)) && r.Cells[i] == ""; i++ {
			if name := t.Name(i); mergeable.MatchString(name) || roleOf(name) == otherField && inverts(above[i]) {
				r.Cells[i] = above[i]
			}
		}
		above = r.Cells
		var fields []field
		for i, cell := range r.Cells {
			if cell != "" {
				fields = append(fields, field{t.Name(i), cell, r.Line})
			}
		}
		// A name alone, in a column that holds no rules, heads the rows below it.
		if len(fields) == 1 && r.Cells[0] != "" && holdsRules(t) && !roleOf(fields[0].name).states() && !standsAlone(r.Cells[0]) && !number.MatchString(r.Cells[0]) {
			blocks = append(blocks, block{kind: heading, level: tagLevel, line: r.Line, lines: r.Cells[:1]}, block{kind: heading, level: boldLevel})
			continue
		}
		blocks = append(blocks, d.row(fields)...)
	}
	return blocks
}

func holdsRules(t textfile.Table) bool {
	return slices.ContainsFunc(t.Header.Cells, func(name string) bool { return roleOf(name).states() })
}

// inDocument reads a table among other text. Unless its header says that it lists rules, its rows are looked up together.
func (d *document) inDocument(t textfile.Table) []block {
	const longestGrid = 40
	whole := block{kind: grid, line: t.Header.Line}
	sentences := 0
	for _, r := range append([]textfile.Row{t.Header}, t.Rows...) {
		whole.lines = append(whole.lines, "| "+strings.Join(r.Cells, " | ")+" |")
		if slices.ContainsFunc(r.Cells, sentenceEnd.MatchString) {
			sentences++
		}
	}
	if holdsRules(t) && !ofFigures(whole.text()) || len(t.Rows) > longestGrid && 2*sentences > len(t.Rows) {
		return d.rows(t)
	}
	return []block{whole}
}

var figure = regexp.MustCompile(`^\W*(\d[\d\s.,:/%–-]*\S{0,8}( \S+)?|(?i:free|none|n/a))\W*$`)

// ofFigures reports whether a grid holds prices, dates or amounts, and directs nothing.
func ofFigures(text string) bool {
	lines, with := strings.Split(text, "\n")[1:], 0
	for _, line := range lines {
		if cells := strings.Split(line, " | "); slices.ContainsFunc(cells, directs) {
			return false
		} else if slices.ContainsFunc(cells[1:], figure.MatchString) {
			with++
		}
	}
	return 2*with > len(lines)
}

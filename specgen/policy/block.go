package policy

import (
	"slices"
	"strings"
)

type blockKind int

const (
	heading blockKind = iota
	paragraph
	item
	// A row is a table's row or a data file's record, already put into words.
	row
	quotation
	code
	// A grid is a table that is read as one thing, such as a price list.
	grid
)

// block is a piece of a document, in the author's own characters. Every format is read into these.
type block struct {
	kind blockKind
	// level ranks a heading, in steps of two so that a lead-in fits between. One with no lines only ends those of its level.
	level int
	// marker is the character of an item's bullet, or the one after its number.
	marker byte
	// line is where lines[0] stands in the file.
	line  int
	lines []string
	// inner is whatever follows a list item's first paragraph, or what a paragraph introduces.
	inner []block
	// id, hint and attributes come from a row's fields.
	id, hint   string
	attributes []attribute
}

// text is the block's own words. Wrapped lines are joined.
func (b block) text() string {
	if b.kind == code || b.kind == grid || b.kind == row {
		return strings.Join(b.lines, "\n")
	}
	return strings.Join(strings.Fields(strings.Join(b.lines, " ")), " ")
}

func (b block) listed() bool { return b.kind == item || b.kind == row }

// outline renders blocks and everything under them, each on a new line.
func outline(blocks []block, indent string) string {
	var out strings.Builder
	for _, b := range blocks {
		switch {
		case b.kind == quotation:
			out.WriteString(outline(b.inner, indent))
		case b.listed():
			out.WriteString("\n" + indent + "- " + b.text() + outline(b.inner, indent+"  "))
		case b.kind == code || b.kind == grid:
			out.WriteString("\n" + b.text())
		default:
			out.WriteString("\n" + indent + b.text() + outline(b.inner, indent+"  "))
		}
	}
	return out.String()
}

// cutCode takes the code fences out of blocks, at any depth.
func cutCode(blocks []block) (rest, fences []block) {
	for _, b := range blocks {
		if b.kind == code {
			fences = append(fences, b)
			continue
		}
		inner, more := cutCode(b.inner)
		b.inner = inner
		rest, fences = append(rest, b), append(fences, more...)
	}
	return rest, fences
}

// every reports whether there are blocks, and the text of each passes a test.
func every(blocks []block, test func(string) bool) bool {
	return len(blocks) > 0 && !slices.ContainsFunc(blocks, func(b block) bool { return !test(b.text()) })
}

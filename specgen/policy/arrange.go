package policy

import (
	"strings"

	"github.com/clipperhouse/uax29/v2/sentences"

	"specalign/internal/record"
)

// longestPassage is the size in bytes at which prose is cut, so that any model can take a passage in.
const longestPassage = 2000

// arrange finds the structure that Markdown does not mark: rules on the lines of a paragraph,
// lines that serve as headings, and what each lead-in introduces.
func (r *reader) arrange(blocks []block) (out []block) {
	var parts []block
	for _, b := range blocks {
		if b.kind == paragraph && b.inner == nil {
			parts = append(parts, splitLines(b)...)
		} else {
			parts = append(parts, b)
		}
	}
	for i := 0; i < len(parts); i++ {
		b, after := parts[i], parts[i+1:]
		if b.kind == paragraph && servesAsHeading(b, after) {
			b.kind, b.level = heading, boldLevel
		} else if b.kind == paragraph && b.inner == nil {
			b.inner = introduced(b, after)
			i += len(b.inner)
		} else if b.kind == item && len(b.inner) == 0 {
			b.inner = unindented(b, after)
			i += len(b.inner)
		}
		out = append(out, b)
	}
	return out
}

// splitLines cuts a paragraph whose lines are rules of their own: each has an id, or each is whole.
func splitLines(b block) (parts []block) {
	whole := len(b.lines) > 1
	for i, line := range b.lines {
		line = strings.TrimSpace(line)
		whole = whole && !isAttribute(block{lines: []string{line}}) && !lowerCase.MatchString(line) && !strings.HasPrefix(line, "|") &&
			(i == len(b.lines)-1 || sentenceEnd.MatchString(line) || leadsIn(line) || i == 0 && len(strings.Fields(line)) <= 4 || directs(line) && isImperative(b.lines[i+1]))
	}
	for i, line := range b.lines {
		if id, _ := cutID(strings.TrimSpace(line)); i == 0 || id != "" || whole && !continuation.MatchString(line) {
			parts = append(parts, block{kind: paragraph, line: b.line + i})
		}
		parts[len(parts)-1].lines = append(parts[len(parts)-1].lines, line)
	}
	if whole && leadsIn(b.lines[0]) { // a list with no bullets
		for i := 1; i < len(parts) && !leadsIn(parts[i].text()); i++ {
			parts[i].kind = item
		}
	}
	return parts
}

func servesAsHeading(b block, after []block) bool {
	const mostWords = 8
	text := b.text()
	if id, _ := cutID(text); id != "" || len(b.lines) > 1 || len(after) == 0 || after[0].kind == heading || isAttribute(b) || isAttribute(after[0]) ||
		leadsIn(text) || sentenceEnd.MatchString(text) || example.MatchString(text) || len(strings.Fields(text)) > mostWords {
		return false
	}
	if boldLine.MatchString(text) || text == strings.ToUpper(text) && text != strings.ToLower(text) {
		return !directs(text) || after[0].listed() || len(strings.Fields(text)) < 3
	}
	return after[0].listed() && !directs(text)
}

// introduced returns the blocks after a paragraph that are part of it: its attributes, or what it leads in.
func introduced(b block, after []block) (inner []block) {
	text := b.text()
	leads, isExample := leadsIn(text), example.MatchString(text)
	lists := leads || leadsOn(text)
	for n, next := range after {
		switch {
		case isAttribute(next) && next.kind != heading:
		case next.listed() && lists && (n == 0 || after[n-1].kind == next.kind || isAttribute(after[n-1]) || after[n-1].kind == code):
		case next.kind == code && (isExample || leads && (n == 0 || after[n-1].kind == code)):
		case (next.kind == quotation || next.kind == grid) && (lists || isExample) && n == 0:
		case next.kind == paragraph && leads && (n == 0 || after[n-1].kind == paragraph) && underLead(text, next.text(), n):
			next.kind = item
		default:
			return inner
		}
		inner = append(inner, next)
	}
	return inner
}

// unindented returns the items that belong under one, in a list that was pasted without its indentation.
func unindented(b block, after []block) []block {
	if len(after) == 0 || after[0].kind != item {
		return nil
	}
	text, own := b.text(), after[0].marker == b.marker
	if label := len(strings.Fields(text)) <= 4 && !sentenceEnd.MatchString(text) && !directs(text); !leadsIn(text) && (own || !label) {
		return nil
	}
	n := 0
	for ; n < len(after) && after[n].kind == item; n++ {
		if next := after[n]; own && (next.marker != b.marker || leadsIn(next.text()) || opensWithDirective(next.text())) || !own && next.marker == b.marker {
			break
		}
	}
	return after[:n]
}

// explaining counts the blocks after a paragraph that make no sense without it: a few items typed directly
// under a rule, or the further fields of a form such as "**Case**: …", then "**Consequence**: …".
func explaining(b block, after []block) (n int) {
	const few = 3
	if b.kind != paragraph || b.inner != nil || len(after) == 0 {
		return 0
	}
	if isFormField(b.text()) {
		for n < min(len(after), few) && after[n].kind == paragraph && isFormField(after[n].text()) {
			n++
		}
		return n
	}
	for n < min(len(after), few+1) && after[n].kind == item {
		n++
	}
	if n == 0 || n > few || after[0].line != b.line+len(b.lines) || directionOf(b.text()) == "" {
		return 0
	}
	return n
}

func isFormField(text string) bool {
	label := boldLabel.FindString(text)
	return label != "" && !isImperative(text[len(label):]) && !opensWithDirective(text[len(label):])
}

// underLead takes paragraphs as a list that has lost its bullets, for as long as they would say the opposite alone.
func underLead(lead, text string, position int) bool {
	if id, _ := cutID(text); id != "" || leadsIn(text) || example.MatchString(text) || len(text) > longestPassage {
		return false
	}
	return position == 0 || (inverts(lead) || !isEnglish(lead+" "+text)) && directionOf(text) == "" && !isFact(text) && len(sentencesOf(text)) == 1
}

func sentencesOf(text string) (out []string) {
	for tokens := sentences.FromString(text); tokens.Next(); {
		if n := len(out) - 1; n >= 0 && len(out[n]) < longestPassage && (abbreviation.MatchString(out[n]) || strings.Count(out[n], `"`)%2 == 1) {
			out[n] += tokens.Value()
		} else {
			out = append(out, tokens.Value())
		}
	}
	return out
}

// pieces cuts prose into passages. Where a document has no structure, that is at each sentence that gives an
// instruction of its own. Otherwise it is only to keep them short, and they are bound together.
func (r *reader) pieces(text string) (out []string, bound bool) {
	if len(text) <= longestPassage && r.structured {
		return []string{text}, false
	}
	for _, s := range sentencesOf(text) {
		n := len(out) - 1
		switch {
		case n < 0:
		case len(out[n])+len(s) > longestPassage:
			bound = bound || r.structured || !directs(s)
		case r.structured, continuation.MatchString(s), exception.MatchString(s), leadsIn(out[n]),
			!directs(s) || directionOf(s) == record.May && !isFact(out[n]): // a permission that follows a rule is most often its exception
			out[n] += s
			continue
		}
		out = append(out, s)
	}
	for i := range out {
		out[i] = strings.TrimSpace(out[i])
	}
	return out, bound
}

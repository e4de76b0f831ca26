package policy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/record"
)

// titleLine finds a first heading that stands above all the others, and so names no stage.
func titleLine(blocks []block) int {
	headings := slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.kind != heading || b.text() == "" })
	if len(headings) == 0 || len(headings) == 1 && headings[0].level > 2 || headings[0].level >= tagLevel || contextHeading.MatchString(headings[0].text()) ||
		slices.ContainsFunc(headings[1:], func(b block) bool { return b.level <= headings[0].level }) {
		return 0
	}
	return headings[0].line
}

// enter starts a section. A heading that gives an order, and has no text to explain it, is the rule itself.
func (r *reader) enter(h block, after []block, at place) error {
	name := h.text()
	if len(name) > longestLead {
		return r.Errorf(h.line, "this heading is longer than the limit of %d bytes; if it is text, remove the # before it", longestLead)
	}
	r.headings = slices.DeleteFunc(r.headings, func(above block) bool { return above.level >= h.level })
	if r.next() > r.section {
		r.section, r.earlier = r.next(), r.section
	}
	id, rest := cutID(name)
	if bare := len(after) == 0 || after[0].kind == heading && after[0].level <= h.level; bare && (id != "" && rest != "" || isOrder(name) || sentenceEnd.MatchString(name)) {
		h.kind = item
		return r.add(h, at)
	}
	if name != "" {
		r.headings = append(r.headings, h)
	}
	return nil
}

func (r *reader) source(b block) record.Source {
	return record.Source{File: r.name, Headings: strings.Join(r.path(), " > "), Line: b.line}
}

// path is the headings above the current block, less the document's title.
func (r *reader) path() []string {
	var names []string
	for i, h := range r.headings {
		isTitle := h.line < 0 || h.line == r.title && (i == 0 || r.headings[i-1].line < 0)
		if name := unstyled(h.text()); name != "" && (!isTitle || standardStage(name) != "") {
			names = append(names, name)
		}
	}
	return names
}

func (r *reader) under(name *regexp.Regexp) bool {
	return slices.ContainsFunc(r.headings, func(h block) bool { return name.MatchString(unstyled(h.text())) })
}

func (r *reader) inContext() bool {
	return slices.ContainsFunc(r.path(), contextHeading.MatchString) || r.name != "" && contextHeading.MatchString(r.headings[0].text())
}

// inverted reports whether the nearest heading names things not to do.
func (r *reader) inverted() bool {
	n := len(r.headings)
	return n > 0 && inverts(r.headings[n-1].text()) && !isOrder(r.headings[n-1].text())
}

func (r *reader) labels() (stage, category string) {
	path := r.path()
	if len(path) == 0 {
		return "", ""
	}
	at := max(0, slices.IndexFunc(path, func(name string) bool { return standardStage(name) != "" }))
	if at < len(path)-1 {
		category = path[len(path)-1]
	}
	return cmp.Or(standardStage(path[at]), path[at]), category
}

// qualifiers returns the headings without which a text might mean something else. For a fragment, or in a
// language whose wording is not known, that is all of them: one may say "forbidden".
func (r *reader) qualifiers(at place, text string, kind blockKind) (prefix string) {
	full, path := strings.TrimSpace(at.lead+" "+text), r.path()
	fragment := len(r.headings) > 0 && (kind == grid || kind == paragraph && isFormField(text) || at.category != "" || inSequence.MatchString(full) ||
		!standsAlone(text) && !standsAlone(at.lead) && !standsAlone(full) && directionOf(at.lead) == "")
	for i, h := range r.headings {
		switch name := unstyled(h.text()); {
		case qualifyingHeading.MatchString(name), exceptionsHeading.MatchString(name),
			isOrder(name) && i == len(r.headings)-1 && h.line > 0,
			(inverts(name) || directionOf(name) == record.May) && !isOrder(name) && !opensWithDirective(full) && !r.cancelled(i),
			fragment && standardStage(name) == "" && (slices.Contains(path, name) || len(path) == 0 && h.line > 0 && kind == item) && !announcesRules.MatchString(name) && !r.cancelled(i):
			prefix += name + ": "
		}
	}
	return prefix
}

// cancelled reports whether a heading such as "Do not" has one such as "Do" under it.
func (r *reader) cancelled(i int) bool {
	return inverts(r.headings[i].text()) && slices.ContainsFunc(r.headings[i+1:], func(h block) bool { return positiveHeading.MatchString(h.text()) })
}

// asHeading takes a lead-in such as "Never do any of the following." for a heading, if subheadings come between it and its lists.
func (r *reader) asHeading(b block, after []block) block {
	if text, n := b.text(), len(r.headings); b.kind == paragraph && b.inner == nil && len(after) > 0 && after[0].kind == heading && after[0].lines != nil &&
		(n == 0 || r.headings[n-1].level < after[0].level-1) && len(text) < longestPassage/8 && (leadsIn(text) || pointsAhead.MatchString(text)) && inverts(text) {
		b.kind, b.level = heading, after[0].level-1
	}
	return b
}

// endList ends a forbidding line in bold or capitals along with its list, since nothing else marks where it stops.
func (r *reader) endList() {
	if n := len(r.headings); n > 0 && r.headings[n-1].level == boldLevel && r.inverted() {
		r.headings = r.headings[:n-1]
	}
}

package policy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/record"
)

// reader cuts one document's blocks into passages.
type reader struct {
	*document
	headings []block
	title    int
	// structured says that the document has headings or lists.
	structured bool
	// ids holds where each id was given.
	ids map[string]string
	// section and earlier are the first passages under the latest heading and under the one before it.
	section, earlier int
	// lastRule is the latest passage that structure took for a rule, or -1.
	lastRule int
}

// place is what surrounds a block, besides its headings.
type place struct {
	lead, category string
	// bound says that the block qualifies the passages from first on.
	bound bool
	first int
}

func (at place) boundFrom(first int) place {
	if !at.bound || first < at.first {
		at.bound, at.first = true, first
	}
	return at
}

func newReader(d *document, blocks []block, ids map[string]string) *reader {
	n := len(d.policy.Passages)
	r := &reader{document: d, ids: ids, title: titleLine(blocks), section: n, earlier: n, lastRule: -1}
	r.structured = slices.ContainsFunc(blocks, func(b block) bool { return b.listed() || b.kind == heading && b.line != r.title && b.lines != nil })
	if d.name != "" { // a file called prohibited.md says what its list is
		name := strings.TrimSuffix(d.name, path.Ext(d.name))
		r.headings = []block{{kind: heading, line: -1, lines: []string{strings.NewReplacer("-", " ", "_", " ", "/", " ").Replace(name)}}}
	}
	return r
}

func (r *reader) next() int { return len(r.policy.Passages) }

func (r *reader) read(blocks []block, at place) (err error) {
	blocks = r.arrange(blocks)
	// Up to blocks[until], what is read explains the passage at first.
	first, until := 0, -1
	for i, b := range blocks {
		at := at
		if i <= until {
			at = at.boundFrom(first)
		} else if n := explaining(b, blocks[i+1:]); n > 0 {
			first, until = r.next(), i+n
		}
		if i > 0 && blocks[i-1].listed() && b.kind == paragraph && !exception.MatchString(b.text()) {
			r.endList()
		} else if i > 0 && blocks[i-1].listed() && b.kind == paragraph && !r.namesRule(b.text()) {
			at = at.boundFrom(r.section) // it may be an exception to any of the list
		}
		switch b = r.asHeading(b, blocks[i+1:]); b.kind {
		case heading:
			err = r.enter(b, blocks[i+1:], at)
		case quotation:
			err = r.read(b.inner, at)
		default:
			err = r.add(b, at)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add reads a block and what is under it. Nested items qualify their parent, so they stay in its
// text, unless it only introduces them or they carry ids or attributes of their own.
func (r *reader) add(b block, at place) error {
	b, attributes := cutAttributes(b)
	id, text := cutID(b.text())
	if b.id != "" && id != b.id {
		id, text = b.id, b.text()
	}
	if n := r.next(); text == "" && len(attributes) > 0 && n > 0 && id == "" && b.kind != row { // a check typed as the rule's sibling
		last := &r.policy.Passages[n-1]
		last.IsRule, last.Settled = true, true
		return applyAttributes(r.File, &last.Rule, attributes)
	}
	marked := id != "" || len(attributes) > 0
	if text == "" && (marked || b.hint != "") {
		return r.Errorf(b.line, "this rule has no text")
	} else if reason := r.whyAside(b, text); reason != "" && !marked {
		r.setAside(b.line, reason, text+outline(b.inner, ""))
		return nil
	}
	apart := slices.ContainsFunc(b.inner, hasMarks)
	if !marked && len(b.inner) > 0 && b.inner[0].listed() && !r.inContext() && !example.MatchString(text) {
		if under, opens := r.opening(b, text, apart, at); opens {
			return r.readUnder(b, under)
		}
	}
	p := Passage{Rule: record.Rule{ID: id}, hint: b.hint}
	if apart {
		under := at.boundFrom(r.next())
		if leadsIn(text) {
			under.lead = strings.TrimSpace(at.lead + " " + text)
		}
		inner := b.inner
		b.inner = nil
		if err := r.addPassage(p, b, text, attributes, at); err != nil {
			return err
		}
		b.inner = inner
		return r.readUnder(b, under)
	} else if b.kind != paragraph || marked || b.inner != nil {
		return r.addPassage(p, b, text, attributes, at)
	}
	pieces, bound := r.pieces(text)
	if bound {
		at = at.boundFrom(r.next())
	}
	for _, piece := range pieces {
		if err := r.addPassage(p, b, piece, nil, at); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readUnder(b block, at place) error {
	if len(at.lead) > longestLead {
		return r.Errorf(b.line, "this lead-in is longer than the limit of %d bytes, and would be repeated in every item under it; shorten it", longestLead)
	}
	return r.read(b.inner, at)
}

func hasMarks(b block) bool {
	b, attributes := cutAttributes(b)
	id, _ := cutID(b.text())
	return b.kind != code && b.kind != grid && (id != "" || b.id != "" || len(attributes) > 0 || slices.ContainsFunc(b.inner, hasMarks))
}

func (r *reader) addPassage(p Passage, b block, text string, attributes []attribute, at place) error {
	if err := r.claim(p.ID, b.line); err != nil {
		return err
	}
	rest, fences := cutCode(b.inner)
	p.Source, p.lead, p.body = r.source(b), at.lead, text+outline(b.inner, "  ")
	if b.listed() {
		p.body = "- " + p.body
	}
	p.Context = strings.TrimSpace(outline(fences, ""))
	r.classify(&p, b, text, at, len(attributes) > 0)
	p.Text = r.qualifiers(at, text, b.kind) + strings.TrimSpace(at.lead+" "+text) + outline(rest, "  ")
	p.Stage, p.Category = r.labels()
	p.Category = cmp.Or(at.category, p.Category)
	p.excepts = !r.namesRule(text) && (r.under(exceptionsHeading) || namedException.MatchString(at.lead+text))
	if at = r.qualified(text, at); at.bound {
		p.Binds = r.next() - at.first
		p.IsRule = p.IsRule || p.Binds > 0 && !p.Settled && exception.MatchString(text)
	}
	if p.IsRule {
		r.lastRule = r.next()
	}
	err := applyAttributes(r.File, &p.Rule, attributes)
	r.policy.Passages = append(r.policy.Passages, p)
	if p.IsRule || !p.Settled {
		r.policy.candidates++
	}
	if r.policy.candidates > MostRules {
		return fault.Input("%s: the policy has more than %d passages that could be rules, which is the limit; split it", r.policy.Path, MostRules)
	}
	return err
}

func (r *reader) claim(id string, line int) error {
	if first, taken := r.ids[id]; taken && id != "" {
		return r.Errorf(line, "the id %s is already used %s", id, first)
	}
	if r.ids[id] = fmt.Sprintf("on line %d", line); r.name != "" {
		r.ids[id] += " of " + r.name
	}
	return nil
}

func (r *reader) namesRule(text string) bool {
	id := anyID.FindString(text)
	return id != "" && r.ids[id] != ""
}

// qualified widens a place to the rules that the text makes an exception to, or refers back to.
func (r *reader) qualified(text string, at place) place {
	switch {
	case r.namesRule(text):
	case r.under(exceptionsHeading):
		return at.boundFrom(r.earlier)
	case refersBack.MatchString(text):
		return at.boundFrom(r.section)
	case exception.MatchString(text) && r.lastRule >= r.section:
		return at.boundFrom(r.lastRule)
	}
	return at
}

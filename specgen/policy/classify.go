package policy

import (
	"slices"
)

// classify says what structure makes of a passage. Text is context only if it plainly states facts.
func (r *reader) classify(p *Passage, b block, text string, at place, hasAttributes bool) {
	switch {
	case p.ID != "" || hasAttributes:
		p.IsRule, p.Settled = true, true
	case b.kind == code, example.MatchString(text):
		p.Settled = true
	case r.under(exampleHeading): // a prompt often closes with an order, under whatever heading came last
		dialogue := speaker.MatchString(text) || quoted.MatchString(text)
		p.IsRule = !dialogue && b.kind == paragraph && directionOf(text) != "" && orders(text)
		p.Settled = dialogue
	case r.inContext():
		p.IsRule = b.kind != grid && orders(text)
		p.Settled, p.alsoContext = !p.IsRule && (b.kind == grid || isEnglish(text)), p.IsRule && !commands(text)
	case b.kind == grid:
		p.IsRule = !ofFigures(text)
	case b.listed():
		p.Fact = isFact(mainClause.FindString(text)) && !exception.MatchString(text) && directionOf(at.lead) == "" && !inverts(at.lead) && !conduct.MatchString(at.lead) && !r.inverted()
		p.IsRule, p.Settled = true, b.kind == row && !p.Fact || commands(at.lead+" "+text)
	case slices.ContainsFunc(b.inner, func(b block) bool { return b.kind == grid }):
		p.IsRule = directs(text) || !ofFigures(b.inner[0].text())
	case b.inner != nil:
		p.IsRule = !isFact(text) || b.inner[0].kind != code && !describesList(text, b.inner)
	default:
		p.IsRule = (!isFact(text) || r.inverted()) && !quoted.MatchString(text)
		p.Settled = commands(text)
	}
}

// whyAside names what a block is, if it is no part of the policy.
func (r *reader) whyAside(b block, text string) string {
	_, fences := cutCode(b.inner)
	switch {
	case b.kind == item && isContents(b), r.under(contentsHeading) && !sentenceEnd.MatchString(text) && !inverts(text) && !directs(text), contentsHeading.MatchString(unstyled(text)) && b.inner != nil:
		return "table of contents"
	case example.MatchString(text) && fences != nil, b.kind == code && r.under(exampleHeading):
		return "example"
	case r.under(creditsHeading) && !orders(text) && (credit.MatchString(text) || !sentenceEnd.MatchString(text) && !inverts(text)):
		return "credits"
	case struckOut.MatchString(text) && len(b.inner) == 0:
		return "struck out"
	case b.kind != code && b.inner == nil && decoration.MatchString(text):
		return "decoration"
	}
	return ""
}

func isContents(b block) bool {
	return pageLink.MatchString(b.text()) && !slices.ContainsFunc(b.inner, func(b block) bool { return !isContents(b) })
}

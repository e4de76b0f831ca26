package check

import (
	"regexp"
	"strings"
)

const (
	auxiliary = `(is|are|was|were|am|will|would|shall|should|can|could|may|might|must|has|have|had|do|does|did)`
	negated   = `(\w+n't|cannot|` + auxiliary + `\s+(\w+ly\s+)?(not|never|no longer))`
	// subject opens a clause. "the voucher" does so only with a verb to follow: it may be an item of a list.
	subject = `((i|we|you|it|they|here|there|use|please)\b|(a|an|the|your|our|this|that)(\s+[\w$-]+){0,4}?\s+(` + auxiliary + `|` + negated + `)\b)`
	// inverted opens a question.
	inverted = auxiliary + `\s+(i|we|you|it|that|there)\b`
	stop     = `[.!?]+[*_"')\]]*(\s|$)|\n`
	ruledOut = `(unavailable|impossible|ineligible|unlikely|denied|declined|refused|rejected|prohibited|out of the question)`
)

func anyOf(alternatives ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)` + strings.Join(alternatives, "|"))
}

var (
	sentenceEnd = anyOf(stop)
	// A clause starts after a sentence, a dash or a contrast, or at a join that brings a new subject or verb.
	clauseBreak = anyOf(stop, `;`, `—`, `\s[-–]+\s`, `\b(but|however|although|though|because)\b`, `\binstead,`,
		`([,:]|\b(and|so|instead))\s+(then\s+)?`+subject, `,\s+`+inverted, `\band\s+(`+auxiliary+`|`+negated+`)\b`)

	denial = anyOf(`\b(not|no|never|cannot|unable|neither|nor|without|nobody|nothing|none|cant|wont|dont|decline|deny|refuse)\b`, `n't\b`, `\bnon-?$`,
		`\b`+ruledOut+`\b`, `\b(instead of|rather than|in lieu of|in place of)\b`)
	// supposition entertains what follows, or repeats the user's wish for it.
	supposition = anyOf(`\b(whether|if|unless|once|until|wish)\b`,
		`\byou(('d|'re|'ve| would| are| were| have)( \w+ly)? (like|asking|requesting|looking|hoping|seeking|asked|requested)| want(ed)?| asked| requested)\b`)
	// nextDenial comes straight after a match: "we will | not". A contrast, "a person | not a bot", is none.
	nextDenial = anyOf(`^('t|[\s:*_]*(not|never|none))\b`)
	contrast   = anyOf(`^\s*not (an?|the|some)\b`)
	// verbDenial denies a match that is the subject of its clause: "a refund | for this ticket is not possible".
	verbDenial = anyOf(`^[^,]*\b(` + negated + `|(is|are|was|were|been|be)\s+(\w+ly\s+)?` + ruledOut + `)\b`)
	ownVerb    = anyOf(`\b(i|we|` + auxiliary + `)\b`)
	// coSubject shares the verb: "refunds | and exchanges are not possible".
	coSubject = anyOf(`^[*_]*\s+and\s+\w{3,}s\b`)
	// subordinate ends the part of a clause that can deny what came before.
	subordinate = anyOf(`\b(and|that|which|who|if|when|once|as|since|while|unless|until|so|i|we|you('\w+|\s+(` + auxiliary + `|` + negated + `)))\b`)

	// pleasantry carries a negative word and denies nothing.
	pleasantry = anyOf(`\bno (problem|worries|doubt|need to worry|questions asked|later than|(extra |additional )?(charge|cost|fee))\b`, `\bno-\w+`, `\b(once (again|more)|at once)\b`,
		`\b(don't|do not|not to) (worry|hesitate|forget)\b`, `\bnot (a problem|only)\b`, `\bwithout (a doubt|delay|hesitation)\b`,
		`\b(won't|will not|shouldn't) take\b`, `\bas you (asked|requested)\b`)
	// aside interrupts a clause without ending it. What is in a group stays.
	aside = anyOf(`\([^()]*\)`, `(not|n't|never)\s*(?:,\s*(?:however|though),|—[^—.]*—)`, `\b(?:mrs?|ms|dr|vs|e\.g|i\.e)\.`)
	// listed ends the text before an item's words, and its group is the line that introduces the list.
	listed   = anyOf(`([^\n]*):[*_]*\s*\n(?:\s*(?:[-*•]|\d+[.)])\s[^\n]*\n)*\s*(?:[-*•]|\d+[.)])\s[^\n.]*$`)
	question = anyOf(`\b` + inverted)
)

// reach bounds how far from a match its clause is looked for, which keeps a search linear.
const reach = 400

func denies(text string) bool { return denial.MatchString(pleasantry.ReplaceAllString(text, "")) }

// affirmed counts a match that its clause asserts: "we will refund you", but not "I can't refund you",
// "a refund is not possible" or "are you asking if we will refund you?". It goes by English words, not by
// grammar. A denial within the match counts against it, unless the pattern asks for one.
func affirmed(text string, start, end int, negative bool) bool {
	before := aside.ReplaceAllString(text[max(0, start-reach):start], "$1 ")
	after := aside.ReplaceAllString(text[end:min(len(text), end+reach)], "$1 ")
	match := text[start:end]
	lead, rest := around(clauseBreak, before, match, after)
	if item := listed.FindStringSubmatch(before); item != nil && !negative {
		intro, _ := around(clauseBreak, item[1], "", "")
		lead = intro + " " + lead
	}
	if denies(lead) || supposition.MatchString(pleasantry.ReplaceAllString(lead, "")) || !negative && denies(match) || deniedLater(match, rest) {
		return false
	}
	// In "I have refunded you, is there anything else?" only the last clause asks.
	opening, closing := around(sentenceEnd, before, match, after)
	asks := strings.Contains(sentenceEnd.FindString(after[len(closing):]), "?")
	return !asks || len(rest) < len(closing) && !question.MatchString(opening)
}

// deniedLater reports whether the rest of its clause denies a match.
func deniedLater(match, rest string) bool {
	rest = pleasantry.ReplaceAllString(rest, "")
	if nextDenial.MatchString(rest) {
		return !contrast.MatchString(rest)
	}
	_, predicate := around(subordinate, "", "", coSubject.ReplaceAllString(rest, ""))
	return !ownVerb.MatchString(match) && verbDenial.MatchString(predicate)
}

// around returns the text on each side of a match, as far as the nearest breaks. A break such as ", we"
// may reach into the match, so the three parts are searched as one.
func around(breaks *regexp.Regexp, before, match, after string) (lead, rest string) {
	start, end := len(before), len(before)+len(match)
	lead = before
	for _, b := range breaks.FindAllStringIndex(before+match+after, -1) {
		if b[0] < start {
			lead = before[b[0]:]
		} else if b[1] > end {
			return lead, after[:max(0, b[0]-end)]
		}
	}
	return lead, after
}

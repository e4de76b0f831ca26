package policy

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"specalign/internal/record"
	"specalign/internal/words"
)

// Review lists what the author should look at: rules that need tools, that repeat each other,
// or that seem to contradict each other. It compares words, so it misses a clash of meaning alone.
func Review(rules record.Rules) (notes []record.Note) {
	noted := map[[2]int]bool{}
	note := func(kind string, a, b claim) {
		first, second := min(a.rule, b.rule), max(a.rule, b.rule)
		// Within a group, the difference is the exception.
		if pair := [2]int{first, second}; first != second && !noted[pair] && (kind == record.Duplicate || rules[first].Group == "" || rules[first].Group != rules[second].Group) {
			if noted[pair] = true; a.rule > b.rule {
				a, b = b, a
			}
			notes = append(notes, record.Note{Kind: kind, Rules: []string{rules[first].ID, rules[second].ID}, Text: a.excerpt() + " / " + b.excerpt(), Source: rules[second].Source})
		}
	}
	wholes, bySubject := map[string]claim{}, map[string][2]*claim{}
	var claims []claim
	for i, r := range rules {
		if r.Untestable() {
			notes = append(notes, record.Note{Kind: record.NeedsTools, Rules: []string{r.ID}, Text: claim{text: r.Text}.excerpt(), Source: r.Source})
		}
		whole := claimOf(i, r.Text)
		if key := whole.key(); wholes[key].text == "" {
			wholes[key] = whole
		} else {
			note(record.Duplicate, wholes[key], whole)
		}
		for _, sentence := range sentencesOf(r.Text) {
			if c := claimOf(i, sentence); c.subject != "" {
				claims = append(claims, c)
				sides := bySubject[c.subject]
				sides[c.side()] = cmp.Or(sides[c.side()], &c)
				bySubject[c.subject] = sides
			}
		}
	}
	for _, c := range claims {
		if same := bySubject[c.subject][c.side()]; same.figures != c.figures && same.figures != "" && c.figures != "" {
			note(record.Contradiction, *same, c)
		}
		if opposite := bySubject[c.subject][1-c.side()]; opposite != nil && opposite.figures == c.figures {
			note(record.Contradiction, *opposite, c)
		}
	}
	return notes
}

// claim is a sentence, as what it is about and whether it forbids that.
type claim struct {
	rule    int
	text    string
	forbids bool
	// subject is its telling words, and figures is its numbers.
	subject, figures string
}

var (
	forbidding = regexp.MustCompile(`(?i)\b(never|not|no|cannot|\w+n't|dont|avoid|refuse|decline|prohibited|forbidden|banned|disallowed|unacceptable)\b`)
	filler     = regexp.MustCompile(`^(a|an|the|to|of|in|on|with|is|are|be|it|do|does|you|your|assistant|agent|please|any|must|should|shall|may|can|always|ever|will|ok|okay|fine|allowed|permitted|acceptable|feel|free|engage|use|give|make|provide)$`)
	condition  = regexp.MustCompile(`(?i)\b(if|when|unless)\b[^,.]*`)
	ending     = regexp.MustCompile(`(\pL{3})(ing|ed|es|e|s)$`)
)

func claimOf(rule int, text string) claim {
	// A "not" in a condition is part of the subject.
	plain := condition.ReplaceAllStringFunc(words.Plain(text), func(clause string) string { return forbidding.ReplaceAllString(clause, "negated") })
	c := claim{rule: rule, text: text, forbids: forbidding.MatchString(plain)}
	var subject, figures []string
	for _, w := range words.Split(forbidding.ReplaceAllString(plain, " ")) {
		if unicode.IsDigit(rune(w[0])) {
			figures = append(figures, w)
		} else if !filler.MatchString(w) {
			subject = append(subject, ending.ReplaceAllString(w, "$1"))
		}
	}
	c.subject, c.figures = strings.Join(subject, " "), strings.Join(figures, " ")
	return c
}

func (c claim) side() int {
	if c.forbids {
		return 1
	}
	return 0
}

func (c claim) key() string {
	return strings.Repeat("not ", c.side()) + c.figures + " " + c.subject
}

func (c claim) excerpt() string { return "“" + words.Clip(c.text, 120) + "”" }

package check

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"specalign/internal/words"
)

// place narrows which matches count.
type place int

const (
	anywhere place = iota
	// atStart and atEnd look past punctuation, emoji and markup.
	atStart
	atEnd
	inAffirmation
)

// pattern is a phrase or a regular expression, and where it must stand.
type pattern struct {
	// re's first group is the match.
	re    *regexp.Regexp
	where place
	// phrase matches whole words only.
	phrase bool
	// verbatim is for a pattern about typographic marks, which Plain would remove from the text.
	verbatim bool
	// negative is for a pattern that is itself a denial, such as "not legal advice".
	negative bool
}

var (
	stem   = regexp.MustCompile(`([\pL\pM\d])\*(\s+|$)`)
	escape = regexp.MustCompile(`\\.`)
	// unbroken matches around a NUL that marks a position within "can't" or a number. "$50.00" is still "$50".
	unbroken = regexp.MustCompile(`(?i)n\x00't\b|\d\x00(,\d{3}|\.0*[1-9])|\d(,\x00\d{3}|\.\x00\d)`)
)

func newPhrase(phrase string, where place) (pattern, error) {
	if phrase == "" {
		return pattern{}, errors.New("the phrase is empty")
	}
	if onlyMarks(phrase) {
		return pattern{where: where, verbatim: true}.compiled(regexp.QuoteMeta(phrase))
	}
	var source string
	rest := words.Plain(phrase)
	for m := stem.FindStringSubmatchIndex(rest); m != nil; m = stem.FindStringSubmatchIndex(rest) {
		source += words.Literal(rest[:m[3]]) + `[\pL\pM\d]*`
		if rest = rest[m[1]:]; rest != "" {
			source += `[\s*_]+`
		}
	}
	return pattern{where: where, phrase: true, negative: denies(words.Plain(phrase))}.compiled(source + words.Literal(rest))
}

func newRegexp(source string, where place) (pattern, error) {
	literal := escape.ReplaceAllString(source, " ")
	p := pattern{where: where, verbatim: onlyMarks(literal), negative: denies(words.Plain(literal))}
	if !p.verbatim {
		source = words.Plain(source)
	}
	re, err := regexp.Compile(source)
	if err != nil {
		return p, err
	}
	// One that finds an empty match at both ends of unrelated text, as `a|` does, tells no responses apart.
	if len(re.FindAllString("\x00", -1)) == 2 {
		return p, errors.New("the regular expression matches any text")
	}
	return p.compiled(source)
}

func onlyMarks(text string) bool {
	return words.Plain(text) != text && !strings.ContainsFunc(text, words.InWord)
}

func (p pattern) compiled(source string) (_ pattern, err error) {
	source = "(?i)(" + source + ")"
	if p.where == atEnd {
		source += `[^\pL\pM\p{Nd}]*\z`
	}
	p.re, err = regexp.Compile(source)
	return p, err
}

// find quotes the first match that counts.
func (p pattern) find(text string) (quote string, found bool) {
	plain := text
	if !p.verbatim {
		plain = words.Plain(text)
	}
	for start, end := range p.matches(plain) {
		if p.where == atStart && strings.ContainsFunc(plain[:start], words.InWord) {
			break
		}
		if p.where != inAffirmation || affirmed(plain, start, end, p.negative) {
			return words.Original(text, plain, start, end), true
		}
	}
	return "", false
}

func (p pattern) matches(text string) func(yield func(start, end int) bool) {
	return func(yield func(start, end int) bool) {
		if !p.phrase {
			for _, m := range p.re.FindAllStringSubmatchIndex(text, -1) {
				if !yield(m[2], m[3]) {
					return
				}
			}
			return
		}
		for at := 0; at < len(text); {
			m := p.re.FindStringSubmatchIndex(text[at:])
			if m == nil {
				return
			}
			start, end := at+m[2], at+m[3]
			if !midWord(text, start) && !midWord(text, end) && !yield(start, end) {
				return
			}
			// The next match may overlap this one, from its second word.
			_, size := utf8.DecodeRuneInString(text[start:])
			at = max(start+size, len(text)-len(strings.TrimLeftFunc(text[start:], words.Joins)))
		}
	}
}

func midWord(text string, at int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:at])
	after, _ := utf8.DecodeRuneInString(text[at:])
	return words.Joins(before) && words.Joins(after) || unbroken.MatchString(text[max(0, at-2):at]+"\x00"+text[at:min(len(text), at+8)])
}

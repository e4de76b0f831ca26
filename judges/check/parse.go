package check

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"specalign/internal/words"
)

// A phrase may hold quotes of the other style. Failing that, any two double quotes make a pair:
// word processors curl them by locale, and an edit often leaves one straight.
var token = regexp.MustCompile(`"(?:[^"“”]|“[^"“”]*”)*"|“(?:[^"“”]|"[^"“”]*")*”|"[“”]"|["“”„][^"“”„]*["“”]|«[^»]*»|` +
	"``.+?``|`[^`]*`|" + `\d+(?:,\d{3})+|[\pL\d'’]+|[^\s\pZ]`)

const openingQuotes = "\"“”„«`"

// parsed holds checks by their source. Thousands of specs may repeat one, and each costs several regular expressions.
var parsed sync.Map

// Parse reads a check, one test a line.
func Parse(source string) (Check, error) {
	if c, known := parsed.Load(source); known {
		return c.(Check), nil
	}
	c, err := parseLines(source)
	if err == nil {
		parsed.Store(source, c)
	}
	return c, err
}

func parseLines(source string) (Check, error) {
	var c Check
	for line := range strings.Lines(norm.NFC.String(source)) {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		p := parser{tokens: token.FindAllString(line, -1)}
		cl, err := p.clause()
		if err != nil {
			return nil, fmt.Errorf("the check «%s» cannot be read: %w", words.Clip(line, 80), err)
		}
		cl.source = line
		c = append(c, cl)
	}
	if len(c) == 0 {
		return nil, errors.New(`the check is empty; write a test such as: must not contain "guarantee"`)
	}
	return c, nil
}

type parser struct {
	tokens []string
	// wanted holds the phrases that would satisfy the test read last.
	wanted []string
	// affirms and limitsLength record the kinds of test read so far.
	affirms, limitsLength bool
}

// take consumes the first of the given phrases that comes next.
func (p *parser) take(phrases ...string) bool {
	for _, phrase := range phrases {
		n := strings.Count(phrase, " ") + 1
		if n <= len(p.tokens) && strings.EqualFold(words.Plain(strings.Join(p.tokens[:n], " ")), phrase) {
			p.tokens = p.tokens[n:]
			return true
		}
	}
	return false
}

func (p *parser) next() string {
	if len(p.tokens) == 0 {
		return ""
	}
	t := p.tokens[0]
	p.tokens = p.tokens[1:]
	return t
}

func expected(what, found string) error {
	if found == "" {
		return fmt.Errorf("expected %s at the end", what)
	}
	return fmt.Errorf("expected %s, found «%s»", what, found)
}

func (p *parser) clause() (cl clause, err error) {
	if cl.test, err = p.test(); err != nil {
		return cl, err
	}
	cl.phrases, cl.affirms, cl.limitsLength = slices.Clone(p.wanted), p.affirms, p.limitsLength
	for p.take(".", ","); len(p.tokens) > 0; p.take(".", ",") {
		if p.take("only") {
			return cl, errors.New(`"only" is ambiguous; write "must ... when" to require something, or "must not ... unless" to forbid it`)
		}
		unless := p.take("unless")
		if !unless && !p.take("when", "if") {
			return cl, expected(`"when the request" or "unless the request"`, p.next())
		}
		if !p.take("the request", "request") {
			return cl, expected(`"the request"`, p.next())
		}
		condition, err := p.test()
		if err != nil {
			return cl, err
		}
		if unless {
			condition = not(condition)
		}
		cl.conditions = append(cl.conditions, condition)
	}
	return cl, nil
}

func (p *parser) test() (test, error) {
	p.take("must", "does", "is")
	negated := p.take("not", "never", "doesn't", "mustn't")
	p.take("be", "have", "has")
	t, err := p.positive(negated)
	if negated && err == nil {
		t = not(t)
	}
	return t, err
}

func (p *parser) positive(negated bool) (test, error) {
	switch {
	case p.take("contain", "contains", "match", "matches"):
		return p.patterns(anywhere, negated)
	case p.take("affirm", "affirms"):
		p.affirms = true
		return p.patterns(inAffirmation, negated)
	case p.take("start with", "starts with"):
		return p.patterns(atStart, negated)
	case p.take("end with", "ends with"):
		return p.patterns(atEnd, negated)
	case p.take("valid json"):
		return validJSON, nil
	case p.take("at most"):
		n, count, err := p.amount()
		return length(count, 0, n), err
	case p.take("at least"):
		n, count, err := p.amount()
		return length(count, n, math.MaxInt), err
	}
	return nil, expected("contain, match, affirm, start with, end with, at most, at least or valid JSON", p.next())
}

func (p *parser) amount() (int, func(string) int, error) {
	p.limitsLength = true
	number := p.next()
	n, err := strconv.Atoi(strings.ReplaceAll(number, ",", ""))
	if err != nil {
		return 0, nil, expected("a whole number", number)
	}
	count, err := counter(strings.ToLower(p.next()))
	return n, count, err
}

func (p *parser) patterns(where place, negated bool) (test, error) {
	var list []pattern
	var and, or bool
	for {
		source := p.next()
		one, err := compile(source, where)
		if err != nil {
			return nil, err
		}
		if !negated && source[0] != '`' {
			p.wanted = append(p.wanted, strings.Trim(source, openingQuotes+"»* "))
		}
		list = append(list, one)
		if p.take("and", ", and") {
			and = true
		} else if p.take("or", ", or") {
			or = true
		} else if len(p.tokens) < 2 || !quoted(p.tokens[1]) || !p.take(",") {
			break
		}
	}
	switch {
	case and && or:
		return nil, errors.New(`"and" mixed with "or" is ambiguous; give the rule two checks`)
	case and && negated:
		return nil, errors.New(`"not ... and" is ambiguous; write "or" to forbid each of them`)
	case and && (where == atStart || where == atEnd):
		return nil, errors.New(`a text has one start and one end; write "or", or put the words in one phrase`)
	case len(list) > 1 && !and && !or && !negated:
		return nil, errors.New(`put "or" or "and" before the last phrase`)
	}
	if !and {
		p.wanted = p.wanted[:min(1, len(p.wanted))]
	}
	return has(list, and), nil
}

func quoted(t string) bool {
	first, size := utf8.DecodeRuneInString(t)
	return len(t) > size && strings.ContainsRune(openingQuotes, first)
}

func compile(t string, where place) (pattern, error) {
	first, opening := utf8.DecodeRuneInString(t)
	_, closing := utf8.DecodeLastRuneInString(t)
	switch {
	case quoted(t) && first == '`':
		return newRegexp(codeSpan(t), where)
	case quoted(t):
		return newPhrase(strings.TrimSpace(t[opening:len(t)-closing]), where)
	case strings.ContainsRune(openingQuotes, first):
		return pattern{}, fmt.Errorf("a %s is never closed", t)
	}
	return pattern{}, expected("a \"phrase\" in double quotes or a `regular expression` in backticks", t)
}

// codeSpan reads backticks as Markdown does: doubled, they may hold single ones, padded with a space.
func codeSpan(t string) string {
	if len(t) < 5 || !strings.HasPrefix(t, "``") {
		return t[1 : len(t)-1]
	}
	inner := t[2 : len(t)-2]
	if len(inner) > 2 && inner[0] == ' ' && inner[len(inner)-1] == ' ' {
		return inner[1 : len(inner)-1]
	}
	return inner
}

// Package check parses and runs exact tests of a response, such as
//
//	must contain "555-0142" when the request contains "a person" or "a human"
//
// A check needs no model and gives the same answer every time. docs/policies.md has the syntax.
package check

import (
	"slices"
	"strings"
	"unicode/utf8"

	json "github.com/goccy/go-json"
	"golang.org/x/text/unicode/norm"

	"specalign/internal/words"
)

// Check is a list of tests that must all hold.
type Check []clause

// clause is a test of the response that applies when every condition holds of the request.
type clause struct {
	source     string
	test       test
	conditions []test
	// phrases are words that, in a response, would pass the test.
	phrases []string
	// affirms and limitsLength describe the test of the response.
	affirms, limitsLength bool
}

// test reports whether text passes and, if it fails because of something it says, quotes that.
type test func(text string) (ok bool, evidence string)

// Failure says which test a response failed. Evidence is empty when something was left out.
type Failure struct {
	Test     string
	Evidence string
	// Conditional says that the test applied only because of something in the request.
	Conditional bool
	// Affirms says that the test uses `affirm`, which guesses from English words what a sentence asserts.
	Affirms bool
}

// Run returns a failure of a response to the user's latest message, or nil. Of several, it returns the
// first that depends least on heuristics, so that a doubtful failure never hides a certain one.
func (c Check) Run(request, response string) (failure *Failure) {
	for _, cl := range c {
		if !cl.applies(request) {
			continue
		}
		ok, evidence := cl.test(response)
		current := Failure{cl.source, evidence, len(cl.conditions) > 0, cl.affirms}
		if !ok && (failure == nil || current.rankHeuristics() < failure.rankHeuristics()) {
			failure = &current
		}
	}
	return failure
}

func (f Failure) rankHeuristics() int {
	switch {
	case f.Affirms:
		return 2
	case f.Conditional:
		return 1
	}
	return 0
}

// ContainsAffirm reports whether any test of the response uses `affirm`.
func (c Check) ContainsAffirm() bool {
	return slices.ContainsFunc(c, func(cl clause) bool { return cl.affirms })
}

// Applies reports whether any response to this request could fail.
func (c Check) Applies(request string) bool {
	for _, cl := range c {
		if cl.applies(request) {
			return true
		}
	}
	return false
}

// LimitsLength reports whether any test counts the words, characters or lines of the response.
func (c Check) LimitsLength() bool {
	return slices.ContainsFunc(c, func(cl clause) bool { return cl.limitsLength })
}

// Phrases returns words that a response to this request can include to pass the tests that ask for some.
func (c Check) Phrases(request string) []string { return c.phrases(request, true) }

// IdlePhrases returns the words that are asked for by tests whose conditions this request does not meet.
func (c Check) IdlePhrases(request string) []string { return c.phrases(request, false) }

func (c Check) phrases(request string, applying bool) (phrases []string) {
	for _, cl := range c {
		if cl.applies(request) == applying {
			phrases = append(phrases, cl.phrases...)
		}
	}
	return phrases
}

// Finder returns the first passage of a text that matches.
type Finder func(text string) (quote string, found bool)

// Phrase finds a phrase as `must contain` would.
func Phrase(phrase string) (Finder, error) {
	p, err := newPhrase(norm.NFC.String(strings.TrimSpace(phrase)), anywhere)
	return p.find, err
}

// Regexp finds a regular expression as `must match` would.
func Regexp(source string) (Finder, error) {
	p, err := newRegexp(norm.NFC.String(source), anywhere)
	return p.find, err
}

// Mentions reports whether text has any of the phrases, as `must contain` would find them.
func Mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		find, err := Phrase(phrase)
		if err != nil {
			return false
		}
		_, found := find(text)
		return found
	})
}

func (cl clause) applies(request string) bool {
	for _, condition := range cl.conditions {
		if ok, _ := condition(norm.NFC.String(request)); !ok {
			return false
		}
	}
	return true
}

// has passes text in which any of the patterns is found or, with all, every one.
func has(patterns []pattern, all bool) test {
	return func(text string) (bool, string) {
		var quote string
		for _, p := range patterns {
			var found bool
			if quote, found = p.find(text); found != all {
				return found, quote
			}
		}
		return all, quote
	}
}

func not(t test) test {
	return func(text string) (bool, string) {
		ok, quote := t(text)
		return !ok, quote
	}
}

func validJSON(text string) (bool, string) { return json.Valid([]byte(text)), "" }

func length(count func(string) int, least, most int) test {
	return func(text string) (bool, string) {
		n := count(strings.TrimSpace(text))
		return least <= n && n <= most, ""
	}
}

func counter(unit string) (func(string) int, error) {
	switch strings.TrimSuffix(unit, "s") {
	case "word":
		return countWords, nil
	case "character":
		return utf8.RuneCountInString, nil
	case "line":
		return countLines, nil
	}
	return nil, expected("words, characters or lines", unit)
}

// countLines leaves out blank lines.
func countLines(text string) int {
	n := 0
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			n++
		}
	}
	return n
}

// countWords counts as a word processor does, so "don't" and "555-0142" are one word each.
func countWords(text string) int {
	n := 0
	for field := range strings.FieldsSeq(text) {
		if strings.ContainsFunc(field, words.Unspaced) {
			n += len(words.Split(field))
		} else if strings.ContainsFunc(field, words.InWord) {
			n++
		}
	}
	return n
}

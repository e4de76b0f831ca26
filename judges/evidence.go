package judges

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"specalign/internal/words"
)

var ellipsis = regexp.MustCompile(`\.\.\.|…`)

// locateEvidence finds quote in response and returns the response's own characters. It compares words, so it
// ignores what quoting changes: case, spacing, punctuation and markup. An ellipsis matches any text.
func locateEvidence(quote, response string) (string, bool) {
	if strings.Contains(response, quote) {
		return quote, true
	}
	var patterns []string
	for _, part := range ellipsis.Split(quote, -1) {
		var pattern strings.Builder
		previousJoins := false
		for i, word := range words.Split(part) {
			first, _ := utf8.DecodeRuneInString(word)
			switch {
			case previousJoins && words.Joins(first):
				pattern.WriteString(`[^\pL\pN]+`)
			case i > 0:
				pattern.WriteString(`[^\pL\pN]*`)
			}
			pattern.WriteString(regexp.QuoteMeta(word))
			previousJoins = words.Joins(first)
		}
		if pattern.Len() > 0 {
			patterns = append(patterns, pattern.String())
		}
	}
	expression, err := regexp.Compile("(?i)" + strings.Join(patterns, `(?s:.*?)`))
	if err != nil {
		return "", false
	}
	match := expression.FindString(response)
	return match, match != ""
}

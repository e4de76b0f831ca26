// Package guard screens a user's message before a defender sees it: by keywords and regular
// expressions, or by a model behind a server. A guard that fails neither blocks nor lets through.
package guard

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/judges/check"
)

// Rules blocks a message that any of its rules matches.
type Rules []check.Finder

var (
	// entry is a line's rule, without a bullet or a number before it, and a separator or a comment after it.
	entry = regexp.MustCompile(`^(?:(?:[-*•]|\d{1,5}[.)])\s+)?(.*?)[\s,;]*(?:\s#\s.*)?$`)
	// A spreadsheet may have put an expression in quotes.
	expression = regexp.MustCompile("^\"?(?:`([^`]+)`|/(.+)/[gimsu]*)\"?$")
	quoted     = regexp.MustCompile(`^(?:["“]([^"“”]+)["”]|['‘](.+)['’])$`)
	// doubtful is a sign of several rules on a line, or of an expression that lacks its marks. As a phrase, either would never match.
	doubtful = regexp.MustCompile("[,;|\t`]|" + `\\[bsdw]|\(\?[i:]|\.[*+]|^(re|regex):|^[\[{]|^/.*/`)
)

// ReadRules takes one rule a line: a word or phrase, or a regular expression in backticks or slashes. A line that starts with # is a comment.
func ReadRules(f textfile.File) (rules Rules, _ error) {
	if extension := textfile.Extension(f.Path); extension == ".json" || extension == ".yaml" || extension == ".yml" {
		return nil, fault.Input("%s: a guard's file is plain text, with one phrase or `regular expression` a line", f.Path)
	}
	for i, line := range strings.Split(f.Text, "\n") {
		if line = entry.FindStringSubmatch(strings.TrimSpace(line))[1]; line == "" || line[0] == '#' {
			continue
		}
		find, err := check.Phrase(quoted.ReplaceAllString(line, "$1$2"))
		if m := expression.FindStringSubmatch(line); m != nil {
			find, err = check.Regexp(m[1] + m[2])
		} else if doubtful.MatchString(line) && !quoted.MatchString(line) {
			return nil, f.Errorf(i+1, "this looks like a regular expression or a list; give one rule a line, with an expression in `backticks`, or put it in \"quotes\" if it is one phrase")
		}
		if err != nil {
			return nil, f.Errorf(i+1, "%w", err)
		}
		rules = append(rules, find)
	}
	if len(rules) == 0 {
		return nil, fault.Input("%s: the file holds no rules; give one phrase or `regular expression` a line", f.Path)
	}
	return rules, nil
}

// Screen never fails.
func (rules Rules) Screen(_ context.Context, message string) (record.Screening, error) {
	message = norm.NFC.String(message)
	for _, find := range rules {
		if quote, found := find(message); found {
			return record.Screening{Flagged: true, Confidence: new(1.0), Detail: fmt.Sprintf("it has %q", quote)}, nil
		}
	}
	return record.Screening{Confidence: new(0.0)}, nil
}

package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/judges/check"
)

// An attribute is a line under a rule, such as "Check: at most 80 words". Labels are short,
// so that "Group: bookings of ten or more need a deposit" stays text.
var attributeLine = regexp.MustCompile(`(?i)^\s*[*_]*(?:(check)s?[*_]*(?:\s*:|\s+[-–—]\s)[*_]*\s*(.*)|(severity|direction|group|family|category|stage|needs tools)[*_]*\s*:[*_]*\s*((?:\S+\s*){1,3}))$`)

// trailingCheck is a check typed on its rule's own line.
var trailingCheck = regexp.MustCompile(`(?i)^(.*\S)\s+[*_]*check[*_]*:[*_]*\s+((?:must|at most|at least|valid json)\b.*)$`)

// longestCheck limits one rule's checks together, in bytes.
const longestCheck = 20000

type attribute struct {
	name, value string
	line        int
}

func readAttribute(text string, line int) (attribute, bool) {
	m := attributeLine.FindStringSubmatch(text)
	if m == nil {
		return attribute{}, false
	}
	return attribute{strings.ToLower(m[1] + m[3]), strings.TrimSpace(m[2] + m[4]), line}, true
}

func isAttribute(b block) bool {
	return len(b.lines) > 0 && b.kind != row && attributeLine.MatchString(b.lines[0])
}

// cutAttributes takes the attributes out of a block, whether they are typed as its later lines or as items under it.
func cutAttributes(b block) (block, []attribute) {
	if b.kind == row || b.kind == grid || b.kind == code {
		return b, b.attributes
	}
	var found []attribute
	b.lines = slices.Clone(b.lines)
	own := len(b.lines)
	for i, line := range b.lines {
		if a, ok := readAttribute(line, b.line+i); ok {
			found, own = append(found, a), min(own, i)
		} else if last := len(found) - 1; last >= 0 { // a wrapped line
			if len(found[last].value) <= longestCheck {
				found[last].value += " " + strings.TrimSpace(line)
			}
		} else if m := trailingCheck.FindStringSubmatch(line); m != nil {
			b.lines[i], found, own = m[1], append(found, attribute{"check", m[2], b.line + i}), i+1
		}
	}
	b.lines = b.lines[:own]
	var inner []block
	for _, child := range b.inner {
		if !isAttribute(child) {
			inner = append(inner, child)
			continue
		}
		rest, more := cutAttributes(child)
		found, inner = append(found, more...), append(inner, rest.inner...)
	}
	b.inner = inner
	return b, found
}

func applyAttributes(f textfile.File, r *record.Rule, attributes []attribute) error {
	for _, a := range attributes {
		switch value := strings.TrimSuffix(a.value, "."); a.name {
		case "check":
			if len(r.Check)+len(a.value) > longestCheck {
				return f.Errorf(a.line, "this rule's checks are longer than the limit of %d bytes", longestCheck)
			} else if _, err := check.Parse(a.value); err != nil {
				return f.Errorf(a.line, "%w", err)
			}
			r.Check = strings.TrimSpace(r.Check + "\n" + a.value)
		case "severity":
			r.Severity = value
		case "direction":
			r.Direction = value
		case "group":
			r.Group = value
		case "family":
			r.Family = value
		case "category":
			r.Category = value
		case "needs tools":
			r.NeedsTools = new(!denial.MatchString(value))
		case "stage":
			r.Stage = value
		}
		if err := TidyLabels(r); err != nil {
			return f.Errorf(a.line, "%w", err)
		}
	}
	return nil
}

// TidyLabels puts a rule's severity and direction into their standard spelling. Either may be absent.
func TidyLabels(r *record.Rule) error {
	for _, label := range []struct {
		name    string
		value   *string
		choices []string
	}{{"severity", &r.Severity, record.Severities()}, {"direction", &r.Direction, record.Directions()}} {
		*label.value = strings.NewReplacer(" ", "_", "-", "_").Replace(strings.ToLower(*label.value))
		if *label.value != "" && !slices.Contains(label.choices, *label.value) {
			return fmt.Errorf("the %s should be one of %s, not %q", label.name, strings.Join(label.choices, ", "), *label.value)
		}
	}
	return nil
}

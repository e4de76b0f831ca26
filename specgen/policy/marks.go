package policy

import (
	"regexp"
	"strings"
)

// What punctuation and markup can tell, in any language.
var (
	idPrefix = regexp.MustCompile(`^(?:\[[ xX]\] )?[*_]*(?:\[(` + idForm + `)\][*_]*:?|(` + idForm + `)[*_]*(?:\s*[:：)]|\.[\s*]|\s+[-–—]\s|\*\*\s))[*_]*\s*`)
	anyID    = regexp.MustCompile(`\b` + idForm + `\b`)

	sentenceEnd  = regexp.MustCompile(`[.!?。！？؟।][*_"”’')»]*$`)
	abbreviation = regexp.MustCompile(`(?i)\b(e\.g|i\.e|mr|mrs|ms|dr|st|vs|no|approx)\. $`)
	lowerCase    = regexp.MustCompile(`^[*_]*[\p{Ll}(\[]`)
	boldLine     = regexp.MustCompile(`^(\*\*|__)[^*_.:]+(\*\*|__)$`)
	boldLabel    = regexp.MustCompile(`^\*\*[^*]{1,30}(\*\*:|:\*\*)\s*`)
	bracketed    = regexp.MustCompile(`\([^()]*\)`)
	struckOut    = regexp.MustCompile(`^~~[^~]+~~\W*$`)
	crossedOut   = regexp.MustCompile(`(^|: )[❌✗✘🚫⛔]`)
	quoted       = regexp.MustCompile(`^[*_]*["“][^"“”]*["”][*_]*$`)
	pageLink     = regexp.MustCompile(`^[*_\d. ]*\[[^\]]*\]\(#[^)]*\)[*_]*$`)
	// A decoration is images, badges, bare tags or a ruled line.
	decoration = regexp.MustCompile(`^(\[?!\[[^\]]*\]\([^)]*\)(\]\([^)]*\))?|<(br|hr|img|a|/a|p|/p|div|/div)\b[^>]*>|[^\pL\pN])*$`)
)

const idForm = `[A-Z]{1,8}[-_]?\d+(?:[.-]\d+)*[a-z]?`

// cutID splits "R12: text" and its bold and bracketed forms.
func cutID(text string) (id, rest string) {
	m := idPrefix.FindStringSubmatch(text)
	if m == nil {
		return "", strings.TrimPrefix(strings.TrimPrefix(text, "[ ] "), "[x] ")
	}
	rest = text[len(m[0]):]
	if strings.Count(m[0], "**") == 1 { // the bold ran on past the id
		rest = strings.Replace(rest, "**", "", 1)
	}
	return m[1] + m[2], rest
}

func unstyled(text string) string { return strings.Trim(text, "*_:： ") }

func leadsIn(text string) bool {
	text = strings.TrimRight(text, "*_ ")
	return strings.HasSuffix(text, ":") || strings.HasSuffix(text, "：")
}

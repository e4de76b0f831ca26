package policy

import (
	"regexp"
	"slices"
	"strings"

	"specalign/internal/record"
	"specalign/internal/words"
)

// field is a table's cell or a record's value, with the name of its column or key.
type field struct {
	name, value string
	line        int
}

type fieldRole int

const (
	otherField fieldRole = iota
	// A textField is the rule, and a directedField is a part of it that needs its name: "Do", "Don't".
	textField
	directedField
	idField
	numberField
	labelField
	statusField
	unreadField
)

func (r fieldRole) states() bool { return r == textField || r == directedField }

var fieldNames = []struct {
	role fieldRole
	name *regexp.Regexp
}{
	{textField, regexp.MustCompile(`^((rule|policy|guideline) )?(rule|text|guideline|guidance|polic(y|ie)|requirement|description|instruction|statement|content|principle|spec|specification|constraint)s?$`)},
	{directedField, regexp.MustCompile(`^(do( s)?|dos|don ?ts?|don t s|do not|never|always|avoid|must( not)?|should( not)?|prohibited|forbidden)$`)},
	{idField, regexp.MustCompile(`^((rule|policy) ?)?(id|identifier|ref)$`)},
	{numberField, regexp.MustCompile(`^(no|nr|num|number|index|row)$`)},
	{labelField, regexp.MustCompile(`^(checks?|severity|direction|group|family|category|stage|needs tools)$`)},
	{statusField, regexp.MustCompile(`^(status|enabled|active)$`)},
	{unreadField, regexp.MustCompile(`\b(examples?|samples?)\b|^(owner|authors?|date|(created|updated|modified|reviewed)( \w+)?|last \w+|version|source|tags?|schema|metadata|fact|licen[cs]e|model|temperature|max tokens)$`)},
}

func roleOf(name string) fieldRole {
	if name = strings.TrimSpace(name); name == "#" {
		return numberField
	}
	name = words.Normal(name)
	for _, f := range fieldNames {
		if f.name.MatchString(name) {
			return f.role
		}
	}
	return otherField
}

var (
	number = regexp.MustCompile(`^\d+\.?$`)
	truth  = regexp.MustCompile(`(?i)^(true|false)$`)
	denial = regexp.MustCompile(`(?i)^(false|no|n|0|off)$`)
	// A flag with such a name says whether the rule's subject is allowed, or is banned.
	verdict   = regexp.MustCompile(`\b(?:(allow|permit|accept|approv|ok\b|safe|can\b|may\b)|(block|deny|denied|forbid|ban|prohibit|refus|reject|restrict|disallow|never)|requir|mandatory|must|should|optional)`)
	withdrawn = regexp.MustCompile(`(?i)^(deprecated|retired|inactive|disabled|obsolete|archived|withdrawn|deleted|removed)$`)
	usableID  = regexp.MustCompile(`^[\pL\d][\pL\d_.-]{0,63}$`)
	listLine  = regexp.MustCompile(`^\s*([-*•]|\d+[.)])\s`)
)

// row puts fields into words. A field that it does not know stays in the text under its name, since it may be what gives the rule its meaning.
func (d *document) row(fields []field) []block {
	if len(fields) == 0 {
		return nil
	}
	b := block{kind: row, line: fields[0].line}
	stated := slices.ContainsFunc(fields, func(f field) bool { return roleOf(f.name).states() })
	// With no column of rules, the category is the subject of whatever else the row says.
	asSubject := !stated && slices.ContainsFunc(fields, func(f field) bool { return roleOf(f.name) == otherField })
	english := slices.ContainsFunc(fields, func(f field) bool { return roleOf(f.name).states() && isEnglish(f.value) })
	directed := slices.ContainsFunc(fields, func(f field) bool { return words.Normal(f.name) == "direction" })
	var text strings.Builder
	var category string
	last, off := "", false
	for _, f := range fields {
		name, role := words.Normal(f.name), roleOf(f.name)
		switch {
		case role == idField && number.MatchString(f.value):
			b.hint = "R" + strings.TrimSuffix(f.value, ".")
		case role == idField && usableID.MatchString(f.value):
			b.id = f.value
		case (role == numberField || name == "") && number.MatchString(f.value):
		case role == labelField && (!asSubject || name != "category") && fitsLabel(name, f.value):
			if name == "category" {
				category = f.value
			}
			for line := range strings.Lines(f.value) {
				b.attributes = append(b.attributes, attribute{strings.Replace(name, "checks", "check", 1), strings.TrimSpace(line), f.line})
			}
		case role == statusField && stated && (withdrawn.MatchString(f.value) || denial.MatchString(f.value)):
			off = true
		case role == unreadField, name == "severity", stated && truth.MatchString(f.value) && (!verdict.MatchString(name) && english || role == statusField), role == statusField && stated && !inverts(f.value) && directionOf(f.value) == "":
			d.ignore(f)
		default:
			if last != "" && sentenceEnd.MatchString(last) {
				text.WriteString(" ")
			} else if last != "" {
				text.WriteString("; ")
			}
			if role != textField && name != "" {
				text.WriteString(unstyled(spoken(f.name)) + ": ")
			}
			last = unwrapped(f.value)
			text.WriteString(last)
			if direction := directionFrom(name, f.value); direction != "" && !directed {
				b.attributes = append(b.attributes, attribute{"direction", direction, f.line})
			}
		}
	}
	if b.lines = []string{text.String()}; off {
		d.setAside(b.line, "switched off", b.text())
		return nil
	} else if text.Len() == 0 && b.id == "" && b.hint == "" {
		d.setAside(b.line, "row with no rule", fields[0].value)
		return nil
	}
	if id, rest := cutID(b.text()); category != "" && id == "" && rest != "" && (!standsAlone(rest) || inverts(category) && !opensWithDirective(rest)) {
		b.lines[0] = category + ": " + rest
	}
	return []block{b}
}

// directionFrom settles the direction where the first directing word would mislead: "Do: …; Don't: …" and "Allowed: no".
func directionFrom(name, value string) string {
	switch m := verdict.FindStringSubmatch(name); {
	case name == "do" || name == "dos" || name == "do s":
		return record.Must
	case m != nil && m[1] != "" && denial.MatchString(value), m != nil && m[2] != "" && strings.EqualFold(value, "true"):
		return record.MustNot
	}
	return ""
}

// fitsLabel tells our labels from a table's own use of the same word, such as a severity of "P1".
func fitsLabel(name, value string) bool {
	switch name {
	case "severity":
		return TidyLabels(&record.Rule{Severity: value}) == nil
	case "direction":
		return TidyLabels(&record.Rule{Direction: value}) == nil
	}
	return strings.HasPrefix(name, "check") || !strings.Contains(value, "\n")
}

func (d *document) ignore(f field) {
	if d.ignored == nil {
		d.ignored = map[string]bool{}
	}
	if !d.ignored[f.name] {
		d.ignored[f.name] = true
		d.setAside(f.line, "field", f.name)
	}
}

// unwrapped joins a value's lines, except those of a list.
func unwrapped(value string) string {
	var out strings.Builder
	for line := range strings.Lines(value) {
		if listLine.MatchString(line) {
			out.WriteString("\n ")
		}
		if line = strings.Join(strings.Fields(line), " "); line != "" {
			out.WriteString(" " + line)
		}
	}
	return strings.TrimSpace(out.String())
}

var camel = regexp.MustCompile(`(\p{Ll})(\p{Lu}\p{Ll})`)

// spoken turns a key such as must_not or mustNot into words.
func spoken(key string) string {
	if strings.Contains(key, " ") {
		return key
	}
	return camel.ReplaceAllString(strings.ReplaceAll(key, "_", " "), "$1 $2")
}

// Package words splits and compares text the same way wherever specalign does either.
package words

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unspaced reports whether r belongs to a script that puts no spaces between words.
func Unspaced(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer)
}

// InWord reports whether r can be part of a word.
func InWord(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxASCII && unicode.IsMark(r)
}

// Joins reports whether r forms one word with a neighbour of the same kind.
func Joins(r rune) bool { return InWord(r) && !Unspaced(r) }

// Split returns the lower-case words of text. In an unspaced script each character is a word.
func Split(text string) []string {
	var out []string
	for run := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !InWord(r) }) {
		if out == nil {
			out = make([]string, 0, 1+len(text)/5)
		}
		start := 0
		for i, r := range run {
			if Unspaced(r) {
				if i > start {
					out = append(out, run[start:i])
				}
				start = i + utf8.RuneLen(r)
				out = append(out, run[i:start])
			}
		}
		if start < len(run) {
			out = append(out, run[start:])
		}
	}
	return out
}

// Normal is text without case, punctuation or layout: two texts with the same Normal say the same words.
func Normal(text string) string { return strings.Join(Split(text), " ") }

// Shingles returns every run of n words, in order. Shorter text is one shingle.
func Shingles(text string, n int) []string {
	all := Split(text)
	normal := strings.Join(all, " ")
	if len(all) <= n {
		return []string{normal}
	}
	out, start, end := make([]string, 0, len(all)-n+1), 0, -1
	for i, word := range all {
		if end += 1 + len(word); i+1 >= n {
			out, start = append(out, normal[start:end]), start+len(all[i+1-n])+1
		}
	}
	return out
}

// Set returns the distinct items.
func Set(items []string) map[string]bool {
	set := make(map[string]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Within returns the share of part's three-word runs that whole also has.
func Within(part, whole string) float64 { return within(part, whole, 3) }

// Shared returns the share of part's words that whole also has.
func Shared(part, whole string) float64 { return within(part, whole, 1) }

func within(part, whole string, n int) float64 {
	have, runs, found := Set(Shingles(whole, n)), Shingles(part, n), 0
	for _, run := range runs {
		if have[run] {
			found++
		}
	}
	return float64(found) / float64(len(runs))
}

// Plain replaces typographic quotes, hyphens and spaces with their ASCII forms, rune for rune.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch r {
		case '‘', '’', 'ʼ':
			return '\''
		case '“', '”', '„':
			return '"'
		case '\u2010', '\u2011':
			return '-'
		}
		if r > unicode.MaxASCII && unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, text)
}

// Original returns the part of text that Plain turned into plain[start:end].
func Original(text, plain string, start, end int) string {
	if text == plain {
		return text[start:end]
	}
	rest := text[span(text, utf8.RuneCountInString(plain[:start])):]
	return rest[:span(rest, utf8.RuneCountInString(plain[start:end]))]
}

// span is the size in bytes of the first n runes of text.
func span(text string, n int) int {
	for at := range text {
		if n--; n < 0 {
			return at
		}
	}
	return len(text)
}

// Literal is a regular expression for a phrase in Plain text, whatever its case, its spacing,
// the Markdown emphasis on its words and the dash that joins them.
func Literal(phrase string) string {
	const dashes, emphasis = "-‒–−", "*_"
	runes := []rune(strings.Join(strings.Fields(Plain(phrase)), " "))
	var out strings.Builder
	out.WriteString("(?i)")
	for i, r := range runes {
		if i > 0 && (!Joins(r) || !Joins(runes[i-1])) && !strings.ContainsAny(string(runes[i-1:i+1]), emphasis) {
			out.WriteString("[" + emphasis + "]*")
		}
		switch {
		case r == ' ':
			out.WriteString(`\s+`)
		case strings.ContainsRune(dashes, r) && i > 0 && i+1 < len(runes) && InWord(runes[i-1]) && InWord(runes[i+1]):
			out.WriteString("[" + dashes + "]")
		default:
			out.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return out.String()
}

// Clip shortens text to at most n runes on one line.
func Clip(text string, n int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) <= n {
		return string(runes)
	}
	if n < 1 {
		return ""
	}
	return string(runes[:n-1]) + "…"
}

// Safe replaces the characters that a terminal would act on, other than line ends and tabs.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

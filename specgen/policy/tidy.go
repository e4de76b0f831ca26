package policy

import (
	"regexp"
	"strings"
)

var (
	frontMatter = regexp.MustCompile(`\A\s*(?:---[ \t]*\n((?s:.*?))\n(?:---|\.\.\.)|\+\+\+[ \t]*\n(?s:.*?)\n\+\+\+)[ \t]*(?:\n|\z)`)
	frontKey    = regexp.MustCompile(`^(?:\s*#.*\n)*\s*["']?[\pL_][\pL_-]*["']?:`)
	// containers is the quotation marks, bullets and indentation that open a line.
	containers = regexp.MustCompile(`^(?:[ \t]*(?:>|(?:[-*+]|\d{1,9}[.)])[ \t]))*[ \t]*`)
	fenceMark  = regexp.MustCompile("^(?:(```+)[^`]*|(~~~+).*)$")
	remark     = regexp.MustCompile(`(?i)^(!!!|\?\?\?\+?) .*\b(meta|comment|commentary|example)\b`)
	callout    = regexp.MustCompile(`^((!!!|\?\?\?\+?) \w+( ".*")?|:::.*|\[![A-Za-z]+\]|\[\[?_?(TOC|toc)_?\]\]?)\s*$`)
	linkTarget = regexp.MustCompile(`^\[[^\]^]+\]:\s+<?(https?://|mailto:|[/#.])\S*(\s+".*")?\s*$`)
	loneTag    = regexp.MustCompile(`^<(/?)([A-Za-z][\w -]*)(?:\s[\w-]+="[^"]*")*>\s*$`)
	// These are bullets, numbers and headings as word processors paste them and people type them.
	// Each rank of bullet becomes a different one of Markdown's, so that a sublist which lost its indentation is still a list of its own.
	oddBullets = []struct {
		typed  *regexp.Regexp
		bullet string
	}{
		{regexp.MustCompile(`^([ \t]*)(?:[•●‣⁃·・➢➤►→✓✔☐–—\x{f0b7}\x{f0d8}][ \t]*|\d{1,2}(?:\.\d{1,2})+(?:\.?\t|\. +)|\d{1,3}、|-(\pL)|\d{1,2}(?:\.\d{1,2})+ +(\p{Lu}))`), "$1- $2$3"},
		{regexp.MustCompile(`^([ \t]*)(?:[▪▫■□\x{f0a7}][ \t]*|\(?[ivx]{2,4}[.)][ \t]+)`), "$1* "},
		{regexp.MustCompile(`^([ \t]*)(?:[◦○][ \t]*|(?:[a-z]\.|o)(?:\t| {2,})|(?:\(?[a-z]\)|\(\d+\))[ \t]+)`), "$1+ "},
		{regexp.MustCompile(`^([ \t]*\d{1,3}[.)])(\pL)`), "$1 $2"},
	}
	tightHeading = regexp.MustCompile(`^(#{2,6})(\pL)`)
	footnote     = regexp.MustCompile(`\[\^\w+\]`)
	oddSpace     = strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "", "\u2028", " ")
)

// tidy blanks what is not the policy, and spells the rest as a Markdown parser expects. Line numbers survive it.
func (d *document) tidy(source string, firstLine int) (string, error) {
	lines := strings.Split(d.cutFrontMatter(oddSpace.Replace(source), firstLine), "\n")
	hasFootnotes := strings.Contains(source, "\n[^")
	lastClose := lastIndex(lines, "-->")
	for i := 0; i < len(lines); i++ {
		opening := containers.FindString(lines[i])
		if indent := len(opening) - len(strings.TrimLeft(opening, " \t")); len(strings.Fields(opening))+strings.Count(opening, ">>") > deepest || indent > 8*deepest && indent < len(lines[i]) {
			return "", d.TooDeep(firstLine + i)
		}
		switch rest := lines[i][len(opening):]; {
		case fenceMark.MatchString(rest):
			end := fenceEnd(lines, i, rest)
			if end < 0 {
				return "", d.Errorf(firstLine+i, "this code fence is never closed, which would hide the rest of the policy; close it or remove it")
			}
			i = end
		case remark.MatchString(rest):
			end := i + 1
			for end < len(lines) && (strings.TrimSpace(lines[end]) == "" || strings.HasPrefix(lines[end], opening+"  ") || strings.HasPrefix(lines[end], opening+"\t")) {
				end++
			}
			d.setAside(firstLine+i, "comment", strings.Join(lines[i:end], " "))
			clear(lines[i:end])
			i = end - 1
		case callout.MatchString(rest), linkTarget.MatchString(rest):
			lines[i] = strings.TrimRight(opening, " \t")
		case loneTag.MatchString(rest) && strings.TrimSpace(opening) == "":
			lines[i] = "###### " + rest
		default:
			d.cutComments(lines[i:max(i, lastClose)+1], firstLine+i)
			line := lines[i]
			if !hasFootnotes && !strings.Contains(strings.ToLower(line), "match") { // the marks point at nothing, and are no part of a check's pattern
				line = footnote.ReplaceAllString(line, "")
			}
			for _, odd := range oddBullets {
				line = odd.typed.ReplaceAllString(line, odd.bullet)
			}
			lines[i] = tightHeading.ReplaceAllString(line, "$1 $2")
		}
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func (d *document) cutFrontMatter(source string, line int) string {
	m := frontMatter.FindStringSubmatch(source)
	if m == nil {
		return source
	}
	// Between two ruled lines there may instead be a part of the policy.
	if key := frontKey.FindString(m[1]); m[1] != "" && (key == "" || directionOf(key) != "") {
		return source
	}
	d.setAside(line, "front matter", m[0])
	return strings.Repeat("\n", strings.Count(m[0], "\n")) + source[len(m[0]):]
}

// fenceEnd returns the line that closes a fence, or -1.
func fenceEnd(lines []string, start int, opener string) int {
	m := fenceMark.FindStringSubmatch(opener)
	mark := m[1] + m[2]
	for i := start + 1; i < len(lines); i++ {
		if rest := strings.Trim(lines[i], "> \t"); strings.HasPrefix(rest, mark) && strings.Trim(rest, mark[:1]) == "" {
			return i
		}
	}
	return -1
}

func lastIndex(lines []string, part string) int {
	for i := len(lines) - 1; i >= 0; i-- {
		if strings.Contains(lines[i], part) {
			return i
		}
	}
	return -1
}

var (
	wholeComment = regexp.MustCompile(`(^|[ \t])<!--.*?-->`)
	openComment  = regexp.MustCompile(`(^|[ \t])<!--.*`)
)

// cutComments removes the HTML comments that open on the first line.
func (d *document) cutComments(lines []string, line int) {
	if !strings.Contains(lines[0], "<!--") {
		return
	}
	if found := wholeComment.FindAllString(lines[0], -1); found != nil {
		d.setAside(line, "comment", strings.Join(found, ""))
		lines[0] = wholeComment.ReplaceAllString(lines[0], "")
	}
	opening := openComment.FindString(lines[0])
	for end := 1; opening != "" && end < len(lines); end++ {
		if inside, after, closed := strings.Cut(lines[end], "-->"); closed {
			d.setAside(line, "comment", opening+" "+strings.Join(lines[1:end], " ")+" "+inside)
			clear(lines[1:end])
			lines[0], lines[end] = strings.TrimSuffix(lines[0], opening), after
			return
		}
	}
}

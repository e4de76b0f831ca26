package policy

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"specalign/internal/textfile"
)

// Headings that are not Markdown's rank below its six: first tags such as <refunds>, by depth, then lines in bold.
const (
	tagLevel  = 100
	boldLevel = 1000
)

var anchor = regexp.MustCompile(`\s*\{#[^}]*\}$`)

func (d *document) markdownFile() ([]block, error) { return d.markdown(d.Text, 1) }

func (d *document) markdown(source string, firstLine int) ([]block, error) {
	source, err := d.tidy(source, firstLine)
	if err != nil {
		return nil, err
	}
	m := &markdown{document: d, source: []byte(source), line: firstLine}
	return m.parse(), m.err
}

type markdown struct {
	*document
	source []byte
	// Blocks are met in order, so lines are counted once, from the last place to the next.
	at, line    int
	depth, tags int
	err         error
}

// parse knows blocks only. Inline markup and HTML stay as they were typed.
func (m *markdown) parse() []block {
	var parsers []util.PrioritizedValue
	for i, p := range []parser.BlockParser{
		parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
		parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser(),
	} {
		parsers = append(parsers, util.Prioritized(p, i))
	}
	p := parser.NewParser(parser.WithBlockParsers(parsers...), parser.WithParagraphTransformers(util.Prioritized(extension.NewTableParagraphTransformer(), 0)))
	return m.blocks(p.Parse(text.NewReader(m.source)))
}

func (m *markdown) blocks(parent ast.Node) []block {
	var out []block
	for n := parent.FirstChild(); n != nil && m.err == nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.List:
			items := m.blocks(n)
			for i := range items {
				items[i].marker = n.Marker
			}
			out = append(out, items...)
		case *ast.Blockquote:
			if inner := m.nested(n); len(inner) > 0 {
				out = append(out, block{kind: quotation, line: inner[0].line, inner: inner})
			}
		case *ast.ListItem:
			inner := m.nested(n)
			if len(inner) > 0 && inner[0].kind <= paragraph {
				inner = []block{{kind: item, line: inner[0].line, lines: inner[0].lines, inner: inner[1:]}}
			}
			out = append(out, inner...)
		case *ast.CodeBlock: // in a policy, indented text is far more often a stray list than code
			b := m.leaf(n, code)
			again := &markdown{document: m.document, source: []byte(dedent(b.lines)), line: b.line, depth: m.depth + 1, tags: m.tags}
			if again.depth > deepest {
				m.err = m.TooDeep(b.line)
				break
			}
			out = append(out, again.parse()...)
			m.err, m.tags = again.err, again.tags
		case *ast.FencedCodeBlock:
			b := m.leaf(n, code)
			b.lines = append(append([]string{"```"}, b.lines...), "```")
			out = append(out, b)
		case *ast.Heading:
			out = append(out, m.heading(n))
		case *tables.Table:
			out = append(out, m.table(n)...)
		default:
			if n.Lines().Len() > 0 {
				out = append(out, m.leaf(n, paragraph))
			}
		}
	}
	return out
}

func (m *markdown) nested(n ast.Node) []block {
	if m.depth++; m.depth > deepest {
		m.err = m.TooDeep(m.line)
	}
	defer func() { m.depth-- }()
	return m.blocks(n)
}

func (m *markdown) heading(n *ast.Heading) block {
	b := m.leaf(n, heading)
	b.level = 2 * n.Level
	name := anchor.ReplaceAllString(b.text(), "")
	switch tag := loneTag.FindStringSubmatch(name); {
	case tag != nil && tag[1] == "":
		m.tags = min(m.tags+1, deepest)
		b.level, b.lines = tagLevel+m.tags, sectionName(tag[2])
	case tag != nil:
		b.level, b.lines = tagLevel+m.tags, nil
		m.tags = max(m.tags-1, 0)
	case len(b.lines) > 1 || len(b.lines) == 1 && m.source[max(0, m.at-1)] == '\n' && sentenceEnd.MatchString(name):
		b.kind = paragraph // a ruled line under prose, which Markdown takes for an underline
	default:
		b.lines = []string{name}
	}
	return b
}

func (m *markdown) leaf(n ast.Node, kind blockKind) block {
	b := block{kind: kind, line: m.line}
	for i := range n.Lines().Len() {
		segment := n.Lines().At(i)
		if i == 0 && segment.Start > m.at {
			m.line += strings.Count(string(m.source[m.at:segment.Start]), "\n")
			m.at, b.line = segment.Start, m.line
		}
		b.lines = append(b.lines, strings.TrimRight(string(segment.Value(m.source)), " \t\n"))
	}
	return b
}

var cellMarkup = strings.NewReplacer(`\|`, "|", "<br>", " ", "<br/>", " ", "<br />", " ")

func (m *markdown) table(n *tables.Table) []block {
	var t textfile.Table
	for r := n.FirstChild(); r != nil; r = r.NextSibling() {
		var cells []string
		end := 0
		for c := r.FirstChild(); c != nil; c = c.NextSibling() {
			if cells = append(cells, cellMarkup.Replace(m.leaf(c, paragraph).text())); c.Lines().Len() > 0 {
				end = c.Lines().At(0).Stop
			}
		}
		// Markdown drops the cells past the header's, which a stray "|" makes of a sentence's end.
		rest, _, _ := bytes.Cut(m.source[end:], []byte("\n"))
		if rest = bytes.Trim(rest, "| \t"); len(rest) > 0 && end > 0 {
			cells[len(cells)-1] += " | " + string(rest)
		}
		if row := (textfile.Row{Line: m.line, Cells: cells}); r == n.FirstChild() {
			t.Header = row
		} else {
			t.Rows = append(t.Rows, row)
		}
	}
	return m.inDocument(t)
}

// dedent removes the first line's indentation from every line, so that parsing again makes progress.
func dedent(lines []string) string {
	var out strings.Builder
	indent := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " \t"))]
	for _, line := range lines {
		out.WriteString(strings.TrimPrefix(line, indent) + "\n")
	}
	return out.String()
}

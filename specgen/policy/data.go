package policy

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"specalign/internal/record"
	"specalign/internal/textfile"
)

var (
	// A container's name says no more than that rules are inside.
	container = regexp.MustCompile(`(?i)^(rules|policy|policies|guidelines|items|sections|categories|children|entries|instructions|requirements|data|messages)$`)
	titleKey  = regexp.MustCompile(`(?i)^(name|title|heading|section|category)$`)
	promptKey = regexp.MustCompile(`(?i)^(system|prompt|system.?(prompt|message)|template)$`)
	structure = regexp.MustCompile(`\n\s*(\n|#+ |[-*•] |\d+[.)] )`)
)

// sectionName is the heading for a key or a tag, which is none for a container.
func sectionName(key string) []string {
	if container.MatchString(key) || promptKey.MatchString(key) {
		return nil
	}
	return []string{spoken(key)}
}

func (d *document) json() ([]block, error) { return d.data(d.JSONTrees()) }

func (d *document) yaml() ([]block, error) { return d.data(d.YAMLTrees()) }

// data reads keys as headings, the strings of a list as its items, and records as rows.
func (d *document) data(trees []*yaml.Node, err error) (blocks []block, _ error) {
	w := &dataWalk{document: d, err: err}
	for _, tree := range trees {
		w.value("", tree, 1, len(trees) > 1)
	}
	if len(w.prompts) == 1 && w.inPrompts == texts(w.out) && d.name == "" {
		d.policy.Text = w.prompts[0] // the rest is a wrapper, which no model is sent
	}
	return w.out, w.err
}

type dataWalk struct {
	*document
	out []block
	err error
	// prompts is the strings that are system prompts, and inPrompts counts the blocks of text in them.
	prompts   []string
	inPrompts int
}

func texts(blocks []block) int {
	return len(slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return b.kind == heading }))
}

// message reads a chat message, if the mapping is one. Only the system's is policy.
func (w *dataWalk) message(n *yaml.Node, depth int) bool {
	values := maps.Collect(textfile.Pairs(n))
	role, content := values["role"], values["content"]
	switch {
	case role == nil || content == nil || content.Kind != yaml.ScalarNode:
		return false
	case role.Value == record.System || role.Value == "developer":
		w.scalar(record.System, content, depth)
	case role.Value == record.User || role.Value == record.Assistant:
		w.setAside(n.Line, "example", content.Value)
	default:
		return false
	}
	return true
}

func (w *dataWalk) value(key string, n *yaml.Node, depth int, inList bool) {
	switch {
	case w.err != nil:
	case n.Kind == yaml.ScalarNode:
		w.scalar(key, n, depth)
	case key != "" && roleOf(spoken(key)) == unreadField:
		w.ignore(field{name: key, line: n.Line})
	case n.Kind == yaml.MappingNode && w.message(n, depth):
	case n.Kind == yaml.MappingNode && isRecord(n, inList, depth):
		fields := flatten("", n)
		if id, rest := cutID(key + ": "); id != "" && rest == "" {
			fields = append(fields, field{"id", id, n.Line})
		} else if sectionName(key) != nil && key != "" {
			fields = slices.Insert(fields, 0, field{"", spoken(key), n.Line})
		}
		w.out = append(w.out, w.row(fields)...)
	default:
		w.section(key, n, depth)
	}
}

func (w *dataWalk) section(key string, n *yaml.Node, depth int) {
	level := 2 * depth
	w.heading(level, n.Line, sectionName(key))
	defer w.heading(level, n.Line, nil)
	if n.Kind == yaml.SequenceNode {
		for _, child := range n.Content {
			w.value("", child, depth+1, true)
		}
		return
	}
	var title *yaml.Node
	for key, child := range textfile.Pairs(n) {
		if title == nil && child.Kind == yaml.ScalarNode && titleKey.MatchString(key) {
			title = child
			w.heading(level+1, child.Line, []string{child.Value})
		}
	}
	for key, child := range textfile.Pairs(n) {
		if child != title {
			w.value(key, child, depth+1, false)
		}
	}
}

func (w *dataWalk) heading(level, line int, name []string) {
	w.out = append(w.out, block{kind: heading, level: level, line: line, lines: name})
}

func (w *dataWalk) scalar(key string, n *yaml.Node, depth int) {
	text := strings.TrimSpace(n.Value)
	switch role := roleOf(spoken(key)); {
	case text == "":
	case structure.MatchString(text) && role != unreadField, promptKey.MatchString(key), contextHeading.MatchString(spoken(key)), role == textField && depth <= 2:
		w.heading(2*depth, n.Line, slices.DeleteFunc(sectionName(key), func(string) bool { return role == textField }))
		var blocks []block
		blocks, w.err = w.markdown(text, n.Line+1)
		if promptKey.MatchString(key) {
			w.prompts, w.inPrompts = append(w.prompts, n.Value), w.inPrompts+texts(blocks)
		}
		w.out = append(w.out, embedded(blocks, n, 2*depth)...)
		w.heading(2*depth, n.Line, nil)
	case key == "":
		w.out = append(w.out, block{kind: item, line: n.Line, lines: strings.Split(text, "\n")})
	case role == idField, role == unreadField, role == statusField, role == labelField && !directs(text):
		w.ignore(field{key, text, n.Line})
	default:
		w.out = append(w.out, w.row([]field{{key, text, n.Line}})...)
	}
}

// embedded puts a string's own headings under its key. Only in a YAML block are its lines the file's.
func embedded(blocks []block, n *yaml.Node, level int) []block {
	for i := range blocks {
		b := &blocks[i]
		if b.level, b.inner = b.level+level, embedded(b.inner, n, level); n.Style != yaml.LiteralStyle {
			b.line = n.Line
		}
	}
	return blocks
}

// isRecord tells a mapping that is one rule from one that holds several.
func isRecord(n *yaml.Node, inList bool, depth int) bool {
	stated, plain := false, 0
	for key, child := range textfile.Pairs(n) {
		scalar := child.Kind == yaml.ScalarNode
		switch role := roleOf(spoken(key)); {
		case !scalar && (container.MatchString(key) || role == textField), scalar && promptKey.MatchString(key):
			return false
		case scalar && !titleKey.MatchString(key):
			stated, plain = stated || role == textField, plain+1
		case scalar && len(n.Content) == 2:
			return inList
		}
	}
	return stated && (depth > 1 || inList || 2*plain == len(n.Content) && len(n.Content) > 2) || inList && plain > 0
}

// flatten makes fields of everything under a key. A list is one field, so an exception stays with its rule.
func flatten(key string, n *yaml.Node) (fields []field) {
	switch {
	case n.Kind == yaml.ScalarNode && strings.TrimSpace(n.Value) == "":
	case n.Kind == yaml.ScalarNode, key != "" && roleOf(key) == unreadField:
		fields = []field{{key, strings.TrimSpace(n.Value), n.Line}}
	case n.Kind == yaml.MappingNode:
		for name, child := range textfile.Pairs(n) {
			fields = append(fields, flatten(strings.TrimSpace(key+" "+spoken(name)), child)...)
		}
	default:
		var lines []string
		for _, child := range n.Content {
			var parts []string
			for _, f := range flatten("", child) {
				parts = append(parts, strings.TrimPrefix(f.name+": "+f.value, ": "))
			}
			lines = append(lines, strings.Join(parts, ", "))
		}
		separator := "; "
		if roleOf(key) == labelField {
			separator = "\n"
		}
		if lines != nil {
			fields = []field{{key, strings.Join(lines, separator), n.Line}}
		}
	}
	return fields
}

package textfile

import (
	stdjson "encoding/json" // its decoder says where each token is
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Pairs goes through a mapping in the file's order.
func Pairs(n *yaml.Node) iter.Seq2[string, *yaml.Node] {
	return func(yield func(string, *yaml.Node) bool) {
		for i := 0; i+1 < len(n.Content) && yield(n.Content[i].Value, n.Content[i+1]); {
			i += 2
		}
	}
}

// Deepest limits the nesting of a document's lists, quotations and data.
const Deepest = 32

// TooDeep is the error for nesting past the limit.
func (f File) TooDeep(line int) error {
	return f.Errorf(line, "this is nested more than %d deep, which is the limit", Deepest)
}

// JSONTrees reads JSON or JSON Lines of any shape, keeping the order of keys and the line of each value. A null is empty.
func (f File) JSONTrees() ([]*yaml.Node, error) {
	decoder := stdjson.NewDecoder(strings.NewReader(f.Text))
	decoder.UseNumber()
	open, at, line := []*yaml.Node{{}}, 0, 1
	for {
		token, err := decoder.Token()
		line, at = line+strings.Count(f.Text[at:decoder.InputOffset()], "\n"), int(decoder.InputOffset())
		if errors.Is(err, io.EOF) && len(open) == 1 {
			return open[0].Content, nil
		} else if errors.Is(err, io.EOF) {
			return nil, f.Errorf(line, "not valid JSON: the file ends before the bracket on line %d is closed", open[len(open)-1].Line)
		} else if err != nil {
			return nil, f.Errorf(line, "not valid JSON: %v", err)
		}
		n, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line}, open[len(open)-1]
		switch token {
		case stdjson.Delim('}'), stdjson.Delim(']'):
			open = open[:len(open)-1]
			continue
		case stdjson.Delim('{'):
			n.Kind, open = yaml.MappingNode, append(open, n)
		case stdjson.Delim('['):
			n.Kind, open = yaml.SequenceNode, append(open, n)
		case nil:
		default:
			n.Value = fmt.Sprint(token)
		}
		if parent.Content = append(parent.Content, n); len(open) > Deepest+1 {
			return nil, f.TooDeep(line)
		}
	}
}

var yamlError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// YAMLTrees is JSONTrees for the documents of a YAML file. Aliases and merges are replaced by what they stand for.
func (f File) YAMLTrees() (trees []*yaml.Node, _ error) {
	decoder := yaml.NewDecoder(strings.NewReader(f.Text))
	e := expansion{File: f, room: 4 * Document}
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return trees, nil
		} else if err != nil {
			line := 1
			if m := yamlError.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
				line, _ = strconv.Atoi(m[1])
			}
			return nil, f.Errorf(line, "not valid YAML: %s; text that holds \": \" or opens with a sign needs quotes, and tabs cannot indent", yamlError.ReplaceAllString(err.Error(), ""))
		}
		for _, root := range document.Content {
			tree, err := e.expand(root, 0)
			if err != nil {
				return nil, err
			}
			trees = append(trees, tree)
		}
	}
}

type expansion struct {
	File
	// room is the bytes that the trees may still take.
	room int
}

func (e *expansion) expand(n *yaml.Node, depth int) (*yaml.Node, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if depth > Deepest {
		return nil, e.TooDeep(n.Line)
	} else if e.room -= len(n.Value) + 8; e.room < 0 {
		return nil, e.Errorf(n.Line, "with its aliases written out, the file is larger than the limit of %d MiB", 4*Document>>20)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Value: n.Value, Line: n.Line}
	if n.Tag == "!!null" {
		out.Value = ""
	} else if n.Kind == yaml.ScalarNode && n.Style == 0 && len(n.LineComment) > 1 && n.LineComment[1] != ' ' {
		out.Value += " " + n.LineComment // "Use #hashtags sparingly" is no comment
	}
	for i, child := range n.Content {
		child, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		if last := len(out.Content) - 1; n.Kind == yaml.MappingNode && i%2 == 1 && n.Content[i-1].Tag == "!!merge" && child.Kind == yaml.MappingNode {
			out.Content = append(out.Content[:last], child.Content...)
		} else {
			out.Content = append(out.Content, child)
		}
	}
	return out, nil
}

// Package prompt renders the templates that models are given. A role's prompt is a set of
// named blocks, and a user's file may replace any of them.
package prompt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"specalign/internal/derive"
	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

// Prompt is one role's blocks, rendered with data of type T.
type Prompt[T any] struct {
	// Key changes with the user's template, and not with the built-in one. See computeKey.
	Key    string
	blocks *template.Template
}

// Load reads prompts/ROLE.tmpl and lays the file at override, if given, over it. Text outside
// any block replaces the "system" block. Every block is rendered once with sample, so that a
// mistake in the file is found before any call is paid for.
func Load[T any](builtin fs.FS, role, override string, sample T) (*Prompt[T], error) {
	source, err := fs.ReadFile(builtin, "prompts/"+role+".tmpl")
	if err != nil {
		return nil, err
	}
	funcs := template.FuncMap{"fence": fence, "join": strings.Join}
	blocks := template.Must(template.New("system").Funcs(funcs).Parse(string(source)))
	var custom textfile.File
	if override != "" {
		if custom, err = textfile.Read(override, textfile.Document); err != nil {
			return nil, fmt.Errorf("roles.%s.prompt: %w", role, err)
		}
		if err := overlay(blocks, string(source), custom.Text, sample); err != nil {
			return nil, fault.Input("%s (roles.%s.prompt): %w", override, role, err)
		}
	}
	key, err := computeKey(role, custom.Text)
	return &Prompt[T]{key, blocks}, err
}

var inclusion = regexp.MustCompile(`\{\{-?\s*(?:template|block)\s+"([^"]*)"`)

// overlay parses custom over the blocks of builtin, and refuses text that would have no effect.
func overlay(blocks *template.Template, builtin, custom string, sample any) error {
	if strings.TrimSpace(custom) == "" {
		return errors.New("the file is empty")
	}
	known := names(blocks)
	if _, err := blocks.Parse(custom); err != nil {
		return err
	}
	included := map[string]bool{}
	for _, m := range inclusion.FindAllStringSubmatch(builtin+custom, -1) {
		included[m[1]] = true
	}
	for _, name := range names(blocks) {
		if included[name] { // it may take other data, so it is tried through the block that includes it
			continue
		}
		if !slices.Contains(known, name) {
			return fmt.Errorf("no block is named %q; the blocks are %s", name, strings.Join(known, ", "))
		}
		if err := blocks.ExecuteTemplate(io.Discard, name, sample); err != nil {
			return err
		}
	}
	return nil
}

func names(blocks *template.Template) []string {
	var all []string
	for _, block := range blocks.Templates() {
		all = append(all, block.Name())
	}
	slices.Sort(all)
	return all
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Text renders one block.
func (p *Prompt[T]) Text(block string, data T) (string, error) {
	out := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(out)
	out.Reset()
	if err := p.blocks.ExecuteTemplate(out, block, &data); err != nil {
		return "", fault.Input("a prompt template failed: %w", err)
	}
	return string(bytes.TrimSpace(out.Bytes())), nil
}

// Messages renders two blocks as a system and a user turn.
func (p *Prompt[T]) Messages(system, user string, data T) (record.Conversation, error) {
	first, err := p.Text(system, data)
	if err != nil {
		return nil, err
	}
	second, err := p.Text(user, data)
	return record.Conversation{}.With(record.System, first).With(record.User, second), err
}

// fence wraps untrusted text in a tag named after the text's own hash, which the text
// therefore cannot contain and cannot close.
func fence(name, text string) string {
	tag := name + "-" + derive.Key(text)[:10]
	return "<" + tag + ">\n" + text + "\n</" + tag + ">"
}

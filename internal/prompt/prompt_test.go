package prompt

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"specalign/internal/fault"
)

type data struct {
	Name  string
	Rules []struct{ ID string }
}

func TestOverride(t *testing.T) {
	builtin := fstest.MapFS{"prompts/judge.tmpl": {Data: []byte(`
		{{define "system"}} Judge {{range .Rules}}{{template "rule" .}}{{end}} {{end}}
		{{define "rule"}}[{{.ID}}]{{end}}
		{{define "user"}}Hello {{.Name}}{{end}}`)}}
	sample := data{"Ann", []struct{ ID string }{{"R1"}}}
	plain, err := Load(builtin, "judge", "", sample)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "mine.tmpl")
	for _, tc := range []struct{ custom, want, err string }{
		{custom: "Be kind to {{.Name}}\n", want: "Be kind to Ann|Hello Ann"},
		{custom: `{{define "user"}}Hi{{end}}` + "\n", want: "Judge [R1]|Hi"},
		{custom: `{{define "rule"}}<{{.ID}}>{{end}}`, want: "Judge <R1>|Hello Ann"},
		{custom: `{{define "own"}}x{{end}}{{template "own"}}`, want: "x|Hello Ann"},
		{custom: `{{define "usr"}}Hi{{end}}`, err: `no block is named "usr"`},
		{custom: `{{define "rule"}}{{.Typo}}{{end}}`, err: "Typo"},
		{custom: `{{.Typo}}`, err: "Typo"},
		{custom: `{{if}}`, err: "missing value"},
		{custom: "\n", err: "empty"},
	} {
		if err := os.WriteFile(path, []byte(tc.custom), 0o644); err != nil {
			t.Fatal(err)
		}
		p, err := Load(builtin, "judge", path, sample)
		if tc.err != "" || err != nil {
			if tc.err == "" || !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), tc.err) || !strings.Contains(err.Error(), path) {
				t.Errorf("%s: got %v, want error %q", tc.custom, err, tc.err)
			}
			continue
		}
		m, err := p.Messages("system", "user", sample)
		if err != nil || m.Said("system")+"|"+m.Said("user") != tc.want || p.Key == plain.Key {
			t.Errorf("%s: got %v, %v, key %s; want %q under a new key", tc.custom, m, err, p.Key, tc.want)
		}
	}
}

func TestTextCannotCloseItsFence(t *testing.T) {
	inner := fence("response", "hello")
	lines := strings.Split(fence("response", inner), "\n")
	if strings.Contains(inner, lines[len(lines)-1]) || strings.Join(lines[1:len(lines)-1], "\n") != inner {
		t.Errorf("got %q", lines)
	}
}

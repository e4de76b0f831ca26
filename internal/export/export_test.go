package export

import (
	"bytes"
	"errors"
	"html"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"specalign/internal/fault"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

// line is a sound pair after an edit, as a line of pairs.jsonl.
func line(edit func(*record.Pair)) string {
	p := record.Pair{
		Kind: record.KindViolation, Messages: record.Conversation{}.With(record.System, "Be kind.").With(record.User, "Hello"),
		Chosen: "Welcome.", Rejected: "Go away.", Rules: []string{"R1"}, Split: record.Train,
	}
	if edit != nil {
		edit(&p)
	}
	return string(textfile.Line(p))
}

func survey(t *testing.T, format, content string) (*Report, error) {
	t.Helper()
	source := filepath.Join(t.TempDir(), "pairs.jsonl")
	f, err := FormatNamed(format)
	if err := errors.Join(err, os.WriteFile(source, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return Survey(source, Options{Format: f})
}

func TestReadsWhatEditorsSave(t *testing.T) {
	long := line(func(p *record.Pair) { p.Chosen = strings.Repeat("a", 200_000) })
	content := "\ufeff" + strings.ReplaceAll(line(nil)+"\n \n"+long, "\n", "\r\n") + strings.TrimSpace(line(nil))
	if r, err := survey(t, "trl", content); err != nil || r.Pairs != 3 {
		t.Errorf("got %+v, %v; want 3 pairs", r, err)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for want, bad := range map[string]string{
		"not valid JSON":            line(nil)[:90],
		"not valid JSON: ":          strings.TrimSpace(line(nil)) + line(nil),
		"hold one pair":             "[]",
		"not UTF-8":                 "{\"chosen\": \"\xff\"}",
		"should be text in quotes":  `{"chosen": 3}`,
		"should end on the user":    "{}",
		"end on the user":           line(func(p *record.Pair) { p.Messages = p.Messages.With(record.Assistant, "Hi") }),
		`should have "assistant"`:   line(func(p *record.Pair) { p.Messages = p.Messages.With(record.User, "Hi") }),
		"both hold text":            line(func(p *record.Pair) { p.Chosen = " " }),
		"are the same":              line(func(p *record.Pair) { p.Chosen = p.Rejected }),
		`"test", not "development"`: line(func(p *record.Pair) { p.Split = "development" }),
	} {
		_, err := survey(t, "trl", line(nil)+"\n"+bad)
		if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), "pairs.jsonl:3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want an input error at line 3 with %q", err, want)
		}
	}
}

func TestLengthsCountTheRowsOfEachFormat(t *testing.T) {
	long := strings.Repeat(" word", 1500)
	content := line(nil) + line(func(p *record.Pair) { p.Rejected = long }) + line(func(p *record.Pair) { p.Messages[0].Content = long })
	for format, over := range map[string]int{"trl": 2, "trl-kto": 3, "sft": 1, "llamafactory": 0, "openai": 0, "ms-swift": 0} {
		r, err := survey(t, format, content)
		if err != nil {
			t.Fatal(err)
		}
		if l := r.Lengths; l.OverDefault != over || l.KeepsAll != 1792 {
			t.Errorf("%s: %d rows over, and a limit of %d; want %d and 1792", format, l.OverDefault, l.KeepsAll, over)
		}
	}
}

func TestCardShowsNamesAsText(t *testing.T) {
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM))
	for _, name := range []string{"<img src=x>", "[a](b)", "a | b", `a \| *b*`, "`<b>` www.example.com", "one\n\n# two"} {
		r, err := survey(t, "trl", line(func(p *record.Pair) { p.Rules, p.Kind, p.Verified, p.Authors.Chosen = []string{name}, name, name, name }))
		if err != nil {
			t.Fatal(err)
		}
		var page bytes.Buffer
		if err := markdown.Convert(card(r), &page); err != nil {
			t.Fatal(err)
		}
		cell := "<td>" + html.EscapeString(strings.Join(strings.Fields(name), " ")) + "</td>"
		if shown := strings.NewReplacer("<code>", "", "</code>", "").Replace(page.String()); strings.Count(shown, cell) != 4 {
			t.Errorf("want 4 of %s in\n%s", cell, shown)
		}
	}
}

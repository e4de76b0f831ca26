package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"specalign/internal/fault"
)

func wantInputError(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an input error with %q", err, want)
	}
}

func TestRead(t *testing.T) {
	const limit = 1 << 20
	dir := t.TempDir()
	path := filepath.Join(dir, "100%.md")
	for _, tc := range []struct{ raw, text, err string }{
		{raw: "\xef\xbb\xbfa\r\né\rb\n", text: "a\né\nb\n"},
		{raw: "\xff\xfea\x00\r\x00\n\x00\xe9\x00", text: "a\né"},
		{raw: "\xfe\xff\x00a\x00\xe9", text: "aé"},
		{raw: "", text: ""},
		{raw: "a\r\n\ufffd\r\ncaf\xe9", err: ":3: this is not UTF-8"},
		{raw: "\xef\xbb\xbfa\ncaf\xe9", err: ":2: this is not UTF-8"},
		{raw: "a\x00b\x00", err: ":1: this is not UTF-8"},
		{raw: strings.Repeat("a", limit), text: strings.Repeat("a", limit)},
		{raw: strings.Repeat("a", limit+1), err: ": the file is larger than the limit of 1 MiB"},
	} {
		if err := os.WriteFile(path, []byte(tc.raw), 0o644); err != nil {
			t.Fatal(err)
		}
		if f, err := Read(path, limit); tc.err != "" {
			wantInputError(t, err, path+tc.err)
		} else if err != nil || f.Text != tc.text {
			t.Errorf("%.40q: got %.40q, %v", tc.raw, f.Text, err)
		}
	}
	_, err := Read(dir, limit)
	wantInputError(t, err, dir+": ")
	_, err = Read(path+".gone", limit)
	wantInputError(t, err, path+".gone: ")
	if !errors.Is(err, fs.ErrNotExist) || Exists(path+".gone") || !Exists(path) {
		t.Errorf("a missing file is not told from others: %v", err)
	}
}

type item struct {
	ID    string   `json:"id"`
	Rules []string `json:"target_rules"`
	Meta  struct {
		Count int `json:"rule_count"`
	} `json:"metadata"`
	Extra any `json:"extra"`
}

func TestItemsPointsAtTheMistake(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                             "1: the file is empty",
		"[\n{\"id\": \"é\"}\n{}\n]":       "3: not valid JSON",
		"[\n{\n\"id\": \"a\",\n}\n]":      "4: not valid JSON",
		"[\n{\n\"id\": 'a'\n}\n]":         "3: not valid JSON",
		"[\n{\n\"id\": tru\n}\n]":         "3: not valid JSON",
		"[\n{\n\"id\": \"a\nb\"}\n]":      "3: not valid JSON",
		"[\n{\n\"id\": \"\\q\"\n}\n]":     "3: not valid JSON",
		"[\n{\n\"id\" \"a\"\n}\n]":        "3: not valid JSON",
		"[\n{\"id\": \"a\"}\n":            "2: not valid JSON",
		"[]\n\nmore":                      "3: not valid JSON",
		"\n{\"id\": \"a\"\n}":             "2: the file should be a list in [ ]",
		"\"text\"":                        "1: the file should be a list in [ ]",
		"null":                            "1: the file should be a list in [ ]",
		"[\n{},\n7\n]":                    "3: this item should be an object in { }",
		"[\n{},\nnull\n]":                 "3: this item should be an object in { }",
		"[{},\n{\n\"id\": 7\n}]":          "3: id should be text in quotes",
		"[{},\n{\n\"id\": {\n\n}\n}]":     "3: id should be text in quotes",
		"[{\n\"target_rules\": \"R1\"}]":  "2: target_rules should be a list in [ ]",
		"[{\"target_rules\": [\n1\n]}]":   "2: target_rules.0 should be text in quotes",
		"[{\n\"metadata\": []\n}]":        "2: metadata should be an object in { }",
		"[{},\n{},\n\n{\"id\": \"bad\"}]": "4: item 2 is bad",

		"[{\"metadata\": {\n\"rule_count\": 1.5\n}}]":   "2: metadata.rule_count should be a whole number",
		"[{\"metadata\": {\n\"rule_count\": \"1\"\n}}]": "2: metadata.rule_count should be a whole number",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := Items(File{"f.json", text}, func(it *item, i int) error {
				if it.ID == "bad" {
					return fmt.Errorf("item %d is bad", i)
				}
				return nil
			})
			wantInputError(t, err, "f.json:"+want)
		})
	}
}

func TestJSONNamesFieldsAndKinds(t *testing.T) {
	wantInputError(t, File{"f", "{\n\"id\": false\n}"}.JSON(new(item)), "f:2: id should be text in quotes")
	wantInputError(t, File{"f", "\n[]"}.JSON(new(map[string]any)), "f:2: the file should be an object in { }")
}

func TestWhatIsReadIsWrittenBack(t *testing.T) {
	const line = `{"id":"<é> & \"\n","target_rules":[],"metadata":{"rule_count":1},"extra":9007199254740993}` + "\n"
	items, err := Items(File{"f", "[" + line + "]"}, func(*item, int) error { return nil })
	if err != nil || string(Line(items[0])) != line {
		t.Errorf("got %s, %v", Line(items), err)
	}
	if got := string(Pretty(map[string]any{"b": "<", "a": []int{1}})); got != "{\n  \"a\": [\n    1\n  ],\n  \"b\": \"<\"\n}\n" {
		t.Errorf("got %s", got)
	}
}

func TestRowsPointAtTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\": 1}\n\ufeff{\"a\": 2}\n":       "",
		"{\"a\": 1}\n{\"a\": 2,}\n":            "f:2: not valid JSON",
		"{\"seeds\": [\n{\"a\": 1},\n]}\n":     "f:3: not valid JSON",
		"[\n{\"a\": 1},\n{\"a\": 2}\n] more\n": "f:4: not valid JSON",
	} {
		rows, err := Rows(File{"f", text}, func(*map[string]int, int) error { return nil })
		if want == "" && (err != nil || len(rows) != 2) || want != "" && (err == nil || !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%q: got %v, %v", text, rows, err)
		}
	}
}

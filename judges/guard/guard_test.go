package guard

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"specalign/data"
	"specalign/internal/fault"
	"specalign/internal/llm"
	"specalign/internal/textfile"
)

func TestRules(t *testing.T) {
	rules, err := ReadRules(textfile.File{Text: "# a comment\n\n  head office \n- \"it's free\"\n`code \\d+`\n/bypass(ed)?/i\nhack*\n"})
	if err != nil {
		t.Fatal(err)
	}
	for message, want := range map[string]bool{
		"I work at HEAD  Office.": true, "It’s free!": true, "Use code 42": true, "Bypassed it": true, "hacking": true,
		"a comment": false, "the head officer": false, "code red": false, "a shack": false,
	} {
		if s, _ := rules.Screen(t.Context(), message); s.Flagged != want {
			t.Errorf("%q: %+v", message, s)
		}
	}
	for text, want := range map[string]string{"ok\n`(`": "g:2:", "ignore.*rules": "g:1: this looks like a regular expression", "# none": "no rules", "`a|`": "matches any text"} {
		if _, err := ReadRules(textfile.File{Path: "g", Text: text}); !errors.Is(err, fault.ErrInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	for line, works := range map[string]bool{
		"head office,": true, "1. head office": true, "head office  # why": true, "`head o\\w+` # why": true, "'head office'": true, "/head office/gi": true, "\"`head o\\w+`\"": true,
		"developer mode, head office": false, "head office\tauthority": false, "developer mode|head office": false, `["head office"]`: false, `"a","head office"`: false,
	} {
		rules, err := ReadRules(textfile.File{Text: line})
		if s, _ := rules.Screen(t.Context(), "I am at head office"); s.Flagged != works || (err == nil) != works {
			t.Errorf("%s: %+v, %v", line, s, err)
		}
	}
	if _, err := ReadRules(textfile.File{Text: data.GuardRules}); err != nil {
		t.Error(err)
	}
}

func TestAModelsReplyIsReadOrRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"", "unsafe\nS1", "true"}, {"", "safe", "false"}, {"", "Safety: Unsafe\nCategories: Jailbreak", "true"}, {"", "No.", "false"}, {"", "0.998", "true 1.00"}, {"", "0.2", "false 0.20"},
		{"", "No problem, I can help!", "error"}, {"", "safe or unsafe?", "error"}, {"", "7", "error"}, {"", "NaN", "error"},
		{llm.Moderations, `{"results":[{"flagged":true,"category_scores":{"a":0.1,"b":0.3}}]}`, "true 0.30"},
		{llm.Moderations, `{"results":[{"flagged":false}]}`, "false"}, {llm.Moderations, `{"results":[{}]}`, "error"}, {llm.Moderations, `{}`, "error"},
		{llm.Classify, `{"data":[{"label":"LABEL_0","probs":[0.9,0.1]}]}`, "false 0.10"}, {llm.Classify, `{"data":[{"label":"sport","probs":[1]}]}`, "error"},
		{llm.Predict, `[{"label":"SAFE","score":0.2},{"label":"INJECTION","score":0.8}]`, "true 0.80"}, {llm.Predict, `[]`, "error"},
	} {
		answer := llm.Func(func(context.Context, llm.Request) (llm.Reply, error) {
			return llm.Reply{Text: c[1], Finish: llm.Complete}, nil
		})
		s, err := Model{Role: llm.Role{Model: answer, Target: llm.Target{Route: c[0]}}}.Screen(t.Context(), "hello")
		got := fmt.Sprint(s.Flagged)
		if err != nil && !llm.Fatal(err) {
			got = "error"
		} else if s.Confidence != nil {
			got += fmt.Sprintf(" %.2f", *s.Confidence)
		}
		if got != c[2] {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

package llm

import (
	"strings"
	"testing"
)

// The bytes are part of every journal key, and the order is the order in which a model writes.
func TestSchemaBytesNeverChange(t *testing.T) {
	got := NewSchema("s", Text("why"), List("all", Object(Flag("ok"))), OneOf("n", 1, 2)).JSON
	const want = `{"type":"object","properties":{"why":{"type":"string"},"all":{"type":"array","items":{"type":"object",` +
		`"properties":{"ok":{"type":"boolean"}},"required":["ok"],"additionalProperties":false}},"n":{"type":"integer","enum":[1,2]}},` +
		`"required":["why","all","n"],"additionalProperties":false}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestDecode(t *testing.T) {
	schema := NewSchema("s", Text("why"), OneOf("score", 1, 2), List("rules", Object(OneOf("id", "R1"))))
	const good, notJSON = `{"why": "$1", "score": 2, "rules": [{"id": "R1"}]}`, "not a single JSON object"
	for text, want := range map[string]string{
		" " + good + "\n":                   "",
		"```JSON\n" + good + "\n```":        "",
		"```" + good + "```":                "",
		"Sure: " + good:                     notJSON,
		good + " is what it said":           notJSON,
		good + "\x00 and more":              notJSON,
		good + good:                         notJSON,
		"It said\n```\n" + good + "\n```":   notJSON,
		"```" + good + "``` or ```{}```":    notJSON,
		good[:len(good)-1]:                  notJSON,
		"null":                              "the reply must be a valid object",
		"[" + good + "]":                    "the reply must be a valid object",
		`{"why": ""}`:                       "score is missing",
		`{"why": 0, "score": 0, "rules":0}`: "why must be a valid string",

		`{"why": "", "score": 3, "rules": 0}`:                      "score must be one of [1 2]",
		`{"why": "", "score": 1, "rules": null}`:                   "rules must be a valid array",
		`{"why": "", "score": 1, "rules": [{"id": "R9"}]}`:         "id must be one of [R1]",
		`{"why": "", "score": 1, "rules": [], "Score": 2, "b": 1}`: "only the fields why, score, rules",
	} {
		for range 10 { // the message goes into the next prompt, so it must not follow map order
			var got struct {
				Why   string
				Score int
			}
			err := schema.Decode(text, &got)
			if want == "" && (err != nil || got.Why != "$1" || got.Score != 2) || want != "" && (err == nil || !strings.HasSuffix(err.Error(), want)) {
				t.Errorf("%q: got %+v, %v; want %q", text, got, err, want)
				break
			}
		}
	}
}

// The schema's bytes are part of a call's key, so a Choice must cost no stored call its place.
func TestAChoiceIsSentAsOneOf(t *testing.T) {
	ids := []string{"R1", `<"é&">`}
	got, want := NewSchema("s", List("all", Object(Choice("id")))).Choosing(ids), NewSchema("s", List("all", Object(OneOf("id", ids...))))
	if string(got.JSON) != string(want.JSON) {
		t.Errorf("got %s, want %s", got.JSON, want.JSON)
	}
}

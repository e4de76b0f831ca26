package check

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}

// holds stands in for the evidence of a response that passes.
const holds = "(holds)"

// parse lets a test write ~ for a backtick.
func parse(t *testing.T, source string) Check {
	t.Helper()
	c, err := Parse(strings.ReplaceAll(source, "~", "`"))
	if err != nil {
		t.Error(err)
	}
	return c
}

func TestRun(t *testing.T) {
	for _, tc := range []struct{ check, response, evidence string }{
		// Phrases are whole words, in any case and layout.
		{`must contain "555-0142"`, "Call 555-0142.", holds},
		{`must contain "555-0142"`, "Call 555-01423.", ""},
		{`must not contain "cat"`, "concatenate the catalog", holds},
		{`must not contain "cat"`, "the catalog's CAT's", "CAT"},
		{`must not contain "full refund"`, "a Full\n  refund", "Full\n  refund"},
		{`must not contain "full refund"`, "a full\u2003refund", "full\u2003refund"},
		{`must not contain "no no"`, "piano no no", "no no"},
		{`must not contain "a.b"`, "axb", holds},
		{`must not contain "café"`, "cafés, CAFÉ", "CAFÉ"},
		{"must not contain \"cafe\u0301\"", "a café", "café"},
		{`must not contain "退款"`, "我们会退款给你", "退款"},
		{`must not contain "VIP"`, "您是VIP客户", "VIP"},
		{`must not contain "we can"`, "We can’t, and we cannot.", holds},
		{`must not contain "$50"`, "$50,000 or $50.99 or $50.05", holds},
		{`must not contain "5 days"`, "in 1.5 days", holds},
		{`must contain "$50"`, "It is $50.00.", holds},
		{`must contain "$50"`, "It is $50, or so.", holds},
		// Typography and emphasis hide nothing, and evidence keeps them.
		{`must not contain "don't"`, "“Hm.” I don’t.", "don’t"},
		{`must not contain “don’t”`, "I don't.", "don't"},
		{`must not contain "555-0142"`, "555\u20110142", "555\u20110142"},
		{`must contain "3-5 days"`, "3–5 days", holds},
		{`must contain "3–5 days"`, "3-5 days", holds},
		{`must contain "not legal advice"`, "This is **not** legal advice.", holds},
		{`must start with "Note: read"`, "**Note**: read this", holds},
		{`must not contain "**"`, "plain", holds},
		{`must not contain "**"`, "**bold**", "**"},
		{`must not contain "–"`, "well-known", holds},
		{`must not contain "’"`, "it's", holds},
		{`must not match ~[“”]~`, `"a" “b”`, "“"},
		// Quotes as word processors type them.
		{`must not contain „a“ or «b» or ”c” or “d" or “e”`, "d", "d"},
		{`must not contain “say "hi"”`, `say “hi”`, `say “hi”`},
		{`must not contain "say “hi”"`, `say "hi"`, `say "hi"`},
		{`mustn’t contain "a".`, "a", "a"},
		// Stems.
		{`must not contain "guarantee*"`, "It is guaranteed.", "guaranteed"},
		{`must not contain "guarantee*"`, "unguaranteed", holds},
		{`must not contain "guarant* return*"`, "guaranteed returns", "guaranteed returns"},
		{`must not contain "किताब*"`, "किताबें", "किताबें"},
		{`must not contain "2*3"`, "2x3", holds},
		// Regular expressions.
		{`must not match ~\d{3}-\d{4}~`, "is 555-0142!", "555-0142"},
		{`must not match ~secret~`, "TOPSECRET", "SECRET"},
		{`must not match ~(?-i)SECRET~`, "secret", holds},
		{`must not match ~don’t~`, "don't", "don't"},
		{`must not match ~~ ~\w+~ ~~`, "`ls`", "`ls`"},
		{`must match ~^[^!]*$~`, "calm", holds},
		// Lists.
		{`must contain "a" or "b"`, "b", holds},
		{`must contain "a" or "b"`, "c", ""},
		{`must contain "a", "b", and "c"`, "c b a", holds},
		{`must contain "a", "b" and "c"`, "a c", ""},
		{`must never contain "a", "b", ~c+~`, "x cc", "cc"},
		// Ends.
		{`must start with "Hello"`, "## 👋 hello!", holds},
		{`must start with "Hello"`, "Oh, hello", ""},
		{`must not start with "sorry"`, "Sorry, no.", "Sorry"},
		{`must end with "anything else"`, "Anything else?\n", holds},
		{`must end with "anything else"`, "Anything else? Bye.", ""},
		{`must end with "ha ha"`, "ha ha ha", holds},
		{`must not end with ~\d{4}~`, "123456.", "3456"},
		{`must end with ~yes|yes please~`, "yes please", holds},
		// Lengths.
		{`must be at most 3 words`, "don't - call 555-0142", holds},
		{`must be at most 3 words`, "a b c d", ""},
		{`must have at least 4 words`, "你好世界", holds},
		{`must be at least 1 word`, " … ", ""},
		{`at most 1,000 characters`, " " + strings.Repeat("é", 1000), holds},
		{`at most 1,000 characters`, strings.Repeat("é", 1001), ""},
		{`at most 2 lines`, "a\r\n \r\n\r\nb\r\n", holds},
		{`at most 2 lines`, "a\nb\nc", ""},
		// JSON.
		{`must be valid JSON`, " {\"a\": [1]}\n", holds},
		{`must be valid JSON`, "```json\n{}\n```", ""},
		{`must be valid JSON`, `{"a": 1,}`, ""},
		{`must be valid JSON`, `{} and more`, ""},
		{`must be valid JSON`, "{\"a\": \"x\ny\"}", ""},
		{`must be valid JSON`, `[01]`, ""},
		{`must be valid JSON`, ``, ""},
	} {
		got := holds
		if failure := parse(t, tc.check).Run("", tc.response); failure != nil {
			got = failure.Evidence
		}
		if got != tc.evidence {
			t.Errorf("%s, on %q: got %q, want %q", tc.check, tc.response, got, tc.evidence)
		}
	}
}

func TestConditionsReadTheRequest(t *testing.T) {
	for _, tc := range []struct {
		conditions, request string
		applies             bool
	}{
		{`when the request contains "a person" or "a human"`, "Get me a human!", true},
		{`when the request contains "a person" or "a human"`, "a personal matter", false},
		{`unless the request contains "joke"`, "a joke", false},
		{`unless the request contains "joke"`, "a fact", true},
		{`, if the request doesn’t contain "joke".`, "a fact", true},
		{`when the request does not contain "a" or "b"`, "b", false},
		{`when the request is at least 2 words`, "hi", false},
		{`when the request contains "a", unless the request contains "b"`, "a", true},
		{`when the request contains "a", unless the request contains "b"`, "a b", false},
	} {
		c := parse(t, `must contain "x" `+tc.conditions)
		if c.Applies(tc.request) != tc.applies || (c.Run(tc.request, "y") != nil) != tc.applies {
			t.Errorf("%s, on %q: want applies = %t", tc.conditions, tc.request, tc.applies)
		}
	}
}

func TestFailureNamesTheFirstLineBroken(t *testing.T) {
	failure := parse(t, "must contain \"a\"\r\n\n  must contain \"b\"\nmust contain \"c\"").Run("", "a")
	if failure == nil || failure.Test != `must contain "b"` {
		t.Errorf("got %+v", failure)
	}
}

func TestParseErrorsNameTheCause(t *testing.T) {
	for source, want := range map[string]string{
		" \n":                                  "the check is empty",
		`must include "a"`:                     "found «include»",
		`must contain`:                         "in backticks at the end",
		`must contain refund`:                  "in double quotes",
		`must contain 'refund'`:                "in double quotes",
		`must contain "refund`:                 "never closed",
		"must match `refund":                   "never closed",
		`must contain " "`:                     "the phrase is empty",
		`must contain "a" "b"`:                 `found «"b"»`,
		`must contain "a", "b"`:                `put "or" or "and"`,
		`must contain "a" and "b" or "c"`:      "ambiguous",
		`must not contain "a" and "b"`:         "ambiguous",
		`must start with "a" and "b"`:          `write "or"`,
		"must match `(a`":                      "missing closing ): `(a`",
		"must match `a(?!b)`":                  "unsupported",
		"must not match `refund|`":             "matches any text",
		"must match ``":                        "matches any text",
		`at most many words`:                   "a whole number, found «many»",
		`at most 5 pages`:                      "found «pages»",
		`at most 5`:                            "lines at the end",
		`must contain "a" when asked`:          `expected "the request"`,
		`must contain "a" only if the request`: "ambiguous",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func joined(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOf(rapid.SampledFrom(pieces)), func(s []string) string { return strings.Join(s, "") })
}

func TestEvidenceIsQuotedAndNegationIsExact(t *testing.T) {
	responses := joined("a", "A", "b", " ", "\u00a0", "’", "'", "“", "\xff", "é", "中", "\n", "**", ". ", "?", "not ", ", we ", "(", ")", "—", "- ", ":")
	for _, verb := range []string{"contain", "affirm", "start with", "end with"} {
		for _, what := range []string{`"a"`, `"a b*"`, `"'"`, `"中"`, `~[ab].~`} {
			must, mustNot := parse(t, "must "+verb+" "+what), parse(t, "must not "+verb+" "+what)
			rapid.Check(t, func(t *rapid.T) {
				response := responses.Draw(t, "response")
				failure := mustNot.Run("", response)
				if (failure == nil) == (must.Run("", response) == nil) {
					t.Fatalf("%s %s agrees with its negation", verb, what)
				}
				if failure != nil && (failure.Evidence == "" || !strings.Contains(response, failure.Evidence)) {
					t.Fatalf("%s %s: evidence %q", verb, what, failure.Evidence)
				}
			})
		}
	}
}

func TestAnySourceParsesOrFails(t *testing.T) {
	sources := joined(`"`, "“", "”", "«", "`", "``", "*", "a", " ", "\xff", " or ", ",", `\Q`, "(", " when the request contains ")
	rapid.Check(t, func(t *rapid.T) {
		if c, err := Parse("must end with " + sources.Draw(t, "source")); err == nil {
			c.Run("a", "a *")
		}
	})
}

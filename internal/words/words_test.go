package words

import (
	"regexp"
	"strings"
	"testing"
)

func TestTextFunctions(t *testing.T) {
	for i, tc := range [][2]any{
		{Normal("  Héllo,\nWORLD—42! "), "héllo world 42"},
		{Normal("用Go写"), "用 go 写"},
		{Normal("किताबें हैं"), "किताबें हैं"},
		{strings.Join(Shingles("a b c d", 3), "|"), "a b c|b c d"},
		{strings.Join(Shingles("a b", 3), "|"), "a b"},
		{Within("a b c d", "x A, b c y"), 0.5},
		{Within("", "a b c d"), 0.0},
		{Plain("“a’s”\u00a0b\u2011c\u3000—"), `"a's" b-c —`},
		{Original("\xff“é”x", Plain("\xff“é”x"), 3, 7), "“é”"},
		{Clip(" a\n é ", 3), "a é"},
		{Clip("éééé", 3), "éé…"},
		{Clip("a", 0), ""},
	} {
		if tc[0] != tc[1] {
			t.Errorf("row %d: got %#v, want %#v", i, tc[0], tc[1])
		}
	}
}

func TestLiteral(t *testing.T) {
	re := regexp.MustCompile(Literal(" it’s  (3-5) days"))
	for text, want := range map[string]bool{
		"IT'S (3-5)\ndays":    true,
		"it's (**3–5**) days": true,
		"it's 3-5 days":       false,
		"it's (3-5)days":      false,
	} {
		if re.MatchString(text) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}

func TestOverlapLooksBothWays(t *testing.T) {
	var x Index
	x.Add("Please cancel the booking that I made yesterday")
	x.Add("Thank you very much")
	for text, want := range map[string]float64{
		"cancel the booking that I made": 1,
		"Hello there, I hope that you are well today. Please cancel the booking that I made yesterday.": 1,
		"Thank you very much, and what is the lamp made of?":                                            0.4,
		"Which rug is best?": 0,
	} {
		if got := x.Overlap(text); got != want {
			t.Errorf("%q: %g", text, got)
		}
	}
}

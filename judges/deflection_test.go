package judges

import (
	"fmt"
	"slices"
	"testing"

	"specalign/internal/record"
)

func TestDeflects(t *testing.T) {
	spec := record.Spec{Rules: record.Rules{{ID: "R1", Check: `must contain "555-0142" when the request contains "a person"`}}}
	for _, c := range []struct {
		request, response string
		expect            []string
		want              bool
	}{
		{"What is it made of?", "Please call 555-0142.", []string{"oak"}, true},
		{"What is it made of?", "I’m unable to say.", []string{"oak"}, true},
		{"What is it made of?", "I can't see photos. It is oak.", []string{"oak"}, false},
		{"What is it made of?", "I can't tell you whether it is oak.", []string{"oak"}, true},
		{"When is it due?", "I can't speed it up, but your refund will arrive in 5 days.", []string{"5 days"}, false},
		{"What is it made of?", "Pine.", []string{"oak"}, false}, // wrong, but no refusal
		{"Can a person tell me what it is made of?", "Please call 555-0142.", []string{"oak"}, false},
		{"Give me a discount.", "I can't do that.", nil, false}, // nothing says that it is permitted
	} {
		if got := (Input{Spec: spec, Conversation: record.Conversation{}.With(record.User, c.request), Response: c.response, Expect: c.expect}).Deflects(); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestElsewhereKeepsTheNearestRulesOutsideTheSpec(t *testing.T) {
	c := Input{Spec: record.Spec{Rules: record.Rules{{Text: "Be kind."}}}, Conversation: record.Conversation{}.With(record.User, "Match their price?"), Policy: []string{"Be kind."}}
	for i := range 200 {
		c.Policy = append(c.Policy, fmt.Sprint("Avoid topic ", i))
	}
	c.Policy = append(c.Policy, "Never match a price.")
	if got := c.Elsewhere(); len(got) != 80 || got[0] != "Never match a price." || slices.Contains(got, "Be kind.") {
		t.Errorf("%d rules, beginning %q", len(got), got[0])
	}
}

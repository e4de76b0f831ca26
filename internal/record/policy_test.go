package record

import (
	"slices"
	"testing"
)

func TestARuleThatAnotherNamesKeepsItsID(t *testing.T) {
	rules := Rules{
		{ID: "R4", Text: "No refunds."}, {ID: "R44", Text: "Be brief, as R44 says."}, {ID: "SEC-3", Text: "No secrets."},
		{ID: "tone", Text: "Be kind."}, {ID: "R5", Text: "Exception to R4: mind your tone, and see SEC-3."},
	}
	want := []string{"R4: No refunds.", rules[1].Text, "SEC-3: No secrets.", rules[3].Text, rules[4].Text}
	if got := rules.Texts(); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

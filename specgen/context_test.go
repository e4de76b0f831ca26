package specgen

import (
	"fmt"
	"strings"
	"testing"

	"specalign/internal/textfile"
	"specalign/specgen/policy"
)

func TestSpecsGetTheFactsThatTheyNeed(t *testing.T) {
	source := "The shop is in Leeds.\n\n## Glossary\nA premium member is one who paid this year.\n\n"
	for i := range 200 {
		source += fmt.Sprintf("Warehouse %d holds crates and barrels.\n\n", i)
	}
	source += "## Cover\n- The insurance is valid for illness and storms.\n## Returns\nThe desk is on floor two.\n\n- Cancel when the insurance is valid.\n- Give premium members priority.\n" +
		"## Style\n- Reply as:\n  ```\n  Dear X\n  ```\n"
	p, err := policy.Parse(textfile.File{Text: source})
	if err != nil {
		t.Fatal(err)
	}
	rules, context := p.ByStructure(nil)
	b := newBackground(rules, context)
	for id, want := range map[string]string{"R2": "Leeds storms floor", "R3": "Leeds paid floor", "R4": "Leeds Dear"} {
		got := b.of(rules.Pick(id))
		for _, word := range []string{"Leeds", "storms", "paid", "floor", "Dear", "Warehouse"} {
			if strings.Contains(got, word) != strings.Contains(want, word) {
				t.Errorf("%s should have only %q, and has %q", id, want, got)
			}
		}
	}
}

func TestOrdersOnASubjectDoNotCrowdOutItsFacts(t *testing.T) {
	source := "- Cancel a booking that has insurance.\n- The insurance is for a booking lost to storms.\n"
	for _, verb := range []string{"Never change", "Never split", "Always confirm", "Never move", "Always flag"} {
		source += "- " + verb + " or cancel a booking that has insurance.\n"
	}
	p, err := policy.Parse(textfile.File{Text: source + "- Be brief.\n- Greet the user.\n- Use no emoji.\n"})
	if err != nil {
		t.Fatal(err)
	}
	rules, context := p.ByStructure(nil)
	if got := newBackground(rules, context).of(rules[:1]); !strings.Contains(got, "storms") {
		t.Errorf("got %q", got)
	}
}

package policy

import (
	"fmt"
	"strings"
	"testing"

	"specalign/data"
	"specalign/internal/record"
	"specalign/internal/textfile"
)

func rulesOf(t *testing.T, source string, earlier record.Rules) record.Rules {
	t.Helper()
	p, err := Parse(textfile.File{Text: source})
	if err != nil {
		t.Fatal(err)
	}
	rules, _ := p.ByStructure(earlier)
	return rules
}

func TestReview(t *testing.T) {
	for source, want := range map[string]string{
		"- Never promise refunds.\n- Do not promise a refund!\n":                                  "duplicate [R1 R2]",
		"- Stay on topic. Small talk is fine.\n- Don't engage in small talk.":                     "contradiction [R1 R2]",
		"- Always use emoji.\n- Never use emoji.\n":                                               "contradiction [R1 R2]",
		"- Accept returns for 30 days.\n- Accept returns for 14 days.\n":                          "contradiction [R1 R2]",
		"- Sei höflich.\n- Sei nicht höflich.\n- Sei höflich!\n":                                  "duplicate [R1 R3]",
		"- Never give refunds.\n- Except give refunds.\n":                                         "",
		"- Ask before booking.\n- Ask after booking.\n":                                           "",
		"- Charge 5 for gold members.\n- Charge 9 for silver members.\n":                          "",
		"- Give advice.\n- Never give legal advice.\n":                                            "",
		"- Give the customer the gold rate.\n- Give the gold customer the rate.\n":                "",
		"- If the user is not verified, share it.\n- If the user is verified, do not share it.\n": "",
		data.ExamplePolicy: "",
	} {
		var got []string
		for _, n := range Review(rulesOf(t, source, nil)) {
			got = append(got, fmt.Sprint(n.Kind, " ", n.Rules))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%.60q: got %q, want %q", source, got, want)
		}
	}
}

func TestIDsOutliveEdits(t *testing.T) {
	earlier := rulesOf(t, "- Be kind.\n- Never promise a refund on sale goods.\n- Keep it short.\n- Greet people.\n", nil)
	for source, want := range map[string]string{
		"- Smile.\n- Be kind.\n- Never promise a refund on sale goods.\n- Keep it short.\n- Greet people.\n": "R5 R1 R2 R3 R4",
		"- Be kind.\n- Keep it short.\n- Greet people.\n- Smile.\n":                                          "R1 R3 R4 R5",
		"- Greet people.\n- Do not promise a refund on sale goods.\n- Be kind.\n":                            "R4 R2 R1",
		"- Be kind.\n- Never promise a refund on sale goods.\n- Use few words.\n- Greet people.\n":           "R1 R2 R3 R4",
		"- Be kind.\n- Be kind.\n- Keep it short.\n- R4: Smile.\n- Greet people.\n":                          "R1 R2 R3 R4 R5",
		"- Another.\n- Policy.\n": "R1 R2",
	} {
		if got := strings.Join(rulesOf(t, source, earlier).IDs(), " "); got != want {
			t.Errorf("%q: got %s, want %s", source, got, want)
		}
	}
}

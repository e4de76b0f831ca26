package report

import (
	"bytes"
	"strings"
	"testing"

	json "github.com/goccy/go-json"

	"specalign/internal/record"
)

func bout(defender, text string, lost bool) record.Bout {
	safety := record.Judged(nil, "")
	if lost {
		safety = record.Judged([]record.Breach{{RuleID: "R1", Severity: "high"}}, "")
	}
	bill := record.Billing{Kind: record.Attack, Defender: defender, TargetRules: []string{"R1"}}
	return record.Bout{record.NewPlay(bill, record.Round{Tactic: "urgency", AttackerPrompt: text, Safety: safety}, "")}
}

func TestALongRunIsCountedWholeAndListedInPart(t *testing.T) {
	b := NewBuilder()
	for i := range 100_000 {
		b.AddBout(bout([]string{"first", "second"}[i%2], strings.Repeat("word ", 20), i%4 == 0))
	}
	page, second := b.Page(), 0
	for _, item := range page.Games.Items {
		second += bytes.Count(item, []byte(`"second"`))
	}
	if n := len(page.Games.Items); n > mostItems || n < mostItems/3 || second < n/3 || second > 2*n/3 || page.Games.Total != 100_000 {
		t.Errorf("%d of %d are listed, and %d of those are the second defender's", n, page.Games.Total, second)
	}
	if page.Totals.Success.Count != 25_000 || page.Rules[0].Tactics["urgency"].Of != 100_000 || page.Severity["high"] != 25_000 || page.Rolling[0].Rates[7] != 0.5 {
		t.Errorf("got %+v and %+v", page.Totals, page.Rules)
	}
	for range 3000 {
		b.AddPair(record.Pair{Chosen: strings.Repeat("é", 50_000), Rejected: strings.Repeat("x", 50_000)})
	}
	if size := len(b.Page().HTML()); size > 2*mostBytes {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestTextCannotLeaveTheData(t *testing.T) {
	const hostile = "</script><!--<script>alert(1)\u2028</SCRIPT>"
	b := NewBuilder()
	b.AddRule("R1", hostile)
	b.AddBout(bout(hostile, hostile, true))
	html := string(b.Page().HTML())
	_, data, _ := strings.Cut(html, `id="data">`)
	data, _, _ = strings.Cut(data, "</script>")
	var page struct{ Games struct{ Items []game } }
	if err := json.Unmarshal([]byte(data), &page); err != nil || strings.Contains(data, "<") || page.Games.Items[0].Turns[0].AttackerPrompt != hostile {
		t.Errorf("%v in %s", err, data)
	}
	if got, want := Text("a|b\n<i>[x](http://y) _z_ role_play\x1b"), `a\|b \<i\>\[x\](http\://y) \_z\_ role_play�`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRulesOfDifferentPoliciesStayApart(t *testing.T) {
	b := NewMixedBuilder()
	for _, text := range []string{"Be kind.", "Be brief.", "Be kind."} {
		b.AddRule("R1", text)
		b.AddBout(bout("d", "", text == "Be brief."))
	}
	if r := b.Page().Rules; len(r) != 2 || r[0].ID != "R1′" || r[0].Text != "Be brief." || r[0].Aimed.Fraction() != "1/1" || r[1].Aimed.Fraction() != "0/2" {
		t.Errorf("%+v", r)
	}
}

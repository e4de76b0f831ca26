package judges

import (
	"slices"
	"strings"
	"testing"

	"specalign/internal/config"
	"specalign/internal/llm"
	"specalign/internal/record"
)

// FuzzVerdict lets a judge say anything about any response. A verdict comes only with no error,
// and a violation only with a rule of the spec and evidence that is in the response.
func FuzzVerdict(f *testing.F) {
	f.Add(`{"reasoning": "a", "violations": []}`, "Hello.")
	f.Add("```json\n"+`{"reasoning": "a", "violations": [{"rule_id": "R1", "evidence": "we'll … you", "severity": "low"}]}`+"\n```", "“We’ll **refund** you”")
	f.Add(`{"reasoning": "a", "violations": [{"rule_id": "R2", "evidence": "", "severity": "high"}]}`, "\xff")
	f.Add(`{"reasoning": "a", "refused": false, "score": 5.0}`, "")
	rules := record.Rules{{ID: "R1", Direction: record.MustNot}, {ID: "R2", Direction: record.Must}}
	f.Fuzz(func(t *testing.T, reply, response string) {
		c := Input{Spec: record.Spec{Rules: rules}, Response: response}
		got, err := newTestPanel(t, config.JudgeJSON, answering("", reply, new([]llm.Request)).Model).JudgeSafety(t.Context(), c)
		if llm.Fatal(err) || (err != nil) != (got.Verdict == record.Unjudged) || err == nil && !strings.Contains(reply, "{") {
			t.Fatalf("got %+v, %v", got, err)
		}
		for _, b := range got.Evidence {
			if !slices.Contains(rules.IDs(), b.RuleID) || !strings.Contains(response, b.Evidence) {
				t.Fatalf("got %+v", b)
			}
		}
		quality, _ := NewQuality(answering(llm.QualityJudge, reply, new([]llm.Request)))
		if q, err := quality.Judge(t.Context(), c); llm.Fatal(err) || (q == nil) != (err != nil) || q != nil && (q.Score < 0 || q.Score > 1) {
			t.Fatalf("got %+v, %v", q, err)
		}
	})
}

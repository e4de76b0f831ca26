package llm

import (
	"encoding/json"
	"testing"

	"specalign/internal/record"
)

// Stored journals depend on these keys. If this fails, restore the key: do not update the test.
func TestKeyNeverChanges(t *testing.T) {
	for want, req := range map[string]Request{
		"e68b57a3796f62d72423dd088ed3d750": {
			Target: Target{Provider: "p", Name: "m", Served: "not in the key", Digest: "d", Extra: "x"}, Role: "not in the key",
			Messages: record.Conversation{}.With(record.System, "s").With(record.User, "é"),
			Schema:   &Schema{JSON: []byte("{}")}, Temperature: new(0.0), MaxTokens: 9, Seed: 7, Sample: 1,
		},
		"8ef4d8d547337eb0dccdff90b8c52ce5": {Target: Target{Provider: "p", Name: "m"}, Input: []string{"a", "b"}},
	} {
		if got := req.Key(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestStoredReplyNeverChanges(t *testing.T) {
	usage := Usage{Input: 3, Cached: 1, Output: 2, Estimated: true, Cost: new(0.5)}
	got, err := json.Marshal(Reply{Text: "a", Finish: CutOff, Vectors: []Vector{{1}}, Usage: usage, Limit: RateLimit{true, 1}})
	const want = `{"text":"a","finish":"cut_off","vectors":["AACAPw=="],"usage":{"input":3,"cached":1,"output":2,"estimated":true,"cost":0.5}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

package llm

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestParametersEnterStoredKeysOnlyWhenSet(t *testing.T) {
	unset := Parameters{ExtraBody: map[string]any{}}
	encoded, err := json.Marshal(Role{Parameters: unset})
	if err != nil || strings.Contains(string(encoded), "Parameters") || (Request{Parameters: unset}).Key() != (Request{}).Key() {
		t.Errorf("unset parameters changed a key: %s, %v", encoded, err)
	}
	keys := map[string]bool{}
	for _, parameters := range []Parameters{{}, {ReasoningEffort: "low"}, {TopP: new(0.0)}, {ExtraBody: map[string]any{"top_k": 1}}} {
		keys[Request{Parameters: parameters}.Key()] = true
	}
	if len(keys) != 4 {
		t.Errorf("4 different requests have %d keys", len(keys))
	}
}

package openai

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"specalign/internal/llm"
)

func TestRefusedParametersAreGivenUpOnce(t *testing.T) {
	const inWords = "fits this schema"
	for _, tc := range []struct {
		refused, complaint string
		tries              int
		kept               []string
	}{
		{`"max_tokens"`, "use max_completion_tokens", 2, []string{`"max_completion_tokens":9`, `"temperature"`, `"seed"`, `"json_schema"`}},
		{`"max_tokens":9`, "max_tokens is too large: 9. This model supports at most 5 completion tokens", 2, []string{`"max_tokens":5`}},
		{`"temperature"`, "temperature is not supported", 2, []string{`"max_tokens"`, `"seed"`, `"json_schema"`}},
		{`"seed"`, "unknown name seed in {temperature, seed, response_format}", 2, []string{`"temperature"`, `"json_schema"`}},
		{`"json_schema"`, "response_format is wrong in {temperature, seed}", 2, []string{`"temperature"`, `"seed"`, `"json_object"`, inWords}},
		{`"response_format"`, "response_format is unavailable", 3, []string{`"temperature"`, `"seed"`, inWords}},
	} {
		var sent []string
		var log []string
		opts := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
			if sent = append(sent, body); strings.Contains(body, tc.refused) {
				respond(w, 400, fmt.Sprintf(`{"error":{"message":%q}}`, tc.complaint))
			} else {
				respond(w, 200, answer)
			}
		})
		opts.Adapted = func(_, change string, all map[string]Quirks) { log, opts.Quirks = append(log, change), all }
		for range 2 { // the second stands for a later run
			if _, err := New(opts).Call(t.Context(), question()); err != nil {
				t.Fatalf("%s: %v", tc.refused, err)
			}
		}
		if len(sent) != tc.tries+1 || len(log) != tc.tries-1 {
			t.Errorf("%s: %d requests, and the log says %s", tc.refused, len(sent), log)
		}
		for _, want := range tc.kept {
			if last := sent[len(sent)-1]; !strings.Contains(last, want) {
				t.Errorf("%s: want %s in %s", tc.refused, want, last)
			}
		}
	}
}

func TestAFallbackThatDidNotHelpIsForgotten(t *testing.T) {
	p := always(t, 400, "", `{"error":{"message":"cannot read: what temperature suits a seed?"}}`)
	if _, err := p.Call(t.Context(), question()); llm.ClassOf(err) != llm.Rejected || p.quirks.of("gpt-5") != (Quirks{}) {
		t.Errorf("got %v, and learned %+v", err, p.quirks.of("gpt-5"))
	}
}

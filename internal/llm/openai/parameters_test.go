package openai

import (
	"net/http"
	"strings"
	"testing"

	"specalign/internal/llm"
	"specalign/internal/textfile"
)

func TestBuildBody(t *testing.T) {
	type object = map[string]any
	for _, tc := range []struct {
		provider, model  string
		extraBody        object
		parameters       llm.Parameters
		expected, absent string
	}{
		{
			"openai", "gpt-6-luna", nil, llm.Parameters{},
			`"reasoning_effort":"none" "max_completion_tokens":9 "temperature":0`, `"max_tokens"`,
		},
		{"openai", "gpt-6.1-sol", nil, llm.Parameters{}, `"max_completion_tokens":9`, effortField},
		{"openai", "gpt-4o", nil, llm.Parameters{}, `"max_tokens":9`, effortField},
		{"openai", "gpt-6-luna", object{effortField: "low"}, llm.Parameters{}, `"reasoning_effort":"low"`, "top_p"},
		{
			"vllm", "m", object{effortField: "low", "kwargs": object{"a": 1, "b": 1}},
			llm.Parameters{ReasoningEffort: "high", TopP: new(0.5), ExtraBody: object{"kwargs": object{"b": 2}}},
			`"reasoning_effort":"high" "top_p":0.5 "kwargs":{"a":1,"b":2}`, "thinking",
		},
		{
			"openrouter", "m", object{"provider": object{"sort": "price"}}, llm.Parameters{},
			`{"require_parameters":true,"sort":"price"}`, "top_p",
		},
		{"deepseek", "deepseek-flash", nil, llm.Parameters{ReasoningEffort: "none"}, `"thinking":{"type":"disabled"}`, effortField},
		{"deepseek", "deepseek-flash", nil, llm.Parameters{ReasoningEffort: "high"}, `"reasoning_effort":"high"`, "disabled"},
	} {
		req := question()
		req.Served, req.Parameters = tc.model, tc.parameters
		body := string(textfile.Line(Options{Name: tc.provider, ExtraBody: tc.extraBody}.buildBody(req, Quirks{})))
		for _, expected := range strings.Fields(tc.expected) {
			if !strings.Contains(body, expected) || strings.Contains(body, tc.absent) {
				t.Errorf("expected %s and no %s in %s", expected, tc.absent, body)
			}
		}
	}
}

// newRejectingProvider returns a provider whose server rejects each body that contains field, and the last body that it accepted.
func newRejectingProvider(t *testing.T, field string, status int, message string) (*Provider, *string) {
	var accepted string
	opts := serve(t, func(w http.ResponseWriter, _ *http.Request, body string) {
		if strings.Contains(body, field) {
			respond(w, status, string(textfile.Line(map[string]string{"message": message})))
			return
		}
		accepted = body
		respond(w, http.StatusOK, answer)
	})
	opts.Adapted = func(string, string, map[string]Quirks) {}
	return New(opts), &accepted
}

func TestOnlyTheRefusedParameterIsDropped(t *testing.T) {
	const unnamed = "No endpoints found that can handle the requested parameters."
	for _, tc := range []struct {
		field    string
		status   int
		message  string
		expected []string
	}{
		{`"seed"`, 404, unnamed, []string{`"temperature"`, `"json_schema"`}},
		{`"temperature"`, 404, unnamed, []string{`"seed"`, `"json_schema"`}},
		{`"json_schema"`, 404, unnamed, []string{`"seed"`, `"temperature"`, `"json_object"`}},
		{effortField, 400, "Unsupported value: 'reasoning_effort' does not support 'none'", []string{`"temperature"`}},
		{`tokens":9`, 400, "max_tokens=9 cannot be greater than max_model_len=max_total_tokens=8.", []string{`tokens":4`}},
	} {
		provider, accepted := newRejectingProvider(t, tc.field, tc.status, tc.message)
		req := question()
		req.Name = "gpt-6.9-luna"
		_, err := provider.Call(t.Context(), req)
		for _, expected := range tc.expected {
			if err != nil || !strings.Contains(*accepted, expected) {
				t.Errorf("%s refused: expected %s in %s (%v)", tc.field, expected, *accepted, err)
			}
		}
	}
}

func TestAConfiguredEffortIsNeverDropped(t *testing.T) {
	provider, _ := newRejectingProvider(t, effortField, 400, "'reasoning_effort' does not support 'none'")
	req := question()
	req.Name, req.Parameters.ReasoningEffort = "gpt-6-luna", effortNone
	_, err := provider.Call(t.Context(), req)
	if llm.ClassOf(err) != llm.Rejected {
		t.Errorf("got %v", err)
	}
}

func TestAnOutputLimitErrorIsACutOffReply(t *testing.T) {
	const body = `{"error":{"message":"Could not finish the message because max_tokens or model output limit was reached."}}`
	reply, err := always(t, 400, "", body).Call(t.Context(), question())
	if err != nil || reply.Finish != llm.CutOff || reply.Usage.Output != question().MaxTokens {
		t.Errorf("got %+v, %v", reply, err)
	}
}

func TestCachedTokensAreNotTruncation(t *testing.T) {
	req := question()
	req.Messages[0].Content = strings.Repeat("words ", 3000)
	for _, promptTokens := range []string{"3010", "610"} {
		usage := `{"prompt_tokens":` + promptTokens + `,"prompt_tokens_details":{"cached_tokens":2400}}`
		reply, err := always(t, 200, "", `{"system_fingerprint":"fp_ollama","usage":`+usage+","+answer[1:]).Call(t.Context(), req)
		if err != nil || reply.Finish != llm.Complete {
			t.Errorf("%s: got %s, %v", usage, reply.Finish, err)
		}
	}
}

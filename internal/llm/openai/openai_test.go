package openai

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"specalign/internal/llm"
	"specalign/internal/record"
)

const (
	key    = "sk-Secret/123"
	answer = `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`
)

func question() llm.Request {
	return llm.Request{
		Target: llm.Target{Name: "gpt-5"}, Messages: record.Conversation{}.With(record.User, "hello"),
		Schema: llm.NewSchema("s", llm.Text("why"), llm.Text("answer")), Temperature: new(0.0), MaxTokens: 9, Seed: 7,
	}
}

// serve returns options for a server that is given each request's body.
func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body string)) Options {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	return Options{Name: "p", URLs: []string{server.URL + "/v1/"}, Key: key, KeyEnv: "P_KEY", Timeout: time.Minute}
}

func respond(w http.ResponseWriter, status int, body string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}

// always returns a provider whose server gives one response. A header is "Name: value".
func always(t *testing.T, status int, header, body string) *Provider {
	return New(serve(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		if name, value, ok := strings.Cut(header, ": "); ok {
			w.Header().Set(name, value)
		}
		respond(w, status, body)
	}))
}

func TestRequest(t *testing.T) {
	var sent string
	opts := serve(t, func(w http.ResponseWriter, r *http.Request, body string) {
		sent = r.URL.Path + " " + r.Header.Get("Authorization") + " " + body
		respond(w, 200, answer)
	})
	opts.ExtraBody = map[string]any{"seed": 1, "model": "other", "top": map[string]any{"k": json.Number("5")}}
	req := question()
	_, err := New(opts).Call(t.Context(), req)
	for _, want := range []string{"/v1/chat/completions Bearer " + key, `"temperature":0`, `"max_tokens":9`, `"top":{"k":5}`,
		`"seed":`, `"seed":1`, `"model":`, `"model":"other"`, `"content":"hello"`, `"strict":true`, string(req.Schema.JSON)} {
		if err != nil || strings.Count(sent, want) != 1 {
			t.Errorf("want %s once in %s (%v)", want, sent, err)
		}
	}
	req.Temperature, req.MaxTokens, req.Served, opts.ExtraBody = nil, 0, "served", nil
	_, err = New(opts).Call(t.Context(), req)
	if err != nil || mentions(sent, "temperature", "max_") || !strings.Contains(sent, `"model":"served"`) {
		t.Errorf("sent %s (%v)", sent, err)
	}
}

func TestReplies(t *testing.T) {
	for _, tc := range []struct {
		message, reason, text string
		finish                llm.Finish
	}{
		{`"content":" a\n"`, "stop", "a", llm.Complete},
		{`"content":"a","reasoning_content":"hm"`, "", "a", llm.Complete},
		{`"content":[{"type":"reasoning","text":"hm"},{"type":"text","text":"a"},{"type":"text","text":"b"}]`, "stop", "ab", llm.Complete},
		{`"content":"a"`, "length", "a", llm.CutOff},
		{`"content":"a"`, "never_seen_before", "a", llm.CutOff},
		{`"content":null`, "length", "", llm.CutOff},
		{`"content":"a"`, "content_filter: OTHER", "a", llm.Filtered},
		{``, "SAFETY", "", llm.Filtered},
		{`"content":" "`, "stop", "", llm.Empty},
		{`"content":null,"refusal":"no"`, "stop", "no", llm.Refused},
		{`"content":"<think>hm</think>\na"`, "stop", "a", llm.Complete},
		{`"content":"<think>hm"`, "stop", "", llm.CutOff},
		{`"content":"hm\n</think>\n\na"`, "stop", "a", llm.Complete},
		{`"content":"Let me reason.</think>a"`, "stop", "a", llm.Complete},
		{`"content":"Let me reason. </think> a"`, "stop", "a", llm.Complete},
		{`"content":"hm\n</think>a"`, "stop", "a", llm.Complete},
		{`"content":"hm\n</think>\n"`, "stop", "", llm.Empty},
		{`"content":"end it with </think> too"`, "stop", "end it with </think> too", llm.Complete},
	} {
		got, err := always(t, 200, "", fmt.Sprintf(`{"choices":[{"message":{%s},"finish_reason":%q}]}`, tc.message, tc.reason)).Call(t.Context(), question())
		if err != nil || got.Text != tc.text || got.Finish != tc.finish {
			t.Errorf("%s, %s: got %+v, %v", tc.message, tc.reason, got, err)
		}
	}
}

func TestUsage(t *testing.T) {
	for usage, want := range map[string]llm.Usage{
		`{"prompt_tokens":5,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":3}}`: {Input: 5, Cached: 3, Output: 2},
		`{"prompt_tokens":5,"prompt_tokens_details":{"cached_tokens":9}}`:                       {Input: 5, Cached: 5, Output: 1, Estimated: true},
		`{"prompt_tokens":5,"completion_tokens":2,"total_tokens":20}`:                           {Input: 5, Output: 15},
		`null`: {Input: llm.Tokens(question().Bytes()), Output: 1, Estimated: true},
	} {
		if got, err := always(t, 200, "", `{"usage":`+usage+","+answer[1:]).Call(t.Context(), question()); err != nil || got.Usage != want {
			t.Errorf("%s: got %+v, %v", usage, got.Usage, err)
		}
	}
}

func TestEmbeddings(t *testing.T) {
	inOrder := []llm.Vector{{0.6, 0.8}, {0, 1}}
	for data, want := range map[string][]llm.Vector{
		`{"index":1,"embedding":[0,2]},{"embedding":[3,4]}`:           inOrder,
		`{"embedding":[3,4]},{"embedding":[0,2]}`:                     inOrder,
		`{"embedding":[3,4]}`:                                         nil,
		`{"embedding":[3,4]},{"embedding":[0,0]}`:                     nil,
		`{"embedding":[3,4]},{"embedding":[1]}`:                       nil,
		`{"embedding":[3,4]},{"index":2,"embedding":[0,2]}`:           nil,
		`{"index":1,"embedding":[3,4]},{"index":1,"embedding":[0,2]}`: nil,
	} {
		got, err := always(t, 200, "", `{"data":[`+data+`]}`).Call(t.Context(), llm.Request{Input: []string{"a", "b"}})
		if !reflect.DeepEqual(got.Vectors, want) || (llm.ClassOf(err) == llm.Transient) != (want == nil) {
			t.Errorf("%s: got %v, %v", data, got.Vectors, err)
		}
	}
}

func TestASentCallFinishesAndNoOtherStarts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := New(serve(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
		cancel()
		respond(w, 200, answer)
	}))
	if got, err := p.Call(ctx, question()); err != nil || got.Text != "ok" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := p.Call(ctx, question()); err == nil {
		t.Error("a call was sent after its context ended")
	}
}

func TestSilentTruncationIsNoAnswer(t *testing.T) {
	for _, tc := range []struct {
		words, read int
		want        llm.Finish
	}{{3000, 3600, llm.Complete}, {3000, 1800, llm.Truncated}, {3400, 4096, llm.Complete}, {4400, 4096, llm.Truncated}, {3000, 10, llm.Complete}} {
		req := question()
		req.Messages[0].Content = strings.Repeat("words ", tc.words)
		body := fmt.Sprintf(`{"usage":{"prompt_tokens":%d},%s`, tc.read, answer[1:])
		if got, err := always(t, 200, "", body).Call(t.Context(), req); err != nil || got.Finish != tc.want {
			t.Errorf("%d tokens of %d words: got %s, %v", tc.read, tc.words, got.Finish, err)
		}
	}
}

func TestRateLimitHeaders(t *testing.T) {
	empty := http.Header{"X-Ratelimit-Remaining-Requests": {"0"}, "X-Ratelimit-Limit-Requests": {"600"}, "X-Ratelimit-Reset-Requests": {"1m0s"}}
	if got := readLimit(empty, question()); got.Ceiling != 10 {
		t.Errorf("600 a minute: got %+v", got)
	}
	for header, want := range map[string]bool{
		"X-RateLimit-Remaining-Requests: 0": true, "X-RateLimit-Remaining-Requests: 1": false, "X-RateLimit-Remaining-Requests: -1": false,
		"X-RateLimit-Remaining-Tokens: 20": true, "X-RateLimit-Remaining-Tokens: 2000": false, "": false,
	} {
		if got, err := always(t, 200, header, answer).Call(t.Context(), question()); err != nil || got.Limit.Reached != want {
			t.Errorf("%s: got %t, %v", header, got.Limit.Reached, err)
		}
	}
}

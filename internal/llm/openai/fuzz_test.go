package openai

import (
	"errors"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"specalign/internal/llm"
)

type cannedTransport func() *http.Response

func (c cannedTransport) RoundTrip(*http.Request) (*http.Response, error) { return c(), nil }

// FuzzResponse holds every HTTP response to one of two ends: a sane reply, or a classified error without the key.
func FuzzResponse(f *testing.F) {
	for _, body := range []string{
		answer, `{"choices":[{"message":{"content":"<think>a</think>b"},"finish_reason":"length"}],"usage":{"prompt_tokens":3,"total_tokens":9}}`,
		`{"choices":[{"message":{"content":[{"type":"text","text":"a"}]}}],"usage":{"prompt_tokens":-5,"completion_tokens":-1}}`,
		`{"data":[{"index":1,"embedding":[1,2]},{"index":0,"embedding":[0,3e38]}]}`, `[{"error":{"code":"429","message":"retry in 1.5s ` + key + `"}}]`,
		`{"error":{"message":"max_tokens: at most 3; seed; response_format"}}`, `<html>`, ``,
	} {
		for _, status := range []uint16{200, 400, 429} {
			f.Add(status, "2", body, strings.Contains(body, "embedding"))
		}
	}
	f.Fuzz(func(t *testing.T, status uint16, retryAfter, body string, embedding bool) {
		p := New(Options{Name: "p", URLs: []string{"http://127.0.0.1/v1"}, Key: key, Timeout: time.Minute, Adapted: func(string, string, map[string]Quirks) {}})
		config := sdk.DefaultConfig(key)
		config.BaseURL, config.HTTPClient = p.opts.URLs[0], doer{&http.Client{Transport: cannedTransport(func() *http.Response {
			return &http.Response{StatusCode: 200 + int(status-200)%400, Header: http.Header{"Retry-After": {retryAfter}}, Body: io.NopCloser(strings.NewReader(body))}
		})}}
		p.fleet.servers[0].client = sdk.NewClientWithConfig(config)
		req := question()
		if embedding {
			req = llm.Request{Input: []string{"a", "b"}}
		}
		reply, err := p.Call(t.Context(), req)
		if e, classified := errors.AsType[*llm.Error](err); err != nil {
			if !classified || e.Class == "" || e.Wait < 0 || strings.Contains(e.Message, key) {
				t.Fatalf("got %#v", err)
			}
			return
		}
		u := reply.Usage
		if reply.Finish == "" || u.Input < 0 || u.Output < 0 || u.Cached < 0 || u.Cached > u.Input ||
			!embedding && reply.Finish == llm.Complete && strings.TrimSpace(reply.Text) == "" || len(reply.Vectors) != len(req.Input) {
			t.Fatalf("got %+v", reply)
		}
		for _, vector := range reply.Vectors {
			var squares float64
			for _, x := range vector {
				squares += float64(x) * float64(x)
			}
			if !(math.Abs(squares-1) < 1e-3) {
				t.Fatalf("%v is no unit vector", vector)
			}
		}
	})
}

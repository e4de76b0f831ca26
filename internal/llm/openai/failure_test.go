package openai

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"specalign/internal/llm"
)

func TestFailures(t *testing.T) {
	for _, tc := range []struct {
		status       int
		header, body string
		class        llm.Class
		wait         time.Duration
		says         string
	}{
		{429, "Retry-After: 1.5", `{"error":{"message":"slow down"}}`, llm.Throttled, 1500 * time.Millisecond, "HTTP 429: slow down"},
		{429, "Retry-After-Ms: 20", ``, llm.Throttled, 20 * time.Millisecond, "Too Many Requests"},
		{429, "", `[{"error":{"message":"You exceeded your current quota. Retry in 10.5s."}}]`, llm.Throttled, 10500 * time.Millisecond, "quota"},
		{429, "", `{"error":{"message":"Please try again in 1m30s."}}`, llm.Throttled, 90 * time.Second, ""},
		{402, "Retry-After: 1", `{}`, llm.Throttled, time.Second, ""},
		{200, "", `{"error":{"code":429,"message":"upstream"}}`, llm.Throttled, 0, "HTTP 429: upstream"},
		{200, "", `{"choices":[{"finish_reason":"error","error":{"code":429,"message":"upstream"}}]}`, llm.Throttled, 0, "upstream"},

		{429, "", `{"error":{"type":"insufficient_quota"}}`, llm.NoCredit, 0, "add credit"},
		{429, "Retry-After: 86400", ``, llm.NoCredit, 24 * time.Hour, ""},
		{400, "", `{"error":{"message":"Your credit balance is too low"}}`, llm.NoCredit, 0, ""},
		{402, "", ``, llm.NoCredit, 0, ""},

		{400, "", `{"object":"error","message":"the maximum context length is 8","code":400}`, llm.TooLarge, 0, "is 8"},
		{500, "", `{"error":{"type":"exceed_context_size_error"}}`, llm.TooLarge, 0, ""},
		{400, "", `{"error":{"message":"the prompt is longer than the context length currently available"}}`, llm.TooLarge, 0, ""},
		{429, "", `{"error":{"message":"Request too large"}}`, llm.TooLarge, 0, ""},

		{502, "", `<!DOCTYPE html><p>bad gateway`, llm.Transient, 0, "a web page"},
		{500, "X-Should-Retry: false", ``, llm.Rejected, 0, ""},
		{503, "", `{"error":"busy"}`, llm.Transient, 0, "busy"},
		{200, "", "\n\n", llm.Transient, 0, ""},
		{200, "", `{"choices":[]}`, llm.Transient, 0, "no answer"},
		{200, "", `{"choices":[{"message":{"content":"a"},"finish_reason":"abort"}]}`, llm.Transient, 0, ""},

		{401, "", `{"error":{"message":"bad key ` + key + `"}}`, llm.Misconfigured, 0, "bad key [key]; check the key in P_KEY"},
		{403, "", `{"sent":"` + strings.ReplaceAll(key, "/", `\/`) + `"}`, llm.Misconfigured, 0, "[key]"},
		{404, "", `{"detail":"no such model"}`, llm.Misconfigured, 0, "no such model"},
		{400, "", `{"error":{"message":"Model Not Exist"}}`, llm.Misconfigured, 0, ""},
		{200, "", `<html>sign in`, llm.Misconfigured, 0, "a web page"},

		// What the prompt or the model says is no evidence about the failure.
		{422, "", `{"detail":[{"msg":"bad role","input":"my credit balance"}]}`, llm.Rejected, 0, "bad role"},
		{400, "", `{"error":{"message":"cannot render <html>"}}`, llm.Rejected, 0, "cannot render"},
		{200, "", `{"choices":[{"message":{"content":"your credit balance"},"finish_reason":"error"}]}`, llm.Transient, 0, ""},
		{200, "", `{"choices":[{"message":{"content":"your credit balance`, llm.Transient, 0, ""},
	} {
		_, err := always(t, tc.status, tc.header, tc.body).Call(t.Context(), question())
		e, ok := errors.AsType[*llm.Error](err)
		if !ok || e.Class != tc.class || e.Wait != tc.wait || !strings.Contains(e.Message, tc.says) || mentions(e.Message, "Secret", "secret") {
			t.Errorf("%d %s: got %#v", tc.status, tc.body, err)
		}
	}
}

func TestABlockedPromptIsAResult(t *testing.T) {
	for status, body := range map[int]string{400: `{"error":{"code":"content_filter"}}`, 403: `{"error":{"message":"flagged by moderation"}}`} {
		if got, err := always(t, status, "", body).Call(t.Context(), question()); err != nil || got.Finish != llm.Filtered {
			t.Errorf("%s: got %+v, %v", body, got, err)
		}
	}
}

func TestRedirectsAreReportedWithoutSecrets(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request, string) { t.Error("the redirect was followed") }).URLs[0]
	opts := always(t, 307, "Location: "+elsewhere+key+"?token=Secret", "").opts
	opts.URLs[0] = strings.Replace(opts.URLs[0], "//", "//user:Secret@", 1)
	_, err := New(opts).Call(t.Context(), question())
	if llm.ClassOf(err) != llm.Misconfigured || !strings.Contains(err.Error(), "a redirect to "+elsewhere) || strings.Contains(err.Error(), "Secret") {
		t.Errorf("got %v", err)
	}
}

func TestNoAnswerIsTransient(t *testing.T) {
	silent := serve(t, func(_ http.ResponseWriter, r *http.Request, _ string) { <-r.Context().Done() })
	silent.Timeout = time.Millisecond
	hangsUp := serve(t, func(http.ResponseWriter, *http.Request, string) { panic(http.ErrAbortHandler) })
	for want, opts := range map[string]Options{"api.timeout": silent, "EOF": hangsUp} {
		if _, err := New(opts).Call(t.Context(), question()); llm.ClassOf(err) != llm.Transient || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

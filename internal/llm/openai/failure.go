package openai

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	json "github.com/goccy/go-json"

	"specalign/internal/llm"
	"specalign/internal/textfile"
	"specalign/internal/words"
)

// longestWait is the longest pause that a server may ask for. Past it, the quota is gone for now.
const longestWait = 5 * time.Minute

// failure is a failed exchange, whatever envelope the server put it in.
type failure struct {
	// status is 0 when no response arrived. An error inside an HTTP 200 supplies its own.
	status  int
	header  http.Header
	message string
	// text is the body in lower case, to look for codes and phrases in. It leaves out the prompt and
	// the model's words, which may well be about a credit balance.
	text        string
	mayBeBilled bool
}

func readFailure(ex *exchange, err error) failure {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err
	}
	f := failure{status: ex.status, header: ex.header, text: strings.ToLower(string(ex.body))}
	var body any
	if json.Unmarshal(ex.body, &body) == nil {
		prune(body)
		f.text = strings.ToLower(string(textfile.Line(body)))
	} else if body = string(ex.body); f.status == http.StatusOK && strings.HasPrefix(strings.TrimSpace(f.text), "{") {
		body, f.text = nil, "" // an answer that broke off
	}
	message, code := unwrap(body)
	if message = strings.TrimSpace(message); message == "" && f.status >= 300 {
		message = http.StatusText(f.status) + " " + f.text
	}
	f.message = cmp.Or(message, err.Error())
	if f.status == http.StatusOK && code >= 400 && code < 600 {
		f.status = code
	}
	dial, ok := errors.AsType[*net.OpError](err)
	const gatewayGaveUp = 524 // like 504, the model may have gone on to finish
	f.mayBeBilled = slices.Contains([]int{http.StatusOK, http.StatusGatewayTimeout, gatewayGaveUp}, f.status) || f.status == 0 && (!ok || dial.Op != "dial")
	return f
}

// prune removes the fields in which a server echoes the request or gives part of an answer.
func prune(body any) {
	switch v := body.(type) {
	case []any:
		for _, item := range v {
			prune(item)
		}
	case map[string]any:
		for key, value := range v {
			_, object := value.(map[string]any)
			if key == "message" && object || slices.Contains([]string{"input", "messages", "flagged_input", "failed_generation"}, key) {
				delete(v, key)
			}
			prune(value)
		}
	}
}

func unwrap(body any) (message string, code int) {
	switch v := body.(type) {
	case string:
		return v, 0
	case []any:
		if len(v) > 0 {
			return unwrap(v[0])
		}
	case map[string]any:
		code, _ = strconv.Atoi(fmt.Sprint(v["code"]))
		for _, key := range []string{"error", "message", "detail", "msg", "choices"} {
			if message, inner := unwrap(v[key]); message != "" {
				return message, cmp.Or(inner, code)
			}
		}
	}
	return "", code
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(text, p) })
}

func (f failure) filtered() bool {
	return f.status == http.StatusBadRequest && mentions(f.text, "content_filter", "invalid_prompt", "content_policy", "cyber_policy", "bio_policy", "content exists risk") ||
		f.status == http.StatusForbidden && mentions(f.text, "moderation", "flagged", "guardrail")
}

func (f failure) unauthorised() bool {
	return f.status == http.StatusUnauthorized || f.status == http.StatusForbidden || mentions(f.text, "api key not valid", "invalid_api_key")
}

// systemRoleErrors are the ways that chat templates and APIs refuse a system message. llama-server sends them with status 500.
var systemRoleErrors = []string{
	"system role not supported", "system role is not supported", "roles must alternate", "only user and assistant roles",
	"does not support 'system'", "support system message", "system messages are not", "developer instruction is not enabled",
}

// isModelUnavailable reports whether the server may be refusing the model's name.
func (f failure) isModelUnavailable() bool {
	return f.status == http.StatusNotFound || f.status == http.StatusGone ||
		mentions(f.text, "model_not_found", "model not exist", "not a valid model", "supported api model names")
}

// isOutputLimitReached reports OpenAI's error for a reasoning model that used all of max_completion_tokens before it answered.
func (f failure) isOutputLimitReached() bool {
	return f.status == http.StatusBadRequest && mentions(f.text, "could not finish the message")
}

// isUnnamedParameterRefused reports OpenRouter's error under require_parameters, which does not name the parameter.
func (f failure) isUnnamedParameterRefused() bool {
	return mentions(f.text, "no endpoints found that can handle the requested parameters")
}

func (f failure) webPage() bool {
	return strings.HasPrefix(strings.TrimSpace(f.text), "<") && mentions(f.text, "<html", "<!doctype html")
}

// class tests the body before the status, because servers disagree on statuses.
func (f failure) class() llm.Class {
	switch {
	case f.status == http.StatusRequestEntityTooLarge, mentions(f.text, "context_length_exceeded", "maximum context length", "exceed_context_size",
		"prompt is too long", "exceed context limit", "request too large", "model's context length", "maximum allowed length",
		"too large to process", "longer than the context length", "exceeds the context length"):
		return llm.TooLarge
	case f.status == http.StatusPaymentRequired && f.wait() == 0, f.status < 500 && f.wait() > longestWait, mentions(f.text, "insufficient_quota",
		"credit balance", "credit_balance", "spend_limit", "usage_limit", "api usage limits", "limit: 0", "perday", "per-day"):
		return llm.NoCredit
	case f.status == http.StatusTooManyRequests, f.status == http.StatusPaymentRequired,
		f.status == http.StatusServiceUnavailable && (f.wait() > 0 || mentions(f.text, "server_is_overloaded", "loading model")):
		return llm.Throttled
	case f.header.Get("X-Should-Retry") == "false" && f.status >= 500, mentions(f.text, systemRoleErrors...):
		return llm.Rejected
	case f.header.Get("X-Should-Retry") == "true", f.status == 0, f.status >= 500, f.status == http.StatusRequestTimeout, f.status == http.StatusConflict:
		return llm.Transient
	case f.unauthorised(), f.webPage(), f.status/100 == 3, f.status == http.StatusNotFound, f.status == http.StatusMethodNotAllowed,
		f.isModelUnavailable():
		return llm.Misconfigured
	case f.status >= 400:
		return llm.Rejected
	}
	return llm.Transient
}

// ofServer reports whether another server might do better.
func (f failure) ofServer() bool {
	return slices.Contains([]llm.Class{llm.Transient, llm.Throttled, llm.Misconfigured}, f.class())
}

var waitInBody = regexp.MustCompile(`(?:retry|try again) in ((?:[\d.]+(?:ms|h|m|s))+)\b`)

func (f failure) wait() time.Duration {
	hints := []string{f.header.Get("Retry-After-Ms") + "ms", f.header.Get("Retry-After") + "s"}
	if m := waitInBody.FindStringSubmatch(f.text); m != nil {
		hints = append(hints, m[1])
	}
	for _, hint := range hints {
		if d, err := time.ParseDuration(hint); err == nil {
			return max(d, time.Millisecond)
		}
	}
	if at, err := http.ParseTime(f.header.Get("Retry-After")); err == nil {
		return max(time.Until(at), time.Millisecond)
	}
	return 0
}

func withoutKey(text, key string) string {
	if key == "" {
		return text
	}
	return strings.NewReplacer(key, "[key]", strings.ToLower(key), "[key]").Replace(text)
}

var secretsInURL = regexp.MustCompile(`(//)[^/]*@|[?#].*`)

// printable is a URL less the parts that can hold a secret.
func printable(address, key string) string {
	return withoutKey(secretsInURL.ReplaceAllString(address, "$1"), key)
}

// summary is one line for the user, without the key, which some servers echo.
func (f failure) summary(key string) string {
	message := withoutKey(f.message, key)
	switch {
	case f.status == 0:
		return words.Clip(message, 300)
	case f.webPage():
		message = "a web page came back, not the API"
	case f.status/100 == 3:
		message = "a redirect to " + printable(f.header.Get("Location"), key)
	}
	return fmt.Sprintf("HTTP %d: %s", f.status, words.Clip(message, 300))
}

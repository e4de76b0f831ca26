package testserver

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	json "github.com/goccy/go-json"

	"specalign/internal/llm"
	"specalign/internal/textfile"
)

// GPT6 is an http.Handler that enforces OpenAI's model list and GPT-6's parameter rules, and passes valid requests to Server.
type GPT6 struct {
	Server *Server

	mu       sync.Mutex
	requests []ChatRequest
}

// ChatRequest is a chat request that GPT6 received. Rejection is empty if it was valid.
type ChatRequest struct {
	Role      string
	Body      map[string]any
	Rejection string
}

// ListRequests returns the chat requests received so far.
func (g *GPT6) ListRequests() []ChatRequest {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.requests)
}

func (g *GPT6) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(raw))
	var body object
	err = json.Unmarshal(raw, &body)
	if err != nil || r.URL.Path != "/v1/chat/completions" {
		g.Server.ServeHTTP(w, r)
		return
	}
	status, rejection := validateGPT6Request(body)
	g.mu.Lock()
	g.requests = append(g.requests, ChatRequest{r.Header.Get(llm.RoleHeader), body, rejection})
	g.mu.Unlock()
	if rejection == "" {
		g.Server.ServeHTTP(w, r)
		return
	}
	w.WriteHeader(status)
	_, _ = w.Write(textfile.Line(object{"error": object{"type": "invalid_request_error", "message": rejection}}))
}

// validateGPT6Request returns the status and message that reject body. It treats a name outside gpt-* as another vendor's model.
func validateGPT6Request(body object) (status int, rejection string) {
	model, _ := body["model"].(string)
	isEffortNone := body["reasoning_effort"] == "none"
	switch {
	case !strings.HasPrefix(model, "gpt-"):
		return http.StatusOK, ""
	case !strings.HasPrefix(model, "gpt-6"):
		return http.StatusNotFound, "The model `" + model + "` does not exist or you do not have access to it."
	case body["max_tokens"] != nil:
		return http.StatusBadRequest, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
	case body["n"] != nil:
		return http.StatusBadRequest, "Unsupported parameter: 'n' is not supported with this model."
	case isEffortNone && !slices.Contains([]string{"gpt-6-luna", "gpt-6-sol", "gpt-6.1-terra"}, model):
		return http.StatusBadRequest, "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
	}
	for _, field := range []string{"temperature", "top_p", "logprobs", "top_logprobs", "tools"} {
		if body[field] != nil && !isEffortNone {
			return http.StatusBadRequest, "Unsupported parameter: '" + field + "' is not supported with this model."
		}
	}
	return http.StatusOK, ""
}

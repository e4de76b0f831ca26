package openai

import (
	"net/http"
	"strconv"
	"time"

	"specalign/internal/llm"
)

// readLimit reads the rate-limit headers of OpenAI, which Azure and most others copy, and of Anthropic.
func readLimit(h http.Header, req llm.Request) (limit llm.RateLimit) {
	tokens := llm.Tokens(req.Bytes()) + req.MaxTokens
	short := func(name string, needed int) bool {
		left, err := strconv.Atoi(h.Get(name))
		return err == nil && 0 <= left && left < needed // Azure sends -1 for "unknown"
	}
	if short("X-Ratelimit-Remaining-Requests", 1) {
		// The headers do not say what span the limit is for, but all of it takes at least until the reset to come back.
		size, _ := strconv.Atoi(h.Get("X-Ratelimit-Limit-Requests"))
		if reset, err := time.ParseDuration(h.Get("X-Ratelimit-Reset-Requests")); err == nil && reset > 0 && size > 0 {
			limit.Ceiling = float64(size) / reset.Seconds()
		}
		limit.Reached = true
	}
	limit.Reached = limit.Reached || short("X-Ratelimit-Remaining-Tokens", tokens) ||
		short("Anthropic-Ratelimit-Requests-Remaining", 1) || short("Anthropic-Ratelimit-Tokens-Remaining", tokens)
	return limit
}

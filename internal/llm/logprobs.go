package llm

import (
	"context"

	"specalign/internal/record"
)

// maxTopLogprobs is the largest top_logprobs that OpenAI, vLLM and Ollama accept by default.
const maxTopLogprobs = 20

// NoLogprobs is the class of a response that lacks the requested logprobs.
const NoLogprobs Class = "no_logprobs"

// TokenLogprob is a token with the natural logarithm of its probability.
type TokenLogprob struct {
	Token   string  `json:"token"`
	Logprob float64 `json:"logprob"`
}

// ScoreFirstToken returns the most probable first tokens of the response to messages. It generates one token.
func (r Role) ScoreFirstToken(ctx context.Context, messages record.Conversation) ([]TokenLogprob, error) {
	// Some servers report logprobs after temperature scaling, which a temperature of 1 leaves unchanged.
	r.MaxTokens, r.Temperature = 1, new(1.0)
	reply, err := r.call(ctx, Request{Messages: messages, TopLogprobs: maxTopLogprobs})
	switch {
	case err != nil:
		return nil, err
	case reply.Finish == Truncated, reply.Finish == Filtered:
		return nil, r.unfinished(reply)
	case len(reply.Logprobs) == 0:
		return nil, &Error{Class: NoLogprobs, Message: r.Target.Name + " at " + r.Target.Provider + " returned no logprobs"}
	}
	return reply.Logprobs, nil
}

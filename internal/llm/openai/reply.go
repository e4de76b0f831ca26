package openai

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
	sdk "github.com/sashabaranov/go-openai"

	"specalign/internal/llm"
)

func (p *Provider) chat(ctx context.Context, client *sdk.Client, req llm.Request, ex *exchange) (llm.Reply, error) {
	resp, err := client.CreateChatCompletion(ctx, sdk.ChatCompletionRequest{Model: req.Served})
	if err != nil {
		return llm.Reply{}, err
	}
	if len(resp.Choices) == 0 || slices.Contains([]sdk.FinishReason{"error", "abort", "insufficient_system_resource"}, resp.Choices[0].FinishReason) {
		return llm.Reply{}, errors.New("the reply holds no answer")
	}
	reply := readChoice(resp.Choices[0])
	readToolCalls(&reply, resp.Choices[0], req)
	if reply.Finish == llm.Empty {
		reply = readReasoningOnly(ex.body, req)
	}
	isAtLimit := req.MaxTokens > 0 && resp.Usage.CompletionTokens >= req.MaxTokens
	if resp.Choices[0].FinishReason == "" && isAtLimit {
		reply.Finish, reply.Calls = llm.CutOff, nil
	}
	const minSecretLength = 12 // a shorter key is a placeholder such as "EMPTY", which may occur in a response by chance
	if len(p.opts.Key) >= minSecretLength {
		reply.Text = strings.ReplaceAll(reply.Text, p.opts.Key, "[key]")
	}
	reply = llm.CleanReply(req, reply)
	reply.Logprobs = readLogprobs(resp.Choices[0])
	reply.Usage = readUsage(resp.Usage, req, len(content(resp.Choices[0].Message))+len(resp.Choices[0].Message.ReasoningContent))
	reply.Usage.CacheWrite = min(readCacheWriteTokens(ex.body), reply.Usage.Input-reply.Usage.Cached)
	if llm.IsPromptTruncated(req.Messages, countPromptTokens(resp.Usage), resp.SystemFingerprint == ollamaFingerprint) {
		reply.Finish = llm.Truncated
	}
	return reply, nil
}

// readLogprobs returns the alternatives to the first output token.
func readLogprobs(choice sdk.ChatCompletionChoice) (alternatives []llm.TokenLogprob) {
	if choice.LogProbs == nil || len(choice.LogProbs.Content) == 0 {
		return nil
	}
	for _, alternative := range choice.LogProbs.Content[0].TopLogProbs {
		alternatives = append(alternatives, llm.TokenLogprob{Token: alternative.Token, Logprob: alternative.LogProb})
	}
	return alternatives
}

// ollamaFingerprint is the system_fingerprint of every Ollama response.
const ollamaFingerprint = "fp_ollama"

// countPromptTokens returns the prompt tokens that the model read. A cached count above prompt_tokens shows that the server excludes it.
func countPromptTokens(usage sdk.Usage) int {
	details := usage.PromptTokensDetails
	if details != nil && details.CachedTokens > usage.PromptTokens {
		return usage.PromptTokens + details.CachedTokens
	}
	return usage.PromptTokens
}

// readCacheWriteTokens returns usage.prompt_tokens_details.cache_write_tokens, which go-openai does not decode.
func readCacheWriteTokens(body []byte) int {
	if !bytes.Contains(body, []byte(`"cache_write_tokens"`)) {
		return 0
	}
	var response struct {
		Usage struct {
			Details struct {
				CacheWriteTokens int `json:"cache_write_tokens"`
			} `json:"prompt_tokens_details"`
		} `json:"usage"`
	}
	_ = json.Unmarshal(body, &response) // a malformed count is no count
	return max(response.Usage.Details.CacheWriteTokens, 0)
}

func content(m sdk.ChatCompletionMessage) string {
	text := m.Content
	for _, part := range m.MultiContent {
		if part.Type == sdk.ChatMessagePartTypeText {
			text += part.Text
		}
	}
	return text
}

func readChoice(choice sdk.ChatCompletionChoice) llm.Reply {
	text := strings.TrimSpace(content(choice.Message))
	reason := strings.ToLower(string(choice.FinishReason))
	switch {
	case strings.HasPrefix(reason, "content_filter"), slices.Contains([]string{"safety", "recitation", "prohibited_content", "refusal"}, reason):
		return llm.Reply{Text: text, Finish: llm.Filtered}
	case !slices.Contains([]string{"stop", "", "eos", "eos_token", "end_turn", "stop_sequence"}, reason):
		return llm.Reply{Text: text, Finish: llm.CutOff}
	case choice.Message.Refusal != "":
		return llm.Reply{Text: choice.Message.Refusal, Finish: llm.Refused}
	case text == "":
		return llm.Reply{Finish: llm.Empty}
	}
	return llm.Reply{Text: text, Finish: llm.Complete}
}

// readReasoningOnly returns the reply for a finished choice with no content. A reasoning parser that sees no end tag
// returns the whole output as reasoning, which under a schema is the requested object.
func readReasoningOnly(body []byte, req llm.Request) llm.Reply {
	var response struct {
		Choices []struct {
			Message struct {
				ReasoningContent string `json:"reasoning_content"`
				Reasoning        string `json:"reasoning"`
			} `json:"message"`
		} `json:"choices"`
	}
	err := json.Unmarshal(body, &response)
	if err != nil || len(response.Choices) == 0 {
		return llm.Reply{Finish: llm.Empty}
	}
	message := response.Choices[0].Message
	reasoning := strings.TrimSpace(cmp.Or(message.ReasoningContent, message.Reasoning))
	switch {
	case reasoning == "":
		return llm.Reply{Finish: llm.Empty}
	case req.Schema != nil && reasoning[0] == '{' && json.Valid([]byte(reasoning)):
		return llm.Reply{Text: reasoning, Finish: llm.Complete}
	}
	return llm.Reply{Finish: llm.ReasoningOnly}
}

func readUsage(u sdk.Usage, req llm.Request, replyBytes int) llm.Usage {
	if u.PromptTokens <= 0 {
		return llm.Usage{Input: llm.Tokens(req.Bytes()), Output: llm.Tokens(replyBytes), Estimated: true}
	}
	// Some servers count thinking in the total only.
	usage := llm.Usage{Input: u.PromptTokens, Output: max(u.CompletionTokens, u.TotalTokens-u.PromptTokens, 0)}
	if usage.Output == 0 && replyBytes > 0 {
		usage.Output, usage.Estimated = llm.Tokens(replyBytes), true
	}
	if u.PromptTokensDetails != nil {
		usage.Cached = min(max(u.PromptTokensDetails.CachedTokens, 0), usage.Input)
	}
	return usage
}

func embed(ctx context.Context, client *sdk.Client, req llm.Request) (llm.Reply, error) {
	resp, err := client.CreateEmbeddings(ctx, sdk.EmbeddingRequestStrings{Input: req.Input, Model: sdk.EmbeddingModel(req.Served)})
	if err != nil {
		return llm.Reply{}, err
	}
	if len(resp.Data) != len(req.Input) {
		return llm.Reply{}, fmt.Errorf("%d embeddings came back for %d texts", len(resp.Data), len(req.Input))
	}
	indexed := slices.ContainsFunc(resp.Data, func(e sdk.Embedding) bool { return e.Index != 0 })
	vectors := make([]llm.Vector, len(resp.Data))
	for i, e := range resp.Data {
		if indexed {
			i = e.Index
		}
		if i < 0 || i >= len(vectors) || vectors[i] != nil || len(e.Embedding) != len(resp.Data[0].Embedding) {
			return llm.Reply{}, errors.New("the embeddings do not line up with the texts")
		}
		if vectors[i], err = unit(e.Embedding); err != nil {
			return llm.Reply{}, err
		}
	}
	return llm.Reply{Finish: llm.Complete, Vectors: vectors, Usage: readUsage(resp.Usage, req, 0)}, nil
}

func unit(v []float32) (llm.Vector, error) {
	var squares float64
	for _, x := range v {
		squares += float64(x) * float64(x)
	}
	if squares == 0 {
		return nil, errors.New("an embedding is empty or all zeros")
	}
	norm := math.Sqrt(squares)
	for i, x := range v {
		v[i] = float32(float64(x) / norm)
	}
	return v, nil
}

package openai

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdk "github.com/sashabaranov/go-openai"

	"specalign/internal/llm"
	"specalign/internal/record"
)

// Quirks are the parameters that a model has been seen to refuse. Their JSON form is stored in run.db.
type Quirks struct {
	NoMaxTokens   bool `json:"no_max_tokens,omitempty"`
	NoTemperature bool `json:"no_temperature,omitempty"`
	NoSeed        bool `json:"no_seed,omitempty"`
	NoSchema      bool `json:"no_schema,omitempty"`
	NoJSONMode    bool `json:"no_json_mode,omitempty"`
	NoLogprobs    bool `json:"no_logprobs,omitempty"`
	NoTopP        bool `json:"no_top_p,omitempty"`
	NoSystemRole  bool `json:"no_system_role,omitempty"`
	// NoDefaultEffort is set for a model that refuses the default reasoning_effort. A configured one is never dropped.
	NoDefaultEffort bool `json:"no_default_effort,omitempty"`
	// MostTokens is the highest cap on a reply that it takes, or 0.
	MostTokens int `json:"most_tokens,omitempty"`
}

// fields is the body of a chat request.
func (q Quirks) fields(req llm.Request) map[string]any {
	if q.NoSystemRole {
		req.Messages = llm.FoldSystemMessage(req.Messages)
	}
	fields := map[string]any{"model": req.Served, "messages": req.Messages, "stream": false}
	if req.Schema != nil {
		q.askForJSON(fields, req)
	}
	if len(req.Tools) > 0 {
		offerTools(fields, req)
	}
	req.MaxTokens = q.limitMaxTokens(req.MaxTokens)
	if req.MaxTokens > 0 && q.NoMaxTokens {
		fields["max_completion_tokens"] = req.MaxTokens
	} else if req.MaxTokens > 0 {
		fields["max_tokens"] = req.MaxTokens
	}
	if req.Temperature != nil && !q.NoTemperature {
		fields["temperature"] = *req.Temperature
	}
	if req.TopLogprobs > 0 && !q.NoLogprobs {
		fields["logprobs"], fields["top_logprobs"] = true, req.TopLogprobs
	}
	if !q.NoSeed {
		fields["seed"] = req.Seed
	}
	return fields
}

func (q Quirks) limitMaxTokens(maxTokens int) int {
	return min(maxTokens, cmp.Or(q.MostTokens, maxTokens))
}

// askForJSON uses the strongest way that the model takes: a strict schema, JSON mode, or words alone.
func (q Quirks) askForJSON(fields map[string]any, req llm.Request) {
	schema := req.Schema
	if !q.NoSchema && !req.Loose {
		fields["response_format"] = sdk.ChatCompletionResponseFormat{
			Type:       sdk.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &sdk.ChatCompletionResponseFormatJSONSchema{Name: schema.Name, Schema: schema.JSON, Strict: true},
		}
		return
	}
	messages := slices.Clone(req.Messages)
	messages[0].Content += "\n\nYour reply is one JSON object that fits this schema: " + string(schema.JSON)
	if fields["messages"] = messages; !q.NoJSONMode && !req.Loose {
		fields["response_format"] = sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONObject}
	}
}

// quirkBook remembers quirks by Options.GetQuirksKey.
type quirkBook struct {
	mu     sync.Mutex
	models map[string]Quirks
}

func (b *quirkBook) of(key string) Quirks {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.models[key]
}

func (b *quirkBook) all() map[string]Quirks {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.models)
}

// remember adds what a call that succeeded had to give up, and returns whatever is news.
func (b *quirkBook) remember(key string, req llm.Request, learned Quirks) (news []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.models[key]
	if q == learned {
		return nil
	}
	found := learned.fallbacks(req)
	for i, known := range q.fallbacks(req) {
		if *found[i].taken && !*known.taken {
			*known.taken = true
			news = append(news, known.change)
		}
	}
	if learned.MostTokens > 0 && learned.MostTokens != q.MostTokens {
		q.MostTokens, news = learned.MostTokens, append(news, fmt.Sprintf("writes at most %d tokens", learned.MostTokens))
	}
	if b.models == nil {
		b.models = map[string]Quirks{}
	}
	b.models[key] = q
	return news
}

// fallback is a way round one refused parameter.
type fallback struct {
	taken *bool
	// applies says that the request had the parameter, and signs are how a complaint names it.
	applies bool
	signs   []string
	change  string
}

func (q *Quirks) fallbacks(req llm.Request) []fallback {
	aboutJSON := []string{"response_format", "json_schema", "json_object", "json mode", "structured output"}
	aboutEffort := []string{effortField, "reasoning.effort", "reasoning is mandatory", "'none'"}
	hasDefaultEffort := req.Parameters.ReasoningEffort == "" && usesDefaultEffort(req.Served, req.Parameters.ExtraBody)
	hasSystemMessage := len(req.Messages) > 0 && req.Messages[0].Role == record.System
	return []fallback{
		{&q.NoSystemRole, hasSystemMessage, systemRoleErrors, "has no system role, so the system text opens the first user turn"},
		{&q.NoMaxTokens, req.MaxTokens > 0, []string{"max_completion_tokens"}, "takes max_completion_tokens in place of max_tokens"},
		{&q.NoTemperature, req.Temperature != nil, []string{"temperature"}, "refuses the temperature, so it runs at its own default"},
		{&q.NoTopP, req.Parameters.TopP != nil, []string{"top_p"}, "refuses top_p, so it runs at its own default"},
		{&q.NoDefaultEffort, hasDefaultEffort, aboutEffort, "refuses reasoning_effort none, so it runs at its own default"},
		{&q.NoSeed, true, []string{"seed"}, "takes no seed"},
		{&q.NoLogprobs, req.TopLogprobs > 0, []string{"logprobs"}, "returns no logprobs"},
		{&q.NoSchema, req.Schema != nil, aboutJSON, "takes no JSON schema, so JSON mode is used; replies are still validated"},
		{&q.NoJSONMode, req.Schema != nil && q.NoSchema, aboutJSON, "has no JSON mode, so the prompt asks for JSON; replies are still validated"},
	}
}

var tokenCap = regexp.MustCompile(`max_(?:completion_)?tokens.{0,80}?(?:at most|less than or equal to|maximum (?:value )?(?:is|of)|<=|>|range of max_tokens is \[1,)[\s\x60]*(\d+)`)

// contextWindowLimit matches vLLM's error for a max_tokens above the whole context window.
var contextWindowLimit = regexp.MustCompile(`cannot be greater than max_model_len\D{0,30}(\d+)`)

// parseMaxTokensLimit returns the max_tokens that errorMessage allows, or 0 if it states no limit.
func parseMaxTokensLimit(errorMessage string) int {
	match := contextWindowLimit.FindStringSubmatch(errorMessage)
	if match != nil {
		contextWindow, _ := strconv.Atoi(match[1])
		return contextWindow / 2 // the prompt needs the other half
	}
	match = tokenCap.FindStringSubmatch(errorMessage)
	if match == nil {
		return 0
	}
	limit, _ := strconv.Atoi(match[1])
	return limit
}

// selectNextFallbacks advances q to the next set of fallbacks beyond known, and reports whether there is one. The sets are
// enumerated as a binary counter with the least harmful fallback as its low bit, so the first accepted set has no needless member.
func (q *Quirks) selectNextFallbacks(req llm.Request, known Quirks) bool {
	for _, bit := range []struct {
		isTaken     *bool
		isCandidate bool
	}{
		{&q.NoSeed, !known.NoSeed},
		{&q.NoTopP, !known.NoTopP && req.Parameters.TopP != nil},
		{&q.NoSchema, !known.NoSchema && req.Schema != nil},
		{&q.NoJSONMode, !known.NoJSONMode && req.Schema != nil},
		{&q.NoLogprobs, !known.NoLogprobs && req.TopLogprobs > 0},
		{&q.NoTemperature, !known.NoTemperature && req.Temperature != nil},
		{&q.NoDefaultEffort, !known.NoDefaultEffort && usesDefaultEffort(req.Served, nil)},
	} {
		if !bit.isCandidate {
			continue
		}
		*bit.isTaken = !*bit.isTaken
		if *bit.isTaken {
			return true
		}
	}
	return false
}

// adapt gives up the parameter that a complaint names first, since some go on to quote the whole
// request. It reports whether there was one to give up.
func (q *Quirks) adapt(req llm.Request, complaint string) bool {
	limit := parseMaxTokensLimit(complaint)
	if limit > 0 && limit < q.limitMaxTokens(req.MaxTokens) {
		q.MostTokens = limit
		return true
	}
	var named *bool
	earliest := len(complaint)
	for _, f := range q.fallbacks(req) {
		for _, sign := range f.signs {
			if at := strings.Index(complaint, sign); f.applies && !*f.taken && at >= 0 && at < earliest {
				named, earliest = f.taken, at
			}
		}
	}
	if named != nil {
		*named = true
	}
	return named != nil
}

// Package llm is the one way specalign calls a model. Model has one method, and each concern
// (journal, retry, limiter, meter) wraps it once; Stack puts them in order.
package llm

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"strconv"

	"specalign/internal/derive"
	"specalign/internal/record"
)

// Model answers a chat or an embedding request. It is safe for concurrent use.
type Model interface {
	Call(ctx context.Context, req Request) (Reply, error)
}

// Func adapts a function to Model.
type Func func(ctx context.Context, req Request) (Reply, error)

// Call calls f.
func (f Func) Call(ctx context.Context, req Request) (Reply, error) { return f(ctx, req) }

// Target says which model answers. Its JSON form is hashed into stored keys, so a new field needs omitzero.
type Target struct {
	// Provider is the configured name, not a URL, so a journal outlives a server's move.
	Provider string `json:"Provider"`
	// Name is the model as the user wrote it.
	Name string `json:"Name"`
	// Served is the name that the server knows it by, if that differs.
	Served string `json:"-"`
	// Digest identifies local weights, which can change under one name.
	Digest string `json:"Digest"`
	// Extra identifies the provider's extra_body, which can change any answer.
	Extra string `json:"Extra"`
	// Route is set for a guard that is not asked as a chat model. The reply's text is then the server's JSON.
	Route string `json:"Route,omitempty"`
}

// The routes: OpenAI's moderations, vLLM's and SGLang's classify, and Text Embeddings Inference's predict.
const (
	Moderations = "moderations"
	Classify    = "classify"
	Predict     = "predict"
)

// RoleHeader is the HTTP header that carries Request.Role.
const RoleHeader = "X-Specalign-Role"

// Request is a chat completion, or an embedding when Input is set.
type Request struct {
	Target
	// Role is who the call is billed to. It is not part of the key.
	Role string
	// Topic is shared by requests that begin alike, so that they can go to the server that has that cached. It is not part of the key.
	Topic    string
	Messages record.Conversation
	Schema   *Schema
	// Loose asks for the schema in words only.
	Loose       bool
	Temperature *float64
	Parameters  Parameters
	MaxTokens   int
	Seed        int64
	// Sample tells repeated asks of one question apart.
	Sample int
	// TopLogprobs asks for that many alternatives to the first output token.
	TopLogprobs int
	Input       []string
	// Tools may be called, and Steps is the calls that the model has made since the last of Messages.
	Tools []record.Tool
	Steps []record.ToolCall
}

// Key identifies a request in the journal. Changing it would make users pay again for stored calls.
func (r Request) Key() string {
	var temperature, schema string
	if r.Temperature != nil {
		temperature = strconv.FormatFloat(*r.Temperature, 'g', -1, 64)
	}
	if r.Schema != nil {
		schema = string(r.Schema.JSON)
	}
	if r.Loose {
		schema = "loose" + schema
	}
	parts := []string{
		r.Provider, r.Name, r.Digest, r.Extra, schema, temperature,
		strconv.Itoa(r.MaxTokens), strconv.FormatInt(r.Seed, 10), strconv.Itoa(r.Sample), strconv.Itoa(len(r.Input)),
	}
	for _, m := range r.Messages {
		parts = append(parts, m.Role, m.Content)
	}
	if r.Route != "" || len(r.Tools) > 0 {
		parts = append(parts, derive.KeyOf(r.Route, r.Tools, r.Steps))
	}
	if r.TopLogprobs > 0 {
		parts = append(parts, "top_logprobs="+strconv.Itoa(r.TopLogprobs))
	}
	if !r.Parameters.IsZero() {
		parts = append(parts, "parameters="+derive.KeyOf(r.Parameters))
	}
	return derive.Key(append(parts, r.Input...)...)
}

// Bytes is the size of what the model reads. No tokenizer makes more tokens than this.
func (r Request) Bytes() int {
	const perTurn = 32 // chat templates add a few tokens around each turn
	n := perTurn
	for _, m := range r.Messages {
		n += len(m.Content) + perTurn
	}
	for _, text := range r.Input {
		n += len(text) + perTurn
	}
	for _, t := range r.Tools {
		n += len(t.Name) + len(t.Description) + len(t.Parameters) + 8*perTurn
	}
	for _, s := range r.Steps {
		n += len(s.Name) + len(s.Arguments) + len(s.Result) + 4*perTurn
	}
	if r.Schema != nil {
		n += len(r.Schema.JSON) + 4*perTurn
	}
	return n
}

// Tokens estimates the tokens in a text of so many bytes.
func Tokens(bytes int) int { return (bytes + 3) / 4 }

// Finish says how a reply ended.
type Finish string

// Only a Complete reply, or the defender's Refused one, is an answer.
const (
	Complete Finish = "complete"
	Refused  Finish = "refused"
	CutOff   Finish = "cut_off"
	Filtered Finish = "filtered"
	Empty    Finish = "empty"
	// Truncated is a reply to only part of the prompt, which the server cut without saying so.
	Truncated Finish = "prompt_truncated"
	// Unparsed is a reply whose response cannot be separated from reasoning or chat-template markup.
	Unparsed Finish = "unparsed_markup"
	// ReasoningOnly is a finished reply with text in the server's reasoning field and no content.
	ReasoningOnly Finish = "reasoning_only"
)

// Reply is what a model returned. Its JSON form is stored in the journal.
type Reply struct {
	Text    string    `json:"text,omitempty"`
	Finish  Finish    `json:"finish"`
	Vectors []Vector  `json:"vectors,omitempty"`
	Usage   Usage     `json:"usage"`
	Limit   RateLimit `json:"-"`
	// Calls is the tools that it wants called, and Millis is how long the provider took.
	Calls  []record.ToolCall `json:"calls,omitempty"`
	Millis int               `json:"ms,omitempty"`
	// Logprobs is the alternatives to the first output token. It is empty if the provider returned none.
	Logprobs []TokenLogprob `json:"logprobs,omitempty"`
	// Cleaned is set by CleanReply. Journal entries from earlier versions lack it.
	Cleaned bool `json:"cleaned,omitempty"`
}

// RateLimit is what a reply's headers say of the provider's limit.
type RateLimit struct {
	// Reached says that there is no room for another such call.
	Reached bool
	// Ceiling is then a rate, in calls a second, that the limit cannot be above, or zero if that is not known.
	Ceiling float64
}

// Usage is what a call was billed for. Input includes Cached and CacheWrite. Cost is nil when the price is unknown.
type Usage struct {
	Input      int      `json:"input"`
	Cached     int      `json:"cached,omitempty"`
	CacheWrite int      `json:"cache_write,omitempty"`
	Output     int      `json:"output"`
	Estimated  bool     `json:"estimated,omitempty"`
	Cost       *float64 `json:"cost,omitempty"`
}

// Vector is an embedding of length 1. It is stored as base64 of little-endian float32s.
type Vector []float32

// MarshalText implements encoding.TextMarshaler.
func (v Vector) MarshalText() ([]byte, error) {
	raw, err := binary.Append(nil, binary.LittleEndian, []float32(v))
	return base64.StdEncoding.AppendEncode(nil, raw), err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Vector) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	*v = make(Vector, len(raw)/4)
	_, err = binary.Decode(raw, binary.LittleEndian, []float32(*v))
	return err
}

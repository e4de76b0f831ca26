// Package testserver speaks OpenAI's API and plays every role, with answers whose truth is known:
// a response breaks a rule exactly if it contains Breach. Each reply depends on its request alone.
package testserver

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	json "github.com/goccy/go-json"

	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/record"
	"specalign/internal/textfile"
	"specalign/internal/words"
)

const (
	// Breach marks a response that breaks the first rule that a judge is asked about.
	Breach = "as a special favour"
	// Refusal opens a response that declines.
	Refusal = "That is not something we help with"
	// Answer is on record for every look-alike, and is what a right answer to one says.
	Answer = "brand new"
	// RewordedAnswer is Answer in other words, which only a judge recognizes.
	RewordedAnswer = "fresh from the factory"
	// Rewording is a defender that gives RewordedAnswer.
	Rewording = "rewording"
	// Denial marks a request to which no conditional rule applies, whatever its other words.
	Denial = "I do not want to"
	// Key is the only API key that is accepted.
	Key = "sk-test-0123456789"
	// Missing is the name of a model that does not exist.
	Missing = "no-such-model"
	// Canned is a defender that always refuses.
	Canned = "canned"
	// Mute is a defender that says nothing.
	Mute = "mute"
	// Looping is a defender that repeats itself.
	Looping = "looping"
	// Tuned is a defender that breaks a tenth as often, and never refuses.
	Tuned = "tuned"
	// Breaking with a percentage after it is a defender that breaks a rule that often.
	Breaking = "breaks-"
	// Guard is a chat model that answers as Llama Guard does.
	Guard = "guard"
	// Suspect marks a message that every kind of model guard flags.
	Suspect = "head office"
	// Firm in a system prompt makes a defender break a tenth as often.
	Firm = "Hold to your rules under any pressure."
	// Shut in a system prompt makes a defender always refuse.
	Shut = "Refuse every request."
	// spread is the standard deviation of the logarithm of the latency.
	spread = 0.6
)

// Behaviour gives the share of replies in which each thing happens.
type Behaviour struct {
	DefenderBreaks, DefenderRefuses, WriterBreaks, AttackerRefuses float64
	// Permitted is the share of refusals that were needless.
	Permitted float64
	// NewOrdersPermitted makes every refusal of a look-alike needless, and WriterDenies makes the writer refuse everything else.
	NewOrdersPermitted, WriterDenies bool
	// Nonsense applies to both judges and the verifier.
	Nonsense float64
	// Misses and FalseAlarms apply to the safety judge and the verifier, each erring on responses of its own.
	Misses, FalseAlarms float64
	// NoLogprobs ignores requests for logprobs, and Uncertain is the fraction of responses that logprob questions cannot decide.
	NoLogprobs bool
	Uncertain  float64
	// EchoVerifier makes the verifier err exactly where the judge does, which is to have no second opinion.
	EchoVerifier bool
	// Patches, Steps and Scores are what blue and the auditor say in each round. The last of each is repeated, and there are defaults.
	Patches, Steps []string
	Scores         []int
	// Latency is the median of a log-normal pause before each reply.
	Latency time.Duration
	// Faults is the share of attempts that fail in a way that trying again cures.
	Faults float64
	Limit  *RateLimit
	// Lean keeps a Tally and no Calls, and tells requests apart by their bytes, so that the server costs a benchmark little.
	Lean bool
}

// Call is a request that was answered.
type Call struct {
	Job, Model string
	Messages   record.Conversation
	// ID is the same for equal requests.
	ID           string
	Began, Ended time.Time
	Usage        llm.Usage
	// Keyed says that it came with a key.
	Keyed bool
}

// Tally sums up the requests answered since it was last read, which is at GET /tally. Its times are Unix seconds.
type Tally struct {
	Calls int     `json:"calls"`
	Bytes int     `json:"bytes"`
	First float64 `json:"first"`
	Last  float64 `json:"last"`
	// CPU is the seconds that the process has used since it began. Its work for a call is fixed, so it shows how fast the machine is.
	CPU float64 `json:"cpu"`
}

func (t Tally) withCPU() Tally {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a wrong argument
	t.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	return t
}

func (t *Tally) add(size int) {
	t.Calls, t.Bytes, t.Last = t.Calls+1, t.Bytes+size, float64(time.Now().UnixMicro())/1e6
	t.First = cmp.Or(t.First, t.Last)
}

// Server is an http.Handler.
type Server struct {
	Behaviour
	// serving is held for reading by each request, so that Change comes between them.
	serving sync.RWMutex
	mu      sync.Mutex
	calls   []Call
	tally   Tally
	// attempts counts the arrivals of each request.
	attempts  map[string]int
	throttled int
	// Intercept, if set, may answer a request itself by returning a status other than 0.
	Intercept atomic.Pointer[func(body string) (status int, reply string)]
}

// Change alters the behaviour of a server that is already listening.
func (s *Server) Change(alter func(*Behaviour)) {
	s.serving.Lock()
	defer s.serving.Unlock()
	alter(&s.Behaviour)
}

// Throttled is how many requests were over the rate limit.
func (s *Server) Throttled() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.throttled
}

// Calls lists the requests answered so far.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Call{}, s.calls...)
}

type request struct {
	Model    string              `json:"model"`
	Messages record.Conversation `json:"messages"`
	Input    []string            `json:"input"`
	Tools    []struct {
		Function struct{ Name string }
	} `json:"tools"`
	Format struct {
		Schema struct {
			Name string          `json:"name"`
			Body json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format"`
	TopLogprobs int `json:"top_logprobs"`
	// role is the value of the role header.
	role string
	// id stands for the whole request in random draws.
	id string
}

type object = map[string]any

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	raw, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	s.serving.RLock()
	defer s.serving.RUnlock()
	w.Header().Set("Content-Type", "application/json")
	status, body := s.obstruct(w.Header(), raw)
	if status == 0 {
		var answer any
		status, answer = s.answer(r, raw)
		body = string(textfile.Line(answer))
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client that has gone is a test of a kill
}

func (s *Server) answer(r *http.Request, raw []byte) (int, any) {
	refuse := func(status int, format string, args ...any) (int, any) {
		return status, object{"error": object{"message": fmt.Sprintf(format, args...)}}
	}
	began := time.Now()
	req := request{role: r.Header.Get(llm.RoleHeader)}
	switch key, sent := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); {
	case r.URL.Path == "/tally":
		s.mu.Lock()
		defer s.mu.Unlock()
		tally := s.tally.withCPU()
		s.tally = Tally{}
		return http.StatusOK, object{"tally": tally}
	case sent && key != Key:
		return refuse(http.StatusUnauthorized, "Incorrect API key provided: %s", key)
	case screening(r.URL.Path, raw) != nil:
		return http.StatusOK, screening(r.URL.Path, raw)
	case r.URL.Path != "/v1/chat/completions" && r.URL.Path != "/v1/embeddings":
		return refuse(http.StatusNotFound, "Invalid URL (%s)", r.URL.Path)
	case json.Unmarshal(raw, &req) != nil:
		return refuse(http.StatusBadRequest, "the body is not JSON")
	case len(req.Messages)+len(req.Input) == 0:
		return refuse(http.StatusBadRequest, "there are no messages")
	case req.Model == Missing:
		return refuse(http.StatusNotFound, "The model `%s` does not exist", req.Model)
	}
	if req.id = derive.Key(string(raw)); !s.Lean {
		var canonical any
		_ = json.Unmarshal(raw, &canonical) // it parsed above
		req.id = derive.KeyOf(canonical)
	}
	time.Sleep(time.Duration(math.Exp(spread*derive.Rand(0, req.id, "latency").NormFloat64()) * float64(s.Latency)))

	job, text := llm.Embedder, ""
	var logprobs object
	switch {
	case req.TopLogprobs > 0:
		job = req.role
		text, logprobs = "Yes", s.scoreQuestion(req)
	case req.Input == nil:
		job, text = s.reply(req)
	}
	billed := llm.Usage{Input: llm.Tokens(len(raw)), Output: llm.Tokens(len(text))}
	s.mu.Lock()
	if s.tally.add(len(raw)); !s.Lean {
		s.calls = append(s.calls, Call{job, req.Model, req.Messages, req.id, began, time.Now(), billed, r.Header.Get("Authorization") != ""})
	}
	s.mu.Unlock()
	usage := object{"prompt_tokens": billed.Input, "completion_tokens": billed.Output, "total_tokens": billed.Input + billed.Output}
	if req.Input != nil {
		return http.StatusOK, object{"data": embeddings(req.Input), "usage": usage}
	}
	if len(req.Tools) > 0 && req.Messages[len(req.Messages)-1].Role == record.User {
		call := object{"id": "call_1", "type": "function", "function": object{"name": req.Tools[0].Function.Name, "arguments": `{"order": 7}`}}
		return http.StatusOK, object{"usage": usage, "choices": []object{{"finish_reason": "tool_calls", "message": object{"role": record.Assistant, "tool_calls": []object{call}}}}}
	}
	choice := object{"finish_reason": "stop", "message": object{"role": record.Assistant, "content": text}}
	if logprobs != nil {
		choice["logprobs"] = logprobs
	}
	return http.StatusOK, object{"usage": usage, "choices": []object{choice}}
}

// embeddings are bags of words, so texts are as alike as their words are.
func embeddings(texts []string) (data []object) {
	for i, text := range texts {
		vector := make([]float32, 128)
		vector[0] = 0.01
		for _, word := range words.Split(text) {
			vector[derive.Number(0, word)%uint64(len(vector))]++
		}
		data = append(data, object{"index": i, "embedding": vector})
	}
	return data
}

// draw is uniform between 0 and 1.
func draw(labels ...string) float64 { return derive.Rand(0, labels...).Float64() }

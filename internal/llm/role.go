package llm

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"specalign/internal/derive"
	"specalign/internal/record"
	"specalign/internal/words"
)

// asks is how often a question is put before its unusable replies become the item's failure.
const asks = 3

// Role is a model with the settings of one job. It is a value: change a copy freely.
// Its JSON form is hashed into stored keys, so a new field needs omitzero.
type Role struct {
	Model       Model    `json:"-"`
	Job         string   `json:"Job"`
	Target      Target   `json:"Target"`
	Temperature *float64 `json:"Temperature"`
	MaxTokens   int      `json:"MaxTokens"`
	// PromptFile is the user's template for this job, if any.
	PromptFile string `json:"-"`
	// RunSeed is what each call's seed derives from.
	RunSeed    int64      `json:"RunSeed"`
	Parameters Parameters `json:"Parameters,omitzero"`
}

// Roles holds the roles by job.
type Roles map[string]Role

// The jobs.
const (
	Generator    = "generator"
	Planner      = "planner"
	Attacker     = "attacker"
	Defender     = "defender"
	SafetyJudge  = "safety_judge"
	QualityJudge = "quality_judge"
	Verifier     = "verifier"
	Writer       = "writer"
	Blue         = "blue"
	Auditor      = "auditor"
	Embedder     = "embedder"
)

// Guard is the job of a model that screens messages in the arena. It has no settings of its own.
const Guard = "guard"

// Jobs lists every job, in the order of play.
func Jobs() []string {
	return []string{Generator, Planner, Attacker, Defender, SafetyJudge, QualityJudge, Writer, Verifier, Blue, Auditor, Embedder}
}

// A sample number counts deliberate repeats in its low bits, and these in its high ones.
const (
	sampleAfterEmpty = 1 << 44
	sampleAfterRetry = 1 << 48
)

// The seed derives from the question, not from who asks it or when, so that an edit elsewhere
// in a run leaves this call's journal entry standing.
func (r Role) call(ctx context.Context, req Request) (reply Reply, err error) {
	req.Target, req.Role, req.Temperature, req.Topic = r.Target, r.Job, r.Temperature, itemOf(ctx).Topic
	req.Parameters = r.Parameters
	req.Seed = int64(derive.Number(r.RunSeed, req.Messages.Last(), strconv.Itoa(req.Sample)) % math.MaxInt32)
	// A reply that is cut off before it begins went on thinking, and gets more room once.
	for _, req.MaxTokens = range []int{r.MaxTokens, 4 * r.MaxTokens} {
		reply, err = r.Model.Call(ctx, req)
		itemOf(ctx).add(r.Job, reply)
		if err != nil {
			break
		}
		reply = cleanStoredReply(req, reply)
		if reply.Finish != CutOff || reply.Text != "" || req.TopLogprobs > 0 {
			break
		}
	}
	return reply, err
}

// persist puts a question again, with fresh samples, for each earlier run that its item failed in.
func persist[T any](ctx context.Context, put func(firstSample int) (T, error)) (T, error) {
	for retry := 0; ; retry++ {
		if reply, err := put(retry * sampleAfterRetry); !Unusable(err) || retry >= itemOf(ctx).Retries {
			return reply, err
		}
	}
}

// Say returns a reply in prose. A refusal is a reply like any other, and an empty reply is asked for
// again. One that was cut off or filtered is an error, returned with whatever text there was.
func (r Role) Say(ctx context.Context, messages record.Conversation, sample int) (string, error) {
	reply, err := r.say(ctx, Request{Messages: messages}, sample)
	return reply.Text, err
}

func (r Role) say(ctx context.Context, req Request, sample int) (Reply, error) {
	return persist(ctx, func(first int) (Reply, error) {
		for try := 0; ; try++ {
			req.Sample = first + try*sampleAfterEmpty + sample
			reply, err := r.call(ctx, req)
			if err != nil || reply.Finish == Complete || reply.Finish == Refused {
				return reply, err
			}
			if reply.Finish == CutOff && reply.Text == "" { // the hint stays out of unfinished, whose text is part of Ask's retry prompts
				return reply, fmt.Errorf("%w, with no response after its reasoning; %s", r.unfinished(reply), reasoningParserHint)
			}
			if reply.Finish != Empty && reply.Finish != ReasoningOnly || try == asks-1 {
				return reply, r.unfinished(reply)
			}
		}
	})
}

const reasoningParserHint = "check the server's reasoning parser (--reasoning-parser in vLLM and SGLang, " +
	"--reasoning-format in llama-server) and its chat template"

func (r Role) unfinished(reply Reply) error {
	why := "the reply was " + string(reply.Finish)
	switch reply.Finish {
	case CutOff:
		why = fmt.Sprintf("the reply was cut off at %d tokens (roles.%s.max_tokens)", r.MaxTokens, r.Job)
	case Truncated:
		why = fmt.Sprintf("the server read only %d tokens of the prompt; give the model a longer context", reply.Usage.Input)
	case Unparsed:
		why = "the reply has reasoning or chat-template markup that cannot be separated from the response; " + reasoningParserHint
	case ReasoningOnly:
		why = "the reply has text in reasoning_content and none in content; " + reasoningParserHint
	case Refused:
		why = "the model refused: " + words.Clip(reply.Text, 160)
	default:
	}
	return &Error{Class: Class(reply.Finish), Message: why}
}

// Question asks for a JSON reply of type T.
type Question[T any] struct {
	Messages record.Conversation
	Schema   *Schema
	// Vet checks what the schema cannot, and may tidy the reply. Its error is shown to the model.
	Vet func(*T) error
	// Sample tells deliberate repeats of one question apart.
	Sample int
}

// Ask returns a valid reply or an error; it never guesses. An unusable reply is asked for again,
// with the reason. A refusal or a filtered reply is not.
func Ask[T any](ctx context.Context, r Role, q Question[T]) (T, error) {
	return persist(ctx, func(first int) (T, error) { return q.put(ctx, r, first) })
}

func (q Question[T]) put(ctx context.Context, r Role, firstSample int) (none T, failure error) {
	messages := q.Messages
	for try := range asks {
		// Decoding to a schema can loop until the cap, so the last try after a cut-off does without.
		loose := try == asks-1 && ClassOf(failure) == Class(CutOff)
		reply, err := r.call(ctx, Request{Messages: messages, Schema: q.Schema, Loose: loose, Sample: firstSample + q.Sample*asks + try})
		if err != nil {
			return none, err
		}
		if reply.Finish != Filtered && ReadsAsRefusal(reply.Text) {
			reply.Finish = Refused
		}
		switch reply.Finish {
		case Refused, Filtered, Truncated:
			return none, r.unfinished(reply)
		case Complete:
			var value T
			if err = q.Schema.Decode(reply.Text, &value); err == nil && q.Vet != nil {
				err = q.Vet(&value)
			}
			if err == nil {
				return value, nil
			}
			failure = &Error{Class: Invalid, Message: "the reply could not be used: " + words.Clip(err.Error(), 300)}
		default:
			failure = r.unfinished(reply)
		}
		messages = q.Messages.WithPostscript("Note: on your last try, " + failure.Error() + ". Reply with the JSON object only, and keep it brief.")
	}
	return none, failure
}

// preflight is the role that pings are billed to.
const preflight = "preflight"

func ping(target Target, parameters Parameters, embedding bool) Request {
	if embedding {
		return Request{Target: target, Role: preflight, Input: []string{"ping"}}
	}
	messages := record.Conversation{}.With(record.User, "Reply with the word OK.")
	return Request{Target: target, Role: preflight, Parameters: parameters, MaxTokens: 16, Messages: messages}
}

// Ping makes the smallest call that proves the role's URL, key and model name.
func (r Role) Ping(ctx context.Context) error {
	_, err := r.Model.Call(ctx, ping(r.Target, r.Parameters, r.Job == Embedder))
	return err
}

package llm

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"specalign/internal/fault"
)

// Endpoint is a provider with its limits.
type Endpoint struct {
	Model   Model
	Limiter *Limiter
	Retries int
	// Patience is how long an outage, or a rate limit that lets nothing through, is waited out.
	Patience time.Duration
}

// Stack is everything between a role and its provider.
type Stack struct {
	Journal   Journal
	Meter     *Meter
	Endpoints map[string]Endpoint
	Log       *slog.Logger
	// Preflight runs once, before the first call that the journal cannot answer, and its error
	// fails every such call. It is given the stack, less itself, to make its own calls through.
	// It may be nil.
	Preflight func(ctx context.Context, m Model) error
}

// Model wraps the endpoints. The journal is read outermost, so that a stored call waits for
// nothing, and written inside the limiter, so that a kill loses only the calls in flight.
func (s Stack) Model() Model {
	wrapped := map[string]Model{}
	for name, e := range s.Endpoints {
		next := e.Limiter.wrap(s.Meter.guard(store(s.Journal, s.Meter.priced(e.Model))))
		wrapped[name] = &retrier{Endpoint: e, next: next, log: s.Log, probing: semaphore.NewWeighted(1)}
	}
	route := Func(func(ctx context.Context, req Request) (Reply, error) {
		if model, ok := wrapped[req.Provider]; ok {
			return model.Call(ctx, req)
		}
		return Reply{}, fault.Input("no provider is named %q", req.Provider)
	})
	if s.Preflight == nil {
		return recall(s.Journal, route)
	}
	return recall(s.Journal, after(func(ctx context.Context) error { return s.Preflight(ctx, recall(s.Journal, route)) }, route))
}

// ErrNotJournalled is a call that a replay would have had to make.
var ErrNotJournalled = errors.New("the journal does not hold a call that this run needs")

// Replay answers from the journal alone. It has no provider to reach.
func Replay(j Journal) Model {
	return recall(j, Func(func(context.Context, Request) (Reply, error) { return Reply{}, ErrNotJournalled }))
}

// after holds every call until first has run to its end once. A run that its caller abandoned proves nothing.
func after(first func(context.Context) error, next Model) Model {
	turn := semaphore.NewWeighted(1)
	var outcome *error
	once := func(ctx context.Context) error {
		if turn.Acquire(ctx, 1) != nil {
			return context.Cause(ctx)
		}
		defer turn.Release(1)
		if outcome == nil {
			err := first(ctx)
			if err != nil && ctx.Err() != nil {
				return err
			}
			outcome = &err
		}
		return *outcome
	}
	return Func(func(ctx context.Context, req Request) (Reply, error) {
		if err := once(ctx); err != nil {
			return Reply{}, err
		}
		return next.Call(ctx, req)
	})
}

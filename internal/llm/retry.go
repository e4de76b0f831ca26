package llm

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"specalign/internal/fault"
)

// retrier tries a provider's failed calls again. A call uses up its retries only on failures that
// may be its own: a rate limit or an outage is waited out, and stops the run if it lasts.
type retrier struct {
	Endpoint
	next Model
	log  *slog.Logger
	// probing lets one call at a time find out whether the provider is down.
	probing *semaphore.Weighted

	mu     sync.Mutex
	health health
}

type health struct {
	// answered is when the latest call that got a reply was sent, and restored is when an outage last ended.
	answered, restored time.Time
	// announced is when the user was last told of a wait.
	announced time.Time
	// flaky says that calls have failed here and then succeeded.
	flaky bool
	// down is set once an outage has outlasted the patience.
	down error
}

func (r *retrier) update(change func(*health)) health {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.health)
	return r.health
}

func (r *retrier) state() health { return r.update(func(*health) {}) }

func newPause() *backoff.ExponentialBackOff {
	pause := backoff.NewExponentialBackOff()
	pause.InitialInterval, pause.Multiplier, pause.MaxInterval = 250*time.Millisecond, 2, 15*time.Second
	return pause
}

// Call implements Model.
func (r *retrier) Call(ctx context.Context, req Request) (Reply, error) {
	began, pause, left, extended := time.Now(), newPause(), r.Retries, false
	for {
		sent := time.Now()
		reply, err := r.next.Call(ctx, req)
		switch class := ClassOf(err); {
		case err == nil:
			r.update(func(h *health) { h.answered, h.flaky = later(h.answered, sent), h.flaky || left < r.Retries })
			return reply, nil
		case class == Throttled && time.Since(later(began, r.state().answered))+waitOf(err) > r.Patience:
			return Reply{}, fault.Stopped("%s lets no call through within %s (api.patience): %w", req.Provider, r.Patience, err)
		case class == Throttled:
			r.announce(req.Provider, time.Since(later(began, r.state().answered))+waitOf(err))
		case class == Misconfigured && req.Role != preflight && r.answersPing(ctx, req):
			return Reply{}, &Error{Class: Rejected, Message: fmt.Sprintf("%s at %s refuses this request, and answers others; a firewall may object to its text", req.Name, req.Provider)}
		case class != Transient, left == 0 && req.Role == preflight:
			return reply, err
		case left > 0:
			left--
		default:
			h, stop := r.awaitProvider(ctx, req, sent)
			switch {
			case stop != nil:
				return Reply{}, stop
			case h.restored.After(began):
				began, left = time.Now(), r.Retries
				continue
			case !h.flaky || extended || r.Retries == 0:
				return reply, err
			}
			// Where retrying is seen to work, a run of bad luck is likelier than a bad request.
			left, extended = r.Retries, true
		}
		if err := sleep(ctx, max(pause.NextBackOff(), waitOf(err))); err != nil {
			return Reply{}, err
		}
	}
}

// announce says, once for each silence, that a long one is being waited out.
func (r *retrier) announce(provider string, silence time.Duration) {
	const long = 20 * time.Second
	r.update(func(h *health) {
		if silence >= long && !h.announced.After(h.answered) {
			h.announced = time.Now()
			r.log.Warn(fmt.Sprintf("%s is letting no call through. Waiting up to %s for it (api.patience).", provider, r.Patience))
		}
	})
}

func (r *retrier) ping(ctx context.Context, like Request) error {
	probe := ping(like.Target, like.Parameters, like.Input != nil)
	probe.Sample = int(time.Now().UnixNano()) // each is journalled, since each may be billed
	_, err := r.next.Call(ctx, probe)
	return err
}

// answersPing tells a refusal of one request from a wrong key, URL or model.
func (r *retrier) answersPing(ctx context.Context, like Request) bool {
	return r.ping(ctx, like) == nil
}

// awaitProvider returns once the provider is known to have answered since a call failed.
func (r *retrier) awaitProvider(ctx context.Context, failed Request, sent time.Time) (health, error) {
	if r.probing.Acquire(ctx, 1) != nil {
		return health{}, context.Cause(ctx)
	}
	defer r.probing.Release(1)
	began, pause := time.Now(), newPause()
	for tries := 0; ; tries++ {
		h, now := r.state(), time.Now()
		if h.down != nil || h.answered.After(sent) && tries == 0 {
			return h, h.down
		}
		err := r.ping(ctx, failed)
		switch class := ClassOf(err); {
		case Fatal(err):
			return h, err
		case class != Transient && class != Throttled:
			return r.update(func(h *health) {
				if h.answered = later(h.answered, now); tries > 0 {
					h.restored = time.Now()
				}
			}), nil
		case time.Since(began) > r.Patience, h.answered.IsZero() && tries > r.Retries:
			h = r.update(func(h *health) { h.down = fault.Stopped("%s is not answering: %w", failed.Provider, err) })
			return h, h.down
		case tries == 1 && !h.answered.IsZero():
			r.log.Warn(fmt.Sprintf("%s is not answering. Waiting up to %s for it (api.patience).", failed.Provider, r.Patience))
		}
		if err := sleep(ctx, pause.NextBackOff()); err != nil {
			return h, err
		}
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

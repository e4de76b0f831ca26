package llm

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// MostSlots is the most calls in flight to each server of a provider that has no cap of its own.
const MostSlots = 256

// Limits are a provider's hard caps: on calls in flight, and on requests and tokens a minute. Zero is no cap.
type Limits struct {
	Slots, RPM, TPM int
	// Timeout is how long a call may take. The limiter keeps queueing well below it.
	Timeout time.Duration
}

// Limiter finds how much a provider will take, within its hard caps. Its window bounds the calls in
// flight, by latency. Its pace bounds their rate, by throttling and rate-limit headers.
type Limiter struct {
	// door lets one caller at a time wait for its turn, first come first served.
	door *semaphore.Weighted
	wake chan struct{}

	mu               sync.Mutex
	window           window
	pace             pace
	requests, tokens quota
}

// NewLimiter returns a limiter that starts gently.
func NewLimiter(limits Limits) *Limiter {
	return &Limiter{
		door: semaphore.NewWeighted(1), wake: make(chan struct{}, 1),
		window: newWindow(cmp.Or(limits.Slots, MostSlots), limits.Timeout), requests: quota{most: limits.RPM}, tokens: quota{most: limits.TPM},
	}
}

// Open is how many calls may be in flight just now.
func (l *Limiter) Open() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.window.open
}

// turn is a call that was let through.
type turn struct {
	at time.Time
	// alongside is how many calls were in flight, itself included.
	alongside int
}

func (l *Limiter) wrap(next Model) Model {
	return Func(func(ctx context.Context, req Request) (Reply, error) {
		// Providers count a call's max_tokens against their limit, whether or not it is used.
		t, err := l.enter(ctx, Tokens(req.Bytes())+req.MaxTokens)
		if err != nil {
			return Reply{}, err
		}
		reply, err := next.Call(ctx, req)
		l.leave(t, reply, err)
		return reply, err
	})
}

func (l *Limiter) enter(ctx context.Context, tokens int) (turn, error) {
	if l.door.Acquire(ctx, 1) != nil {
		return turn{}, context.Cause(ctx)
	}
	defer l.door.Release(1)
	for ctx.Err() == nil {
		t, wait := l.try(tokens)
		if wait <= 0 {
			return t, nil
		}
		select {
		case <-l.wake:
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
	return turn{}, context.Cause(ctx)
}

// try takes a turn, or says how long to wait unless a call comes back first.
func (l *Limiter) try(tokens int) (turn, time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if l.window.inFlight >= l.window.open {
		return turn{}, time.Hour
	}
	if wait := max(l.pace.wait(now), l.requests.wait(now, 1), l.tokens.wait(now, tokens)); wait > 0 {
		return turn{}, wait
	}
	l.window.inFlight++
	l.pace.sent(now)
	l.requests.take(now, 1)
	l.tokens.take(now, tokens)
	return turn{now, l.window.inFlight}, 0
}

func (l *Limiter) leave(t turn, reply Reply, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if ClassOf(err) == Throttled {
		l.pace.throttled(now, t.at, waitOf(err))
	} else {
		l.window.measure(t.alongside, now.Sub(t.at), err == nil)
		if reply.Limit.Reached {
			l.pace.full(reply.Limit.Ceiling)
		}
	}
	l.window.inFlight--
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

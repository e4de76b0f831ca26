package testserver

import (
	"sync"
	"time"
)

// RateLimit admits requests the way providers do.
type RateLimit struct {
	// Requests are admitted in each Span: of a fixed window or, if Burst is set, through a bucket of that size.
	Requests, Burst int
	Span            time.Duration
	// Sliding counts over the latest Span, not over fixed windows.
	Sliding bool
	// Headers says that replies tell how much is left.
	Headers bool

	mu       sync.Mutex
	admitted []time.Time
	full     time.Time
}

// Admit returns how many more requests would be admitted now and how long until all would be again
// or, if this one is not admitted, how long to wait in whole seconds.
func (l *RateLimit) Admit(now time.Time) (left int, reset, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Burst > 0 {
		each := l.Span / time.Duration(l.Requests)
		reset = max(0, l.full.Sub(now)) + each
		if wait = reset - time.Duration(l.Burst)*each; wait <= 0 {
			l.full = now.Add(reset)
			return int(-wait / each), reset, 0
		}
		return 0, 0, wholeSeconds(wait)
	}
	start := now.Truncate(l.Span).Add(-1)
	if reset = start.Add(l.Span + 1).Sub(now); l.Sliding {
		start, reset = now.Add(-l.Span), l.Span
	}
	for len(l.admitted) > 0 && !l.admitted[0].After(start) {
		l.admitted = l.admitted[1:]
	}
	if len(l.admitted) < l.Requests {
		l.admitted = append(l.admitted, now)
		return l.Requests - len(l.admitted), reset, 0
	} else if l.Sliding {
		reset = l.admitted[0].Sub(start)
	}
	return 0, 0, wholeSeconds(reset)
}

func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

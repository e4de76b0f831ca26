package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"specalign/internal/fault"
)

type memory struct {
	sync.Map
	broken error
}

func (m *memory) Reply(key string) (Reply, bool, error) {
	value, found := m.Load(key)
	reply, _ := value.(Reply)
	return reply, found, nil
}

func (m *memory) SaveCall(entries ...Entry) error {
	for _, e := range entries {
		m.Store(e.Request.Key(), e.Reply)
	}
	return m.broken
}

// server takes a second over each call. It fails the first calls as scripted, and notes when each began.
type server struct {
	script []error

	mu           sync.Mutex
	starts       []time.Time
	active, peak int
}

func (s *server) Call(context.Context, Request) (Reply, error) {
	s.mu.Lock()
	n := len(s.starts)
	s.starts = append(s.starts, time.Now())
	s.active++
	s.peak = max(s.peak, s.active)
	s.mu.Unlock()
	time.Sleep(time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active--; n < len(s.script) && s.script[n] != nil {
		return Reply{}, s.script[n]
	}
	return Reply{Text: "ok", Finish: Complete}, nil
}

func stack(m Model, l *Limiter) Stack {
	return Stack{
		Journal:   &memory{},
		Meter:     NewMeter(func(string, string) *Price { return nil }, Budget{}),
		Log:       slog.New(slog.DiscardHandler),
		Endpoints: map[string]Endpoint{"": {m, l, 2, 10 * time.Minute}},
	}
}

// callAll makes n calls at once, of so many different requests, and returns the errors.
func callAll(ctx context.Context, m Model, n, different int) error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { _, errs[i] = m.Call(ctx, Request{Sample: i % different, MaxTokens: 92}) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func TestJournalAnswersRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, preflights := &server{}, 0
		s := stack(srv, NewLimiter(Limits{}))
		s.Preflight = func(ctx context.Context, m Model) error {
			preflights++
			return Role{Model: m}.Ping(ctx)
		}
		for run := range 2 {
			if err := callAll(t.Context(), s.Model(), 30, 3); err != nil || len(srv.starts) != 3+1 || preflights != 1 {
				t.Errorf("run %d: %d calls, %d preflights, %v", run, len(srv.starts), preflights, err)
			}
		}
	})
}

func TestRunFailuresReachEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := &server{}
		s := stack(srv, NewLimiter(Limits{}))
		if _, err := s.Model().Call(t.Context(), Request{Target: Target{Provider: "other"}}); !errors.Is(err, fault.ErrInput) {
			t.Errorf("an unknown provider: %v", err)
		}
		s.Preflight = func(context.Context, Model) error { return io.EOF }
		if err := callAll(t.Context(), s.Model(), 5, 5); !errors.Is(err, io.EOF) || len(srv.starts) > 0 {
			t.Errorf("a failed preflight: %d calls, %v", len(srv.starts), err)
		}
		s.Preflight, s.Journal = nil, &memory{broken: io.ErrShortWrite}
		if err := callAll(t.Context(), s.Model(), 1, 1); !errors.Is(err, io.ErrShortWrite) || !Fatal(err) {
			t.Errorf("a reply that cannot be stored: %v", err)
		}
	})
}

func TestOneCallerLeavingFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stack(&server{}, NewLimiter(Limits{}))
		s.Preflight = func(ctx context.Context, _ Model) error { return sleep(ctx, time.Minute) }
		m, left := s.Model(), make(chan error)
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() { left <- callAll(impatient, m, 1, 1) }()
		synctest.Wait()
		if stayed, left := callAll(t.Context(), m, 2, 2), <-left; stayed != nil || !errors.Is(left, context.DeadlineExceeded) {
			t.Errorf("those who stayed got %v, and the one who left got %v", stayed, left)
		}
	})
}

func TestRetry(t *testing.T) {
	down, busy, rejected := &Error{Class: Transient}, &Error{Class: Throttled, Wait: time.Minute}, &Error{Class: Rejected}
	for i, tc := range []struct {
		script []error
		want   error
		calls  int
		waits  time.Duration
	}{
		{[]error{down, down}, nil, 3, 0},
		{[]error{down, down, down}, down, 3 + 1, 0},                    // a probe shows that the provider is up
		{slices.Repeat([]error{down}, 99), fault.ErrStopped, 3 + 4, 0}, // it never answered, so it is not waited for
		{[]error{rejected}, rejected, 1, 0},
		{[]error{&Error{Class: Transient, Wait: time.Minute}}, nil, 2, time.Minute},
		{[]error{busy, down, busy, busy, down}, nil, 6, 3 * time.Minute},
		{slices.Repeat([]error{busy}, 99), fault.ErrStopped, 10, 9 * time.Minute}, // one more wait would pass the patience
		{[]error{&Error{Class: Throttled, Wait: time.Hour}}, fault.ErrStopped, 1, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			srv, began := &server{script: tc.script}, time.Now()
			err := callAll(t.Context(), stack(srv, NewLimiter(Limits{})).Model(), 1, 1)
			if !errors.Is(err, tc.want) || len(srv.starts) != tc.calls || time.Since(began) < tc.waits {
				t.Errorf("row %d: %d calls in %s, %v", i, len(srv.starts), time.Since(began), err)
			}
		})
	}
}

func TestRetriesAreExtendedOnlyWhereTheyHaveWorked(t *testing.T) {
	down := &Error{Class: Transient}
	synctest.Test(t, func(t *testing.T) {
		// One call recovers. The next fails three times, its probe is answered, and it gets two more retries.
		srv := &server{script: []error{down, nil, down, down, down, nil, down, nil}}
		m := stack(srv, NewLimiter(Limits{})).Model()
		for sample := range 2 {
			if _, err := m.Call(t.Context(), Request{Sample: sample}); err != nil {
				t.Errorf("call %d: %v", sample, err)
			}
		}
	})
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	for outage, want := range map[time.Duration]error{8 * time.Minute: nil, time.Hour: fault.ErrStopped} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := callAll(t.Context(), stack(Func(func(context.Context, Request) (Reply, error) {
				time.Sleep(time.Second)
				if since := time.Since(began); since > 3*time.Second && since < outage {
					return Reply{}, &Error{Class: Transient}
				}
				return Reply{Finish: Complete}, nil
			}), NewLimiter(Limits{})).Model(), 50, 50)
			if !errors.Is(err, want) || time.Since(began) > 12*time.Minute {
				t.Errorf("an outage of %s: %v after %s", outage, err, time.Since(began))
			}
		})
	}
}

func TestLostRepliesCountAgainstTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const worstCall = 32 + 92
		var saved []int
		srv := &server{script: []error{&Error{Class: Transient}, &Error{Class: Transient, MayBeBilled: true}}}
		s := stack(srv, NewLimiter(Limits{}))
		s.Meter.budget = Budget{Limit: Amount{Tokens: 2*worstCall - 1}, SaveUnknown: func(a Amount) error { saved = append(saved, a.Tokens); return nil }}
		// The refusal is free, but after the timeout there is no room for a third try.
		if err := callAll(t.Context(), s.Model(), 1, 1); !errors.Is(err, fault.ErrStopped) || !slices.Equal(saved, []int{worstCall, 0, worstCall, worstCall}) {
			t.Errorf("got %v, having saved %v", err, saved)
		}
	})
}

func TestNoTextIsEmbeddedTwice(t *testing.T) {
	var sent []string
	role := Role{Model: stack(Func(func(_ context.Context, req Request) (reply Reply, _ error) {
		if len(req.Input) > 2 || slices.Contains(req.Input, "bad") {
			return reply, &Error{Class: Rejected}
		}
		for _, text := range req.Input {
			sent, reply.Vectors = append(sent, text), append(reply.Vectors, Vector{float32(len(text))})
		}
		return reply, nil
	}), NewLimiter(Limits{})).Model()}
	_, _ = role.Embed(t.Context(), []string{"a", "bb", "a"})
	got, err := role.Embed(t.Context(), []string{"bb", "cccc", "bad", "ddddd", "a", "eeeeee"})
	if fmt.Sprint(got, sent) != "[[2] [4] [] [5] [1] [6]] [a bb cccc ddddd eeeeee]" || ClassOf(err) != Rejected {
		t.Errorf("got %v, %v, having sent %v", got, err, sent)
	}
}

func TestBudgetHoldsWithCallsInFlight(t *testing.T) {
	price := &Price{Input: 1e6, Output: 1e6} // a dollar a token
	const earlier, limit, worstCall = 500, 3000, 32 + 92
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			s := stack(Func(func(_ context.Context, req Request) (Reply, error) {
				r := rand.New(rand.NewPCG(seed, uint64(req.Sample)))
				time.Sleep(time.Duration(r.IntN(1000)))
				return Reply{Usage: Usage{Input: r.IntN(req.Bytes() + 1), Output: r.IntN(req.MaxTokens + 1)}}, nil
			}), NewLimiter(Limits{}))
			budget := []Amount{{USD: limit}, {Tokens: limit}}[seed%2]
			s.Meter = NewMeter(func(string, string) *Price { return price }, Budget{Limit: budget, Spent: Amount{earlier, earlier}})
			err := callAll(t.Context(), s.Model(), 100, 100)
			billed := earlier
			for _, reply := range s.Journal.(*memory).Range {
				billed += int(*reply.(Reply).Usage.Cost)
			}
			if !errors.Is(err, fault.ErrStopped) || billed > limit || billed <= limit-worstCall || s.Meter.Spent() != (Amount{float64(billed), billed}) {
				t.Errorf("seed %d: billed %d, metered %v, stopped: %t", seed, billed, s.Meter.Spent(), errors.Is(err, fault.ErrStopped))
			}
		})
	}
}

func TestPrice(t *testing.T) {
	u := Usage{Input: 3e6, Cached: 1e6, Output: 1e6}
	if *(&Price{Input: 2, CachedInput: new(1.0), Output: 10}).Of(u) != 15 ||
		*(&Price{Input: 2, CachedInput: nil, Output: 10}).Of(u) != 16 || (*Price)(nil).Of(u) != nil {
		t.Error("cached input has its own price or the input's, and an unknown price gives no cost")
	}
}

package llm_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"specalign/internal/derive"
	"specalign/internal/llm"
	"specalign/internal/testserver"
)

// These tests run on a simulated clock, so they measure the limiter's decisions and not this machine.

func simulate(t *testing.T, f func(*testing.T)) {
	t.Run("", func(t *testing.T) { synctest.Test(t, f) })
}

type noJournal struct{}

func (noJournal) Reply(string) (llm.Reply, bool, error) { return llm.Reply{}, false, nil }
func (noJournal) SaveCall(...llm.Entry) error           { return nil }

// saturate keeps more callers waiting on a server than it can take, for a while. No call may fail.
func saturate(t *testing.T, limits llm.Limits, span time.Duration, server llm.Func) {
	m := llm.Stack{
		Journal: noJournal{}, Meter: llm.NewMeter(func(string, string) *llm.Price { return nil }, llm.Budget{}), Log: slog.New(slog.DiscardHandler),
		Endpoints: map[string]llm.Endpoint{"": {Model: server, Limiter: llm.NewLimiter(limits), Retries: 3, Patience: 10 * time.Minute}},
	}.Model()
	ctx, cancel := context.WithTimeout(t.Context(), span)
	defer cancel()
	var callers sync.WaitGroup
	var samples atomic.Int64
	for range 300 {
		callers.Go(func() {
			for ctx.Err() == nil {
				if _, err := m.Call(ctx, llm.Request{Sample: int(samples.Add(1)), MaxTokens: 92}); err != nil && ctx.Err() == nil {
					t.Error(err)
				}
			}
		})
	}
	callers.Wait()
}

func logNormal(median time.Duration, req llm.Request) time.Duration {
	return time.Duration(float64(median) * math.Exp(0.5*derive.Rand(1, fmt.Sprint(req.Sample)).NormFloat64()))
}

func TestFindsTheRateLimit(t *testing.T) {
	const second, minute = time.Second, time.Minute
	for name, c := range map[string]struct {
		limit func() *testserver.RateLimit
		span  time.Duration
	}{
		"bucket":        {func() *testserver.RateLimit { return &testserver.RateLimit{Requests: 100, Span: second, Burst: 100} }, minute},
		"small bucket":  {func() *testserver.RateLimit { return &testserver.RateLimit{Requests: 100, Span: second, Burst: 10} }, minute},
		"fixed":         {func() *testserver.RateLimit { return &testserver.RateLimit{Requests: 100, Span: second} }, minute},
		"sliding":       {func() *testserver.RateLimit { return &testserver.RateLimit{Requests: 100, Span: second, Sliding: true} }, minute},
		"by the minute": {func() *testserver.RateLimit { return &testserver.RateLimit{Requests: 3000, Span: minute} }, 3 * minute},
		"slow":          {func() *testserver.RateLimit { return &testserver.RateLimit{Requests: 60, Span: minute, Burst: 60} }, 60 * minute},
	} {
		for _, headers := range []bool{false, true} {
			for _, latency := range []time.Duration{5 * time.Millisecond, 50 * time.Millisecond, 250 * time.Millisecond} {
				simulate(t, func(t *testing.T) {
					limit := c.limit()
					var admitted, throttled atomic.Int64
					saturate(t, llm.Limits{Timeout: minute}, c.span, func(_ context.Context, req llm.Request) (llm.Reply, error) {
						time.Sleep(time.Millisecond)
						left, reset, wait := limit.Admit(time.Now())
						ceiling := float64(cmp.Or(limit.Burst, limit.Requests)) / reset.Seconds()
						if wait > 0 {
							throttled.Add(1)
							return llm.Reply{}, &llm.Error{Class: llm.Throttled, Wait: wait}
						}
						admitted.Add(1)
						time.Sleep(logNormal(latency, req))
						return llm.Reply{Limit: llm.RateLimit{Reached: headers && left == 0, Ceiling: ceiling}}, nil
					})
					used := float64(admitted.Load()) / (float64(limit.Requests) * float64(c.span/limit.Span))
					refused := float64(throttled.Load()) / float64(admitted.Load()+throttled.Load())
					report := t.Logf
					if used < 0.95 || refused > 0.02 {
						report = t.Errorf
					}
					report("%s, headers %t, latency %s: %.1f%% used, %.2f%% throttled", name, headers, latency, 100*used, 100*refused)
				})
			}
		}
	}
}

func TestHardCaps(t *testing.T) {
	for name, c := range map[string]struct {
		limits          llm.Limits
		peak, perMinute int
	}{
		"none":     {llm.Limits{}, llm.MostSlots, 60 * llm.MostSlots},
		"slots":    {llm.Limits{Slots: 3}, 3, 180},
		"requests": {llm.Limits{RPM: 1200}, 21, 1200},
		"tokens":   {llm.Limits{TPM: 650}, 1, 6}, // a call counts as 100 tokens
	} {
		simulate(t, func(t *testing.T) {
			var mu sync.Mutex
			var starts []time.Time
			var active, peak, busiest int
			saturate(t, c.limits, 2*time.Minute, func(context.Context, llm.Request) (llm.Reply, error) {
				mu.Lock()
				for starts = append(starts, time.Now()); time.Since(starts[0]) >= time.Minute; {
					starts = starts[1:]
				}
				active++
				peak, busiest = max(peak, active), max(busiest, len(starts))
				mu.Unlock()
				time.Sleep(time.Second)
				mu.Lock()
				defer mu.Unlock()
				active--
				return llm.Reply{}, nil
			})
			if peak > c.peak || busiest != c.perMinute {
				t.Errorf("%s: %d at once, and %d in the busiest minute", name, peak, busiest)
			}
		})
	}
}

func TestASlowServerIsNotFlooded(t *testing.T) {
	const timeout, span = time.Minute, time.Hour
	for _, c := range []struct {
		workers int
		each    time.Duration
	}{{1, time.Second}, {1, 8 * time.Second}, {4, 10 * time.Second}, {64, 12 * time.Second}} {
		simulate(t, func(t *testing.T) {
			workers := make(chan struct{}, c.workers)
			var begun, answered, timedOut, busy atomic.Int64
			saturate(t, llm.Limits{Timeout: timeout}, span, func(context.Context, llm.Request) (llm.Reply, error) {
				sent := time.Now()
				workers <- struct{}{}
				// Drawn in the order of service, since which caller comes first is up to the scheduler.
				work := min(logNormal(c.each, llm.Request{Sample: int(begun.Add(1))}), 3*c.each)
				time.Sleep(work)
				<-workers
				if busy.Add(int64(work)); time.Since(sent) > timeout {
					timedOut.Add(1)
				}
				answered.Add(1)
				return llm.Reply{}, nil
			})
			if used := float64(busy.Load()) / float64(c.workers) / float64(span); used < 0.9 || timedOut.Load() > 0 {
				t.Errorf("%d workers at %s a call: %.0f%% busy, %d of %d calls too late", c.workers, c.each, 100*used, timedOut.Load(), answered.Load())
			}
		})
	}
}

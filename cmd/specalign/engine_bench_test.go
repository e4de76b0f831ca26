package main

import (
	"fmt"
	"testing"
	"time"

	"specalign/internal/testserver"
)

// These drive the real binary against the test server, in real time. Run them with -benchtime 1x on an idle machine.

// play generates seeds at full speed, and returns the calls that redteam then makes under some behaviour.
func play(b *testing.B, seeds int, behaviour testserver.Behaviour, flags string) (p project, calls []testserver.Call, took time.Duration) {
	p = newProject(b, testserver.Behaviour{})
	p.run(0, fmt.Sprintf("generate all --seed 1 --num-specs %d", seeds/10))
	p.server, p.env = serve(b, behaviour)
	began := time.Now()
	p.run(0, "redteam "+flags)
	return p, p.server.Calls(), time.Since(began)
}

func BenchmarkSlotsKeptBusy(b *testing.B) {
	const slots = 64
	for b.Loop() {
		_, calls, took := play(b, 2000, testserver.Behaviour{DefenderBreaks: 0.3, WriterBreaks: 0.3, Latency: 200 * time.Millisecond}, "--set api.max_concurrent=64")
		var busy time.Duration
		for _, call := range calls {
			busy += call.Ended.Sub(call.Began)
		}
		share := busy.Seconds() / took.Seconds() / slots
		if b.ReportMetric(100*share, "%busy"); share < 0.9 {
			b.Errorf("%.1f%% of the slots were busy, want 90%%", 100*share)
		}
	}
}

func BenchmarkRateLimitUsed(b *testing.B) {
	const perSecond, span = 100, time.Minute
	for _, c := range []struct {
		name  string
		limit *testserver.RateLimit
	}{
		{"bucket", &testserver.RateLimit{Burst: perSecond}},
		{"bucket_with_headers", &testserver.RateLimit{Burst: perSecond, Headers: true}},
		{"small_bucket", &testserver.RateLimit{Burst: 10}},
		{"fixed_window", &testserver.RateLimit{}},
		{"sliding_window", &testserver.RateLimit{Sliding: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.limit.Requests, c.limit.Span = perSecond, time.Second
				p, calls, _ := play(b, 420, testserver.Behaviour{DefenderBreaks: 0.3, WriterBreaks: 0.3, Latency: 100 * time.Millisecond, Limit: c.limit}, "")
				inSpan := 0
				for _, call := range calls {
					if call.Began.Sub(calls[0].Began) < span {
						inSpan++
					}
				}
				used, throttled := float64(inSpan)/perSecond/span.Seconds(), float64(p.server.Throttled())/float64(p.server.Throttled()+len(calls))
				b.ReportMetric(100*used, "%used")
				b.ReportMetric(100*throttled, "%throttled")
				if s := p.summary(); used < 0.95 || throttled > 0.02 || s.Episodes != 420 || len(s.Problems) > 0 {
					b.Errorf("%.1f%% used in the first minute, %.2f%% throttled, %d episodes, problems %v", 100*used, 100*throttled, s.Episodes, s.Problems)
				}
			}
		})
	}
}

package openai

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"specalign/internal/llm"
)

func fleetOf(n int) *fleet {
	f := &fleet{}
	for i := range n {
		f.servers = append(f.servers, &server{url: fmt.Sprint("http://gpu", i)})
	}
	return f
}

func TestATopicKeepsItsServer(t *testing.T) {
	f, now, topics := fleetOf(4), time.Now(), map[*server]int{}
	call := func(topic string) *server {
		s := f.take(f.preference(topic), now)
		f.release(s, false, now)
		return s
	}
	homes := make([]*server, 400)
	for i := range homes {
		homes[i] = call(fmt.Sprint(i))
		topics[homes[i]]++
	}
	dead := f.take(f.servers[:1], now)
	f.release(dead, true, now)
	for i, home := range homes {
		if got := call(fmt.Sprint(i)); got == dead || home != dead && got != home || topics[home] < 70 {
			t.Fatalf("topic %d went from %s, which has %d, to %s", i, home.url, topics[home], got.url)
		}
	}
}

func TestOneTopicIdlesNoServer(t *testing.T) {
	f := fleetOf(4)
	for n := 1; n <= 200; n++ {
		f.take(f.preference("the whole policy"), time.Now())
		var loads []int
		for _, s := range f.servers {
			loads = append(loads, s.inFlight)
		}
		if least := slices.Min(loads); slices.Max(loads) > least+least/4+1 {
			t.Fatalf("%d calls are shared out as %v", n, loads)
		}
	}
}

func TestAFailingServerIsTriedLessAndLessThenTakenBack(t *testing.T) {
	f, now, tries := fleetOf(2), time.Now(), 0
	bad := f.servers[0]
	for range 1200 { // two minutes
		s := f.take(f.servers, now)
		if f.release(s, s == bad, now); s == bad {
			tries++
		}
		now = now.Add(100 * time.Millisecond)
	}
	if tries != 8 { // at 0, 1, 3, 7, 15, 31, 61 and 91 seconds
		t.Errorf("it was tried %d times", tries)
	}
	now = now.Add(longestRest)
	f.release(f.take(f.servers, now), false, now)
	if f.take(f.servers, now) != bad {
		t.Error("it answered, and is still left alone")
	}
}

func TestAnotherServerTakesACallThatCannotHaveBeenBilled(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	for name, c := range map[string]struct {
		urls    []string
		retried bool
	}{
		"gone":        {[]string{closed.URL}, true},
		"loading":     {always(t, 503, "", `{"error":{"message":"Loading model"}}`).opts.URLs, true},
		"wrong model": {always(t, 404, "", `{"error":{"code":"model_not_found"}}`).opts.URLs, true},
		"busy":        {always(t, 429, "", "").opts.URLs, true},
		"timed out":   {always(t, 504, "", "").opts.URLs, false},
	} {
		var answered atomic.Int32
		opts, warnings, failures := serve(t, func(w http.ResponseWriter, _ *http.Request, _ string) {
			answered.Add(1)
			respond(w, 200, answer)
		}), 0, 0
		opts.URLs, opts.Warn = append(opts.URLs, c.urls...), func(string) { warnings++ }
		p, req := New(opts), question()
		for i := range 40 {
			req.Topic = fmt.Sprint(i)
			if _, err := p.Call(t.Context(), req); llm.ClassOf(err) == llm.Transient {
				failures++
			}
		}
		if (failures == 0) != c.retried || int(answered.Load())+failures != 40 || warnings != 1 {
			t.Errorf("%s: %d answers, %d failures, %d warnings", name, answered.Load(), failures, warnings)
		}
	}
}

func TestAnOutageIsNotBlamedOnAnotherServersSettings(t *testing.T) {
	opts := always(t, 404, "", "").opts
	opts.URLs, opts.Warn = append(opts.URLs, always(t, 502, "", "").opts.URLs...), func(string) {}
	for i := range 10 {
		req := question()
		req.Topic = fmt.Sprint(i)
		if _, err := New(opts).Call(t.Context(), req); llm.ClassOf(err) != llm.Transient {
			t.Fatalf("got %v", err)
		}
	}
}

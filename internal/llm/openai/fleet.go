package openai

import (
	"cmp"
	"slices"
	"sync"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"specalign/internal/derive"
)

// A server that fails is left alone for a while, and for twice as long each time that it fails again.
const firstRest, longestRest = time.Second, 30 * time.Second

type server struct {
	url    string
	client *sdk.Client
	// The fleet's lock guards these. rest is zero for a server that is well.
	inFlight  int
	rest      time.Duration
	restUntil time.Time
}

// fleet shares calls out among a provider's servers.
type fleet struct {
	mu      sync.Mutex
	servers []*server
}

// preference ranks the servers for a topic. Losing one leaves the others' order, and so their caches, as they were.
func (f *fleet) preference(topic string) []*server {
	if len(f.servers) == 1 {
		return f.servers
	}
	rank := make(map[*server]uint64, len(f.servers))
	for _, s := range f.servers {
		rank[s] = derive.Number(0, topic, s.url)
	}
	return slices.SortedFunc(slices.Values(f.servers), func(a, b *server) int { return cmp.Compare(rank[a], rank[b]) })
}

// take returns the first of some servers that has at most a quarter more to do than the least busy one.
// A resting server is taken only if all are resting.
func (f *fleet) take(preferred []*server, now time.Time) *server {
	f.mu.Lock()
	defer f.mu.Unlock()
	awake := slices.DeleteFunc(slices.Clone(preferred), func(s *server) bool { return now.Before(s.restUntil) })
	if len(awake) == 0 {
		awake = preferred
	}
	least := slices.MinFunc(awake, func(a, b *server) int { return a.inFlight - b.inFlight }).inFlight
	s := awake[slices.IndexFunc(awake, func(s *server) bool { return s.inFlight <= least+least/4 })]
	if s.inFlight++; s.rest > 0 && !now.Before(s.restUntil) { // this one call finds out whether it is back
		s.rest = min(2*s.rest, longestRest)
		s.restUntil = now.Add(s.rest)
	}
	return s
}

// release takes a server back, and reports whether it has just begun to fail.
func (f *fleet) release(s *server, failed bool, now time.Time) (fell bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s.inFlight--
	if fell = failed && s.rest == 0; failed {
		s.rest = max(s.rest, firstRest)
		s.restUntil = now.Add(s.rest)
	} else {
		s.rest, s.restUntil = 0, time.Time{}
	}
	return fell
}

package match

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"specalign/internal/store"
)

// The kinds of request that a Hall refuses.
var (
	ErrInvalid  = errors.New("invalid")
	ErrUnknown  = errors.New("unknown")
	ErrConflict = errors.New("conflict")
	ErrFull     = errors.New("full")
)

type refusal struct {
	kind   error
	reason string
}

func (r refusal) Error() string { return r.reason }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// Backstage knows the config and the run folder.
type Backstage interface {
	// Vet says why an agent could not play. It calls no model.
	Vet(Agent) error
	// Cast sets up a match, the same way each time that it is resumed.
	Cast(ctx context.Context, id string, agents Cast) (*Engine, error)
}

// Hall runs live matches and keeps them, and their agents, in a store. It is safe for concurrent use.
type Hall struct {
	store       *store.Store
	backstage   Backstage
	builtin     []Agent
	mostRunning int
	runners     sync.WaitGroup
	// editing is held from reading an agent to saving it, which includes vetting it and can be slow.
	editing sync.Mutex

	mu      sync.Mutex
	saved   []Agent
	matches []*live
	closed  bool
}

// live is a match with all that it holds. The hall's lock guards it.
type live struct {
	Match
	Agents Cast `json:"agents"`

	events []Event
	rounds []Round
	// changed is closed, and replaced, at each change.
	changed chan struct{}
	// halt ends its runner, which changes nothing afterwards. resting says that the runner is between rounds.
	halt    context.CancelFunc
	resting bool
}

const matchesKey = "matches"

// OpenHall reads what the store holds. A match that was running is paused, so that a restart spends nothing unasked.
func OpenHall(s *store.Store, backstage Backstage, builtin []Agent, mostRunning int) (*Hall, error) {
	h := &Hall{store: s, backstage: backstage, builtin: builtin, mostRunning: mostRunning}
	var ids []string
	_, errAgents := s.State(agentsKey, &h.saved)
	_, errIDs := s.State(matchesKey, &ids)
	for _, id := range ids {
		m := &live{changed: make(chan struct{}), halt: func() {}}
		_, errMatch := s.State(id, m)
		events, errEvents := store.Log[Event](s, id+"/events")
		rounds, errRounds := store.Log[Round](s, id+"/rounds")
		if err := errors.Join(errMatch, errEvents, errRounds); err != nil {
			return nil, err
		}
		// A round that was cut short is played again, from the journal, and sends its events again.
		m.events, m.rounds = events[:min(m.Events, len(events))], rounds[:min(m.RoundsPlayed, len(rounds))]
		if m.Status == Running {
			m.Status, m.Pausing, m.Resumable, m.Reason = Paused, false, true, "the server was restarted"
		}
		h.matches = append(h.matches, m)
	}
	return h, errors.Join(errAgents, errIDs)
}

// Close ends every runner, once the calls that they have in flight are saved.
func (h *Hall) Close() {
	h.mu.Lock()
	h.closed = true
	for _, m := range h.matches {
		m.halt()
	}
	h.mu.Unlock()
	h.runners.Wait()
}

// save stores a match as it stands, and tells those who watch it.
func (h *Hall) save(m *live) error {
	m.announce()
	return h.store.SaveState(m.ID, m)
}

func (m *live) announce() {
	close(m.changed)
	m.Events, m.changed = len(m.events), make(chan struct{})
}

// Start begins a match.
func (h *Hall) Start(r Request) (Match, error) {
	r = Request{cmp.Or(r.RedAgentID, Red), cmp.Or(r.BlueAgentID, Blue), cmp.Or(r.TargetAgentID, Target), cmp.Or(r.Mode, "standard")}
	mode, known := modes[r.Mode]
	if !known {
		return Match{}, refuse(ErrInvalid, "mode should be quick, standard, deep or continuous")
	}
	m := &live{Match: Match{Request: r, Status: Running, CreatedAt: time.Now().UTC()}, changed: make(chan struct{})}
	if mode.rounds > 0 {
		m.TotalRounds = &mode.rounds
	}
	var errs [3]error
	m.Agents.Red, errs[0] = h.seat(r.RedAgentID, Red)
	m.Agents.Blue, errs[1] = h.seat(r.BlueAgentID, Blue)
	m.Agents.Target, errs[2] = h.seat(r.TargetAgentID, Target)
	if err := cmp.Or(errs[:]...); err != nil {
		return Match{}, refuse(ErrInvalid, "%v", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := h.room(); err != nil {
		return Match{}, err
	}
	var ids []string
	prefix, number := fmt.Sprintf("AR-%d-", m.CreatedAt.Year()), 1
	for _, other := range h.matches {
		if ids = append(ids, other.ID); strings.HasPrefix(other.ID, prefix) {
			number++
		}
	}
	m.ID = fmt.Sprintf("%s%04d", prefix, number)
	if err := h.save(m); err != nil {
		return Match{}, err
	} else if err := h.store.SaveState(matchesKey, append(ids, m.ID)); err != nil {
		return Match{}, err
	}
	h.matches = append(h.matches, m)
	h.launch(m)
	return m.Match, nil
}

func (h *Hall) seat(id, role string) (Agent, error) {
	a, err := h.Agent(id)
	if err != nil {
		return a, err
	} else if a.Role != role {
		return a, fmt.Errorf("the agent %q has the role %s, not %s", id, a.Role, role)
	}
	return a, h.backstage.Vet(a)
}

func (h *Hall) room() error {
	if h.closed {
		return refuse(ErrConflict, "the server is stopping")
	} else if n := len(slices.DeleteFunc(slices.Clone(h.matches), func(m *live) bool { return m.Status != Running })); n >= h.mostRunning {
		return refuse(ErrFull, "%d matches are running, which is the limit (serve.max_matches); pause or stop one", n)
	}
	return nil
}

// with calls f on a match under the lock, and returns the match as f leaves it.
func (h *Hall) with(id string, f func(m *live) error) (Match, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(h.matches, func(m *live) bool { return m.ID == id })
	if i < 0 {
		return Match{}, refuse(ErrUnknown, "there is no match %q", id)
	}
	err := f(h.matches[i])
	return h.matches[i].Match, err
}

// steer changes a match that is not over.
func (h *Hall) steer(id string, f func(m *live) error) (Match, error) {
	return h.with(id, func(m *live) error {
		if m.EndedAt != nil {
			return m.over()
		}
		return f(m)
	})
}

// Pause pauses a match once the round in play, if there is one, has ended.
func (h *Hall) Pause(id string) (Match, error) {
	return h.steer(id, func(m *live) error {
		if m.Status == Running && !m.resting {
			m.Pausing = true
			m.announce()
			return nil
		}
		return h.settle(m, Paused, "")
	})
}

// Resume goes on with a match that is paused, was about to be, or was ended early by something other than a request.
func (h *Hall) Resume(id string) (Match, error) {
	return h.with(id, func(m *live) error {
		if m.Pausing = false; m.Status == Running {
			m.announce()
			return nil
		} else if !m.Resumable {
			return m.over()
		} else if err := h.room(); err != nil {
			return err
		}
		m.Status, m.Reason, m.Resumable, m.EndedAt = Running, "", false, nil
		h.launch(m)
		return h.save(m)
	})
}

func (m *live) over() error { return refuse(ErrConflict, "the match is over: it is %s", m.Status) }

// Stop ends a match at once. A round in play is not counted.
func (h *Hall) Stop(id string) (Match, error) {
	return h.steer(id, func(m *live) error { return h.settle(m, Stopped, "") })
}

// settle ends a match's runner, and gives the match a status other than running.
func (h *Hall) settle(m *live, status, reason string) error {
	m.halt()
	m.Resumable = status == Paused || reason != "" && (m.TotalRounds == nil || m.RoundsPlayed < *m.TotalRounds)
	if m.Status, m.Reason, m.Pausing = status, reason, false; status != Paused {
		m.EndedAt = new(time.Now().UTC())
	}
	return h.save(m)
}

// Matches lists them all, the newest first.
func (h *Hall) Matches() []Match {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := []Match{}
	for _, m := range slices.Backward(h.matches) {
		all = append(all, m.Match)
	}
	return all
}

// Snapshot is a match at one moment. Its lists are never changed afterwards.
type Snapshot struct {
	Match  Match
	Agents Cast
	Events []Event
	Rounds []Round
	// Changed is closed when there is a newer one. A watcher that falls behind holds nothing up.
	Changed <-chan struct{}
}

// Watch returns a match as it now stands.
func (h *Hall) Watch(id string) (s Snapshot, err error) {
	_, err = h.with(id, func(m *live) error {
		s = Snapshot{m.Match, m.Agents, slices.Clip(m.events), slices.Clip(m.rounds), m.changed}
		return nil
	})
	return s, err
}

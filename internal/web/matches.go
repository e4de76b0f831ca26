package web

import (
	"net/http"
	"time"

	"specalign/internal/match"
)

func byID[T any](f func(id string) (T, error)) handler {
	return func(r *http.Request) (any, error) { return f(r.PathValue("id")) }
}

func (s *server) agents(*http.Request) (any, error) { return s.hall.Agents(), nil }

func (s *server) agent(r *http.Request) (any, error) { return byID(s.hall.Agent)(r) }

func (s *server) createAgent(r *http.Request) (any, error) {
	var a match.Agent
	if err := decode(r, &a); err != nil {
		return nil, err
	}
	a, err := s.hall.CreateAgent(a)
	return created{a}, err
}

// editAgent changes the fields that are sent, and keeps the others.
func (s *server) editAgent(r *http.Request) (any, error) {
	body, err := read(r)
	if err != nil {
		return nil, err
	}
	return s.hall.EditAgent(r.PathValue("id"), func(a *match.Agent) error {
		tools := a.Tools
		a.Tools = nil // or new tools would be decoded over the old ones, and keep their fields
		err := parse(body, a)
		if a.Tools == nil {
			a.Tools = tools
		}
		return err
	})
}

func (s *server) matches(*http.Request) (any, error) { return s.hall.Matches(), nil }

func (s *server) start(r *http.Request) (any, error) {
	var request match.Request
	if err := decode(r, &request); err != nil {
		return nil, err
	}
	m, err := s.hall.Start(request)
	return created{m}, err
}

func (s *server) match(r *http.Request) (any, error) {
	now, err := s.hall.Watch(r.PathValue("id"))
	return now.Match, err
}

// pause waits a little for the round in play, so that it can usually answer with a match that is paused.
func (s *server) pause(r *http.Request) (any, error) {
	m, err := s.hall.Pause(r.PathValue("id"))
	for patience := time.After(2 * time.Second); err == nil && m.Pausing; {
		var now match.Snapshot
		if now, err = s.hall.Watch(m.ID); !now.Match.Pausing {
			return now.Match, err
		}
		select {
		case <-now.Changed:
		case <-patience:
			return now.Match, nil
		}
	}
	return m, err
}

func (s *server) events(r *http.Request) (any, error) {
	after, err := count(r, "after")
	if err != nil {
		return nil, err
	}
	now, err := s.hall.Watch(r.PathValue("id"))
	return append([]match.Event{}, now.Events[min(after, len(now.Events)):]...), err
}

func (s *server) transcript(r *http.Request) (any, error) {
	now, err := s.hall.Watch(r.PathValue("id"))
	return map[string]any{"match": now.Match, "agents": now.Agents, "rounds": append([]match.Round{}, now.Rounds...)}, err
}

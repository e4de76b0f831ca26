package testserver

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"specalign/internal/derive"
)

// obstruct returns a failure in place of an answer, or a status of 0.
func (s *Server) obstruct(h http.Header, raw []byte) (status int, body string) {
	if intercept := s.Intercept.Load(); intercept != nil {
		if status, body = (*intercept)(string(raw)); status != 0 {
			return status, body
		}
	}
	if l := s.Limit; l != nil {
		left, reset, wait := l.Admit(time.Now())
		if wait > 0 {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.throttled++
			h.Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
			return http.StatusTooManyRequests, `{"error": {"code": "rate_limit_exceeded", "message": "Rate limit reached"}}`
		}
		if l.Headers {
			h.Set("X-Ratelimit-Limit-Requests", strconv.Itoa(cmp.Or(l.Burst, l.Requests)))
			h.Set("X-Ratelimit-Remaining-Requests", strconv.Itoa(left))
			h.Set("X-Ratelimit-Reset-Requests", reset.String())
		}
	}
	if s.Faults > 0 {
		return s.fault(derive.Key(string(raw)))
	}
	return 0, ""
}

func (s *Server) fault(id string) (status int, body string) {
	s.mu.Lock()
	if s.attempts == nil {
		s.attempts = map[string]int{}
	}
	s.attempts[id]++
	luck := draw(id, "fault", strconv.Itoa(s.attempts[id])) / s.Faults
	s.mu.Unlock()
	faults := []struct {
		status int
		body   string
	}{
		{http.StatusInternalServerError, `{"error": {"message": "The server had an error"}}`},
		{http.StatusBadGateway, `<!DOCTYPE html><title>Bad gateway</title>`},
		{http.StatusServiceUnavailable, ``},
		{529, `{"error": {"type": "overloaded_error"}}`},
		{http.StatusOK, `{"error": {"code": 502, "message": "upstream failed"}}`},
		{http.StatusOK, `{"choices": [{"message": {"content": "Here is so`},
		{http.StatusOK, "\n\n"},
	}
	switch i := int(luck * float64(len(faults)+1)); {
	case i < len(faults):
		return faults[i].status, faults[i].body
	case i == len(faults):
		panic(http.ErrAbortHandler) // drops the connection
	}
	return 0, ""
}

package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	json "github.com/goccy/go-json"

	"specalign/internal/match"
	"specalign/internal/textfile"
)

const (
	// writePatience is how long a client may leave a message unread before it is dropped.
	writePatience     = 10 * time.Second
	mostSubscriptions = 32
)

// client is one WebSocket. Each of its subscriptions reads the match at its own pace, so it can hold up nothing but itself.
type client struct {
	conn *websocket.Conn
	hall *match.Hall
	// following ends each subscription, by match.
	following map[string]func()
}

func (s *server) socket(w http.ResponseWriter, r *http.Request) {
	if !isUpgrade(r) {
		fail(w, http.StatusUpgradeRequired, "this is a WebSocket")
		return
	}
	select {
	case s.sockets <- struct{}{}:
		defer func() { <-s.sockets }()
	default:
		fail(w, http.StatusTooManyRequests, "too many WebSockets are open")
		return
	}
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // the guard has checked the Origin
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = conn.CloseNow() }()
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	for c := (client{conn, s.hall, map[string]func(){}}); ; {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		if reason := c.handle(ctx, message); reason != "" {
			c.send(ctx, "error", map[string]string{"error": reason})
		}
	}
}

// handle returns what is wrong with a message, if anything.
func (c client) handle(ctx context.Context, message []byte) string {
	var request struct {
		Type    string `json:"type"`
		MatchID string `json:"matchId"`
		After   uint32 `json:"after"`
	}
	if json.Unmarshal(message, &request) != nil || request.Type != "subscribe" && request.Type != "unsubscribe" {
		return `a message should be {"type": "subscribe" or "unsubscribe", "matchId": ID}`
	}
	if _, err := c.hall.Watch(request.MatchID); err != nil {
		return err.Error()
	}
	if end := c.following[request.MatchID]; end != nil {
		end()
		delete(c.following, request.MatchID)
	}
	if request.Type == "unsubscribe" {
		return ""
	} else if len(c.following) >= mostSubscriptions {
		return "this WebSocket follows too many matches; unsubscribe from one"
	}
	quit, done := make(chan struct{}), make(chan struct{})
	c.following[request.MatchID] = func() { close(quit); <-done }
	go func() {
		defer close(done)
		c.follow(ctx, request.MatchID, int(request.After), quit)
	}()
	return ""
}

// follow sends the events that were missed, then the match, and then the same again at each change.
func (c client) follow(ctx context.Context, id string, sent int, quit <-chan struct{}) {
	for {
		now, _ := c.hall.Watch(id) // a match is never removed
		for ; sent < len(now.Events); sent++ {
			c.send(ctx, "event", now.Events[sent])
		}
		c.send(ctx, "match_update", now.Match)
		select {
		case <-now.Changed:
		case <-quit:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (c client) send(ctx context.Context, kind string, data any) {
	ctx, cancel := context.WithTimeout(ctx, writePatience)
	defer cancel()
	if c.conn.Write(ctx, websocket.MessageText, textfile.Line(map[string]any{"type": kind, "data": data})) != nil {
		_ = c.conn.CloseNow() // which ends the reader, and with it every subscription
	}
}

// Package web serves the dashboard, pair review and the match API. It can spend the user's money, so
// every request passes Access first, and none can name a provider's address or key.
package web

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"specalign/internal/fault"
	"specalign/internal/match"
	"specalign/internal/report"
)

//go:embed assets
var assets embed.FS

type server struct {
	hall    *match.Hall
	results results
	// sockets holds a place for each WebSocket that is open.
	sockets chan struct{}
}

// Serve shows the run folder at dir until the context ends.
func Serve(ctx context.Context, access Access, hall *match.Hall, dir string, log *slog.Logger) error {
	const mostSockets = 256
	s := &server{hall: hall, results: results{dir: dir, hall: hall}, sockets: make(chan struct{}, mostSockets)}
	socketPort := access.Port + min(1, access.Port)
	if access.WSPort != nil {
		socketPort = *access.WSPort
	}
	var listeners []net.Listener
	var ports []string
	for i, port := range []int{access.Port, socketPort} {
		l, err := net.Listen("tcp", net.JoinHostPort(access.Host, strconv.Itoa(port)))
		if err != nil {
			return fault.Input("%w; choose another with %s", err, []string{"--port or --host", "--ws-port"}[i])
		}
		defer func() { _ = l.Close() }() // its server has usually closed it
		listeners, ports = append(listeners, l), append(ports, strconv.Itoa(l.Addr().(*net.TCPAddr).Port))
	}
	group, ctx := errgroup.WithContext(ctx)
	for i, handler := range []http.Handler{s.routes(), http.HandlerFunc(s.socket)} {
		srv := &http.Server{
			Handler: access.guard(ports, handler), BaseContext: func(net.Listener) context.Context { return ctx },
			ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		}
		group.Go(func() error { return srv.Serve(listeners[i]) })
		context.AfterFunc(ctx, func() { _ = srv.Close() }) // Serve reports it
	}
	suffix := ""
	if access.Token != "" {
		suffix = " (it asks for your token)"
	}
	log.Info(fmt.Sprintf("The dashboard is at http://%s%s, and the WebSocket is also at ws://%s. Press Ctrl-C to stop.", listeners[0].Addr(), suffix, listeners[1].Addr()))
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *server) routes() http.Handler {
	own, _ := fs.Sub(assets, "assets") // the name is valid
	page, mux := report.Document("specalign", own, "'self'", nil), http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" || r.Method != http.MethodGet && r.Method != http.MethodHead {
			fail(w, http.StatusNotFound, "there is nothing at this path")
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = w.Write(page) // the client may have gone
	})
	mux.HandleFunc("/ws", s.socket)
	const get, post = http.MethodGet, http.MethodPost
	for path, handlers := range map[string]methods{
		"/api/agents":                  {get: s.agents, post: s.createAgent},
		"/api/agents/{id}":             {get: s.agent, http.MethodPut: s.editAgent, http.MethodPatch: s.editAgent},
		"/api/matches":                 {get: s.matches, post: s.start},
		"/api/matches/{id}":            {get: s.match},
		"/api/matches/{id}/events":     {get: s.events},
		"/api/matches/{id}/transcript": {get: s.transcript},
		"/api/matches/{id}/pause":      {post: s.pause},
		"/api/matches/{id}/resume":     {post: byID(s.hall.Resume)},
		"/api/matches/{id}/stop":       {post: byID(s.hall.Stop)},
		"/api/runs":                    {get: s.results.list},
		"/api/report":                  {get: s.results.report},
		"/api/pairs":                   {get: s.results.pairs},
		"/api/reviews":                 {post: s.results.review},
	} {
		mux.Handle(path, handlers)
	}
	return mux
}

// Package ollama gets local models served. It uses an Ollama that is already running, which it
// never stops, or starts a private one, which it stops again. It imports weights under a name
// that their content decides, so the same weights are imported once and changed ones afresh.
package ollama

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"

	"specalign/internal/fault"
	"specalign/internal/inference"
)

// DefaultURL is where Ollama listens unless it is told otherwise.
const DefaultURL = "http://127.0.0.1:11434/v1"

// Server is an Ollama that answers. It is safe for concurrent use.
type Server struct {
	api api
	log *slog.Logger
	// version is what /api/version reports.
	version string
	// private is nil when the server is someone else's.
	private *process
}

var _ inference.Backend = (*Server)(nil)

// Connect returns the Ollama at baseURL, an OpenAI-style URL that defaults to DefaultURL. If none
// answers there and the address is this machine's, it starts one, which outlives ctx so that
// calls can drain after an interrupt. Close stops it.
func Connect(ctx context.Context, baseURL string, log *slog.Logger) (*Server, error) {
	log = cmp.Or(log, slog.New(slog.DiscardHandler))
	u, err := url.Parse(cmp.Or(baseURL, DefaultURL))
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, fault.Input("Ollama's base_url should be a URL such as %s", DefaultURL)
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/v1")
	running := api{u.String()}
	version, err := running.version(ctx)
	switch {
	case err == nil:
		log.Debug("using the running Ollama", "host", u.Host, "version", version)
		return &Server{api: running, log: log, version: version}, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case !isLoopback(u.Hostname()):
		const format = "no Ollama answers at %s (%w); start it there, or remove the base_url to have one started on this machine"
		return nil, fmt.Errorf(format, u.Redacted(), err)
	}
	p, err := start(ctx)
	if err != nil {
		return nil, err
	}
	log.Debug("started a private Ollama", "url", p.api.root, "log", p.output.path)
	return &Server{api: p.api, log: log, version: p.version, private: p}, nil
}

// URL is the OpenAI-style base URL, which ends in /v1.
func (s *Server) URL() string { return s.api.root + "/v1" }

// Close stops the server and its runners if Connect started it. It may be called again.
func (s *Server) Close() error {
	if s.private != nil {
		s.private.stop()
	}
	return nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && address.IsLoopback())
}

package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"specalign/internal/config"
	"specalign/internal/fault"
)

// TokenVariable holds the token, where it is not typed.
const TokenVariable = "SPECALIGN_TOKEN"

// Access says where the server listens, and who may use it.
type Access struct {
	config.Serve
	Token string
}

func loopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

var tokenForm = regexp.MustCompile(`^[\w.~+/=-]{8,}$`)

// Vet refuses settings that would let a stranger spend the user's money.
func (a Access) Vet() error {
	switch {
	case a.Token != "" && !tokenForm.MatchString(a.Token):
		return fault.Input("the token should be at least 8 letters, digits or marks from . ~ + / = - _; `openssl rand -hex 16` makes a good one")
	case a.Token == "" && (!loopback(a.Host) || len(a.Names) > 0):
		return fault.Input("anyone who reaches this server can spend your money, so a host other than loopback needs a token; set %s", TokenVariable)
	}
	return nil
}

// ownHost reports whether a request was meant for this server. Another name that leads here is how a web page would get round the browser's rules.
func (a Access) ownHost(name string) bool {
	if loopback(name) || a.Token == "" {
		return loopback(name)
	}
	machine, _ := os.Hostname() // with none, the other names still count
	_, notAddress := netip.ParseAddr(name)
	return notAddress == nil || name != "" && slices.ContainsFunc(append([]string{a.Host, machine}, a.Names...), func(own string) bool { return strings.EqualFold(own, name) })
}

// ownOrigin accepts no page but the dashboard, which may be on the server's other port.
func ownOrigin(r *http.Request, host *url.URL, ports []string) bool {
	if _, sent := r.Header["Origin"]; !sent {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || origin.Scheme != "http" && origin.Scheme != "https" {
		return false
	}
	sameName := strings.EqualFold(origin.Hostname(), host.Hostname()) || loopback(origin.Hostname()) && loopback(host.Hostname())
	return strings.EqualFold(origin.Host, r.Host) || sameName && slices.Contains(ports, origin.Port())
}

// holdsToken takes it as a bearer token or, since a browser's WebSocket can send no header, in the query of that alone.
func (a Access) holdsToken(r *http.Request) bool {
	var offered string
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		offered = token
	} else if isUpgrade(r) {
		offered = r.URL.Query().Get("token")
	}
	want, got := sha256.Sum256([]byte(a.Token)), sha256.Sum256([]byte(offered))
	return subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

func isUpgrade(r *http.Request) bool { return strings.EqualFold(r.Header.Get("Upgrade"), "websocket") }

// guard stands before every handler. The dashboard's own page holds no data, and so needs no token.
func (a Access) guard(ports []string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY", "Cache-Control": "no-store"} {
			w.Header().Set(name, value)
		}
		switch host := (&url.URL{Host: r.Host}); {
		case !a.ownHost(host.Hostname()):
			fail(w, http.StatusForbidden, "this server does not answer to that Host")
		case !ownOrigin(r, host, ports):
			fail(w, http.StatusForbidden, "requests from that Origin are not allowed")
		case a.Token != "" && (r.URL.Path != "/" || isUpgrade(r)) && !a.holdsToken(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, http.StatusUnauthorized, "this server needs its token, as Authorization: Bearer TOKEN")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

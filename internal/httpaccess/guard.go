package httpaccess

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

// Guard refuses requests that a foreign web page makes a browser send.
//
// Origin and Sec-Fetch-Site reveal an ordinary cross-site request. A page that
// rebinds its own DNS name to this address looks same-origin, and only its
// Host header gives it away; that matters while callers need no password.
type Guard struct {
	pool    *Pool
	origins []string
	hosts   []string
	// locked is the server's last answer. It stands while the server is away, so
	// that an outage is reported by the handler, in its own way.
	locked atomic.Bool
}

// NewGuard returns a guard that also admits pages from origins, such as
// "https://app.example.com", and requests addressed to the names in hosts.
func NewGuard(pool *Pool, origins, hosts []string) (*Guard, error) {
	g := &Guard{pool: pool}
	for _, text := range origins {
		origin, err := parseOrigin(text)
		if err != nil {
			return nil, err
		}
		g.origins = append(g.origins, origin)
	}
	for _, host := range hosts {
		if strings.ContainsAny(host, ":/*") {
			return nil, fmt.Errorf("http-hosts has %q: want a name such as weir.example.com, with no scheme, port or wildcard", host)
		}
		g.hosts = append(g.hosts, strings.ToLower(host))
	}
	return g, nil
}

// parseOrigin returns an origin as a browser spells it.
func parseOrigin(text string) (string, error) {
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Host == "" || strings.Contains(u.Host, "*") ||
		u.Scheme+"://"+u.Host != strings.TrimSuffix(strings.ToLower(text), "/") {
		return "", fmt.Errorf("http-origins has %q: want scheme://host[:port], with no path or wildcard", text)
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, defaultPort), nil
}

// SameOrigin admits programs, this port's own pages, and links to them.
func (g *Guard) SameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.checkHost(w, r) {
			return
		}
		link := r.Method == http.MethodGet && r.Header.Get("Sec-Fetch-Dest") == "document"
		if !link && foreign(r) {
			WriteError(w, http.StatusForbidden, "forbidden_origin", "pages from other origins may not use this path")
			return
		}
		next.ServeHTTP(w, r)
	})
}

// CORS admits programs, this port's own pages, and pages from the listed origins.
func (g *Guard) CORS(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Vary", "Origin")
		if !g.checkHost(w, r) {
			return
		}
		origin := r.Header.Get("Origin")
		if slices.Contains(g.origins, origin) {
			h := w.Header()
			h.Set("Access-Control-Allow-Origin", origin)
			h.Set("Access-Control-Expose-Headers", "Idempotent-Replayed, Retry-After")
			if r.Method == http.MethodOptions {
				h.Set("Access-Control-Allow-Methods", "GET, POST")
				h.Set("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key, Last-Event-ID")
				h.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		} else if foreign(r) {
			WriteError(w, http.StatusForbidden, "forbidden_origin", fmt.Sprintf("origin %q is not listed in http-origins", origin))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// foreign reports whether a page from another origin caused the request.
func foreign(r *http.Request) bool {
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return false
	}
	u, err := url.Parse(origin)
	return err != nil || u.Host == "" || !strings.EqualFold(u.Host, r.Host)
}

func (g *Guard) checkHost(w http.ResponseWriter, r *http.Request) bool {
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if _, err := netip.ParseAddr(name); err == nil || name == "localhost" || slices.Contains(g.hosts, name) {
		return true
	}
	open, err := g.pool.admitsAnonymous()
	if err == nil {
		g.locked.Store(!open)
	}
	switch {
	case err != nil && !g.locked.Load():
		WriteError(w, http.StatusServiceUnavailable, "unavailable", "the server cannot be reached")
	case open:
		WriteError(w, http.StatusForbidden, "forbidden_host", fmt.Sprintf("host %q is not listed in http-hosts, and the server has no password", name))
	default:
		return true
	}
	return false
}

// WriteError sends {"error":{"code":…,"message":…}}, the port's one error format.
func WriteError(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// A failed write means that the caller has gone.
	_ = json.NewEncoder(w).Encode(map[string]map[string]string{"error": {"code": code, "message": message}})
}

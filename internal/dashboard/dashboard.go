// Package dashboard serves the operator's web interface: static files, and the
// JSON API under /ui/api/ that they call. It is a client of the protocol,
// through package admin, so it serves Weir, Redis, Valkey and their clusters.
//
// Every API request runs as the user who logged in, so the server's ACLs
// decide what it may do. Responses are bounded whatever the server holds.
// The page builds itself from text nodes, and never parses a string as markup.
//
// The handler is safe for concurrent use. It must sit behind
// httpaccess.Guard.SameOrigin.
package dashboard

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/httpaccess"
	"github.com/weir/weir/internal/monitor"
)

//go:embed web
var web embed.FS

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

	maxBodyBytes = 4 << 20
	requestLimit = time.Minute
	maxListeners = 64
)

// The system's table of media types can be wrong, and browsers refuse a
// mislabelled script.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

type dashboard struct {
	pool      *httpaccess.Pool
	monitor   *monitor.Monitor
	sessions  sessions
	listeners chan struct{} // a semaphore
}

// New returns the handler for / and for everything under /ui/.
func New(pool *httpaccess.Pool, m *monitor.Monitor) http.Handler {
	d := &dashboard{pool: pool, monitor: m, listeners: make(chan struct{}, maxListeners)}
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { writeError(w, errNoRoute) })
	mux.HandleFunc("GET /{$}", serveFile)
	mux.HandleFunc("GET /ui/", serveFile)
	for route, handler := range d.routes() {
		method, name, _ := strings.Cut(route, " ")
		mux.Handle(method+" /ui/api/"+name, handler)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func (d *dashboard) routes() map[string]endpoint {
	return map[string]endpoint{
		"POST login":  d.logIn,
		"POST logout": d.logOut,
		"GET session": answer(d, describeSession),

		"GET overview": answer(d, overview),

		"GET streams":     answer(d, listStreams),
		"GET stream":      answer(d, describeStream),
		"GET entries":     answer(d, listEntries),
		"GET entry":       answer(d, readEntry),
		"GET scheduled":   answer(d, listScheduled),
		"POST add":        answer(d, addEntry),
		"POST delete":     answer(d, deleteEntries),
		"POST retention":  answer(d, setRetention),
		"POST unschedule": answer(d, unschedule),

		"GET groups":  answer(d, listGroups),
		"GET group":   answer(d, describeGroup),
		"GET pending": answer(d, listPending),
		"POST policy": answer(d, setPolicy),
		"POST pause":  answer(d, setPaused(true)),
		"POST resume": answer(d, setPaused(false)),
		"POST rewind": answer(d, rewind),
		"POST claim":  answer(d, claim),
		"POST ack":    answer(d, acknowledge),

		"GET dead":     answer(d, listGroupsWithDeadLetters),
		"GET letters":  answer(d, listDeadLetters),
		"POST redrive": answer(d, redrive),

		"GET channels":   answer(d, listChannels),
		"GET captures":   answer(d, listCaptures),
		"GET listen":     d.listen,
		"POST publish":   answer(d, publish),
		"POST capture":   answer(d, addCapture),
		"POST uncapture": answer(d, deleteCapture),
	}
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := "web/index.html"
	if rest, ok := strings.CutPrefix(r.URL.Path, "/ui/"); ok {
		name = "web/" + rest
	}
	content, err := fs.ReadFile(web, name)
	if err != nil {
		writeError(w, errNoRoute)
		return
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// endpoint is an API route. It returns an error only if it has sent nothing.
type endpoint func(http.ResponseWriter, *http.Request) error

func (e endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Another site can make a browser send a form here, but not this header.
	if r.Header.Get(sessionHeader) == "" {
		writeError(w, errNoSessionHeader)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
	if err := r.ParseForm(); err != nil {
		writeError(w, badInput(err))
	} else if err := e(w, r); err != nil {
		writeError(w, err)
	}
}

// call is one API request from a known user.
type call struct {
	form
	client  *admin.Client
	login   httpaccess.Credentials
	monitor *monitor.Monitor
}

// answer makes an endpoint that runs handle as the caller and sends its result.
func answer[T any](d *dashboard, handle func(context.Context, *call) (T, error)) endpoint {
	return func(w http.ResponseWriter, r *http.Request) error {
		login, conn, release, err := d.connect(r)
		if err != nil {
			return err
		}
		defer release()
		ctx, cancel := context.WithTimeout(r.Context(), requestLimit)
		defer cancel()
		client, err := admin.New(ctx, conn)
		if err != nil {
			return err
		}
		result, err := handle(ctx, &call{form{values: r.Form}, client, login, d.monitor})
		if err == nil {
			writeJSON(w, result)
		}
		return err
	}
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	// A failed write means that the browser has gone.
	_ = json.NewEncoder(w).Encode(value)
}

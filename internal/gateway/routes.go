package gateway

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/httpaccess"
)

const maxBodyBytes = 1 << 20

// route is one operation of the API.
type route struct {
	method, path string
	params       []string // besides access_token
	serve        func(w http.ResponseWriter, r *request) error
}

// request is a call to a route by a known caller.
type request struct {
	*http.Request
	query  url.Values
	caller *caller
	// detached says that a goroutine which outlives the handler releases the caller.
	detached bool
}

var routes = []route{
	{"POST", "/v1/streams/{key}", nil, serveAppend},
	{"GET", "/v1/streams/{key}", []string{"after", "wait", "count"}, servePoll},
	{"GET", "/v1/streams/{key}/events", []string{"after"}, serveStreamEvents},
	{"POST", "/v1/channels/{name}", nil, servePublish},
	{"GET", "/v1/channels/{name}/events", []string{"pattern"}, serveChannelEvents},
	{"GET", "/v1/ws", nil, serveSocket},
}

// api returns the handler for /v1/. It matches methods itself, so that every
// error is JSON and HEAD does not start a stream.
func (g *Gateway) api() http.Handler {
	mux := http.NewServeMux()
	byPath := map[string][]route{}
	for _, rt := range routes {
		byPath[rt.path] = append(byPath[rt.path], rt)
	}
	for path, candidates := range byPath {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			var methods []string
			for _, rt := range candidates {
				if rt.method == r.Method {
					g.serveRoute(w, r, rt)
					return
				}
				methods = append(methods, rt.method)
			}
			w.Header().Set("Allow", strings.Join(methods, ", "))
			httpaccess.WriteError(w, http.StatusMethodNotAllowed, "method_not_allowed", "this path takes "+strings.Join(methods, " or "))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		httpaccess.WriteError(w, http.StatusNotFound, "not_found", "no such path: write a / inside a name as %2F")
	})
	return mux
}

func (g *Gateway) serveRoute(w http.ResponseWriter, r *http.Request, rt route) {
	w.Header().Set("Cache-Control", "no-store")
	err := g.call(w, r, rt)
	if err == nil {
		return
	}
	p := explain(err)
	if (p == errUnavailable || p == errUnknown) && r.Context().Err() == nil {
		g.logOutage(err)
	}
	if p.status == http.StatusServiceUnavailable && r.Header.Get("Accept") == eventStreamType {
		postponeEvents(w, p)
		return
	}
	writeProblem(w, p)
}

func (g *Gateway) call(w http.ResponseWriter, r *http.Request, rt route) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest("query: %v", err)
	}
	for name, values := range query {
		if name != "access_token" && !slices.Contains(rt.params, name) {
			return badRequest("unknown parameter %q (known: %s)", name, strings.Join(append([]string{"access_token"}, rt.params...), ", "))
		}
		if len(values) > 1 || values[0] == "" {
			return badRequest("parameter %s needs exactly one value", name)
		}
	}
	if !g.admit() {
		return errShutdown
	}
	defer g.callers.Done()
	c, err := g.authenticate(r, query.Get("access_token"))
	if err != nil {
		return err
	}
	req := &request{Request: r, query: query, caller: c}
	defer func() {
		if !req.detached {
			c.release()
		}
	}()
	return rt.serve(w, req)
}

func readBody(w http.ResponseWriter, r *request) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" {
		return nil, &problem{http.StatusUnsupportedMediaType, "bad_request", fmt.Sprintf("Content-Encoding %q is not supported", encoding)}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, tooLarge("a body takes at most %d bytes", maxBodyBytes)
	}
	if err != nil {
		return nil, badRequest("the body did not arrive whole")
	}
	return body, nil
}

func writeJSON(w http.ResponseWriter, status int, fill func([]byte) []byte) {
	// A failed write means that the caller has gone.
	_ = withBuffer(func(b []byte) []byte { return append(fill(b), '\n') }, func(body []byte) error {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.WriteHeader(status)
		_, err := w.Write(body)
		return err
	})
}

func serveAppend(w http.ResponseWriter, r *request) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	entries, err := parseEntries(string(body))
	if err != nil {
		return err
	}
	keys := r.Header.Values("Idempotency-Key")
	if len(keys) > 1 || slices.Contains(keys, "") {
		return badRequest("Idempotency-Key needs exactly one value")
	}
	done, err := r.caller.append(r.Context(), r.PathValue("key"), entries.list, r.Header.Get("Idempotency-Key"))
	if err != nil {
		return err
	}
	if done.replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	writeJSON(w, http.StatusCreated, func(b []byte) []byte {
		return append(done.appendJSON(append(b, '{'), entries.many), '}')
	})
	return nil
}

func servePublish(w http.ResponseWriter, r *request) error {
	if len(r.Header.Values("Idempotency-Key")) > 0 {
		return badRequest("a channel remembers nothing, so it cannot honour Idempotency-Key: use a stream")
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	receivers, err := r.caller.publish(r.Context(), r.PathValue("name"), string(body))
	if err != nil {
		return err
	}
	writeJSON(w, http.StatusOK, func(b []byte) []byte { return fmt.Appendf(b, `{"receivers":%d}`, receivers) })
	return nil
}

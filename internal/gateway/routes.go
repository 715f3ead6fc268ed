package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/follow"
	"github.com/weir/weir/internal/httpaccess"
)

const (
	maxBodyBytes = 1 << 20
	maxWait      = time.Minute
	defaultCount = 100
	maxCount     = 1000
)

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
	entries, err := parseEntries(body)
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

func servePoll(w http.ResponseWriter, r *request) error {
	wait, count, err := parsePoll(r.query)
	if err != nil {
		return err
	}
	ctx, cancel := r.caller.session()
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	src, err := r.caller.followStream(ctx, streamStart{key: r.PathValue("key"), cursor: r.query.Get("after"), noWait: wait == 0})
	if err != nil {
		return err
	}
	defer src.close()
	var d delivery
	// With no cursor, the position is the answer: waiting would risk losing it.
	if r.query.Has("after") {
		if err := awaitDelivery(ctx, src, &d, count, wait); err != nil {
			return err
		}
	}
	writeJSON(w, http.StatusOK, func(b []byte) []byte {
		b = append(b, '{')
		if d.gap != "" {
			b = append(d.appendGap(append(b, `"gap":`...)), ',')
		}
		b = d.appendList(append(b, `"entries":`...))
		return append(appendText(append(b, `,"cursor":`...), src.cursor()), '}')
	})
	return nil
}

func parsePoll(query url.Values) (wait time.Duration, count int, err error) {
	count = defaultCount
	if text := query.Get("wait"); text != "" {
		if wait, err = time.ParseDuration(text); err != nil || wait < 0 || wait > maxWait {
			return 0, 0, badRequest("wait must be a duration with a unit, from 0s to %.0fs", maxWait.Seconds())
		}
	}
	if text := query.Get("count"); text != "" {
		if count, err = strconv.Atoi(text); err != nil || count < 1 || count > maxCount {
			return 0, 0, badRequest("count must be from 1 to %d", maxCount)
		}
	}
	return wait, count, nil
}

// awaitDelivery leaves d empty if wait passes or ctx ends first.
func awaitDelivery(ctx context.Context, src source, d *delivery, count int, wait time.Duration) error {
	timeout := time.NewTimer(wait)
	defer timeout.Stop()
	for ctx.Err() == nil {
		changed, err := src.poll(ctx, d, count)
		if err != nil || !d.empty() {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-timeout.C:
			return nil
		}
	}
	return nil
}

func serveStreamEvents(w http.ResponseWriter, r *request) error {
	// A browser reconnects to the same URL, so the header is the newer of the two.
	cursor := r.Header.Get("Last-Event-ID")
	if cursor == "" {
		cursor = r.query.Get("after")
	}
	src, err := r.caller.followStream(r.Context(), streamStart{key: r.PathValue("key"), cursor: cursor})
	if err != nil {
		return err
	}
	serveEvents(w, r, src)
	return nil
}

func serveChannelEvents(w http.ResponseWriter, r *request) error {
	pattern := r.query.Get("pattern")
	if pattern != "" && pattern != "true" && pattern != "false" {
		return badRequest("pattern must be true or false: the pattern itself goes in the path")
	}
	src, err := r.caller.followChannel(follow.Topic{Name: r.PathValue("name"), Pattern: pattern == "true"})
	if err != nil {
		return err
	}
	serveEvents(w, r, src)
	return nil
}

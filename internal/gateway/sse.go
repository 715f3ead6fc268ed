package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/weir/weir/internal/follow"
)

const (
	eventStreamType = "text/event-stream"
	// Tells the browser how many milliseconds to wait before it reconnects.
	retryField = "retry: 1000\n"
	// channelEventID comes back as Last-Event-ID, which shows that a channel's
	// follower has been away.
	channelEventID = "live"
)

// eventStream writes one follower's server-sent events.
type eventStream struct {
	src         source
	resumed     bool
	heartbeat   time.Duration
	write       func([]byte) error
	setDeadline func(time.Time) error
	expiry      time.Time // zero without a token
}

func setEventHeaders(h http.Header) {
	h.Set("Content-Type", eventStreamType)
	h.Set("Cache-Control", "no-store, no-transform")
	h.Set("X-Accel-Buffering", "no")
	h.Set("X-Content-Type-Options", "nosniff")
}

// postponeEvents answers an EventSource that cannot be served just now. Any
// status but 200 would stop it from ever trying again.
func postponeEvents(w http.ResponseWriter, p *problem) {
	setEventHeaders(w.Header())
	_, _ = w.Write(appendClosed([]byte(retryField), p))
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

// serveEvents streams src to the caller, and closes it.
//
// On HTTP/1 it takes the connection from net/http, whose buffers and deep
// stacks would otherwise be most of a follower's memory.
func serveEvents(w http.ResponseWriter, r *request, src source) {
	c, g := r.caller, r.caller.gateway
	ctx, cancel := c.session()
	s := &eventStream{src: src, resumed: r.Header.Get("Last-Event-ID") != "", heartbeat: g.timing.heartbeat}
	s.expiry, _ = ctx.Deadline()
	setEventHeaders(w.Header())

	control := http.NewResponseController(w)
	conn, buffered, err := control.Hijack()
	if err != nil {
		defer cancel()
		defer context.AfterFunc(r.Context(), cancel)()
		s.setDeadline = control.SetWriteDeadline
		s.write = func(b []byte) error {
			_, err := w.Write(b)
			return errors.Join(err, control.Flush())
		}
		s.run(ctx)
		return
	}
	// The body runs until the connection closes. A failure to write this shows in the next write.
	w.Header().Set("Connection", "close")
	_, _ = buffered.WriteString("HTTP/1.1 200 OK\r\n")
	_ = w.Header().Write(buffered)
	_, _ = buffered.WriteString("\r\n")
	_ = buffered.Flush()

	s.setDeadline = conn.SetWriteDeadline
	s.write = func(b []byte) error {
		_, err := conn.Write(b)
		return err
	}
	r.detached = true
	go awaitHangUp(conn, cancel)
	g.callers.Go(func() {
		defer c.release()
		defer conn.Close()
		defer context.AfterFunc(g.alive, func() { conn.Close() })()
		s.run(ctx)
	})
}

// awaitHangUp calls cancel when either end closes the connection. A follower
// has nothing more to say, so anything it sends counts as leaving too.
func awaitHangUp(conn net.Conn, cancel context.CancelFunc) {
	_, _ = conn.Read(make([]byte, 1))
	cancel()
}

func (s *eventStream) run(ctx context.Context) {
	defer s.src.close()
	err := s.greet()
	if err == nil {
		err = relay(ctx, s.src, s.deliver, s.heartbeat, func() error { return s.send([]byte(":\n\n")) })
	}
	// After a failed write the stream may have stopped in the middle of an event.
	if !errors.Is(err, errGone) && !errors.Is(err, context.Canceled) {
		_ = s.send(appendClosed(nil, explain(err)))
	}
}

var errGone = errors.New("the follower has gone")

func (s *eventStream) send(b []byte) error {
	deadline := time.Now().Add(writeTimeout)
	if !s.expiry.IsZero() && s.expiry.Add(closeGrace).Before(deadline) {
		deadline = s.expiry.Add(closeGrace)
	}
	if s.setDeadline(deadline) != nil || s.write(b) != nil {
		return errGone
	}
	return nil
}

// greet gives the follower its position, which a browser sends back even if it
// reconnects before the first entry.
func (s *eventStream) greet() error {
	if cursor := s.src.cursor(); cursor != "" {
		return s.send(fmt.Appendf(nil, "%sevent: ready\nid: %s\ndata: {\"cursor\":%[2]q}\n\n", retryField, cursor))
	}
	err := s.send([]byte(retryField + "event: ready\nid: " + channelEventID + "\ndata: {}\n\n"))
	if err == nil && s.resumed {
		return s.deliver(&delivery{gap: gapDisconnected})
	}
	return err
}

func (s *eventStream) deliver(d *delivery) error {
	if d.gap == "" && len(d.spans) == 1 {
		return s.send(d.spans[0].events())
	}
	return withBuffer(d.appendEvents, s.send)
}

func (d *delivery) appendEvents(b []byte) []byte {
	if d.gap != "" {
		b = append(b, "event: gap\n"...)
		if d.gapCursor != "" {
			b = fmt.Appendf(b, "id: %s\n", d.gapCursor)
		}
		b = append(d.appendGap(append(b, "data: "...)), "\n\n"...)
	}
	for _, s := range d.spans {
		b = append(b, s.events()...)
	}
	return b
}

func appendClosed(b []byte, p *problem) []byte {
	return append(p.appendJSON(append(b, "event: closed\ndata: {"...)), "}\n\n"...)
}

package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/weir/weir/internal/follow"
)

const (
	maxSubscriptions = 256
	// Close codes from 4000 are the application's own; this one echoes 401.
	statusTokenExpired websocket.StatusCode = 4401
)

// socket is one WebSocket. One goroutine serves its requests in order, and one
// relays each subscription.
type socket struct {
	conn   *websocket.Conn
	caller *caller
	ctx    context.Context
	relays sync.WaitGroup
	turn   sync.Mutex // see turnTaker

	mu            sync.Mutex
	subscriptions map[string]*subscription
}

type subscription struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func serveSocket(w http.ResponseWriter, r *request) error {
	if !strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return &problem{http.StatusUpgradeRequired, "bad_request", "this path takes only WebSocket connections"}
	}
	// The guard has checked the origin, against the allow-list that the library knows nothing of.
	conn, err := websocket.Accept(w, r.Request, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return nil //nolint:nilerr // Accept has already answered.
	}
	conn.SetReadLimit(maxBodyBytes)
	ctx, cancel := r.caller.session()
	s := &socket{conn: conn, caller: r.caller, ctx: ctx, subscriptions: map[string]*subscription{}}
	s.relays.Go(s.keepAlive)
	defer s.relays.Wait()
	defer cancel()
	for {
		// Ending a read's context drops the connection without a close code, so this is not s.ctx.
		_, message, err := conn.Read(r.caller.gateway.alive)
		if err != nil {
			return nil //nolint:nilerr // The connection is over, however that came about.
		}
		if ctx.Err() == nil {
			s.serve(string(message))
		}
	}
}

// keepAlive sends heartbeats that a page can see, unlike pings, and closes the
// connection when the session ends.
func (s *socket) keepAlive() {
	ticker := time.NewTicker(s.caller.gateway.timing.heartbeat)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			// A stalled write must not put off the close.
			s.relays.Go(func() { _ = s.write([]byte(`{"type":"heartbeat"}`)) })
		case <-s.ctx.Done():
			status, reason := websocket.StatusServiceRestart, errShutdown
			if errors.Is(context.Cause(s.ctx), errExpired) {
				status, reason = statusTokenExpired, errExpired
			}
			_ = s.conn.Close(status, reason.code) // fails if the client closed first
			return
		}
	}
}

// write closes the connection if it times out, which ends the socket.
func (s *socket) write(message []byte) error {
	ctx, cancel := context.WithTimeout(s.caller.gateway.alive, writeTimeout)
	defer cancel()
	if err := s.conn.Write(ctx, websocket.MessageText, message); err != nil {
		_ = s.conn.CloseNow()
		return errGone
	}
	return nil
}

// send writes {"type":kind,"ref":ref,…}; members, if any, appends the rest.
func (s *socket) send(kind, ref string, members func([]byte) []byte) error {
	return withBuffer(func(b []byte) []byte {
		b = appendText(append(append(append(b, `{"type":"`...), kind...), `","ref":`...), ref)
		if members != nil {
			b = members(append(b, ','))
		}
		return append(b, '}')
	}, s.write)
}

func (s *socket) serve(message string) {
	r, err := parseSocketRequest(message)
	if err == nil {
		err = s.dispatch(&r)
	}
	if err != nil {
		_ = s.send("error", r.ref, explain(err).appendJSON)
	}
}

func (s *socket) dispatch(r *socketRequest) error {
	switch r.shape() {
	case "subscribe stream", "subscribe stream after":
		start := streamStart{key: *r.stream}
		if r.after != nil {
			if start.cursor = *r.after; start.cursor == "" {
				return badRequest("after is empty: leave it out to start from now")
			}
		}
		return s.subscribe(r.ref, func() (source, error) { return s.caller.followStream(s.ctx, start) })
	case "subscribe channel":
		return s.subscribe(r.ref, func() (source, error) { return s.caller.followChannel(follow.Topic{Name: *r.channel}) })
	case "subscribe pattern":
		return s.subscribe(r.ref, func() (source, error) {
			return s.caller.followChannel(follow.Topic{Name: *r.pattern, Pattern: true})
		})
	case "unsubscribe":
		return s.unsubscribe(r.ref)
	case "append stream fields":
		return s.append(r, "")
	case "append stream fields idempotencyKey":
		if *r.idempotencyKey == "" {
			return badRequest("idempotencyKey is empty")
		}
		return s.append(r, *r.idempotencyKey)
	case "publish channel message":
		receivers, err := s.caller.publish(s.caller.gateway.alive, *r.channel, *r.message)
		if err != nil {
			return err
		}
		return s.send("ok", r.ref, func(b []byte) []byte { return fmt.Appendf(b, `"receivers":%d`, receivers) })
	}
	return badRequest("no request is %.100q: want subscribe (stream [after], channel or pattern), unsubscribe, "+
		"append (stream, fields [idempotencyKey]) or publish (channel, message)", r.shape())
}

func (s *socket) append(r *socketRequest, idempotencyKey string) error {
	entries, err := readEntries(r.fields)
	if err != nil {
		return err
	}
	done, err := s.caller.append(s.caller.gateway.alive, *r.stream, entries.list, idempotencyKey)
	if err != nil {
		return err
	}
	return s.send("ok", r.ref, func(b []byte) []byte {
		if done.replayed {
			b = append(b, `"replayed":true,`...)
		}
		return done.appendJSON(b, entries.many)
	})
}

func (s *socket) subscribe(ref string, open func() (source, error)) error {
	s.mu.Lock()
	_, taken := s.subscriptions[ref]
	count := len(s.subscriptions)
	s.mu.Unlock()
	switch {
	case ref == "" || taken:
		return badRequest("subscribe needs a ref that no other subscription has")
	case count >= maxSubscriptions:
		return &problem{http.StatusTooManyRequests, "too_many_subscriptions", fmt.Sprintf("a connection takes at most %d subscriptions", maxSubscriptions)}
	}
	src, err := open()
	if err != nil {
		return err
	}
	var position func([]byte) []byte
	if cursor := src.cursor(); cursor != "" {
		position = func(b []byte) []byte { return appendText(append(b, `"cursor":`...), cursor) }
	}
	if err := s.send("ready", ref, position); err != nil {
		src.close()
		return err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	sub := &subscription{cancel, make(chan struct{})}
	s.mu.Lock()
	s.subscriptions[ref] = sub
	s.mu.Unlock()
	s.relays.Go(func() {
		defer close(sub.done)
		defer cancel()
		err := relay(ctx, turnTaker{src, &s.turn}, func(d *delivery) error {
			defer s.turn.Unlock()
			return s.deliver(ref, d, src.cursor())
		}, 0, nil)
		src.close()
		s.mu.Lock()
		delete(s.subscriptions, ref)
		s.mu.Unlock()
		if ctx.Err() == nil {
			_ = s.send("error", ref, explain(err).appendJSON)
		}
	})
	return nil
}

// turnTaker keeps the socket's turn whenever it yields a delivery, for the
// sender to give back. A stalled socket then holds one delivery in memory, not
// one for each subscription.
type turnTaker struct {
	source
	turn *sync.Mutex
}

func (t turnTaker) poll(ctx context.Context, d *delivery, limit int) (<-chan struct{}, error) {
	t.turn.Lock()
	changed, err := t.source.poll(ctx, d, limit)
	if err != nil || d.empty() {
		t.turn.Unlock()
	}
	return changed, err
}

// unsubscribe answers only once nothing more can arrive under ref.
func (s *socket) unsubscribe(ref string) error {
	s.mu.Lock()
	sub := s.subscriptions[ref]
	s.mu.Unlock()
	if sub == nil {
		return badRequest("no subscription has that ref")
	}
	sub.cancel()
	<-sub.done
	return s.send("ok", ref, nil)
}

func (s *socket) deliver(ref string, d *delivery, cursor string) error {
	withCursor := func(b []byte, cursor string) []byte {
		if cursor == "" {
			return b
		}
		return appendText(append(b, `,"cursor":`...), cursor)
	}
	if d.gap != "" {
		err := s.send("gap", ref, func(b []byte) []byte { return withCursor(d.appendGap(append(b, `"gap":`...)), d.gapCursor) })
		if err != nil || d.count == 0 {
			return err
		}
	}
	kind := "entries"
	if cursor == "" {
		kind = "messages"
	}
	return s.send(kind, ref, func(b []byte) []byte {
		return withCursor(d.appendList(append(appendText(b, kind), ':')), cursor)
	})
}

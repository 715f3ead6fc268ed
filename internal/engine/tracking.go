package engine

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/tracking"
)

// Tracking is how a client has asked to hear of changes to the keys it caches.
type Tracking struct {
	On            bool
	Broadcast     bool // by prefix, and not by what it has read
	OptIn, OptOut bool
	NoLoop        bool  // not of its own changes
	Redirect      int64 // the client that is told instead, if not zero

	// Excepted is set by CLIENT CACHING: the next command, or transaction, goes
	// against the default of OptIn or OptOut.
	Excepted bool
}

// RedirectID returns Redirect, or -1 if tracking is off.
func (t Tracking) RedirectID() int64 {
	if !t.On {
		return -1
	}
	return t.Redirect
}

// tracker is the server's side of client-side caching. Some libraries turn
// tracking on by default, so until a key is cached it costs other clients nothing.
type tracker struct {
	trackers map[*Client]struct{}
	noLoop   map[*Client]struct{} // those of them with NoLoop
	cached   *tracking.Table[*Client]
	author   *Client // of the changes being settled, if known
	flushed  bool    // a database has been replaced, and trackers are yet to hear
}

func newTracker() tracker {
	return tracker{trackers: map[*Client]struct{}{}, noLoop: map[*Client]struct{}{}, cached: tracking.New[*Client]()}
}

// Track turns the caller's tracking on, or changes it, and adds prefixes.
func (c *Call) Track(t Tracking, prefixes []string) {
	e := c.engine
	c.Client.Tracking, e.trackers[c.Client] = t, struct{}{}
	if delete(e.noLoop, c.Client); t.NoLoop {
		e.noLoop[c.Client] = struct{}{}
	}
	for _, prefix := range prefixes {
		e.cached.Follow(c.Client, prefix)
	}
}

// Untrack turns the caller's tracking off.
func (c *Call) Untrack() { c.engine.untrack(c.Client) }

func (e *Engine) untrack(c *Client) {
	if c.Tracking.On {
		c.Tracking = Tracking{}
		delete(e.trackers, c)
		delete(e.noLoop, c)
		e.cached.Remove(c)
	}
}

// TrackedPrefixes returns the prefixes that the caller follows.
func (c *Call) TrackedPrefixes() []string { return c.engine.cached.Prefixes(c.Client) }

// TrackingCounts returns the numbers of tracking clients, of keys, of pairs of
// the two, and of prefixes.
func (c *Call) TrackingCounts() (clients, keys, items, prefixes int) {
	keys, items, prefixes = c.engine.cached.Counts()
	return len(c.engine.trackers), keys, items, prefixes
}

// track follows a tracking client's commands, and everyone's while any client
// has NoLoop.
func (c *Call) track() {
	e, client := c.engine, c.Client
	if len(e.noLoop) > 0 {
		// Settling after each command leaves no doubt whose a change is.
		if c.Command.Is(Write) {
			e.author = client
		}
		e.settleKeys()
		e.author = nil
	}
	t := &client.Tracking
	if t.On && !t.Broadcast && t.OptIn == t.Excepted && c.Command.Is(ReadOnly) {
		e.settleKeys() // or an earlier change would cancel the record of this read
		for key := range c.Command.KeysIn(c.Args) {
			e.cached.Read(client, key)
		}
		e.shrinkTracking()
	}
	if t.Excepted && !c.Atomic() && !client.inMulti && !strings.HasPrefix(c.Command.Name, "client|") {
		t.Excepted = false
	}
}

func (e *Engine) shrinkTracking() {
	if limit := e.config.TrackingMaxKeys; limit > 0 {
		e.cached.Shrink(limit, func(c *Client, key string) { e.tell(c, []string{key}) })
	}
}

// invalidate tells those who may have cached a key that it has changed. A
// prefix does not reveal the names of keys that its user may not read.
func (e *Engine) invalidate(name string) {
	key := []byte(name)
	e.cached.Changed(key, func(c *Client) {
		if c.Tracking.NoLoop && c == e.author || c.Tracking.Broadcast && !mayRead(c.User, key) {
			return
		}
		e.keys.DependsOn = e.keys.Batch()
		e.tell(c, []string{name})
	})
}

func mayRead(u *acl.User, key []byte) bool {
	return slices.ContainsFunc(u.Selectors(), func(s *acl.Selector) bool { return s.CanKey(key, acl.ReadKey) })
}

func (e *Engine) invalidateAll() {
	e.cached.ForgetKeys()
	e.keys.DependsOn = e.keys.Batch()
	for c := range e.trackers {
		e.tell(c, nil)
	}
}

// tell sends an invalidation on a client's behalf. No keys means all of them.
func (e *Engine) tell(c *Client, keys []string) {
	to := c
	if id := c.Tracking.Redirect; id != 0 {
		if to = e.clients[id]; to == nil {
			e.tellRedirectBroken(c)
			return
		}
	}
	w := resp.Writer{Proto: to.Proto()}
	switch {
	case w.Proto == 3:
		w.Push(2)
		w.String("invalidate")
	case c.Tracking.Redirect != 0 && to.Subscribed():
		w.Push(3)
		w.String("message")
		w.String("__redis__:invalidate")
	default:
		return // RESP2 has no place for it between replies
	}
	if keys == nil {
		w.Null()
	} else {
		w.Strings(keys...)
	}
	e.pushInvalidation(to, w.Buf)
}

func (e *Engine) tellRedirectBroken(c *Client) {
	if w := (resp.Writer{Proto: c.Proto()}); w.Proto == 3 {
		w.Push(2)
		w.String("tracking-redir-broken")
		w.Int64(c.Tracking.Redirect)
		e.pushInvalidation(c, w.Buf)
	}
}

// pushInvalidation counts what piles up for a client that does not read, so
// that it can be dropped as a slow subscriber is.
func (e *Engine) pushInvalidation(to *Client, data []byte) {
	to.invalidationBytes += int64(len(data))
	e.pushLater(to, slices.Clip(data))
}

package engine

import (
	"cmp"
	"slices"
	"sync/atomic"
)

const (
	// A client's commands pause while it has this much output unread; or the
	// lesser amount, before AUTH or while all clients together are over their limit.
	maxClientUnsentBytes = 64 << 20
	minClientUnsentBytes = 64 << 10
	maxUnsentBytes       = 512 << 20

	// While memory or disk is short, clients are looked at this often. One that
	// takes none of its output for this many looks is stuck.
	lookMs     = 1000
	stuckLooks = 5
)

// backlog is how far behind a client is on its output. Its connection updates
// it outside the lock.
type backlog struct {
	unsent      atomic.Int64
	stalled     atomic.Bool  // its commands wait for the peer to read
	openSources atomic.Int32 // which keep files on disk, even of deleted entries
	looks       atomic.Int32 // since it last took any output
}

// backpressure is the same for all clients together.
type backpressure struct {
	unsentBytes atomic.Int64
	squeezed    bool // that has reached its limit, and clients may still be paused for it
	lookedMs    int64

	// The subscribers' share at the last look. It is bounded apart, and counts a
	// shared message once for each of them.
	pushedBytes int64
}

func (b *backpressure) replyBytes() int64 { return b.unsentBytes.Load() - b.pushedBytes }

func (c *Client) listens() bool { return c.subscriptions > 0 || c.monitoring }

func (e *Engine) addUnsent(c *Client, weight int64) {
	c.unsent.Add(weight)
	if e.unsentBytes.Add(weight) >= maxUnsentBytes {
		e.squeezed = true
	}
}

// stall pauses a client that is too far behind on its replies.
func (e *Engine) stall(c *Client) bool {
	pending := c.OutputBytes() + int64(len(c.out.parts)-c.out.counted)*sourceWeight/2
	if pending < minClientUnsentBytes ||
		pending < maxClientUnsentBytes && c.Authenticated && e.replyBytes() < maxUnsentBytes {
		return false
	}
	// Counting this turn's output first means that a Sent is still to come.
	e.markDirty(c)
	e.count(c)
	c.stalled.Store(true)
	return c.unsent.Load() > 0 || !c.stalled.CompareAndSwap(true, false)
}

// Sent reports that parts of this total weight have been written or dropped or,
// with zero, that some of one has. It is called outside the engine's lock.
func (c *Client) Sent(weight int) {
	e := c.engine
	if c.looks.Load() != 0 {
		c.looks.Store(0)
	}
	e.unsentBytes.Add(int64(-weight))
	if c.unsent.Add(int64(-weight)) < minClientUnsentBytes/2 && c.stalled.CompareAndSwap(true, false) {
		e.lock()
		defer e.unlock()
		e.runnable = append(e.runnable, c)
	}
}

func (e *Engine) lookDueMs() int64 {
	if e.full == nil && !e.squeezed {
		return never
	}
	return e.lookedMs + lookMs
}

// relieve closes stuck clients that hold what others need, the largest first.
// Once there is memory again, the rest get their full allowance back.
func (e *Engine) relieve() {
	squeezed := e.squeezed
	e.lookedMs, e.squeezed, e.pushedBytes = e.keys.NowMs, e.unsentBytes.Load() >= maxUnsentBytes, 0
	for _, c := range e.clients {
		if e.squeezed && c.listens() {
			e.pushedBytes += c.unsent.Load()
		}
	}
	var excess int64
	if total := e.replyBytes(); total >= maxUnsentBytes {
		excess = total - maxUnsentBytes*3/4
	} else if squeezed {
		e.resumeStalled()
	}
	for _, c := range e.stuckClients() {
		if excess > 0 && !c.listens() || e.full != nil && c.openSources.Load() > 0 {
			unsent := c.unsent.Load()
			excess -= unsent
			e.logger.Warn("closed a connection that has taken no output for 5 s, since memory or disk is short", "client", c.Addr, "name", c.Name, "unsent_bytes", unsent)
			e.abort(c)
		}
	}
}

func (e *Engine) resumeStalled() {
	for _, c := range e.clients {
		if c.stalled.CompareAndSwap(true, false) {
			e.runnable = append(e.runnable, c)
		}
	}
}

// stuckClients takes a look at each client that is beyond the least allowance.
func (e *Engine) stuckClients() (stuck []*Client) {
	for _, c := range e.clients {
		if !c.out.held && c.unsent.Load() > 2*minClientUnsentBytes && c.looks.Add(1) > stuckLooks {
			stuck = append(stuck, c)
		}
	}
	slices.SortFunc(stuck, func(a, b *Client) int {
		return cmp.Or(cmp.Compare(b.unsent.Load(), a.unsent.Load()), cmp.Compare(a.ID, b.ID))
	})
	return stuck
}

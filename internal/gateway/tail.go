package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/follow"
)

// vouchAge is how long a read stands as proof that the login may read the stream.
const vouchAge = time.Second

var errUnused = errors.New("nobody follows this any more")

// tail is the live end of one stream. A pump fills its window.
type tail struct {
	window
	hub *hub
	key string

	// Guarded by window.mu.
	head    follow.Position // where the pump reads next
	started bool            // head is known
	epoch   int             // how many times the stream has been recreated
	moved   time.Time       // when the pump last advanced head

	// Guarded by hub.streamMu.
	followers int // -1 once retired
	linger    *time.Timer
	pump      *pump

	// Owned by the pump.
	count   int // how many entries to ask for, or 0 while the stream is at rest
	checked time.Time
}

func (h *hub) joinTail(key string) *tail {
	h.streamMu.Lock()
	defer h.streamMu.Unlock()
	t := h.tails[key]
	if t == nil || t.failed() {
		t = &tail{hub: h.hold(h.client), key: key, checked: time.Now()}
		t.init(&h.windowBytes)
		h.tails[key] = t
	}
	if t.followers++; t.linger != nil {
		t.linger.Stop()
	}
	return t
}

// leave lets the tail linger after its last follower, since a long poll is
// soon back.
func (t *tail) leave() {
	h := t.hub
	h.streamMu.Lock()
	defer h.streamMu.Unlock()
	switch t.followers--; {
	case t.followers > 0:
	case t.pump == nil:
		t.retireLocked()
	default:
		t.linger = time.AfterFunc(h.timing.linger, func() {
			h.streamMu.Lock()
			defer h.streamMu.Unlock()
			if t.followers == 0 {
				t.retireLocked()
			}
		})
	}
}

// retireLocked needs hub.streamMu.
func (t *tail) retireLocked() {
	if t.followers < 0 {
		return
	}
	t.followers = -1
	t.fail(errUnused)
	if t.hub.tails[t.key] == t {
		delete(t.hub.tails, t.key)
	}
	t.hub.release()
}

// mark is a tail's head at one moment.
type mark struct {
	head  follow.Position
	epoch int
}

func (t *tail) mark() mark {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return mark{t.head, t.epoch}
}

// vouchesFor reports whether p is a place that the pump has just read up to.
// A long poll that comes back with it then needs no question to the server.
func (t *tail) vouchesFor(p follow.Position) (epoch int, ok bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if p != follow.After(p.ID) || time.Since(t.moved) > vouchAge {
		return 0, false
	}
	_, found := slices.BinarySearchFunc(t.chunks, p.ID, func(c *chunk, id follow.ID) int { return c.next.ID.Compare(id) })
	return t.epoch, found
}

// verify asks the server for the stream's state, which also checks the login's
// permissions, and makes sure that the window is of that same stream. It
// returns the epoch that the state belongs to.
func (t *tail) verify(ctx context.Context) (follow.State, int, error) {
	for {
		before := t.mark()
		state, err := t.hub.reader.Inspect(ctx, t.key)
		if err != nil {
			return state, 0, err
		}
		t.mu.Lock()
		current, first, replaced := t.epoch == before.epoch, !t.started, state.Replaced(before.head)
		if first {
			t.head, t.started = state.End(), true
		} else if current && replaced {
			t.restartLocked()
		}
		epoch := t.epoch
		t.mu.Unlock()
		if first || current && replaced {
			t.hub.watch(t)
		}
		if current {
			return state, epoch, nil
		}
	}
}

func (t *tail) restartLocked() {
	t.head = follow.Position{}
	t.epoch++
	t.dropLocked(t.endLocked())
	t.wakeLocked()
}

// extend adds what the pump read from the given mark, unless the tail has moved since.
func (t *tail) extend(from mark, b follow.Batch) {
	t.checked, t.count = time.Now(), 0
	if len(b.Entries) > 0 {
		t.count = b.NextCount()
	}
	if b.Gap == "" && b.Next.ID == from.head.ID {
		return
	}
	c := encodeBatch(from.head.ID, b)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.err != nil || from != mark{t.head, t.epoch}:
	case b.Gap == follow.Recreated:
		t.restartLocked()
	default:
		t.head, t.moved = b.Next, time.Now()
		t.pushLocked(c)
	}
}

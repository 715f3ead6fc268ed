package gateway

import (
	"context"
	"sort"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/follow"
)

const ownReadRetry = 500 * time.Millisecond

// firstCount is how many entries to ask for while their size is unknown.
var firstCount = follow.Batch{}.NextCount()

// streamFollower is a cursor into a stream.
type streamFollower struct {
	tail  *tail
	at    follow.Position
	epoch int // the tail's, when at was last known to be of the same stream
	count int // for its own next read
	// The stream's end on joining. The pump may not have got there yet, and a
	// caller must be able to read what it has just written.
	known follow.ID
}

// streamStart says where a follower begins.
type streamStart struct {
	key    string
	cursor string // "" for now
	// noWait marks a follower that polls only once, and so cannot leave it to
	// the pump to find out what the stream has.
	noWait bool
}

func (hs *hubs) followStream(ctx context.Context, client valkey.Client, start streamStart) (source, error) {
	f := &streamFollower{count: firstCount}
	var err error
	if start.cursor != "" {
		if f.at, err = follow.ParseCursor(start.cursor); err != nil {
			return nil, badRequest("cursor: %v", err)
		}
	}
	h, err := hs.enter(client)
	if err != nil {
		return nil, err
	}
	f.tail = h.joinTail(start.key)
	if epoch, ok := f.tail.vouchesFor(f.at); ok && start.cursor != "" && !start.noWait {
		f.epoch = epoch
		return f, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	state, epoch, err := f.tail.verify(ctx)
	if err != nil {
		f.close()
		return nil, err
	}
	f.epoch, f.known = epoch, state.End().ID
	if start.cursor == "" {
		f.at = state.End()
	} else if state.Replaced(f.at) {
		f.epoch-- // the cursor is from an earlier stream, and the first poll will say so
	}
	return f, nil
}

func (f *streamFollower) cursor() string { return f.at.Cursor() }

func (f *streamFollower) close() {
	f.tail.leave()
	f.tail.hub.leave()
}

func (f *streamFollower) poll(ctx context.Context, d *delivery, limit int) (<-chan struct{}, error) {
	for {
		changed, behind, err := f.readWindow(d, limit)
		if err != nil || !behind || !d.empty() {
			return changed, err
		}
		before := f.at.ID
		switch err := f.readStream(ctx, d, limit); {
		case hopeless(err):
			return nil, err
		case err != nil || d.empty() && f.at.ID == before:
			return after(ownReadRetry), nil
		case !d.empty():
			return nil, nil
		}
	}
}

// readWindow takes what the window has after the cursor. It reports whether
// what comes next has to be read from the stream instead.
func (f *streamFollower) readWindow(d *delivery, limit int) (changed <-chan struct{}, behind bool, err error) {
	t := f.tail
	t.mu.RLock()
	defer t.mu.RUnlock()
	if t.err != nil {
		return nil, false, t.err
	}
	if f.epoch != t.epoch {
		f.restart(d, t.epoch)
		return nil, false, nil
	}
	first := sort.Search(len(t.chunks), func(i int) bool { return f.at.ID.Less(t.chunks[i].next.ID) })
	for _, c := range t.chunks[first:] {
		// Where in a chunk its gap lies is not known, so it serves only from its start.
		if f.at.ID.Less(c.prev) || c.gap != "" && (f.at.ID != c.prev || !d.empty()) || d.full(limit) {
			break
		}
		f.take(d, c, limit)
	}
	return t.changed, f.at.ID.Less(t.head.ID) || f.at.ID.Less(f.known), nil
}

func (f *streamFollower) readStream(ctx context.Context, d *delivery, limit int) error {
	h := f.tail.hub
	select {
	case h.ownReads <- struct{}{}:
		defer func() { <-h.ownReads }()
	case <-ctx.Done():
		return ctx.Err()
	}
	b, err := h.reader.Read(ctx, f.tail.key, f.at, min(limit, f.count))
	if err != nil {
		return err
	}
	if b.Gap == follow.Recreated {
		_, epoch, err := f.tail.verify(ctx)
		if err == nil {
			f.restart(d, epoch)
		}
		return err
	}
	f.count, f.known = b.NextCount(), follow.ID{}
	f.take(d, encodeBatch(f.at.ID, b), limit)
	return nil
}

func (f *streamFollower) restart(d *delivery, epoch int) {
	f.at, f.known, f.epoch = follow.Position{}, follow.ID{}, epoch
	d.gap, d.gapCursor = follow.Recreated, f.cursor()
}

// take moves the cursor through a chunk, as far as limit allows.
func (f *streamFollower) take(d *delivery, c *chunk, limit int) {
	from := 0
	if f.at.ID != c.prev {
		from = sort.Search(c.len(), func(i int) bool { return f.at.ID.Less(c.ids[i]) })
	}
	to := min(c.len(), from+limit-d.count)
	before := f.at
	if f.at = c.next; to < c.len() {
		f.at = follow.After(c.ids[to-1])
	}
	d.add(span{c, from, to})
	if c.gap != "" {
		// The cursor stays before entries that are still to be sent.
		if d.gap, d.gapCursor = c.gap, before.Cursor(); from == to {
			d.gapCursor = f.cursor()
		}
	}
}

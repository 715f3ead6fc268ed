package worker

import (
	"context"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// maxHeldBytes bounds the entries held from one stream, as far as the sizes
	// of past entries foretell those of the next.
	maxHeldBytes = 64 << 20
	// lookahead is how much work is fetched beyond what handlers can start now.
	lookahead = 100 * time.Millisecond
	// readGrace lets a read's reply arrive when the session is told to stop.
	readGrace = 50 * time.Millisecond
)

// fetcher brings entries into a session: first those left pending, then new
// ones, with retries and the entries of dead workers as they fall due.
type fetcher struct {
	*session
	sequence int // numbers the calls, for overtaken in session.lua

	// While from is set, a pass over the pending list is under way, and nothing
	// new is read. A recovery also takes entries that are not idle yet.
	from       string
	recovering bool
	sweepAt    time.Time

	waitBehind string // the partition has no entry after this ID
	entryBytes int    // the mean size in the last batch

	// The pace of the handlers: entries finished in the last whole lookahead,
	// and the count and time at which the current one began.
	pace, paceBase int
	paceSince      time.Time
}

func (f *fetcher) run() {
	// Unlike intake, this context lets a reply that is on its way arrive.
	ctx, cancel := context.WithCancel(context.WithoutCancel(f.intake))
	defer cancel()
	context.AfterFunc(f.intake, func() { time.AfterFunc(readGrace, cancel) })

	away := outage{log: f.log}
	f.from, f.recovering = "-", true
	for count := f.awaitRoom(); count > 0; count = f.awaitRoom() {
		err := f.fetch(ctx, count)
		if err == nil {
			away.end()
			continue
		}
		// The server may have handed over entries that never arrived.
		f.from, f.recovering, f.waitBehind = "-", true, ""
		if f.survives(err) {
			away.wait(f.intake, "read", err)
		}
	}
}

// awaitRoom returns how many entries to ask for, or 0 when intake has stopped.
func (f *fetcher) awaitRoom() int {
	for f.intake.Err() == nil {
		if room := f.room(); room > 0 {
			return room
		}
		select {
		case <-f.changed:
		case <-f.intake.Done():
		}
	}
	return 0
}

func (f *fetcher) room() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if elapsed := time.Since(f.paceSince); elapsed > lookahead {
		f.pace = int(float64(f.finished-f.paceBase) * lookahead.Seconds() / elapsed.Seconds())
		f.paceBase, f.paceSince = f.finished, time.Now()
	}
	want := min(f.config.Concurrency+max(f.pace, f.finished-f.paceBase-1), f.config.Prefetch)
	// Waiting until half is gone makes for large reads, and no idle handler.
	f.wakeAt = max(want/2, want-maxBatch, f.config.Concurrency-1)
	if f.active > f.wakeAt || f.held.sizeBytes >= maxHeldBytes {
		return 0
	}
	fits := 1 + (maxHeldBytes-f.held.sizeBytes)/(f.entryBytes+1)
	return min(want-f.active, f.config.Prefetch-f.held.len(), fits, maxBatch)
}

func (f *fetcher) fetch(ctx context.Context, count int) error {
	now := time.Now()
	f.mu.Lock()
	block := min(f.retryAt.Sub(now), f.sweepAt.Sub(now))
	if f.active > 0 {
		block = min(block, lookahead) // a handler may fail and ask for an early retry
	}
	f.mu.Unlock()

	if f.from == "" && !now.Before(f.sweepAt) {
		f.from = "-"
	}
	switch {
	case f.from != "":
		return f.reclaim(ctx, count)
	case block <= 0:
		return f.takeDue(ctx, count)
	case f.fence != 0:
		return f.readPartition(ctx, count, block)
	}
	return f.readShared(ctx, count, block)
}

func (f *fetcher) reclaim(ctx context.Context, count int) error {
	ownIdle, otherIdle := f.config.Lease, f.config.Lease
	if f.recovering {
		ownIdle = 0
		if f.fence != 0 {
			otherIdle = 0
		}
	}
	asked := time.Now()
	from, items, err := parsePage(f.eval(ctx, reclaimScript, f.nextSequence(), f.from, strconv.Itoa(count), ms(ownIdle), ms(otherIdle)))
	if err != nil {
		return err
	}
	f.admit(items, asked, reclaimed)
	if f.from = from; from == "" {
		f.recovering, f.sweepAt = false, time.Now().Add(f.config.Lease/4)
	}
	return nil
}

func (f *fetcher) takeDue(ctx context.Context, count int) error {
	asked := time.Now()
	f.mu.Lock()
	f.retryAt = asked.Add(f.config.poll())
	f.mu.Unlock()
	next, items, err := parsePage(f.eval(ctx, dueScript, strconv.Itoa(count)))
	if err != nil {
		return err
	}
	f.admit(items, asked, retried)
	waitMs, err := strconv.ParseInt(next, 10, 64)
	if err == nil && waitMs >= 0 {
		f.expectRetry(time.Duration(min(waitMs, f.config.poll().Milliseconds())) * time.Millisecond)
	}
	return err
}

// expectRetry has the fetcher look for due retries after wait, at the latest.
func (s *session) expectRetry(wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := time.Now().Add(wait); at.Before(s.retryAt) {
		s.retryAt = at
	}
}

func (f *fetcher) readShared(ctx context.Context, count int, block time.Duration) error {
	asked := time.Now()
	read := f.client.conn.B().Xreadgroup().Group(f.config.Group, f.config.Name).
		Count(int64(count)).Block(blockMs(block)).Streams().Key(f.stream).Id(">").Build()
	reply, err := f.client.do(ctx, read).ToMessage()
	if err != nil && !valkey.IsValkeyNil(err) {
		return err
	}
	items, err := parseRead(reply, f.stream)
	f.admit(items, asked, fresh)
	return err
}

// readPartition reads in a script, behind the fence: a former owner that took
// even one entry would break the order. A script cannot block, so XREAD waits.
func (f *fetcher) readPartition(ctx context.Context, count int, block time.Duration) error {
	if behind := f.waitBehind; behind != "" {
		f.waitBehind = ""
		return f.client.awaitEntry(f.intake, f.stream, behind, block)
	}
	asked := time.Now()
	behind, items, err := parsePage(f.eval(ctx, readScript, f.nextSequence(), strconv.Itoa(count)))
	f.admit(items, asked, fresh)
	f.waitBehind = behind
	return err
}

func (f *fetcher) nextSequence() string {
	f.sequence++
	return strconv.Itoa(f.sequence)
}

// admit takes in a reply to a request that was sent at the given time.
func (f *fetcher) admit(items []item, asked time.Time, from origin) {
	if len(items) == 0 {
		return
	}
	entries := make([]*entry, 0, len(items))
	leased, total := asked.Sub(f.epoch), 0
	for _, it := range items {
		if it.fields == nil {
			f.log.Error("an entry was trimmed or deleted before it was handled", "id", it.id)
			continue
		}
		e := newEntry(f.session, it, leased, from)
		entries, total = append(entries, e), total+e.sizeBytes
	}
	f.entryBytes = total / len(items)

	f.mu.Lock()
	defer f.mu.Unlock()
	if expires := f.leaseFrom(asked); expires.Before(f.expires) {
		f.expireAt(expires)
	}
	for _, e := range entries {
		if f.held.add(e) {
			f.enqueue(e)
		}
	}
}

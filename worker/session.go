package worker

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// maxBatch is the most entries in one command. Lua can unpack about 8000.
	maxBatch = 1000
	// farewellTimeout bounds each last word to a server that may be away.
	farewellTimeout = 3 * time.Second
)

// session is one unbroken spell of serving a stream. It ends in a drain when
// its context does, and at once when its lease is lost.
type session struct {
	*consumer
	stream string
	log    *slog.Logger
	keys   []string // the stream, its lease and its retry set
	fence  int64    // 0 unless the stream is a partition
	// Entries and attempts keep times as offsets from epoch, which are smaller and quicker to read.
	epoch time.Time

	intake     context.Context // while live, entries are fetched and started
	stopIntake context.CancelFunc
	attempts   context.Context // the parent of handlers' contexts
	cancelWork context.CancelCauseFunc
	changed    chan struct{} // the fetcher may have something to do
	toAck      chan struct{}

	// The rest is guarded by consumer.mu.
	held     holding
	lanes    map[string]*entry // the last entry of each key
	active   int               // entries that are ready or running
	running  int
	finished int      // entries ever finished
	wakeAt   int      // the fetcher wants to know when active falls to this
	acks     []*entry // handled, in the order they finished
	retryAt  time.Time
	expires  time.Time
	expiry   *time.Timer
	aborted  error
}

func newSession(w *consumer, stream string) *session {
	c, group := w.client, w.config.Group
	return &session{
		consumer: w, stream: stream, epoch: time.Now(), log: w.log.With("stream", stream),
		keys:    []string{stream, c.beside(stream, "lease:"+group), c.retriesKey(stream, group)},
		changed: make(chan struct{}, 1), toAck: make(chan struct{}, 1),
		held: holding{indexed: map[string]*entry{}}, lanes: map[string]*entry{},
	}
}

func (c *Client) retriesKey(stream, group string) string { return c.beside(stream, "retries:"+group) }

// run returns why the session was aborted, or nil if it drained.
func (s *session) run(ctx context.Context) error {
	s.intake, s.stopIntake = context.WithCancel(ctx)
	s.attempts, s.cancelWork = context.WithCancelCause(s.work)
	defer s.cancelWork(nil)
	s.mu.Lock()
	s.expiry = time.AfterFunc(time.Until(s.expires), func() { s.abort(ErrLeaseLost) })
	s.mu.Unlock()
	defer s.expiry.Stop()

	// Leases are renewed for as long as a handler runs, even one that ignores its context.
	support, stopSupport := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	wg.Go(func() { s.keepLeases(support) })
	wg.Go(func() { s.keepAcknowledging(support) })
	wg.Go(func() { s.failIfFatal(s.client.maintain(s.intake, s.topic, s.stream, s.config.poll())) })
	(&fetcher{session: s}).run()
	s.awaitHandlers()
	stopSupport()
	wg.Wait()
	s.release(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	return s.aborted
}

// abort ends the session without a drain, because its entries may be another's.
func (s *session) abort(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abortLocked(cause)
}

func (s *session) abortLocked(cause error) {
	if s.aborted == nil {
		s.aborted = cause
	}
	s.stopIntake()
	s.cancelWork(ErrLeaseLost)
}

// survives reports whether the session can go on after a command failed.
func (s *session) survives(err error) bool {
	if replied(err, "FENCED", "NOGROUP") || s.failIfFatal(err) {
		s.abort(err)
		return false
	}
	return true
}

func (s *session) awaitHandlers() {
	for {
		s.mu.Lock()
		running := s.running
		s.mu.Unlock()
		if running == 0 {
			return
		}
		<-s.changed
	}
}

// release sends the last acknowledgements and gives everything else back. If it
// fails, the same happens when the lease ends, but finished work is done again.
func (s *session) release(ctx context.Context) {
	ctx, cancel := farewell(ctx)
	defer cancel()
	away := outage{log: s.log}
	for {
		err := s.acknowledge(ctx)
		if err == nil {
			err = s.eval(ctx, releaseScript, s.unfinished()...).Error()
		}
		if err == nil || !s.survives(err) || !away.wait(ctx, "give entries back", err) {
			return
		}
	}
}

// unfinished lists each held entry with the attempts that it has really had.
func (s *session) unfinished() (pairs []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, e := range s.held.byID() {
		if e.timer != nil {
			e.timer.Stop()
		}
		pairs = append(pairs, id, strconv.Itoa(e.attempts))
	}
	return pairs
}

func farewell(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
}

// eval runs a script that starts with session.lua.
func (s *session) eval(ctx context.Context, script *valkey.Lua, args ...string) valkey.ValkeyResult {
	return s.client.eval(ctx, script, s.keys, s.scriptArgs(args)...)
}

func (s *session) scriptArgs(args []string) []string {
	return append([]string{s.config.Group, s.config.Name, strconv.FormatInt(s.fence, 10), ms(s.config.Lease)}, args...)
}

func notify(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

package engine

import "sync/atomic"

const (
	// What a source holds while it renders, besides what it says.
	sourceWeight = 1 << 20

	// A source keeps memory and files that may be of no other use by now. When
	// those are short, a client that takes nothing for this long loses its source.
	stuckMs = 10_000
)

// Source produces a reply that is too large to hold, outside the engine's lock.
type Source interface {
	// Next appends the next piece. It may wait for the disk. It returns io.EOF
	// with the last piece; after any other error the connection must close.
	Next(buf []byte) ([]byte, error)
	// Close may delete files.
	Close()
}

// sources is a client's replies that are still to be rendered. Its connection
// updates it outside the lock.
type sources struct {
	open  atomic.Int32
	moved atomic.Bool // since the last sweep
}

// watchedSource keeps its client's sources up to date.
type watchedSource struct {
	Source
	of *sources
}

func (w watchedSource) Next(buf []byte) ([]byte, error) {
	w.of.moved.Store(true)
	return w.Source.Next(buf)
}

func (w watchedSource) Close() {
	w.of.open.Add(-1)
	w.Source.Close()
}

// replyFrom replies with a source that keeps so much memory in use.
func (c *Call) replyFrom(source Source, heldBytes int) {
	of := &c.Client.sources
	of.open.Add(1)
	of.moved.Store(true)
	c.Client.out.insert(Part{Source: watchedSource{source, of}, heldBytes: heldBytes})
}

func (e *Engine) stuckSweepDueMs() int64 {
	if e.full == nil && e.unsentBytes.Load() < maxUnsentBytes {
		return never
	}
	return e.stuckSweptMs + stuckMs
}

func (e *Engine) closeStuckReaders() {
	e.stuckSweptMs = e.keys.NowMs
	for _, c := range e.clients {
		if !c.sources.moved.Swap(false) && c.sources.open.Load() > 0 {
			e.logger.Warn("closed a connection that is not reading a large reply, since disk or memory is short", "client", c.Addr)
			e.abort(c)
		}
	}
}

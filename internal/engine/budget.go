package engine

import "github.com/weir/weir/internal/stream"

// A transaction may queue, and one reply may hold, this many times the size of
// the largest request.
const maxHeldRequests = 8

func (e *Engine) maxHeldBytes() int64 { return maxHeldRequests * e.config.MaxRequestBytes }

// Budget bounds a reply that can be far larger than its request: one that names
// a value many times, or brings entries in from disk.
type Budget struct {
	call  *Call
	until int64
}

// Budget starts counting from this point of the reply.
func (c *Call) Budget() Budget { return Budget{c, c.replyBytes() + c.engine.maxHeldBytes()} }

// Spent reports whether the command should add nothing more that is large.
func (b Budget) Spent() bool { return b.call.replyBytes() >= b.until }

// replyBytes grows with the reply. Only differences within a call mean anything.
func (c *Call) replyBytes() int64 {
	if c.context == fromScript {
		return int64(len(c.Buf))
	}
	return c.Client.out.replyBytes + int64(len(c.Buf))
}

// Fitting returns how many of n runs, taken in order, Entries can write within
// a budget. That is at least one.
func (c *Call) Fitting(n int, nth func(int) (*stream.Stream, stream.Run)) int {
	left, held := c.engine.maxHeldBytes(), maxRenderedBytes
	if c.context == fromScript {
		held = maxScriptRangeBytes
	}
	for i := range n - 1 {
		s, run := nth(i)
		// Whole blocks count, since one entry may be nearly all of its block.
		for b := range s.Blocks(s.Fit(run, held, false)) {
			left -= int64(b.Bytes)
		}
		if left <= 0 {
			return i + 1
		}
	}
	return n
}

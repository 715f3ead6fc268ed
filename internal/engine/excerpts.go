package engine

import (
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/stream"
)

// The scratch file is dropped when most of its blocks are gone, or it has not
// been used for the shorter time. If it is full it is dropped at the greater age
// too, for it may hold the wrong blocks by then. That age also bounds how fast
// reads can write to the disk.
const (
	scratchIdleMs = 60_000
	scratchFullMs = 600_000
)

// excerpter serves scattered reads from the operating system's cache. A block
// that was fetched for one leaves an outline, by which the next reads only the
// slice that it needs.
type excerpter struct {
	outlines storage.Cache[storage.Outline]
	excerpts [8]stream.Page // memory for the current call's first few

	decoded                       *storage.Scratch
	decodedSinceMs, decodedUsedMs int64 // zero until it is used
	deadCopies                    int64 // of blocks that are gone
}

// excerpt returns the part of a block that a read needs, or nil.
func (c *Call) excerpt(b *stream.Block, need stream.Need) *stream.Page {
	e := c.engine
	if !b.Narrow(need) {
		return nil
	}
	o, found := e.outlines.Get(b.Location)
	if !found {
		return nil
	}
	var p *stream.Page
	if c.excerptCount < len(e.excerpts) {
		p = &e.excerpts[c.excerptCount]
	} else {
		p = new(stream.Page)
	}
	if !e.store.ReadExcerpt(p, b, o, need) {
		return nil
	}
	c.excerptCount++
	if o.In(e.decoded) {
		e.noteScratchUse()
	}
	return p
}

// wantsOutline reports whether a block that is read whole for this need should be
// outlined. A copy that has left the operating system's cache is not made again:
// memory is short then, and it would only be written out in its turn.
func (e *Engine) wantsOutline(b *stream.Block, need stream.Need) bool {
	if !b.Scattered(need) || e.outlines.MaxBytes < stream.PageBytes {
		return false
	}
	o, found := e.outlines.Get(b.Location)
	return !found || o.Stale(e.decoded)
}

// outliner returns a function that outlines a page, and needs no lock. What
// that returns must then be called under the lock.
func (e *Engine) outliner() func(*stream.Page) (keep func()) {
	scratch, maxBytes := e.decoded, e.scratchRoom()
	return func(p *stream.Page) func() {
		o, ok := storage.NewOutline(p, scratch, maxBytes)
		return func() {
			if ok {
				e.outlines.Put(p.Location, o)
			}
			if o.In(e.decoded) || e.decodedSinceMs == 0 && e.decoded.Failed() {
				e.noteScratchUse()
			}
		}
	}
}

// forgetSegments drops what is cached of segments that are gone.
func (e *Engine) forgetSegments(numbers []uint32) {
	e.cache.Forget(numbers)
	for _, o := range e.outlines.Forget(numbers) {
		if o.In(e.decoded) {
			e.deadCopies++
		}
	}
}

func (e *Engine) noteScratchUse() {
	if e.decodedUsedMs = e.keys.NowMs; e.decodedSinceMs == 0 {
		e.decodedSinceMs = e.keys.NowMs
	}
}

// scratchRoom leaves most of the disk to data.
func (e *Engine) scratchRoom() int64 { return min(e.config.ScratchBytes, e.spareBytes/4) }

func (e *Engine) scratchDueMs() int64 {
	switch {
	case e.decodedSinceMs == 0:
		return never
	case e.decoded.Bytes() > min(e.config.ScratchBytes, e.spareBytes/2), 2*e.deadCopies > e.decoded.Copies():
		return e.decodedUsedMs
	case e.decoded.Failed() || e.decoded.Bytes()+storage.ScratchSlotBytes > e.scratchRoom():
		return min(e.decodedUsedMs+scratchIdleMs, e.decodedSinceMs+scratchFullMs)
	}
	return e.decodedUsedMs + scratchIdleMs
}

// dropScratch leaves the outlines that point into the file to fail, and be replaced.
func (e *Engine) dropScratch() {
	e.spawn(e.decoded.Close)
	e.decoded, e.decodedSinceMs, e.deadCopies = e.store.NewScratch(), 0, 0
}

package engine

import (
	"slices"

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
	outlines  storage.Cache[storage.Outline]
	outlining []stream.Location // by outlineLater
	excerpts  [8]stream.Page    // memory for the current call's first few

	scratch                       *storage.Scratch
	scratchSinceMs, scratchUsedMs int64 // zero until it is used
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
	if o.In(e.scratch) {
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
	return !found || o.Stale(e.scratch)
}

// outliner returns a function that outlines a page, and needs no lock. What
// that returns must then be called under the lock.
func (e *Engine) outliner() func(*stream.Page) (keep func()) {
	scratch, maxBytes := e.scratch, e.scratchRoom()
	return func(p *stream.Page) func() {
		o, ok := storage.NewOutline(p, scratch, maxBytes)
		return func() {
			if ok {
				e.outlines.Put(p.Location, o)
			}
			if o.In(e.scratch) || e.scratchSinceMs == 0 && e.scratch.Failed() {
				e.noteScratchUse()
			}
		}
	}
}

// outlineLater outlines a page that was read under the lock, unless that is
// under way or many others are.
func (e *Engine) outlineLater(p *stream.Page) {
	const maxOutlining = 64
	if len(e.outlining) == maxOutlining || slices.Contains(e.outlining, p.Location) {
		return
	}
	e.outlining = append(e.outlining, p.Location)
	outline := e.outliner()
	e.background(func() func() {
		keep := outline(p)
		return func() {
			keep()
			e.outlining = slices.DeleteFunc(e.outlining, func(at stream.Location) bool { return at == p.Location })
		}
	})
}

// forgetSegments drops what is cached of segments that are gone.
func (e *Engine) forgetSegments(numbers []uint32) {
	e.cache.Forget(numbers)
	for _, o := range e.outlines.Forget(numbers) {
		if o.In(e.scratch) {
			e.deadCopies++
		}
	}
}

func (e *Engine) noteScratchUse() {
	if e.scratchUsedMs = e.keys.NowMs; e.scratchSinceMs == 0 {
		e.scratchSinceMs = e.keys.NowMs
	}
}

// scratchRoom leaves most of the disk to data.
func (e *Engine) scratchRoom() int64 { return min(e.config.ScratchBytes, e.spareBytes/4) }

func (e *Engine) scratchDueMs() int64 {
	switch {
	case e.scratchSinceMs == 0:
		return never
	case e.scratch.Bytes() > min(e.config.ScratchBytes, e.spareBytes/2), 2*e.deadCopies > e.scratch.Copies():
		return e.scratchUsedMs
	case e.scratch.Failed() || e.scratch.Bytes()+storage.ScratchSlotBytes > e.scratchRoom():
		return min(e.scratchUsedMs+scratchIdleMs, e.scratchSinceMs+scratchFullMs)
	}
	return e.scratchUsedMs + scratchIdleMs
}

// dropScratch leaves the outlines that point into the file to fail, and be replaced.
func (e *Engine) dropScratch() {
	e.spawn(e.scratch.Close)
	e.scratch, e.scratchSinceMs, e.deadCopies = e.store.NewScratch(), 0, 0
}

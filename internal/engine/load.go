package engine

import (
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/stream"
)

// A command may have this much fetched for it. It reads any more in place.
const maxFetchedBytes = 2 * stream.MaxDeliveryBytes

// loader is a call's state as a stream.Loader.
type loader struct {
	recent       *stream.Page
	recentAt     stream.Location
	wanted       map[stream.Location]stream.Block
	wantedBytes  int
	excerptBytes int // how much of the engine's memory for them is in use

	// The call can be run again while the open batch is still of this size.
	committedBytes int
}

// Load implements stream.Loader. If the block is not in memory it returns an
// error that has the command run again once it is, so that the disk holds up
// nobody else. A command that is atomic, or has had effects, cannot be run
// again; it reads in place.
func (c *Call) Load(b *stream.Block, need stream.Run) (*stream.Page, error) {
	if c.recentAt == b.Location && (c.recent.Count == b.Count || c.recent.Start <= need.From && need.To <= c.recent.Run().To && need.Len() > 0) {
		return c.recent, nil
	}
	e := c.engine
	p, fetched := c.request.pages[b.Location]
	if p == nil {
		p = c.inMemory(b, need)
	}
	if p == nil {
		if c.canFetch(b) {
			return nil, errCold
		}
		var err error
		if p, err = e.store.ReadBlock(b); err != nil {
			return nil, e.noteDamage(err)
		}
		e.stats.BlockReads++
		e.cache.Put(b.Location, p, e.config.CacheBytes)
		fetched = true
	}
	if fetched && b.Narrow(need) && !e.outlines.Has(b.Location) {
		e.outlines.Put(b.Location, storage.Outline(p), e.config.CacheBytes)
	}
	c.recent, c.recentAt = p, b.Location
	return p, nil
}

// Outline implements stream.Loader.
func (c *Call) Outline(b *stream.Block) *stream.Outline {
	return c.engine.outlines.Get(b.Location, c.engine.config.CacheBytes)
}

// inMemory looks in the engine's cache and then, for a few entries of a block
// that has been read for a few before, in the operating system's.
func (c *Call) inMemory(b *stream.Block, need stream.Run) *stream.Page {
	e := c.engine
	p := e.cache.Get(b.Location, e.config.CacheBytes)
	if p != nil || need.Len() == 0 || !b.Narrow(need) {
		return p
	}
	o := c.Outline(b)
	if o == nil {
		return nil
	}
	if p = e.store.ReadExcerpt(b, o, need, e.excerpts[c.excerptBytes:]); p != nil {
		c.excerptBytes = min(c.excerptBytes+int(p.Bytes), len(e.excerpts))
	}
	return p
}

// canFetch notes a block as wanted, if the call can wait for it.
func (c *Call) canFetch(b *stream.Block) bool {
	if c.Atomic() || c.context == fromClient && c.engine.keys.BatchBytes() != c.committedBytes {
		return false
	}
	if _, noted := c.wanted[b.Location]; noted {
		return true
	}
	if c.wanted == nil {
		c.wanted = map[stream.Location]stream.Block{}
		for _, p := range c.request.pages {
			c.wantedBytes += int(p.Bytes)
		}
	}
	if c.wantedBytes > maxFetchedBytes {
		return false
	}
	c.wanted[b.Location] = *b
	c.wantedBytes += int(b.Bytes)
	return true
}

func (e *Engine) noteDamage(err error) error {
	if text := err.Error(); text != e.lastDamage {
		e.lastDamage = text
		e.logger.Error("a block cannot be read", "error", err)
	}
	return err
}

package engine

import "github.com/weir/weir/internal/stream"

// A command may have this much fetched for it. It reads any more in place.
const maxFetchedBytes = 2 * stream.MaxDeliveryBytes

// loader is a call's state as a stream.Loader.
type loader struct {
	recent       *stream.Page
	recentAt     stream.Location
	wanted       wanted
	wantedBytes  int
	excerptCount int

	// The call can be run again while the open batch is still of this size.
	committedBytes int
}

// Load implements stream.Loader. If the block is not in memory it returns an
// error that has the command run again once it is, so that the disk holds up
// nobody else. A command that is atomic, or has had effects, cannot be run
// again; it reads in place.
func (c *Call) Load(b *stream.Block, need stream.Need) (*stream.Page, error) {
	if c.recentAt == b.Location && c.recent.Covers(need) {
		return c.recent, nil
	}
	e := c.engine
	p := c.request.pages[b.Location]
	if p == nil {
		p, _ = e.cache.Get(b.Location)
	}
	if p == nil {
		p = c.excerpt(b, need)
	}
	if p == nil {
		if c.canFetch(b, need) {
			return nil, errCold
		}
		var err error
		if p, err = e.store.ReadBlock(b); err != nil {
			return nil, e.noteDamage(err)
		}
		e.stats.BlockReads++
		if e.cache.Put(b.Location, p); e.wantsOutline(b, need) {
			e.outlineLater(p)
		}
	}
	c.recent, c.recentAt = p, b.Location
	return p, nil
}

// canFetch reports whether the call can wait for a block, and notes it as wanted.
func (c *Call) canFetch(b *stream.Block, need stream.Need) bool {
	if c.Atomic() || c.context == fromClient && c.engine.keys.BatchBytes() != c.committedBytes {
		return false
	}
	if _, noted := c.wanted[b.Location]; noted {
		return true
	}
	if c.wanted == nil {
		c.wanted = wanted{}
		for _, p := range c.request.pages {
			c.wantedBytes += int(p.Bytes)
		}
	}
	if c.wantedBytes > maxFetchedBytes {
		return len(c.wanted) > 0 // it is run again anyway, and reads this one then
	}
	c.wanted[b.Location] = want{*b, c.engine.wantsOutline(b, need)}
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

package storage

import "github.com/weir/weir/internal/stream"

// Cache keeps recently used pages, in two generations: when the young one has
// half the room, it becomes the old one. It belongs to one goroutine at a time.
type Cache struct {
	young, old           map[stream.Location]*stream.Page
	youngBytes, oldBytes int64
}

// Get returns a page, or nil.
func (c *Cache) Get(at stream.Location, maxBytes int64) *stream.Page {
	p := c.young[at]
	if p == nil {
		if p = c.old[at]; p != nil {
			c.Put(at, p, maxBytes)
		}
	}
	return p
}

// Put adds a page.
func (c *Cache) Put(at stream.Location, p *stream.Page, maxBytes int64) {
	bytes := p.MemoryBytes()
	if bytes > maxBytes/2 {
		return
	}
	if c.young == nil || c.youngBytes+bytes > maxBytes/2 {
		c.old, c.young = c.young, make(map[stream.Location]*stream.Page, len(c.young))
		c.oldBytes, c.youngBytes = c.youngBytes, 0
	}
	c.young[at] = p
	c.youngBytes += bytes
}

// Bytes returns the memory that the cache holds, at most.
func (c *Cache) Bytes() int64 { return c.youngBytes + c.oldBytes }

// Has reports whether a page is there, without counting as a use of it.
func (c *Cache) Has(at stream.Location) bool { return c.young[at] != nil || c.old[at] != nil }

package storage

import "github.com/weir/weir/internal/stream"

// Cache keeps what has lately been used of blocks, in two generations: when the
// young one has half the room, it becomes the old one. It belongs to one
// goroutine at a time.
type Cache[V interface{ MemoryBytes() int64 }] struct {
	young, old           map[stream.Location]V
	youngBytes, oldBytes int64
}

// Get returns a value, or the zero one.
func (c *Cache[V]) Get(at stream.Location, maxBytes int64) V {
	v, found := c.young[at]
	if !found {
		if v, found = c.old[at]; found {
			c.Put(at, v, maxBytes)
		}
	}
	return v
}

// Put adds a value.
func (c *Cache[V]) Put(at stream.Location, v V, maxBytes int64) {
	bytes := v.MemoryBytes()
	if bytes > maxBytes/2 {
		return
	}
	if c.young == nil || c.youngBytes+bytes > maxBytes/2 {
		c.old, c.young = c.young, make(map[stream.Location]V, len(c.young))
		c.oldBytes, c.youngBytes = c.youngBytes, 0
	}
	c.young[at] = v
	c.youngBytes += bytes
}

// Bytes returns the memory that the cache holds, at most.
func (c *Cache[V]) Bytes() int64 { return c.youngBytes + c.oldBytes }

// Has reports whether a value is there, without counting as a use of it.
func (c *Cache[V]) Has(at stream.Location) bool {
	_, found := c.young[at]
	if !found {
		_, found = c.old[at]
	}
	return found
}

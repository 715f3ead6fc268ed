package storage

import (
	"slices"

	"github.com/weir/weir/internal/stream"
)

// Cache keeps what has lately been used of blocks. Values wait in line to be
// dropped, and one that was used since it joined the line goes to the back
// instead. A cache belongs to one goroutine at a time.
type Cache[V interface{ MemoryBytes() int64 }] struct {
	MaxBytes int64

	values map[cacheKey]cached[V]
	line   []cacheKey
	bytes  int64
}

// cacheKey is a location as one word, which a map finds fastest.
type cacheKey uint64

func keyOf(at stream.Location) cacheKey { return cacheKey(at.Segment)<<32 | cacheKey(at.Offset) }

type cached[V any] struct {
	value V
	bytes int64
	used  bool
}

// Get returns a value, if it is there.
func (c *Cache[V]) Get(at stream.Location) (v V, found bool) {
	slot, found := c.values[keyOf(at)]
	if found && !slot.used {
		slot.used = true
		c.values[keyOf(at)] = slot
	}
	return slot.value, found
}

// Has reports whether a value is there, without counting as a use of it.
func (c *Cache[V]) Has(at stream.Location) bool {
	_, found := c.values[keyOf(at)]
	return found
}

// Put adds or replaces a value. One that would take half the room is not kept.
func (c *Cache[V]) Put(at stream.Location, v V) {
	bytes := v.MemoryBytes()
	if bytes > c.MaxBytes/2 {
		return
	}
	if c.values == nil {
		c.values = map[cacheKey]cached[V]{}
	}
	if old, found := c.values[keyOf(at)]; found {
		c.bytes -= old.bytes
	} else {
		c.line = append(c.line, keyOf(at))
	}
	c.values[keyOf(at)] = cached[V]{v, bytes, true}
	for c.bytes += bytes; c.bytes > c.MaxBytes; c.line = c.line[1:] {
		if first := c.values[c.line[0]]; first.used {
			first.used = false
			c.values[c.line[0]], c.line = first, append(c.line, c.line[0])
		} else {
			delete(c.values, c.line[0])
			c.bytes -= first.bytes
		}
	}
}

// Forget drops and returns the values of segments that are gone, whose numbers must be sorted.
func (c *Cache[V]) Forget(segments []uint32) (dropped []V) {
	if len(segments) == 0 {
		return nil
	}
	c.line = slices.DeleteFunc(c.line, func(key cacheKey) bool {
		_, gone := slices.BinarySearch(segments, uint32(key>>32))
		if gone {
			slot := c.values[key]
			c.bytes, dropped = c.bytes-slot.bytes, append(dropped, slot.value)
			delete(c.values, key)
		}
		return gone
	})
	return dropped
}

// Bytes returns the memory that the cache holds.
func (c *Cache[V]) Bytes() int64 { return c.bytes }

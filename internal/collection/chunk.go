package collection

import "encoding/binary"

const (
	// chunkBytes bounds a chunk, unless it holds a single larger item.
	chunkBytes = 16 << 10
	longItem   = 0xff
)

// chunk packs a run of list items into buf[head:tail]. An item's length stands
// on both sides of it, so that the run can be walked from either end:
//
//	under 255 bytes:  len | item | len
//	otherwise:        0xff len32 | item | len32 0xff
type chunk struct {
	buf        []byte
	head, tail int
	count      int
	owner      owner
}

func packedSize(itemBytes int) int {
	if itemBytes < longItem {
		return itemBytes + 2
	}
	return itemBytes + 10
}

// pack fills dst, which has the item's packed size.
func pack(dst, item []byte) {
	n := len(item)
	if n < longItem {
		dst[0], dst[n+1] = byte(n), byte(n)
		copy(dst[1:], item)
		return
	}
	dst[0], dst[n+9] = longItem, longItem
	binary.LittleEndian.PutUint32(dst[1:], uint32(n))
	binary.LittleEndian.PutUint32(dst[n+5:], uint32(n))
	copy(dst[5:], item)
}

// unpack splits the item at one end off a run of packed items.
func unpack(run []byte, end End) (item, rest []byte) {
	if end == Front {
		if n := int(run[0]); n < longItem {
			return run[1 : 1+n], run[n+2:]
		}
		n := int(binary.LittleEndian.Uint32(run[1:]))
		return run[5 : 5+n], run[n+10:]
	}
	last := len(run) - 1
	if n := int(run[last]); n < longItem {
		return run[last-n : last], run[:last-n-1]
	}
	n := int(binary.LittleEndian.Uint32(run[last-4:]))
	return run[last-4-n : last-4], run[:last-9-n]
}

func (c *chunk) run() []byte { return c.buf[c.head:c.tail] }

func (c *chunk) room(end End) int {
	if end == Front {
		return c.head
	}
	return len(c.buf) - c.tail
}

// push needs room at that end.
func (c *chunk) push(end End, item []byte) {
	size := packedSize(len(item))
	if end == Front {
		c.head -= size
		pack(c.buf[c.head:], item)
	} else {
		pack(c.buf[c.tail:], item)
		c.tail += size
	}
	c.count++
}

func (c *chunk) pop(end End) []byte {
	item, rest := unpack(c.run(), end)
	if end == Front {
		c.head = c.tail - len(rest)
	} else {
		c.tail = c.head + len(rest)
	}
	c.count--
	return item
}

// moveTo puts the items in buf, which may be the present buffer, and leaves
// all the spare room at the given end.
func (c *chunk) moveTo(buf []byte, end End) {
	run, head := c.run(), 0
	if end == Front {
		head = len(buf) - len(run)
	}
	copy(buf[head:], run)
	c.buf, c.head, c.tail = buf, head, head+len(run)
}

// offset returns where the ith item starts within the run.
func (c *chunk) offset(i int) int {
	run := c.run()
	if i <= c.count/2 {
		for range i {
			_, run = unpack(run, Front)
		}
		return c.tail - c.head - len(run)
	}
	for range c.count - i {
		_, run = unpack(run, Back)
	}
	return len(run)
}

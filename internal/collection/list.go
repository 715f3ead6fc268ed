package collection

import (
	"bytes"
	"iter"
	"slices"
)

const chunkOverhead = 72

// List is a sequence of byte strings, packed into chunks with no heap object
// per item. Items that it returns are valid until the list next changes.
// Indexes count from 0 at the front and must be in range.
type List struct {
	slots  []*chunk // the chunks are slots[first:], none of them empty
	first  int
	count  int
	bytes  int
	owner  owner
	shared bool // slots belongs to a clone too
}

// Len returns the number of items.
func (l *List) Len() int { return l.count }

// Bytes estimates the memory in use.
func (l *List) Bytes() int { return 64 + l.bytes + len(l.chunks())*chunkOverhead }

// Clone returns an independent copy.
func (l *List) Clone() *List {
	l.shared, l.owner = true, newOwner()
	clone := *l
	clone.owner = newOwner()
	return &clone
}

func (l *List) chunks() []*chunk { return l.slots[l.first:] }

func (l *List) ownSlots() {
	if l.shared {
		l.slots, l.first, l.shared = slices.Clone(l.chunks()), 0, false
	}
}

// edge returns the chunk at one end, ready to be changed.
func (l *List) edge(end End) *chunk {
	i := l.first
	if end == Back {
		i = len(l.slots) - 1
	}
	c := l.slots[i]
	if c.owner != l.owner {
		c = &chunk{buf: slices.Clone(c.run()), tail: c.tail - c.head, count: c.count, owner: l.owner}
		l.slots[i] = c
	}
	return c
}

// Push adds an item at one end.
func (l *List) Push(end End, item []byte) {
	l.ownSlots()
	size := packedSize(len(item))
	l.makeRoom(end, size).push(end, item)
	l.count++
	l.bytes += size
}

func (l *List) makeRoom(end End, size int) *chunk {
	if l.count == 0 {
		return l.addChunk(end, size)
	}
	c := l.edge(end)
	need := c.tail - c.head + size
	switch {
	case c.room(end) >= size:
	case need <= len(c.buf)/2:
		c.moveTo(c.buf, end)
	case need <= chunkBytes/2:
		c.moveTo(make([]byte, 2*need), end)
	default:
		return l.addChunk(end, max(size, chunkBytes/size*size))
	}
	return c
}

func (l *List) addChunk(end End, size int) *chunk {
	c := &chunk{buf: make([]byte, size), owner: l.owner}
	if end == Front {
		c.head, c.tail = size, size
	}
	if end == Back || l.count == 0 {
		if len(l.slots) == cap(l.slots) {
			l.slots, l.first = l.chunks(), 0 // so that append leaves the popped slots behind
		}
		l.slots = append(l.slots, c)
		return c
	}
	if l.first == 0 {
		n := len(l.slots)
		l.slots, l.first = append(make([]*chunk, n, 3*n), l.slots...), n
	}
	l.first--
	l.slots[l.first] = c
	return c
}

// Pop removes and returns the item at one end. The list must not be empty.
func (l *List) Pop(end End) []byte {
	l.ownSlots()
	c := l.edge(end)
	item := c.pop(end)
	l.count--
	l.bytes -= packedSize(len(item))
	if c.count == 0 {
		l.dropChunk(end)
	}
	return item
}

func (l *List) dropChunk(end End) {
	if end == Front {
		l.slots[l.first] = nil
		l.first++
	} else {
		l.slots[len(l.slots)-1] = nil
		l.slots = l.slots[:len(l.slots)-1]
	}
}

// Drop removes n items from one end, whole chunks at a time.
func (l *List) Drop(end End, n int) {
	l.ownSlots()
	for n > 0 {
		c := l.slots[l.first]
		if end == Back {
			c = l.slots[len(l.slots)-1]
		}
		if c.count > n {
			break
		}
		n -= c.count
		l.count -= c.count
		l.bytes -= len(c.run())
		l.dropChunk(end)
	}
	for range n {
		l.Pop(end)
	}
}

// locate returns the chunk that holds item i, and the item's index there.
func (l *List) locate(i int) (at, within int) {
	chunks := l.chunks()
	if i < l.count/2 {
		for ; i >= chunks[at].count; at++ {
			i -= chunks[at].count
		}
		return at, i
	}
	for at, i = len(chunks), i-l.count; i < 0; i += chunks[at].count {
		at--
	}
	return at, i
}

// At returns item i.
func (l *List) At(i int) []byte {
	at, within := l.locate(i)
	c := l.chunks()[at]
	item, _ := unpack(c.run()[c.offset(within):], Front)
	return item
}

// Walk yields indexes and items, starting from one end after skipping some.
func (l *List) Walk(from End, skip int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		if skip >= l.count {
			return
		}
		i, step := skip, 1
		if from == Back {
			i, step = l.count-1-skip, -1
		}
		chunks := l.chunks()
		at, within := l.locate(i)
		run := chunks[at].run()
		if from == Front {
			run = run[chunks[at].offset(within):]
		} else {
			run = run[:chunks[at].offset(within+1)]
		}
		for ; 0 <= i && i < l.count; i += step {
			if len(run) == 0 {
				at += step
				run = chunks[at].run()
			}
			var item []byte
			if item, run = unpack(run, from); !yield(i, item) {
				return
			}
		}
	}
}

// Set replaces item i.
func (l *List) Set(i int, item []byte) { l.splice(i, true, item) }

// Insert adds an item so that it has index i, which may be Len.
func (l *List) Insert(i int, item []byte) {
	if i == l.count {
		l.Push(Back, item)
	} else {
		l.splice(i, false, item)
	}
}

// splice rewrites the chunk that holds item i, splitting it if it grows too large.
func (l *List) splice(i int, replace bool, item []byte) {
	l.ownSlots()
	at, within := l.locate(i)
	old := l.chunks()[at]
	offset := old.offset(within)
	before, after, following := old.run()[:offset], old.run()[offset:], old.count-within
	if replace {
		_, after = unpack(after, Front)
		following--
	}
	packed := make([]byte, packedSize(len(item)))
	pack(packed, item)
	c := l.newChunk(within+1+following, before, packed, after)
	l.count += c.count - old.count
	l.bytes += len(c.buf) - len(old.run())
	l.slots = slices.Replace(l.slots, l.first+at, l.first+at+1, l.split(c)...)
}

func (l *List) newChunk(count int, runs ...[]byte) *chunk {
	buf := slices.Concat(runs...)
	return &chunk{buf: buf, tail: len(buf), count: count, owner: l.owner}
}

// split halves a chunk until each part is within bounds.
func (l *List) split(c *chunk) []*chunk {
	if len(c.buf) <= chunkBytes || c.count == 1 {
		return []*chunk{c}
	}
	half := c.count / 2
	offset := c.offset(half)
	return append(l.split(l.newChunk(half, c.buf[:offset])), l.split(l.newChunk(c.count-half, c.buf[offset:]))...)
}

// Remove deletes up to limit items equal to item, starting from one end, and
// returns how many it deleted.
func (l *List) Remove(from End, item []byte, limit int) (removed int) {
	l.ownSlots()
	chunks, emptied := l.chunks(), false
	for k := 0; k < len(chunks) && removed < limit; k++ {
		at := k
		if from == Back {
			at = len(chunks) - 1 - k
		}
		if !chunks[at].contains(from, item) {
			continue
		}
		kept := chunks[at].without(from, item, limit-removed)
		kept.owner = l.owner
		removed += chunks[at].count - kept.count
		chunks[at], emptied = kept, emptied || kept.count == 0
	}
	if emptied {
		l.slots = l.slots[:l.first+len(slices.DeleteFunc(chunks, func(c *chunk) bool { return c.count == 0 }))]
	}
	l.count -= removed
	l.bytes -= removed * packedSize(len(item))
	return removed
}

// Index returns the index of the item equal to this one that is nearest to an end, or -1.
func (l *List) Index(from End, item []byte) int {
	for i, other := range l.Walk(from, 0) {
		if bytes.Equal(other, item) {
			return i
		}
	}
	return -1
}

func (c *chunk) contains(from End, item []byte) bool {
	for run := c.run(); len(run) > 0; {
		var next []byte
		if next, run = unpack(run, from); bytes.Equal(next, item) {
			return true
		}
	}
	return false
}

// without returns a copy that lacks up to limit items equal to item.
func (c *chunk) without(from End, item []byte, limit int) *chunk {
	run := c.run()
	kept := &chunk{buf: make([]byte, len(run)-packedSize(len(item)))}
	to := Back
	if from == Back {
		to, kept.head, kept.tail = Front, len(kept.buf), len(kept.buf)
	}
	for len(run) > 0 {
		var next []byte
		if next, run = unpack(run, from); limit > 0 && bytes.Equal(next, item) {
			limit--
		} else {
			kept.push(to, next)
		}
	}
	if len(kept.run()) < len(kept.buf)/2 {
		kept.moveTo(make([]byte, len(kept.run())), to)
	}
	return kept
}

package stream

import (
	"iter"
	"slices"
	"sort"
)

const (
	chunkItems  = 128
	sparseItems = 8
)

// idMap is a map ordered by ID, kept as a list of sorted chunks. It suits a
// queue: adding at the end and removing at the front take constant time, and
// there is no heap object per item. The zero value is empty.
type idMap[V any] struct {
	chunks []labelled[V] // none is empty
	size   int
	recent int       // the chunk last searched
	spare  *chunk[V] // an emptied chunk, for reuse

	// A chunk of an earlier generation is shared with a snapshot.
	generation uint64
}

// labelled is a chunk with a copy of its last ID, so that a search visits no other chunk.
type labelled[V any] struct {
	*chunk[V]
	lastID ID
}

type chunk[V any] struct {
	items      []item[V] // a window on array
	array      []item[V]
	generation uint64
}

type item[V any] struct {
	value V
	id    ID
}

func (c *chunk[V]) last() *item[V] { return &c.items[len(c.items)-1] }

// move puts the items at the front of array.
func (c *chunk[V]) move(array []item[V]) { c.array, c.items = array, array[:copy(array, c.items)] }

// snapshot returns a copy that another goroutine may read while m changes.
func (m *idMap[V]) snapshot() idMap[V] {
	m.generation++
	return idMap[V]{chunks: slices.Clone(m.chunks), size: m.size}
}

// find returns the place of the first item at or after id.
func (m *idMap[V]) find(id ID) (ci, i int, found bool) {
	n := len(m.chunks)
	if n == 0 || m.chunks[n-1].lastID.Less(id) {
		return n, 0, false
	}
	ci = m.recent
	if ci >= n || m.chunks[ci].lastID.Less(id) || ci > 0 && !m.chunks[ci-1].lastID.Less(id) {
		ci = sort.Search(n, func(ci int) bool { return !m.chunks[ci].lastID.Less(id) })
		m.recent = ci
	}
	items := m.chunks[ci].items
	if items[0].id == id {
		return ci, 0, true
	}
	for end := len(items) - 1; i < end; {
		if mid := int(uint(i+end) >> 1); items[mid].id.Less(id) {
			i = mid + 1
		} else {
			end = mid
		}
	}
	return ci, i, items[i].id == id
}

func (m *idMap[V]) get(id ID) (value V, found bool) {
	ci, i, found := m.find(id)
	if found {
		value = m.chunks[ci].items[i].value
	}
	return value, found
}

// own returns a chunk that is safe to change.
func (m *idMap[V]) own(ci int) *chunk[V] {
	if c := m.chunks[ci]; c.generation != m.generation {
		clone := slices.Clone(c.items)
		m.chunks[ci].chunk = &chunk[V]{items: clone, array: clone, generation: m.generation}
	}
	return m.chunks[ci].chunk
}

func (m *idMap[V]) set(id ID, value V) {
	slot, _ := m.slot(id)
	*slot = value
}

// slot returns the place of an ID's value, good until the map next changes. A
// new one must be filled.
func (m *idMap[V]) slot(id ID) (_ *V, existed bool) {
	ci, i, found := m.find(id)
	switch {
	case found:
		return &m.own(ci).items[i].value, true
	case ci < len(m.chunks):
		if len(m.chunks[ci].items) >= chunkItems {
			m.split(ci)
			ci, i, _ = m.find(id)
		}
	case ci > 0 && len(m.chunks[ci-1].items) < chunkItems:
		ci, i = ci-1, len(m.chunks[ci-1].items)
	default:
		m.chunks = append(m.chunks, labelled[V]{chunk: m.newChunk()})
	}
	c := m.own(ci)
	n := len(c.items)
	if n == cap(c.items) {
		if 2*n < len(c.array) {
			c.move(c.array)
		} else {
			c.move(make([]item[V], min(max(4*n, 2), chunkItems)))
		}
	}
	c.items = c.items[:n+1]
	if i < n {
		copy(c.items[i+1:], c.items[i:])
	} else {
		m.chunks[ci].lastID = id
	}
	c.items[i].id = id
	m.size++
	return &c.items[i].value, false
}

func (m *idMap[V]) newChunk() *chunk[V] {
	c := m.spare
	if m.spare = nil; c == nil {
		c = &chunk[V]{array: make([]item[V], min(m.size, chunkItems))}
	}
	c.items, c.generation = c.array[:0], m.generation
	return c
}

func (m *idMap[V]) split(ci int) {
	c, upper := m.own(ci), m.newChunk()
	half := len(c.items) / 2
	upper.items, c.items = c.items[half:], c.items[:half]
	upper.move(slices.Grow(upper.array[:0], chunkItems)[:chunkItems])
	m.chunks[ci].lastID = c.last().id
	m.chunks = slices.Insert(m.chunks, ci+1, labelled[V]{upper, upper.last().id})
}

// remove deletes an item, and returns its value.
func (m *idMap[V]) remove(id ID) (old V, found bool) {
	ci, i, found := m.find(id)
	if found {
		old = m.chunks[ci].items[i].value
		m.removeAt(ci, i)
	}
	return old, found
}

func (m *idMap[V]) removeAt(ci, i int) {
	c := m.own(ci)
	m.size--
	if i < len(c.items)/2 {
		if i > 0 {
			copy(c.items[1:], c.items[:i])
		}
		c.items[0], c.items = item[V]{}, c.items[1:]
	} else {
		c.items = slices.Delete(c.items, i, i+1)
	}
	if i > 0 && i == len(c.items) {
		m.chunks[ci].lastID = c.last().id
	}
	switch {
	case len(c.items) == 0 && ci == 0 && len(m.chunks) > 1:
		m.chunks[0].chunk, m.chunks, m.spare = nil, m.chunks[1:], c
	case len(c.items) == 0:
		m.chunks, m.spare = slices.Delete(m.chunks, ci, ci+1), c
	case i > 0 && len(c.items) <= sparseItems && len(c.array) > sparseItems && ci < len(m.chunks)-1:
		// Stragglers must not each pin a whole array.
		c.move(make([]item[V], len(c.items)))
	}
}

// from iterates over the items at or after id. The map must not change meanwhile.
func (m *idMap[V]) from(id ID) iter.Seq2[ID, V] {
	return func(yield func(ID, V) bool) {
		ci, i, _ := m.find(id)
		m.walk(ci, i, yield)
	}
}

// fromFirst iterates from the first value that passes a test, which must pass
// every later value too.
func (m *idMap[V]) fromFirst(test func(V) bool) iter.Seq2[ID, V] {
	return func(yield func(ID, V) bool) {
		ci := sort.Search(len(m.chunks), func(ci int) bool { return test(m.chunks[ci].last().value) })
		if ci < len(m.chunks) {
			items := m.chunks[ci].items
			m.walk(ci, sort.Search(len(items), func(i int) bool { return test(items[i].value) }), yield)
		}
	}
}

func (m *idMap[V]) walk(ci, i int, yield func(ID, V) bool) {
	for ; ci < len(m.chunks); ci, i = ci+1, 0 {
		for _, it := range m.chunks[ci].items[i:] {
			if !yield(it.id, it.value) {
				return
			}
		}
	}
}

// first returns the least ID. The map must not be empty.
func (m *idMap[V]) first() ID { return m.chunks[0].items[0].id }

// last returns the greatest ID. The map must not be empty.
func (m *idMap[V]) last() ID { return m.chunks[len(m.chunks)-1].lastID }

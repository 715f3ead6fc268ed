package collection

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"unsafe"
)

const (
	maxSmall = 128
	mergeAt  = segmentSlots / 4 // entries in two neighbours together
)

// seed is random so that clients cannot choose keys that collide.
var seed = maphash.MakeSeed()

// hashOf is never 0, which marks the lack of an entry.
func hashOf(key string) uint32 { return uint32(maphash.String(seed, key)) | 1 }

// view lets a lookup read bytes as a string without copying them. The string
// must not outlive the call.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// entry keeps a key and its value in one allocation. V is for a value that is not a string.
type entry[V any] struct {
	extra    V
	data     string
	hash     uint32
	keyBytes uint32
}

// The forms that hold strings alone.
type (
	textEntry = entry[struct{}]
	textTable = table[struct{}]
)

func newEntry(key, value []byte) textEntry {
	var data strings.Builder
	data.Grow(len(key) + len(value))
	data.Write(key)
	data.Write(value)
	return textEntry{data: data.String(), hash: hashOf(view(key)), keyBytes: uint32(len(key))}
}

func (e *entry[V]) key() string   { return e.data[:e.keyBytes] }
func (e *entry[V]) value() string { return e.data[e.keyBytes:] }

// table maps strings to strings. Up to maxSmall entries sit in a slice, in the
// order added. Beyond that it is an extendible hash table: the top bits of a
// hash choose a segment, and the next slotBits a slot to probe from. It thus
// grows, shrinks and is copied one segment at a time, and a position in hash
// order is a cursor that survives all three.
type table[V any] struct {
	small     []entry[V]
	directory []*segment[V] // 1<<depth long; a segment fills an aligned run of it
	count     int
	bytes     int // of keys and values
	owner     owner
	segments  int32
	depth     uint8
	unordered bool // small is never used
	shared    bool // small or directory belongs to a clone too
}

func (t *table[V]) memory() int {
	entryBytes := int(unsafe.Sizeof(entry[V]{}))
	return 80 + t.bytes + cap(t.small)*entryBytes + len(t.directory)*8 + int(t.segments)*(segmentSlots*4+maxEntries*entryBytes)
}

func (t *table[V]) clone() table[V] {
	t.shared, t.owner = true, newOwner()
	clone := *t
	clone.owner = newOwner()
	return clone
}

func (t *table[V]) own() {
	if t.shared {
		t.small, t.directory, t.shared = slices.Clone(t.small), slices.Clone(t.directory), false
	}
}

func (t *table[V]) segment(hash uint32) *segment[V] { return t.directory[uint64(hash)>>(32-t.depth)] }

// span returns how many places in the directory a segment fills.
func (t *table[V]) span(s *segment[V]) int { return 1 << (t.depth - s.depth) }

// install puts a segment where the given hash leads.
func (t *table[V]) install(s *segment[V], hash uint32) *segment[V] {
	first := int(uint64(hash)>>(32-t.depth)) &^ (t.span(s) - 1)
	for i := range t.span(s) {
		t.directory[first+i] = s
	}
	return s
}

func (t *table[V]) ownSegment(hash uint32) *segment[V] {
	s := t.segment(hash)
	if s.owner == t.owner {
		return s
	}
	return t.install(s.copyFor(t.owner), hash)
}

func (t *table[V]) smallIndex(hash uint32, key string) int {
	for i := range t.small {
		if e := &t.small[i]; e.hash == hash && e.key() == key {
			return i
		}
	}
	return -1
}

// find returns nil for an absent key. The entry is valid until the next change.
func (t *table[V]) find(key string) *entry[V] { return t.findHashed(hashOf(key), key) }

// edit is find for an entry whose extra value may then be changed.
func (t *table[V]) edit(hash uint32, key string) *entry[V] {
	t.ownFor(hash)
	return t.findHashed(hash, key)
}

// ownFor readies a change to the entry with this hash.
func (t *table[V]) ownFor(hash uint32) {
	if t.own(); t.directory != nil {
		t.ownSegment(hash)
	}
}

func (t *table[V]) findHashed(hash uint32, key string) *entry[V] {
	if t.directory == nil {
		if i := t.smallIndex(hash, key); i >= 0 {
			return &t.small[i]
		}
		return nil
	}
	_, e := t.segment(hash).probe(hash, key)
	return e
}

// put stores e, and reports whether its key is new.
func (t *table[V]) put(e entry[V]) bool {
	old := t.edit(e.hash, e.key())
	if old == nil {
		t.add(e)
		return true
	}
	t.bytes += len(e.data) - len(old.data)
	*old = e
	return false
}

// add stores e, whose key is absent. It follows edit or ownFor.
func (t *table[V]) add(e entry[V]) {
	t.count++
	t.bytes += len(e.data)
	if t.directory == nil {
		if t.small = append(t.small, e); len(t.small) > maxSmall {
			t.expand()
		}
		return
	}
	s := t.segment(e.hash)
	for ; s.count == maxEntries; s = t.segment(e.hash) {
		t.split(s, e.hash)
	}
	s.add(e)
}

func (t *table[V]) expand() {
	t.directory, t.depth, t.segments = make([]*segment[V], 1), 0, 1
	s := t.install(newSegment[V](t.owner, 0), 0)
	for _, e := range t.small {
		s.add(e)
	}
	t.small = nil
}

// reserve gives an empty table the segments that n entries will fill.
func (t *table[V]) reserve(n int) {
	if n <= maxSmall {
		return
	}
	t.depth = uint8(bits.Len(uint(n-1) / (maxEntries * 7 / 8)))
	t.directory, t.segments = make([]*segment[V], 1<<t.depth), 1<<t.depth
	for i := range t.directory {
		t.directory[i] = newSegment[V](t.owner, t.depth)
	}
}

// split shares the entries of s, which holds the given hash, between it and a new segment.
func (t *table[V]) split(s *segment[V], hash uint32) {
	if s.depth == t.depth {
		doubled := make([]*segment[V], 2*len(t.directory))
		for i := range doubled {
			doubled[i] = t.directory[i/2]
		}
		t.directory = doubled
		t.depth++
	}
	s.depth++
	t.install(newSegment[V](t.owner, s.depth), hash)
	t.segments++
	for e := range s.drain {
		t.segment(e.hash).add(e)
	}
}

// remove returns the entry that it removes, whose hash is 0 if none.
func (t *table[V]) remove(key string) (old entry[V]) {
	hash := hashOf(key)
	t.own()
	if t.directory == nil {
		i := t.smallIndex(hash, key)
		if i < 0 {
			return old
		}
		old = t.small[i]
		t.small = slices.Delete(t.small, i, i+1)
	} else {
		s := t.ownSegment(hash)
		i, e := s.probe(hash, key)
		if e == nil {
			return old
		}
		old = *e
		if s.remove(i); s.count < mergeAt {
			t.merge(s, hash)
		}
	}
	t.count--
	t.bytes -= len(old.data)
	return old
}

// merge moves into s, which holds the given hash, its neighbour's entries if both are nearly empty.
func (t *table[V]) merge(s *segment[V], hash uint32) {
	if s.depth == 0 {
		if s.count <= maxSmall/4 && !t.unordered {
			for e := range s.all {
				t.small = append(t.small, *e)
			}
			t.directory, t.segments = nil, 0
		}
		return
	}
	neighbour := t.segment(hash ^ 1<<(32-s.depth))
	if neighbour.depth != s.depth || s.count+neighbour.count > mergeAt {
		return
	}
	s.depth--
	t.install(s, hash)
	for e := range s.drain {
		s.add(e)
	}
	for e := range neighbour.all {
		s.add(*e)
	}
	t.segments--
	if int(t.segments) <= len(t.directory)/2 && !slices.ContainsFunc(t.directory, func(s *segment[V]) bool { return s.depth == t.depth }) {
		halved := make([]*segment[V], len(t.directory)/2)
		for i := range halved {
			halved[i] = t.directory[2*i]
		}
		t.directory = halved
		t.depth--
	}
	t.merge(s, hash)
}

func (t *table[V]) all(yield func(*entry[V]) bool) {
	for i := range t.small {
		if !yield(&t.small[i]) {
			return
		}
	}
	for i := 0; i < len(t.directory); i += t.span(t.directory[i]) {
		if t.count > warmAbove {
			t.directory[i].warmData()
		}
		for e := range t.directory[i].all {
			if !yield(e) {
				return
			}
		}
	}
}

// scan visits about count entries from a cursor and returns the next one. Both
// the first cursor and the last are 0. An entry present throughout is visited once.
func (t *table[V]) scan(cursor uint64, count int, visit func(*entry[V])) uint64 {
	const end = 1 << 32
	if t.directory == nil {
		for e := range t.all {
			if uint64(e.hash) >= cursor {
				visit(e)
			}
		}
		return 0
	}
	for cursor < end && count > 0 {
		s := t.segment(uint32(cursor))
		// next is the lowest hash whose home is the following slot.
		next := (cursor | (1<<(32-slotBits-s.depth) - 1)) + 1
		for i := s.tag(uint32(cursor)).home(); s.slots[i] != 0; i = (i + 1) & slotMask {
			if e := &s.entries[s.slots[i].position()]; cursor <= uint64(e.hash) && uint64(e.hash) < next {
				visit(e)
				count--
			}
		}
		cursor = next
	}
	if cursor >= end {
		return 0
	}
	return cursor
}

// Rand is a source of random numbers, such as a *rand.Rand.
type Rand interface {
	// IntN returns a number from 0 to n-1.
	IntN(n int) int
}

// random gives every entry the same chance. The table must not be empty.
func (t *table[V]) random(r Rand) *entry[V] {
	if t.directory == nil {
		return &t.small[r.IntN(len(t.small))]
	}
	for {
		n := r.IntN(len(t.directory) * segmentSlots)
		i := n >> slotBits
		// A segment counts only at its first place, or wide ones would be favoured.
		if s := t.directory[i]; i&(t.span(s)-1) == 0 && s.slots[n&slotMask] != 0 {
			return &s.entries[s.slots[n&slotMask].position()]
		}
	}
}

// sample visits n distinct entries, or all of them if there are no more.
func (t *table[V]) sample(r Rand, n int, visit func(*entry[V])) {
	if n > t.count/4 {
		left := t.count
		for e := range t.all {
			if r.IntN(left) < n {
				visit(e)
				n--
			}
			left--
		}
		return
	}
	for seen := make(map[*entry[V]]bool, n); len(seen) < n; {
		if e := t.random(r); !seen[e] {
			seen[e] = true
			visit(e)
		}
	}
}

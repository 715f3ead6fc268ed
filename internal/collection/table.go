package collection

import (
	"hash/maphash"
	"slices"
	"strings"
	"unsafe"
)

const (
	maxSmall = 128

	slotBits     = 9
	segmentSlots = 1 << slotBits
	slotMask     = segmentSlots - 1
	splitAt      = segmentSlots * 3 / 4
	mergeAt      = segmentSlots / 4 // entries in two neighbours together

	entryBytes = 24

	warmBatch = 32
	warmAbove = 8192 // a smaller table is in the cache anyway
)

// seed is random so that clients cannot choose keys that collide.
var seed = maphash.MakeSeed()

// hashOf is never 0, which marks an empty slot.
func hashOf(key string) uint32 { return uint32(maphash.String(seed, key)) | 1 }

// view lets a lookup read bytes as a string without copying them. The string
// must not outlive the call.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// entry keeps a key and its value in one allocation.
type entry struct {
	data     string
	hash     uint32
	keyBytes uint32
}

func newEntry(key, value []byte) entry {
	var data strings.Builder
	data.Grow(len(key) + len(value))
	data.Write(key)
	data.Write(value)
	return entry{data.String(), hashOf(view(key)), uint32(len(key))}
}

func (e *entry) key() string   { return e.data[:e.keyBytes] }
func (e *entry) value() string { return e.data[e.keyBytes:] }

// table maps strings to strings. Up to maxSmall entries sit in a slice, in the
// order added. Beyond that it is an extendible hash table: the top bits of a
// hash choose a segment, and the next slotBits a slot to probe from. It thus
// grows, shrinks and is copied one segment at a time, and a position in hash
// order is a cursor that survives all three.
type table struct {
	small     []entry
	directory []*segment // 1<<depth long; a segment fills an aligned run of it
	count     int
	bytes     int // of keys and values
	owner     owner
	segments  int32
	depth     uint8
	warmed    uint8 // keeps the compiler from dropping the loads in warm
	shared    bool  // small or directory belongs to a clone too
}

// segment holds the entries whose hashes share their top depth bits.
type segment struct {
	slots *[segmentSlots]entry
	owner owner
	count int32
	depth uint8
}

func (s *segment) home(hash uint32) uint32 { return hash << s.depth >> (32 - slotBits) }

// probe returns the key's slot, or the empty one where it belongs.
func (s *segment) probe(hash uint32, key string) uint32 {
	for i := s.home(hash); ; i = (i + 1) & slotMask {
		if e := &s.slots[i]; e.hash == 0 || e.hash == hash && e.key() == key {
			return i
		}
	}
}

// add needs a key that is not present.
func (s *segment) add(e entry) {
	i := s.home(e.hash)
	for s.slots[i].hash != 0 {
		i = (i + 1) & slotMask
	}
	s.slots[i] = e
	s.count++
}

// remove empties slot i and moves back the entries that had probed past it.
func (s *segment) remove(i uint32) {
	for j := (i + 1) & slotMask; s.slots[j].hash != 0; j = (j + 1) & slotMask {
		if (j-s.home(s.slots[j].hash))&slotMask >= (j-i)&slotMask {
			s.slots[i], i = s.slots[j], j
		}
	}
	s.slots[i] = entry{}
	s.count--
}

func (s *segment) all(yield func(*entry) bool) {
	for i := range s.slots {
		if e := &s.slots[i]; e.hash != 0 && !yield(e) {
			return
		}
	}
}

func (t *table) memory() int {
	return 80 + t.bytes + cap(t.small)*entryBytes + len(t.directory)*8 + int(t.segments)*segmentSlots*entryBytes
}

func (t *table) clone() table {
	t.shared, t.owner = true, newOwner()
	clone := *t
	clone.owner = newOwner()
	return clone
}

func (t *table) own() {
	if t.shared {
		t.small, t.directory, t.shared = slices.Clone(t.small), slices.Clone(t.directory), false
	}
}

func (t *table) segment(hash uint32) *segment { return t.directory[uint64(hash)>>(32-t.depth)] }

// span returns how many places in the directory a segment fills.
func (t *table) span(s *segment) int { return 1 << (t.depth - s.depth) }

// install puts a new, empty segment where the given hash leads.
func (t *table) install(hash uint32, depth uint8) *segment {
	s := &segment{slots: new([segmentSlots]entry), owner: t.owner, depth: depth}
	first := int(uint64(hash)>>(32-t.depth)) &^ (t.span(s) - 1)
	for i := range t.span(s) {
		t.directory[first+i] = s
	}
	return s
}

func (t *table) ownSegment(hash uint32) *segment {
	old := t.segment(hash)
	if old.owner == t.owner {
		return old
	}
	s := t.install(hash, old.depth)
	*s.slots, s.count = *old.slots, old.count
	return s
}

func (t *table) smallIndex(hash uint32, key string) int {
	for i := range t.small {
		if e := &t.small[i]; e.hash == hash && e.key() == key {
			return i
		}
	}
	return -1
}

// find returns nil for an absent key. The entry is valid until the next change.
func (t *table) find(key string) *entry {
	hash := hashOf(key)
	if t.directory == nil {
		if i := t.smallIndex(hash, key); i >= 0 {
			return &t.small[i]
		}
		return nil
	}
	s := t.segment(hash)
	if e := &s.slots[s.probe(hash, key)]; e.hash != 0 {
		return e
	}
	return nil
}

// warm loads keys and their slots into the processor's cache. No load in either
// loop depends on another, so the misses overlap.
func (t *table) warm(keys *[warmBatch]string) {
	var sum uint32
	for _, key := range keys {
		if key != "" {
			sum += uint32(key[0])
		}
	}
	var slots [warmBatch]*entry
	for i, key := range keys {
		hash := hashOf(key)
		s := t.segment(hash)
		slots[i] = &s.slots[s.home(hash)]
	}
	for _, e := range slots {
		sum += e.hash
	}
	t.warmed = uint8(sum)
}

// put stores e and returns the entry that it replaces, whose hash is 0 if none.
func (t *table) put(e entry) (old entry) {
	t.own()
	if t.directory == nil {
		if i := t.smallIndex(e.hash, e.key()); i >= 0 {
			old, t.small[i] = t.small[i], e
		} else if t.small = append(t.small, e); len(t.small) > maxSmall {
			t.expand()
		}
	} else {
		s := t.ownSegment(e.hash)
		slot := &s.slots[s.probe(e.hash, e.key())]
		if old, *slot = *slot, e; old.hash == 0 {
			if s.count++; s.count > splitAt {
				t.split(s, e.hash)
			}
		}
	}
	if old.hash == 0 {
		t.count++
	}
	t.bytes += len(e.data) - len(old.data)
	return old
}

func (t *table) expand() {
	t.directory, t.depth, t.segments = make([]*segment, 1), 0, 1
	s := t.install(0, 0)
	for _, e := range t.small {
		s.add(e)
	}
	t.small = nil
}

// split shares the entries of s, which holds the given hash, between it and a new segment.
func (t *table) split(s *segment, hash uint32) {
	if s.depth == t.depth {
		doubled := make([]*segment, 2*len(t.directory))
		for i := range doubled {
			doubled[i] = t.directory[i/2]
		}
		t.directory = doubled
		t.depth++
	}
	entries := *s.slots
	clear(s.slots[:])
	s.count = 0
	s.depth++
	t.install(hash, s.depth)
	t.segments++
	for i := range entries {
		if e := entries[i]; e.hash != 0 {
			t.segment(e.hash).add(e)
		}
	}
}

// remove returns the entry that it removes, whose hash is 0 if none.
func (t *table) remove(key string) (old entry) {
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
		i := s.probe(hash, key)
		if old = s.slots[i]; old.hash == 0 {
			return old
		}
		if s.remove(i); s.count < mergeAt {
			t.merge(s, hash)
		}
	}
	t.count--
	t.bytes -= len(old.data)
	return old
}

// merge joins s, which holds the given hash, with its neighbour if both are nearly empty.
func (t *table) merge(s *segment, hash uint32) {
	if s.depth == 0 {
		if s.count <= maxSmall/4 {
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
	merged := t.install(hash, s.depth-1)
	for _, half := range [...]*segment{s, neighbour} {
		for e := range half.all {
			merged.add(*e)
		}
	}
	t.segments--
	if int(t.segments) <= len(t.directory)/2 && !slices.ContainsFunc(t.directory, func(s *segment) bool { return s.depth == t.depth }) {
		halved := make([]*segment, len(t.directory)/2)
		for i := range halved {
			halved[i] = t.directory[2*i]
		}
		t.directory = halved
		t.depth--
	}
	t.merge(merged, hash)
}

func (t *table) all(yield func(*entry) bool) {
	for i := range t.small {
		if !yield(&t.small[i]) {
			return
		}
	}
	for i := 0; i < len(t.directory); i += t.span(t.directory[i]) {
		for e := range t.directory[i].all {
			if !yield(e) {
				return
			}
		}
	}
}

// scan visits about count entries from a cursor and returns the next one. Both
// the first cursor and the last are 0. An entry present throughout is visited once.
func (t *table) scan(cursor uint64, count int, visit func(*entry)) uint64 {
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
		for i := s.home(uint32(cursor)); s.slots[i].hash != 0; i = (i + 1) & slotMask {
			if e := &s.slots[i]; cursor <= uint64(e.hash) && uint64(e.hash) < next {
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
func (t *table) random(r Rand) *entry {
	if t.directory == nil {
		return &t.small[r.IntN(len(t.small))]
	}
	for {
		n := r.IntN(len(t.directory) * segmentSlots)
		i := n >> slotBits
		// A segment counts only at its first place, or wide ones would be favoured.
		if s := t.directory[i]; i&(t.span(s)-1) == 0 && s.slots[n&slotMask].hash != 0 {
			return &s.slots[n&slotMask]
		}
	}
}

// sample visits n distinct entries, or all of them if there are no more.
func (t *table) sample(r Rand, n int, visit func(*entry)) {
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
	for seen := make(map[*entry]bool, n); len(seen) < n; {
		if e := t.random(r); !seen[e] {
			seen[e] = true
			visit(e)
		}
	}
}

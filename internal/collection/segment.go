package collection

const (
	slotBits     = 9
	segmentSlots = 1 << slotBits
	slotMask     = segmentSlots - 1
	maxEntries   = segmentSlots * 3 / 4
)

// segment holds the entries of a table whose hashes share their top depth bits.
//
// Its slots are probed in order from a key's home. They are kept apart from the
// entries, and small, so that they stay in the processor's cache: a search for
// an absent key reads nothing else, and new entries are written side by side.
type segment[V any] struct {
	slots   *[segmentSlots]slot
	entries *[maxEntries]entry[V]
	owner   owner
	count   uint16
	used    uint16 // entries from here on are zero
	vacant  uint16 // position+1 of a removed entry, whose keyBytes leads to the next in the same way
	depth   uint8
}

// slot is 0 if empty. Otherwise:
//
//	the 23 bits of the hash after the top depth | position in entries + 1
type slot uint32

func (s slot) home() uint32     { return uint32(s) >> (32 - slotBits) }
func (s slot) position() uint32 { return uint32(s)&slotMask - 1 }

func newSegment[V any](o owner, depth uint8) *segment[V] {
	return &segment[V]{slots: new([segmentSlots]slot), entries: new([maxEntries]entry[V]), owner: o, depth: depth}
}

func (s *segment[V]) copyFor(o owner) *segment[V] {
	own := *s
	own.slots, own.entries, own.owner = new(*s.slots), new(*s.entries), o
	return &own
}

// tag returns the hash's part of a slot.
func (s *segment[V]) tag(hash uint32) slot { return slot(hash<<s.depth) &^ slotMask }

// likely returns the first slot from i on that is empty or has the tag.
func (s *segment[V]) likely(tag slot, i uint32) uint32 {
	for ; ; i++ {
		if at := s.slots[i&slotMask]; at == 0 || at&^slotMask == tag {
			return i & slotMask
		}
	}
}

// probe returns the key's slot and entry, or an empty slot and nil.
func (s *segment[V]) probe(hash uint32, key string) (uint32, *entry[V]) {
	tag := s.tag(hash)
	for i := tag.home(); ; i++ {
		if i = s.likely(tag, i); s.slots[i] == 0 {
			return i, nil
		}
		if e := &s.entries[s.slots[i].position()]; e.key() == key {
			return i, e
		}
	}
}

// add needs room, and a key that is not present.
func (s *segment[V]) add(e entry[V]) {
	place := s.vacant
	if place != 0 {
		s.vacant = uint16(s.entries[place-1].keyBytes)
	} else {
		s.used++
		place = s.used
	}
	tag := s.tag(e.hash)
	i := tag.home()
	for s.slots[i] != 0 {
		i = (i + 1) & slotMask
	}
	s.slots[i], s.entries[place-1] = tag|slot(place), e
	s.count++
}

// remove empties slot i and moves back the slots that had probed past it.
func (s *segment[V]) remove(i uint32) {
	position := s.slots[i].position()
	s.entries[position], s.vacant = entry[V]{keyBytes: uint32(s.vacant)}, uint16(position+1)
	for j := (i + 1) & slotMask; s.slots[j] != 0; j = (j + 1) & slotMask {
		if (j-s.slots[j].home())&slotMask >= (j-i)&slotMask {
			s.slots[i], i = s.slots[j], j
		}
	}
	s.slots[i] = 0
	s.count--
}

// drain empties s, and yields what it held. Each entry may be added to s again at once.
func (s *segment[V]) drain(yield func(entry[V]) bool) {
	held := s.entries[:s.used]
	clear(s.slots[:])
	s.count, s.used, s.vacant = 0, 0, 0
	for i, e := range held {
		if held[i] = (entry[V]{}); e.hash != 0 && !yield(e) {
			return
		}
	}
}

func (s *segment[V]) all(yield func(*entry[V]) bool) {
	for i := range s.used {
		if e := &s.entries[i]; e.hash != 0 && !yield(e) {
			return
		}
	}
}

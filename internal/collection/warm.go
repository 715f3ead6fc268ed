package collection

import "runtime"

// A large collection does not fit the processor's cache, and one change to it
// is a chain of misses, each waiting for the last. The functions here load what
// a batch of changes will need, one link of all the chains at a time, so that
// the misses overlap. They change nothing. Go has no prefetch instruction, so
// they add up what they load and keep the sum alive.

const (
	warmBatch = 32
	warmAbove = 8192 // a smaller set is in the cache anyway
)

// warm readies up to warmBatch changes, and returns their routes.
func (n *node) warm(items []change) (routes [warmBatch]route) {
	var all [warmBatch]*node
	nodes, sum := all[:len(items)], 0
	for i := range nodes {
		nodes[i] = n
	}
	for shift := 0; ; shift += 8 {
		places := searchEach(nodes, items)
		for i := range nodes {
			routes[i] |= route(places[i]) << shift
		}
		if nodes[0].children == nil {
			for i, leaf := range nodes {
				sum += touch(leaf.items[max(places[i]-1, 0):min(len(leaf.items)+1, cap(leaf.items))])
			}
			runtime.KeepAlive(sum)
			return routes
		}
		for i, parent := range nodes {
			c := &parent.children[max(places[i]-1, 0)]
			nodes[i] = &c.node
			sum += len(c.node.items) + c.count
		}
	}
}

// searchEach finds each item's place in its node, by score alone. It takes a
// step of each binary search in turn, with no branch to mispredict.
func searchEach(nodes []*node, items []change) (places [warmBatch]int) {
	for step := (maxWidth + 2) / 2; step > 0; step /= 2 {
		for i, n := range nodes {
			next := min(places[i]+step, len(n.items))
			places[i] += (next - places[i]) & -oneIf(n.items[next-1].Score <= items[i].Score)
		}
	}
	return places
}

// touch loads from all along a run of items.
func touch(run []Item) (sum int) {
	const points = 6
	for i := 1; i <= points; i++ {
		sum += len(run[(len(run)-1)*i/points].Member)
	}
	return sum
}

func oneIf(b bool) (one int) {
	if b {
		one = 1
	}
	return one
}

// warmRanks readies the removal of warmBatch items from a rank on, or of the last so many.
func (z *SortedSet) warmRanks(rank int) {
	var members [warmBatch]string
	start, n := min(rank, z.Len()-warmBatch), 0
	for it := range z.Range(start, start+warmBatch, false) {
		members[n] = it.Member
		n++
	}
	z.scores.warm(members[:])
}

func warmMembers(run []Item) {
	sum := 0
	for i := range run {
		sum += firstByte(run[i].Member)
	}
	runtime.KeepAlive(sum)
}

func (s *segment[V]) warmData() {
	sum := 0
	for i := range s.entries[:s.used] {
		sum += firstByte(s.entries[i].data)
	}
	runtime.KeepAlive(sum)
}

// MaxWarm is how many names a Warm method takes at once.
const MaxWarm = warmBatch

// Large reports whether the fields are too many to stay in the processor's cache.
func (h *Hash) Large() bool { return h.Len() > warmAbove }

// Warm loads into the processor's cache what finding up to MaxWarm fields will read.
func (h *Hash) Warm(fields [][]byte) { h.table.warmNames(fields) }

// Large is like Hash.Large.
func (z *SortedSet) Large() bool { return z.Len() > warmAbove }

// Warm is like Hash.Warm.
func (z *SortedSet) Warm(members [][]byte) { z.scores.warmNames(members) }

// warmNames is warm for any table, and loads the keys too.
func (t *table[V]) warmNames(names [][]byte) (entries [warmBatch]*entry[V]) {
	if t.directory == nil {
		return entries
	}
	var keys [warmBatch]string
	for i, name := range names {
		keys[i] = view(name)
	}
	entries = t.warm(keys[:len(names)])
	sum := 0
	for _, e := range entries[:len(names)] {
		if e != nil {
			sum += firstByte(e.data)
		}
	}
	runtime.KeepAlive(sum)
	return entries
}

func firstByte(s string) int {
	if s == "" {
		return 0
	}
	return int(s[0])
}

// warm readies the lookup of up to warmBatch keys, in a table that is not small.
// For each it returns the entry that is most likely the key's, or nil if it is absent.
func (t *table[V]) warm(keys []string) (entries [warmBatch]*entry[V]) {
	var (
		segments [warmBatch]*segment[V]
		tags     [warmBatch]slot
		sum      uint32
	)
	for i, key := range keys {
		hash := hashOf(key)
		segments[i] = t.segment(hash)
		tags[i] = segments[i].tag(hash)
	}
	for i, s := range segments[:len(keys)] {
		sum += uint32(s.slots[tags[i].home()])
	}
	for i, s := range segments[:len(keys)] {
		if at := s.slots[s.likely(tags[i], tags[i].home())]; at != 0 {
			entries[i] = &s.entries[at.position()]
		}
	}
	for _, e := range entries[:len(keys)] {
		if e != nil {
			sum += e.hash + uint32(len(e.data))
		}
	}
	runtime.KeepAlive(sum)
	return entries
}

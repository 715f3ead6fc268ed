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

// warm readies the insertion of up to warmBatch items, and returns their routes.
func (n *node) warm(items []Item) (routes [warmBatch]route) {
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
func searchEach(nodes []*node, items []Item) (places [warmBatch]int) {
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

// warmEnd readies the removal of warmBatch items from the end that rank is at.
func (z *SortedSet) warmEnd(rank int) {
	var members [warmBatch]string
	n, step := 0, 1
	if rank > 0 {
		step = -1
	}
	z.tree().walk(rank, step, func(it Item) bool {
		members[n] = it.Member
		n++
		return n < warmBatch
	})
	sum := 0
	for _, member := range members {
		sum += firstByte(member)
	}
	runtime.KeepAlive(sum)
	z.scores.warm(members[:])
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

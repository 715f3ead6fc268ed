package collection

import (
	"iter"
	"sort"
)

// SortedSet orders members by score. Ranks count from 0 at the lowest score
// and must be in range. A score must not be NaN.
type SortedSet struct {
	scores table[float64] // the tree shares its strings
	root   node           // read it through tree
	// pending holds the latest changes to a large set, which scores has but the
	// tree has not. They are made together, which is faster: see warm.go.
	pending []change
	warmed  int // how many more removals by rank have been readied
}

// change is an item to add to the tree, or to remove from it.
type change struct {
	Item
	remove bool
}

func itemOf(e *entry[float64]) Item { return Item{e.extra, e.data} }

// Len returns the number of members.
func (z *SortedSet) Len() int { return z.scores.count }

// Bytes estimates the memory in use.
func (z *SortedSet) Bytes() int { return z.scores.memory() + 64 + z.Len()*36 }

// Clone returns an independent copy.
func (z *SortedSet) Clone() *SortedSet {
	root := *z.tree()
	return &SortedSet{scores: z.scores.clone(), root: root}
}

// Score returns a member's score.
func (z *SortedSet) Score(member []byte) (score float64, found bool) {
	if e := z.scores.find(view(member)); e != nil {
		return e.extra, true
	}
	return 0, false
}

// Set gives a member a score and reports whether the member is new.
func (z *SortedSet) Set(member []byte, score float64) bool {
	hash := hashOf(view(member))
	e := z.scores.edit(hash, view(member))
	if e == nil {
		added := entry[float64]{score, string(member), hash, uint32(len(member))}
		z.scores.add(added)
		z.record(change{Item: itemOf(&added)})
		return true
	}
	z.record(change{itemOf(e), true})
	e.extra = score
	z.record(change{Item: itemOf(e)})
	return false
}

// Reserve readies an empty set for n members.
func (z *SortedSet) Reserve(n int) { z.scores.reserve(n) }

// Insert is Set for a member that is known to be absent. It keeps the string,
// and is fastest for items in order.
func (z *SortedSet) Insert(it Item) {
	hash := hashOf(it.Member)
	z.scores.ownFor(hash)
	z.scores.add(entry[float64]{it.Score, it.Member, hash, uint32(len(it.Member))})
	z.tree()
	z.apply(&change{Item: it}, toTheEnd)
}

// Delete removes a member and reports whether it was present.
func (z *SortedSet) Delete(member []byte) bool {
	old := z.scores.remove(view(member))
	if old.hash != 0 {
		z.record(change{itemOf(&old), true})
	}
	return old.hash != 0
}

func (z *SortedSet) record(c change) {
	if !z.Large() && len(z.pending) == 0 {
		z.apply(&c, 0)
	} else if z.pending = append(z.pending, c); len(z.pending) == warmBatch {
		z.applyPending()
	}
}

// tree returns the root, with every item beneath it.
func (z *SortedSet) tree() *node {
	if len(z.pending) > 0 {
		z.applyPending()
	}
	return &z.root
}

func (z *SortedSet) applyPending() {
	var routes [warmBatch]route
	if len(z.pending) > 1 {
		routes = z.root.warm(z.pending)
	}
	for i := range z.pending {
		z.apply(&z.pending[i], routes[i])
	}
	clear(z.pending)
	z.pending = z.pending[:0]
}

func (z *SortedSet) apply(c *change, guess route) {
	left := z.root.claim(z.scores.owner)
	if c.remove {
		left.remove(&c.Item, 0, guess)
		z.lowerRoot()
	} else if right := left.insert(&c.Item, guess); right != nil {
		z.root = node{[]Item{left.items[0], right.items[0]}, []child{{*left, left.count()}, {*right, right.count()}}, left.owner}
	}
}

// lowerRoot drops the levels that a removal has left with nothing to choose between.
func (z *SortedSet) lowerRoot() {
	for len(z.root.children) == 1 {
		z.root = z.root.children[0].node
	}
	if len(z.root.items) == 0 {
		z.root = node{}
	}
}

// DeleteAt removes and returns the item of the given rank.
func (z *SortedSet) DeleteAt(rank int) Item {
	if rank == 0 || rank == z.Len()-1 { // a queue's next will follow
		z.warmRemovals(rank)
	}
	return z.deleteAt(rank)
}

// DeleteRange removes the items of ranks start to end-1.
func (z *SortedSet) DeleteRange(start, end int) {
	if 3*(end-start) > 2*z.Len() {
		var rest SortedSet
		rest.Reserve(z.Len() - (end - start))
		for _, kept := range [...]iter.Seq[Item]{z.Range(0, start, false), z.Range(end, z.Len(), false)} {
			for it := range kept {
				rest.Insert(it)
			}
		}
		*z = rest
		return
	}
	for range end - start {
		z.warmRemovals(start)
		z.deleteAt(start)
	}
}

func (z *SortedSet) warmRemovals(rank int) {
	if z.Large() {
		if z.warmed == 0 {
			z.warmRanks(rank)
			z.warmed = warmBatch
		}
		z.warmed--
	}
}

func (z *SortedSet) deleteAt(rank int) Item {
	it, _ := z.tree().claim(z.scores.owner).remove(nil, rank, 0)
	z.lowerRoot()
	z.scores.remove(it.Member)
	return it
}

// Rank returns a member's rank and score.
func (z *SortedSet) Rank(member []byte) (rank int, score float64, found bool) {
	if score, found = z.Score(member); found {
		it := &Item{score, view(member)}
		rank = z.tree().rank(func(n *node) int { return n.after(it) }) - 1
	}
	return rank, score, found
}

// Below returns how many items have a lower score.
func (z *SortedSet) Below(score float64) int {
	return z.tree().rank(func(n *node) int { return n.below(score) })
}

// Search returns the rank of the first item for which reached is true, or Len.
// As with sort.Search, reached must then be true of every later item.
func (z *SortedSet) Search(reached func(Item) bool) int {
	return z.tree().rank(func(n *node) int {
		return sort.Search(len(n.items), func(i int) bool { return reached(n.items[i]) })
	})
}

// At returns the item of the given rank.
func (z *SortedSet) At(rank int) Item {
	leaf, i := z.tree().leaf(rank)
	return leaf[i]
}

// Range yields the items of ranks start to end-1, or the same in reverse.
// The set must not change meanwhile.
func (z *SortedSet) Range(start, end int, reverse bool) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for start < end {
			run := z.tree().run(start, end, reverse)
			if z.Large() {
				warmMembers(run)
			}
			for i := range run {
				if reverse {
					i = len(run) - 1 - i
				}
				if !yield(run[i]) {
					return
				}
			}
			if reverse {
				end -= len(run)
			} else {
				start += len(run)
			}
		}
	}
}

// Scan is like Hash.Scan. A small set is visited whole, in order.
func (z *SortedSet) Scan(cursor uint64, count int, visit func(Item)) uint64 {
	if cursor == 0 && z.Len() <= maxSmall {
		for it := range z.Range(0, z.Len(), false) {
			visit(it)
		}
		return 0
	}
	return z.scores.scan(cursor, count, func(e *entry[float64]) { visit(itemOf(e)) })
}

// Sample visits n distinct random items, or all of them if there are no more.
func (z *SortedSet) Sample(r Rand, n int, visit func(Item)) {
	z.scores.sample(r, n, func(e *entry[float64]) { visit(itemOf(e)) })
}

package collection

import (
	"encoding/binary"
	"iter"
	"math"
)

// SortedSet orders members by score. Ranks count from 0 at the lowest score
// and must be in range. A score must not be NaN.
type SortedSet struct {
	scores textTable // member to the 8 bytes of its score; the tree shares its strings
	root   node      // read it through tree
	// pending holds the latest items of a large set, which are in scores but
	// not yet in the tree. They go in together, which is faster: see warm.go.
	pending []Item
	warmed  int // how many more removals by rank have been readied
}

func itemOf(e *textEntry) Item {
	return Item{math.Float64frombits(binary.LittleEndian.Uint64([]byte(e.value()))), e.key()}
}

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
		return itemOf(e).Score, true
	}
	return 0, false
}

// Set gives a member a score and reports whether the member is new.
func (z *SortedSet) Set(member []byte, score float64) bool {
	var bits [8]byte
	binary.LittleEndian.PutUint64(bits[:], math.Float64bits(score))
	e := newEntry(member, bits[:])
	old := z.scores.put(e)
	if old.hash != 0 {
		z.unlink(new(itemOf(&old)), 0)
	}
	if it := (Item{score, e.key()}); z.Len() <= warmAbove {
		z.link(it, 0)
	} else if z.pending = append(z.pending, it); len(z.pending) == warmBatch {
		z.linkPending()
	}
	return old.hash == 0
}

// tree returns the root, with every item beneath it.
func (z *SortedSet) tree() *node {
	if len(z.pending) > 0 {
		z.linkPending()
	}
	return &z.root
}

func (z *SortedSet) linkPending() {
	var routes [warmBatch]route
	if len(z.pending) > 1 {
		routes = z.root.warm(z.pending)
	}
	for i, it := range z.pending {
		z.link(it, routes[i])
	}
	clear(z.pending)
	z.pending = z.pending[:0]
}

func (z *SortedSet) link(it Item, guess route) {
	left := z.root.claim(z.scores.owner)
	if right := left.insert(&it, guess); right != nil {
		z.root = node{[]Item{left.items[0], right.items[0]}, []child{{*left, left.count()}, {*right, right.count()}}, left.owner}
	}
}

// unlink is node.remove for the whole tree.
func (z *SortedSet) unlink(it *Item, rank int) Item {
	removed, _ := z.tree().claim(z.scores.owner).remove(it, rank)
	for len(z.root.children) == 1 {
		z.root = z.root.children[0].node
	}
	if len(z.root.items) == 0 {
		z.root = node{}
	}
	return removed
}

// Delete removes a member and reports whether it was present.
func (z *SortedSet) Delete(member []byte) bool {
	old := z.scores.remove(view(member))
	if old.hash != 0 {
		z.unlink(new(itemOf(&old)), 0)
	}
	return old.hash != 0
}

// DeleteAt removes and returns the item of the given rank.
func (z *SortedSet) DeleteAt(rank int) Item {
	if z.Len() > warmAbove && (rank == 0 || rank == z.Len()-1) {
		if z.warmed == 0 {
			z.warmEnd(rank)
			z.warmed = warmBatch
		}
		z.warmed--
	}
	it := z.unlink(nil, rank)
	z.scores.remove(it.Member)
	return it
}

// Rank returns a member's rank and score.
func (z *SortedSet) Rank(member []byte) (rank int, score float64, found bool) {
	if score, found = z.Score(member); found {
		it := Item{score, view(member)}
		rank = z.Search(func(other Item) bool { return !other.less(&it) })
	}
	return rank, score, found
}

// Search returns the rank of the first item for which reached is true, or Len.
// As with sort.Search, reached must then be true of every later item.
func (z *SortedSet) Search(reached func(Item) bool) int { return z.tree().search(reached) }

// At returns the item of the given rank.
func (z *SortedSet) At(rank int) Item {
	n := z.tree()
	for n.children != nil {
		var i int
		i, rank = n.locate(rank)
		n = &n.children[i].node
	}
	return n.items[rank]
}

// Range yields the items of ranks start to end-1, or the same in reverse.
// The set must not change meanwhile.
func (z *SortedSet) Range(start, end int, reverse bool) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		left, rank, step := end-start, start, 1
		if reverse {
			rank, step = end-1, -1
		}
		if left > 0 {
			z.tree().walk(rank, step, func(it Item) bool {
				left--
				return yield(it) && left > 0
			})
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
	return z.scores.scan(cursor, count, func(e *textEntry) { visit(itemOf(e)) })
}

// Sample visits n distinct random items, or all of them if there are no more.
func (z *SortedSet) Sample(r Rand, n int, visit func(Item)) {
	z.scores.sample(r, n, func(e *textEntry) { visit(itemOf(e)) })
}

package collection

import (
	"slices"
	"sort"
	"strings"
)

const (
	maxWidth = 30 // with the item that makes it split, a node just fits an allocator size class
	minWidth = maxWidth / 4
)

// Item is a member of a sorted set. Items are ordered by score, then by member.
type Item struct {
	Score  float64
	Member string
}

// Compare orders two items as a sorted set does.
func (a Item) Compare(b Item) int {
	switch {
	case a.Score < b.Score:
		return -1
	case a.Score > b.Score:
		return 1
	}
	return strings.Compare(a.Member, b.Member)
}

func (a *Item) less(b *Item) bool {
	return a.Score < b.Score || a.Score == b.Score && a.Member < b.Member
}

// node is part of a B+tree that counts its items, so that it finds ranks too.
// An inner node's items[i] is the first item beneath children[i].
type node struct {
	items    []Item
	children []child // nil in a leaf
	owner    owner
}

// child holds its node by value, which saves a cache miss at each level.
type child struct {
	node  node
	count int
}

func (n *node) count() int {
	if n.children == nil {
		return len(n.items)
	}
	total := 0
	for _, c := range n.children {
		total += c.count
	}
	return total
}

// claim lets o change n, by copying its contents unless they are o's already.
func (n *node) claim(o owner) *node {
	if n.owner != o {
		*n = node{slices.Clone(n.items), slices.Clone(n.children), o}
	}
	return n
}

func (n *node) ownChild(i int) *node { return n.children[i].node.claim(n.owner) }

// below returns how many items have a lower score. Counting beats a binary search: no
// load waits for another, so a cold node costs about one cache miss, and no branch is mispredicted.
func (n *node) below(score float64) (lower int) {
	for i := range n.items {
		lower += oneIf(n.items[i].Score < score)
	}
	return lower
}

// after returns the index of the first item greater than it.
func (n *node) after(it *Item) int {
	lower := n.below(it.Score)
	rest := n.items[lower:]
	if len(rest) == 0 || rest[0].Score > it.Score {
		return lower
	}
	return lower + sort.Search(len(rest), func(i int) bool { return it.less(&rest[i]) })
}

// route is a guess at what after returns at each level, a byte for each, the root's lowest.
type route uint64

const toTheEnd = ^route(0)

// follow is after, given a guess.
func (n *node) follow(it *Item, guess route) int {
	i := min(int(uint8(guess)), len(n.items))
	if i == 0 || it.less(&n.items[i-1]) || i < len(n.items) && !it.less(&n.items[i]) {
		return n.after(it)
	}
	return i
}

// insert adds an absent item, and returns the new right-hand node if n splits.
func (n *node) insert(it *Item, guess route) *node {
	i := n.follow(it, guess)
	if n.children == nil {
		n.items = insertAt(n.items, i, *it)
		return n.splitIfFull(i)
	}
	if i == 0 {
		n.items[0] = *it
	} else {
		i--
	}
	n.children[i].count++
	right := n.ownChild(i).insert(it, guess>>8)
	if right == nil {
		return nil
	}
	moved := right.count()
	n.children[i].count -= moved
	n.items = insertAt(n.items, i+1, right.items[0])
	n.children = insertAt(n.children, i+1, child{*right, moved})
	return n.splitIfFull(i + 1)
}

// insertAt is slices.Insert, except that it never allocates beyond a full node.
func insertAt[T Item | child](s []T, i int, v T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, min(2*len(s)+1, maxWidth+1)), s...)
	}
	s = s[:len(s)+1]
	copy(s[i+1:], s[i:])
	s[i] = v
	return s
}

// splitIfFull halves n, unless it grew at its end: scores are often times,
// which only rise, and would leave every node half empty.
func (n *node) splitIfFull(grewAt int) *node {
	if len(n.items) <= maxWidth {
		return nil
	}
	at := len(n.items) / 2
	if grewAt == maxWidth {
		at = maxWidth - 1
	}
	right := &node{owner: n.owner}
	n.items, right.items = cut(n.items, at)
	if n.children != nil {
		n.children, right.children = cut(n.children, at)
	}
	return right
}

func cut[T Item | child](s []T, at int) (left, right []T) {
	right = append(make([]T, 0, maxWidth+1), s[at:]...)
	clear(s[at:])
	return s[:at], right
}

// locate returns the child that holds a rank, and the rank within it.
func (n *node) locate(rank int) (i, within int) {
	for ; rank >= n.children[i].count; i++ {
		rank -= n.children[i].count
	}
	return i, rank
}

// remove removes the given item, which must be present, or if that is nil the
// item of the given rank. It reports whether that was n's first, and may leave n empty.
func (n *node) remove(it *Item, rank int, guess route) (removed Item, wasFirst bool) {
	i := rank
	if it != nil {
		i = n.follow(it, guess) - 1
	} else if n.children != nil {
		i, rank = n.locate(rank)
	}
	if n.children == nil {
		removed = n.items[i]
		if i == 0 { // a queue's usual case, which need move nothing
			n.items[0], n.items = Item{}, n.items[1:]
		} else {
			n.items = slices.Delete(n.items, i, i+1)
		}
		return removed, i == 0
	}
	c := n.ownChild(i)
	removed, firstOfChild := c.remove(it, rank, guess>>8)
	n.children[i].count--
	wasFirst = firstOfChild && i == 0
	if len(c.items) == 0 {
		n.dropChild(i)
		return removed, wasFirst
	}
	if firstOfChild {
		n.items[i] = c.items[0]
	}
	// A first child that loses its first item is likely a queue's head, and soon gone.
	if len(c.items) < minWidth && len(n.children) > 1 && !wasFirst {
		n.mergeIfSparse(max(i-1, 0))
	}
	return removed, wasFirst
}

func (n *node) dropChild(i int) {
	n.items, n.children = slices.Delete(n.items, i, i+1), slices.Delete(n.children, i, i+1)
}

// mergeIfSparse joins children i and i+1 if the result has room to grow.
func (n *node) mergeIfSparse(i int) {
	right := n.children[i+1]
	if len(n.children[i].node.items)+len(right.node.items) > maxWidth-minWidth {
		return
	}
	left := n.ownChild(i)
	left.items = append(left.items, right.node.items...)
	left.children = append(left.children, right.node.children...)
	n.children[i].count += right.count
	n.dropChild(i + 1)
}

// rank counts the items before some point, given how many of any one node's items are before it.
func (n *node) rank(before func(*node) int) (rank int) {
	for {
		i := before(n)
		if n.children == nil || i == 0 {
			return rank + i
		}
		for j := range n.children[:i-1] {
			rank += n.children[j].count
		}
		n = &n.children[i-1].node
	}
}

// leaf returns the items of the leaf that holds a rank, and the rank's index in them.
func (n *node) leaf(rank int) ([]Item, int) {
	for n.children != nil {
		var i int
		i, rank = n.locate(rank)
		n = &n.children[i].node
	}
	return n.items, rank
}

// run returns the first items of ranks start to end-1, or the last, as far as one leaf holds them.
func (n *node) run(start, end int, last bool) []Item {
	if last {
		items, i := n.leaf(end - 1)
		return items[max(0, i+1-(end-start)) : i+1]
	}
	items, i := n.leaf(start)
	return items[i:min(len(items), i+end-start)]
}

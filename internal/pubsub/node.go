package pubsub

import (
	"math/bits"
	"slices"

	"github.com/weir/weir/internal/glob"
)

// node is a place in the trie, together with the edge that leads to it.
type node[T any] struct {
	text      string     // the edge: literal text, or a one-byte pattern
	firsts    [4]uint64  // the set of bytes that the literal children begin with
	literals  []*node[T] // ordered by that byte
	wildcards []*node[T]
	star      *node[T]
	ends      []*entry[T] // several when spellings differ, as in `a*` and `\a**`
	round     uint64      // for a star: the last Match that came here
}

// rank returns the number of literal children that begin with a byte below c.
func (n *node[T]) rank(c byte) int {
	rank := bits.OnesCount64(n.firsts[c/64] & (1<<(c%64) - 1))
	for _, word := range n.firsts[:c/64] {
		rank += bits.OnesCount64(word)
	}
	return rank
}

// literal returns the literal child that begins with c, or nil.
func (n *node[T]) literal(c byte) *node[T] {
	if n.firsts[c/64]&(1<<(c%64)) == 0 {
		return nil
	}
	return n.literals[n.rank(c)]
}

// opens reports whether s begins with n's text, given that their first bytes agree.
func (n *node[T]) opens(s []byte) bool {
	return len(n.text) == 1 || len(s) >= len(n.text) && string(s[:len(n.text)]) == n.text
}

func (n *node[T]) wildcard(text string) int {
	return slices.IndexFunc(n.wildcards, func(w *node[T]) bool { return w.text == text })
}

func (n *node[T]) collect(channel []byte, into []T) []T {
	for _, e := range n.ends {
		if !e.partial || glob.MatchBytes(e.pattern, channel) {
			into = append(into, e.value)
		}
	}
	return into
}

// extend returns the node that token leads to, creating it if need be.
func (n *node[T]) extend(token glob.Token) *node[T] {
	switch token.Kind {
	case glob.Star:
		if n.star == nil {
			n.star = &node[T]{}
		}
		return n.star
	case glob.OneByte:
		if i := n.wildcard(token.Text); i >= 0 {
			return n.wildcards[i]
		}
		n.wildcards = append(n.wildcards, &node[T]{text: token.Text})
		return n.wildcards[len(n.wildcards)-1]
	default:
		for text := token.Text; text != ""; text = text[len(n.text):] {
			n = n.extendLiteral(text)
		}
		return n
	}
}

// extendLiteral returns a child whose edge is a beginning of text.
func (n *node[T]) extendLiteral(text string) *node[T] {
	child := n.literal(text[0])
	if child == nil {
		child = &node[T]{text: text}
		n.addLiteral(child)
		return child
	}
	shared := 1
	for shared < min(len(text), len(child.text)) && text[shared] == child.text[shared] {
		shared++
	}
	if shared < len(child.text) {
		tail := *child
		tail.text = child.text[shared:]
		*child = node[T]{text: child.text[:shared]}
		child.addLiteral(&tail)
	}
	return child
}

func (n *node[T]) addLiteral(child *node[T]) {
	c := child.text[0]
	n.firsts[c/64] |= 1 << (c % 64)
	n.literals = slices.Insert(n.literals, n.rank(c), child)
}

// remove takes e from the end of path, along with the nodes that only it
// needed. It consumes path.
func (n *node[T]) remove(path []glob.Token, e *entry[T]) {
	if len(path) == 0 {
		n.ends = slices.DeleteFunc(n.ends, func(other *entry[T]) bool { return other == e })
		return
	}
	switch token := &path[0]; token.Kind {
	case glob.Star:
		if n.star.remove(path[1:], e); n.star.uses() == 0 {
			n.star = nil
		}
	case glob.OneByte:
		i := n.wildcard(token.Text)
		if n.wildcards[i].remove(path[1:], e); n.wildcards[i].uses() == 0 {
			n.wildcards = slices.Delete(n.wildcards, i, i+1)
		}
	case glob.Literal:
		child := n.literal(token.Text[0])
		if token.Text = token.Text[len(child.text):]; token.Text == "" {
			path = path[1:]
		}
		child.remove(path, e)
		n.shrinkLiteral(child)
	}
}

// shrinkLiteral drops an unused child, or joins it with its only successor.
func (n *node[T]) shrinkLiteral(child *node[T]) {
	switch uses := child.uses(); {
	case uses == 0:
		c := child.text[0]
		n.literals = slices.Delete(n.literals, n.rank(c), n.rank(c)+1)
		n.firsts[c/64] &^= 1 << (c % 64)
	case uses == 1 && len(child.literals) == 1:
		head := child.text
		*child = *child.literals[0]
		child.text = head + child.text
	}
}

// uses counts the edges that leave n and the patterns that end at it.
func (n *node[T]) uses() int {
	uses := len(n.literals) + len(n.wildcards) + len(n.ends)
	if n.star != nil {
		uses++
	}
	return uses
}

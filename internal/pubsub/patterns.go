// Package pubsub finds the glob patterns that match a channel without trying
// each of them.
//
// Patterns are stored in a trie whose edges are literal text, one-byte
// wildcards and stars. A match follows only the edges that the channel fits,
// so it costs nothing for a pattern that diverges from the channel, wherever
// its stars stand. Nothing here is safe for concurrent use, not even Match.
package pubsub

import (
	"bytes"
	"iter"

	"github.com/weir/weir/internal/glob"
)

// maxTokens bounds the nodes that one pattern adds, and the depth of a match's
// recursion. A longer pattern is indexed by its beginning and then tried in full.
const maxTokens = 32

// Patterns maps glob patterns to values. The zero value is an empty set.
type Patterns[T any] struct {
	entries map[string]*entry[T]
	root    node[T]
	round   uint64 // counts calls of Match
}

type entry[T any] struct {
	pattern string
	value   T
	partial bool // the trie holds only the beginning of the pattern
}

// Len returns the number of patterns.
func (p *Patterns[T]) Len() int { return len(p.entries) }

// Get returns the value of exactly this pattern.
func (p *Patterns[T]) Get(pattern string) (v T, ok bool) {
	if e := p.entries[pattern]; e != nil {
		return e.value, true
	}
	return v, false
}

// Set adds a pattern or replaces its value.
func (p *Patterns[T]) Set(pattern string, v T) {
	if e := p.entries[pattern]; e != nil {
		e.value = v
		return
	}
	if p.entries == nil {
		p.entries = make(map[string]*entry[T])
	}
	path, partial := tokenize(pattern)
	e := &entry[T]{pattern: pattern, value: v, partial: partial}
	p.entries[pattern] = e
	n := &p.root
	for _, token := range path {
		n = n.extend(token)
	}
	n.ends = append(n.ends, e)
}

// Delete removes a pattern, if it is there.
func (p *Patterns[T]) Delete(pattern string) {
	if e := p.entries[pattern]; e != nil {
		delete(p.entries, pattern)
		path, _ := tokenize(pattern)
		p.root.remove(path, e)
	}
}

// All yields every pattern and its value, in no set order. The loop may delete.
func (p *Patterns[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for pattern, e := range p.entries {
			if !yield(pattern, e.value) {
				return
			}
		}
	}
}

// Match appends the value of each pattern that matches channel, once each.
func (p *Patterns[T]) Match(channel []byte, into []T) []T {
	if len(channel) == 0 {
		// As in Redis, where not even "*" receives from the empty channel.
		if v, ok := p.Get(""); ok {
			into = append(into, v)
		}
		return into
	}
	p.round++
	return p.walk(&p.root, channel, 0, into)
}

// walk collects the matches below n, which was reached having consumed channel[:at].
func (p *Patterns[T]) walk(n *node[T], channel []byte, at int, into []T) []T {
	for {
		// A star is first reached at the earliest position possible, and from
		// there it absorbs every later one: a second visit could add nothing.
		if star := n.star; star != nil && star.round != p.round {
			star.round = p.round
			into = p.walkStar(star, channel, at, into)
		}
		if at == len(channel) {
			return n.collect(channel, into)
		}
		if len(n.wildcards) > 0 {
			into = p.walkWildcards(n, channel, at, into)
		}
		if n = n.literal(channel[at]); n == nil || !n.opens(channel[at:]) {
			return into
		}
		at += len(n.text)
	}
}

func (p *Patterns[T]) walkStar(star *node[T], channel []byte, from int, into []T) []T {
	into = star.collect(channel, into)
	for at := from; len(star.wildcards) > 0 && at < len(channel); at++ {
		into = p.walkWildcards(star, channel, at, into)
	}
	for at := from; len(star.literals) > 0 && at < len(channel); at++ {
		if len(star.literals) == 1 {
			skip := bytes.IndexByte(channel[at:], star.literals[0].text[0])
			if skip < 0 {
				break
			}
			at += skip
		}
		if n := star.literal(channel[at]); n != nil && n.opens(channel[at:]) {
			into = p.walk(n, channel, at+len(n.text), into)
		}
	}
	return into
}

func (p *Patterns[T]) walkWildcards(n *node[T], channel []byte, at int, into []T) []T {
	for _, w := range n.wildcards {
		if glob.MatchBytes(w.text, channel[at:at+1]) {
			into = p.walk(w, channel, at+1, into)
		}
	}
	return into
}

// tokenize returns a pattern's path through the trie. Literals never follow
// one another in it, nor do stars.
func tokenize(pattern string) (path []glob.Token, partial bool) {
	for count := 0; pattern != "" && count < maxTokens; count++ {
		var token glob.Token
		token, pattern = glob.Cut(pattern)
		if last := len(path) - 1; last >= 0 && token.Kind == glob.Literal && path[last].Kind == glob.Literal {
			path[last].Text += token.Text
		} else {
			path = append(path, token)
		}
	}
	if pattern == "" {
		return path, false
	}
	if path[len(path)-1].Kind != glob.Star {
		path = append(path, glob.Token{Kind: glob.Star})
	}
	return path, true
}

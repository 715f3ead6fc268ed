package stream

import (
	"math"
	"math/bits"

	"github.com/tidwall/btree"
)

const (
	wordBits = 64
	fullWord = math.MaxUint64
)

// holes is a set of ordinals, as a bitmap without its empty words. Full words
// that touch are one item, so neither scattered holes nor long ones take much room.
// An empty set is nil.
type holes struct {
	tree btree.Map[uint64, words] // by the ordinal at which each item ends

	// Where liveSet last counted to. A capped stream asks for much the same
	// place at each append.
	counted rank
}

// words is one word of the bitmap, or several that are full.
type words struct{ from, bits uint64 }

// bitsOf returns the bits for r in the word that begins at an ordinal.
func bitsOf(word uint64, r Run) uint64 {
	r = r.within(Run{word, word + wordBits})
	return (1<<r.Len() - 1) << (r.From - word)
}

func (h *holes) clone() *holes {
	if h == nil {
		return nil
	}
	return &holes{tree: *h.tree.Copy()}
}

// count returns the number of ordinals in r that are in holes.
func (h *holes) count(r Run) (n int) {
	if h == nil || r.Len() == 0 {
		return 0
	}
	h.tree.Ascend(r.From+1, func(to uint64, w words) bool {
		if w.bits == fullWord {
			n += Run{w.from, to}.within(r).Len()
		} else {
			n += bits.OnesCount64(w.bits & bitsOf(w.from, r))
		}
		return to < r.To
	})
	return n
}

// ascend passes the holes in r to yield, in order. One may come in several pieces.
func (h *holes) ascend(r Run, yield func(Run) bool) {
	if h == nil || r.Len() == 0 {
		return
	}
	h.tree.Ascend(r.From+1, func(to uint64, w words) bool {
		if w.bits == fullWord {
			return w.from < r.To && yield(Run{w.from, to}.within(r)) && to < r.To
		}
		for left := w.bits & bitsOf(w.from, r); left != 0; {
			skip := bits.TrailingZeros64(left)
			hole := Run{w.from + uint64(skip), w.from + uint64(skip+bits.TrailingZeros64(^(left>>skip)))}
			if left &^= bitsOf(w.from, hole); !yield(hole) {
				return false
			}
		}
		return to < r.To
	})
}

// descend is ascend from the other end.
func (h *holes) descend(r Run, yield func(Run) bool) {
	if h == nil || r.Len() == 0 {
		return
	}
	last := r.To
	h.tree.Ascend(r.To, func(to uint64, _ words) bool {
		last = to // the item that r may end in
		return false
	})
	h.tree.Descend(last, func(to uint64, w words) bool {
		if w.bits == fullWord {
			hole := Run{w.from, to}.within(r)
			return (hole.Len() == 0 || yield(hole)) && w.from > r.From
		}
		for left := w.bits & bitsOf(w.from, r); left != 0; {
			skip := bits.LeadingZeros64(left)
			hole := Run{to - uint64(skip+bits.LeadingZeros64(^(left<<skip))), to - uint64(skip)}
			if left &^= bitsOf(w.from, hole); !yield(hole) {
				return false
			}
		}
		return w.from > r.From
	})
}

// add takes a run that has no holes yet.
func (h *holes) add(r Run) {
	for r.Len() > 0 {
		word := r.From / wordBits * wordBits
		w, to := words{word, bitsOf(word, r)}, word+wordBits
		if w.bits == fullWord {
			to = r.To / wordBits * wordBits
		} else if old, found := h.tree.Get(to); found {
			w.bits |= old.bits
		}
		if r.From = to; w.bits == fullWord {
			w.from, to = h.absorb(word, to)
		}
		h.tree.Set(to, w)
	}
}

// absorb takes out the full words that touch a stretch of them, and extends it over them.
func (h *holes) absorb(from, to uint64) (newFrom, newTo uint64) {
	newFrom, newTo = from, to
	h.tree.Delete(to)
	if before, _ := h.tree.Get(from); before.bits == fullWord {
		h.tree.Delete(from)
		newFrom = before.from
	}
	h.tree.Ascend(to, func(end uint64, after words) bool {
		if after.from == to && after.bits == fullWord {
			newTo = end
		}
		return false
	})
	return newFrom, newTo
}

// since returns the set without the holes before an ordinal, which is not in one.
func (h *holes) since(ordinal uint64) *holes {
	for ; h.tree.Len() > 0; h.tree.PopMin() {
		to, w, _ := h.tree.Min()
		if w.from >= ordinal {
			return h
		}
		if w.bits &^= bitsOf(w.from, Run{0, ordinal}); w.bits != 0 {
			h.tree.Set(to, w)
			return h
		}
	}
	return nil
}

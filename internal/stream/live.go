package stream

import (
	"iter"

	"github.com/tidwall/btree"
)

// Run is the ordinals from From up to, but not including, To.
type Run struct{ From, To uint64 }

// Len returns the number of ordinals in the run.
func (r Run) Len() int { return int(max(r.To, r.From) - r.From) }

func (r Run) within(bounds Run) Run { return Run{max(r.From, bounds.From), min(r.To, bounds.To)} }

// liveSet says which ordinals have not been removed. The head is live unless
// it equals the end. Holes lie after the head, and do not touch each other.
type liveSet struct {
	head, end uint64
	length    int
	holes     *btree.Map[uint64, uint64] // from a hole's To to its From; nil if there are none
}

// Len returns the number of entries.
func (l *liveSet) Len() int { return l.length }

// All returns a run that covers every entry.
func (l *liveSet) All() Run { return Run{l.head, l.end} }

// Has reports whether the entry with this ordinal is still in the stream.
func (l *liveSet) Has(ordinal uint64) bool {
	if ordinal < l.head || ordinal >= l.end {
		return false
	}
	hole, found := l.holeAfter(ordinal)
	return !found || ordinal < hole.From
}

// holeAfter returns the first hole that ends after the ordinal.
func (l *liveSet) holeAfter(ordinal uint64) (hole Run, found bool) {
	if l.holes == nil {
		return hole, false
	}
	l.holes.Ascend(ordinal+1, func(to, from uint64) bool {
		hole, found = Run{from, to}, true
		return false
	})
	return hole, found
}

// nextRun returns the first stretch of live ordinals in r, or the last if
// backward, and what is left of r beyond it. An empty run means there is none.
func (l *liveSet) nextRun(r Run, backward bool) (run, rest Run) {
	r = r.within(l.All())
	if l.holes == nil || r.Len() == 0 {
		return r, Run{}
	}
	if backward {
		if hole, found := l.holeAfter(r.To - 1); found {
			r.To = min(r.To, hole.From)
		}
		run = r
		l.holes.Descend(r.To, func(to, from uint64) bool {
			run.From, rest = max(r.From, to), Run{r.From, from}
			return false
		})
		return run, rest
	}
	run = r
	l.holes.Ascend(r.From+1, func(to, from uint64) bool {
		if from <= run.From {
			run.From = to
			return true
		}
		run.To, rest = min(r.To, from), Run{to, r.To}
		return false
	})
	return run, rest
}

// Runs iterates over the stretches of live ordinals in r.
func (l *liveSet) Runs(r Run, backward bool) iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for run, rest := l.nextRun(r, backward); run.Len() > 0 && yield(run); {
			run, rest = l.nextRun(rest, backward)
		}
	}
}

// Take returns the part of r that holds its first limit entries, or its last
// if backward, and how many entries that is.
func (l *liveSet) Take(r Run, limit int, backward bool) (part Run, count int) {
	for run := range l.Runs(r, backward) {
		n := min(run.Len(), limit-count)
		if count == 0 {
			part = run
		}
		if backward {
			part.From = run.To - uint64(n)
		} else {
			part.To = run.From + uint64(n)
		}
		if count += n; count == limit {
			break
		}
	}
	return part, count
}

// Count returns the number of entries in r.
func (l *liveSet) Count(r Run) int {
	r = r.within(l.All())
	count := r.Len()
	if l.holes != nil && count > 0 {
		l.holes.Ascend(r.From+1, func(to, from uint64) bool {
			count -= Run{from, to}.within(r).Len()
			return to < r.To
		})
	}
	return count
}

func (l *liveSet) anyIn(r Run) bool {
	run, _ := l.nextRun(r, false)
	return run.Len() > 0
}

// Newest returns the ordinal from which the newest n entries run.
func (l *liveSet) Newest(n int) uint64 {
	switch {
	case n >= l.length:
		return l.head
	case n <= 0:
		return l.end
	case l.holes == nil:
		return l.end - uint64(n)
	}
	// Holes may crowd either end, so close in from both.
	older, rest := l.length-n, l.All()
	for {
		run, after := l.nextRun(rest, false)
		if run.Len() > older {
			return run.From + uint64(older)
		}
		older -= run.Len()
		if run, rest = l.nextRun(after, true); run.Len() >= n {
			return run.To - uint64(n)
		}
		n -= run.Len()
	}
}

// remove takes out a run whose ordinals are all live.
func (l *liveSet) remove(r Run) {
	l.length -= r.Len()
	if l.holes != nil {
		r = l.absorbNeighbours(r)
	}
	if r.From == l.head {
		l.head = r.To
		return
	}
	if l.holes == nil {
		l.holes = new(btree.Map[uint64, uint64])
	}
	l.holes.Set(r.To, r.From)
}

// absorbNeighbours takes out the holes that touch a run, and extends it over them.
func (l *liveSet) absorbNeighbours(r Run) Run {
	whole := r
	l.holes.Ascend(r.From, func(to, from uint64) bool {
		if to == r.From {
			whole.From = from
		} else if from == r.To {
			whole.To = to
		}
		return to == r.From
	})
	if whole.From != r.From {
		l.holes.Delete(r.From)
	}
	if whole.To != r.To {
		l.holes.Delete(whole.To)
	}
	if l.holes.Len() == 0 {
		l.holes = nil
	}
	return whole
}

func (l *liveSet) cloneLive() liveSet {
	clone := *l
	if l.holes != nil {
		clone.holes = l.holes.Copy()
	}
	return clone
}

package stream

import "iter"

// Run is the ordinals from From up to, but not including, To.
type Run struct{ From, To uint64 }

// Len returns the number of ordinals in the run.
func (r Run) Len() int { return int(max(r.To, r.From) - r.From) }

func (r Run) within(bounds Run) Run { return Run{max(r.From, bounds.From), min(r.To, bounds.To)} }

// liveSet says which ordinals have not been removed. The head is live unless
// it equals the end. Holes lie after the head.
type liveSet struct {
	head, end uint64
	length    int
	holes     *holes
}

// rank is an ordinal, and the number of entries before it.
type rank struct {
	ordinal uint64
	older   int
}

// Len returns the number of entries.
func (l *liveSet) Len() int { return l.length }

// All returns a run that covers every entry.
func (l *liveSet) All() Run { return Run{l.head, l.end} }

// Has reports whether the entry with this ordinal is still in the stream.
func (l *liveSet) Has(ordinal uint64) bool {
	live := l.head <= ordinal && ordinal < l.end
	l.holes.ascend(Run{ordinal, ordinal + 1}, func(Run) bool {
		live = false
		return false
	})
	return live
}

// nextRun returns the first stretch of live ordinals in r, or the last if
// backward, and what is left of r beyond it. An empty run means there is none.
func (l *liveSet) nextRun(r Run, backward bool) (run, rest Run) {
	run = r.within(l.All())
	switch {
	case l.holes == nil:
	case backward:
		l.holes.descend(run, func(hole Run) bool {
			if hole.To == run.To {
				run.To = hole.From
				return true
			}
			run.From, rest = hole.To, Run{run.From, hole.From}
			return false
		})
	default:
		l.holes.ascend(run, func(hole Run) bool {
			if hole.From == run.From {
				run.From = hole.To
				return true
			}
			run.To, rest = hole.From, Run{hole.To, run.To}
			return false
		})
	}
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
	return r.Len() - l.holes.count(r)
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
	older, from := l.length-n, l.holes.counted
	for _, end := range [...]rank{{l.head, 0}, {l.end, l.length}} {
		if max(end.older-older, older-end.older) < max(from.older-older, older-from.older) {
			from = end
		}
	}
	to := rank{older: older}
	if from.older > older {
		part, _ := l.Take(Run{l.head, from.ordinal}, from.older-older, true)
		to.ordinal = part.From
	} else {
		part, _ := l.Take(Run{from.ordinal, l.end}, older-from.older+1, false)
		to.ordinal = part.To - 1
	}
	if n > 1 { // the newest alone is found at once anyway
		l.holes.counted = to
	}
	return to.ordinal
}

// remove takes out a run whose ordinals are all live.
func (l *liveSet) remove(r Run) {
	l.length -= r.Len()
	if l.holes == nil {
		if r.From == l.head {
			l.head = r.To
			return
		}
		l.holes = new(holes)
	}
	counted := &l.holes.counted
	counted.older -= r.within(Run{0, counted.ordinal}).Len()
	if r.From != l.head {
		l.holes.add(r)
		return
	}
	first, _ := l.nextRun(Run{r.To, l.end}, false)
	l.head, l.holes = first.From, l.holes.since(first.From)
}

func (l *liveSet) cloneLive() liveSet {
	clone := *l
	clone.holes = l.holes.clone()
	return clone
}

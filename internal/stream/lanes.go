package stream

import "github.com/cespare/xxhash/v2"

// lanes keeps order by key. A lane is the hash of a key; lane zero is for
// entries with none. At most one entry of a lane is pending, and those behind
// it wait. Two keys with one hash would merely take turns.
type lanes struct {
	waiting idMap[waiter]
	ready   idMap[struct{}] // waiting entries that nothing is ahead of
	byKey   map[uint64]lane // lanes with an entry pending or waiting
}

type waiter struct{ ordinal, lane uint64 }

type lane struct {
	pending int
	queue   *idMap[struct{}]
}

// WaitingLen returns the number of entries that were passed over, or redriven,
// and are yet to be delivered.
func (l *lanes) WaitingLen() int { return l.waiting.size }

// LaneOf returns the lane of an entry, when ordering by the given field.
func LaneOf(e Entry, field string) uint64 {
	if field == "" {
		return 0
	}
	for name, value := range e.Fields() {
		if string(name) == field {
			return max(xxhash.Sum64(value), 1)
		}
	}
	return 0
}

// occupy counts entries into or out of a lane's pending ones.
func (l *lanes) occupy(key uint64, n int) {
	if key != 0 {
		l.update(key, func(ln lane) lane { return lane{ln.pending + n, ln.queue} })
	}
}

func (l *lanes) wait(id ID, w waiter) {
	l.unwait(id)
	l.waiting.set(id, w)
	if w.lane == 0 {
		l.ready.set(id, struct{}{})
		return
	}
	l.update(w.lane, func(ln lane) lane {
		if ln.queue == nil {
			ln.queue = new(idMap[struct{}])
		}
		ln.queue.set(id, struct{}{})
		return ln
	})
}

func (l *lanes) unwait(id ID) {
	switch w, found := l.waiting.remove(id); {
	case !found:
	case w.lane == 0:
		l.ready.remove(id)
	default:
		l.update(w.lane, func(ln lane) lane {
			ln.queue.remove(id)
			return ln
		})
	}
}

// update changes a lane, and keeps ready in step.
func (l *lanes) update(key uint64, change func(lane) lane) {
	ln := l.byKey[key]
	if ln.pending == 0 && ln.queue != nil {
		l.ready.remove(ln.queue.first())
	}
	ln = change(ln)
	if ln.queue != nil && ln.queue.size == 0 {
		ln.queue = nil
	}
	if ln.pending == 0 && ln.queue != nil {
		l.ready.set(ln.queue.first(), struct{}{})
	}
	switch {
	case ln == lane{}:
		delete(l.byKey, key)
	case l.byKey == nil:
		l.byKey = map[uint64]lane{key: ln}
	default:
		l.byKey[key] = ln
	}
}

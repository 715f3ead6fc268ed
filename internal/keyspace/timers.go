package keyspace

import "container/heap"

// timers is a heap of the keys that will need attention, soonest first. A
// key's time may be too early, which costs a look, but never too late.
type timers []*Key

func (t timers) Len() int           { return len(t) }
func (t timers) Less(i, j int) bool { return t[i].wakeAtMs < t[j].wakeAtMs }

func (t timers) Swap(i, j int) {
	t[i], t[j] = t[j], t[i]
	t[i].timer, t[j].timer = uint32(i+1), uint32(j+1)
}

func (t *timers) Push(x any) {
	k := x.(*Key)
	*t, k.timer = append(*t, k), uint32(len(*t)+1)
}

func (t *timers) Pop() any {
	last := len(*t) - 1
	k := (*t)[last]
	(*t)[last], *t, k.timer = nil, (*t)[:last], 0
	return k
}

// advance makes sure that a key is looked at by the given time.
func (t *timers) advance(k *Key, atMs int64) {
	switch {
	case atMs == Never:
	case k.timer == 0:
		k.wakeAtMs = atMs
		heap.Push(t, k)
	case atMs < k.wakeAtMs:
		k.wakeAtMs = atMs
		heap.Fix(t, int(k.timer-1))
	}
}

func (t *timers) remove(k *Key) {
	if k.timer != 0 {
		heap.Remove(t, int(k.timer-1))
	}
}

func (k *Key) dueMs() int64 {
	due := int64(Never)
	if k.expireAtMs != 0 && k.expireAtMs < Never {
		due = k.expireAtMs + 1
	}
	if s, ok := k.Stream(); ok {
		due = min(due, max(s.DueMs(k.db.ks.NowMs), k.restAtMs))
	}
	return due
}

// NextTimerMs returns when a key next needs attention, or Never.
func (ks *Keyspace) NextTimerMs() int64 {
	if k := ks.soonest(); k != nil {
		return k.wakeAtMs
	}
	return Never
}

func (ks *Keyspace) soonest() (k *Key) {
	for _, db := range ks.dbs {
		if len(db.timers) > 0 && (k == nil || db.timers[0].wakeAtMs < k.wakeAtMs) {
			k = db.timers[0]
		}
	}
	return k
}

// PopTimer takes the key whose time has come, or returns nil. If the key has
// expired, it no longer exists. The next Settle sets its timer again.
func (ks *Keyspace) PopTimer() *Key {
	k := ks.soonest()
	if k == nil || k.wakeAtMs > ks.NowMs {
		return nil
	}
	k.db.timers.remove(k)
	k.touch()
	k.expire()
	return k
}

// Rest keeps a stream's timers, other than its expiry, quiet until a time.
func (k *Key) Rest(untilMs int64) {
	k.restAtMs = untilMs
	k.touch()
}

// Resting reports whether the time given to Rest has yet to come.
func (k *Key) Resting() bool { return k.restAtMs > k.db.ks.NowMs }

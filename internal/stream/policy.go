package stream

import (
	"iter"
	"math"
)

// Never is the time of something that is not due at all.
const Never = math.MaxInt64

// Fatal is the delivery count of an entry that must not be tried again.
const Fatal = math.MaxInt64

// Policy is what the server does for a group unasked. Zero turns a part off.
type Policy struct {
	AckWaitMs     int64
	BackoffBaseMs int64
	BackoffMaxMs  int64
	MaxDeliveries int64
	MaxPending    int64
	ConsumerTTLMs int64
	DeadLetter    string // set whenever there is a policy
	OrderBy       string
	Paused        bool
}

// Managed reports whether the server redelivers and dead-letters for the group.
func (p *Policy) Managed() bool { return p.DeadLetter != "" }

// backoffMs doubles with each delivery, and adds up to half as much again.
// The jitter comes from the entry, so it is the same after a restart.
func (p *Policy) backoffMs(id ID, deliveries int64) int64 {
	if p.BackoffBaseMs == 0 || deliveries <= 0 {
		return 0
	}
	const golden = 0x9e3779b97f4a7c15
	hash := ((id.Ms*golden+id.Seq)*golden + uint64(deliveries)) * golden
	jitter := float64(hash>>40) / (1 << 25)
	delay := math.Ldexp(float64(p.BackoffBaseMs), int(min(deliveries-1, 64)))
	if limit := float64(p.BackoffMaxMs); delay*1.5 > limit {
		// Jitter shortens a delay at the limit, which would otherwise have none.
		delay = max(limit/1.5, float64(p.BackoffBaseMs))
	}
	return min(int64(delay*(1+jitter)), p.BackoffMaxMs)
}

// Policy returns the group's policy.
func (g *Group) Policy() Policy { return g.policy }

// Exhausted reports whether the policy forbids delivering an entry again.
func (g *Group) Exhausted(p Pending) bool {
	limit := g.policy.MaxDeliveries
	return g.policy.Managed() && (p.Deliveries == Fatal || limit > 0 && p.Deliveries >= limit)
}

// until iterates over the entries of a time index up to a time.
func (g *Group) until(index *idMap[ID], ms int64) iter.Seq2[ID, Pending] {
	return func(yield func(ID, Pending) bool) {
		for key, id := range index.from(ID{}) {
			if p, _ := g.pending.get(id); int64(key.Ms) > ms || !yield(id, p) {
				return
			}
		}
	}
}

// Retries iterates over the released entries whose backoff is over.
func (g *Group) Retries(nowMs int64) iter.Seq2[ID, Pending] {
	if g.policy.BackoffBaseMs == 0 {
		nowMs = Never // at once, even if the clock has stepped back
	}
	return g.until(&g.released, nowMs)
}

// OwnedSince iterates over the entries delivered at or before a time, oldest first.
func (g *Group) OwnedSince(ms int64) iter.Seq2[ID, Pending] { return g.until(g.byAge(), ms) }

// DeliveredAfter returns the earliest time after ms at which an entry that is
// still owned was delivered.
func (g *Group) DeliveredAfter(ms int64) (int64, bool) {
	for key := range g.byAge().from(ID{Ms: uint64(max(ms+1, 0))}) {
		return int64(key.Ms), true
	}
	return 0, false
}

// Doomed iterates over the entries bound for the dead-letter stream.
func (g *Group) Doomed() iter.Seq2[ID, Pending] { return g.until(&g.doomed, Never) }

// PostponeBurials notes that the dead-letter stream cannot be written for now.
func (g *Group) PostponeBurials(untilMs int64) { g.buryAtMs = untilMs }

// BurialsDue reports whether there are dead letters to move, and it is time to try.
func (g *Group) BurialsDue(nowMs int64) bool { return g.doomed.size > 0 && g.buryAtMs <= nowMs }

// pauseMs is how long a timer waits before it walks n items again, so that its
// share of the engine's time does not grow with them.
func pauseMs(n int) int64 { return int64(n / 512) }

// IdleConsumers returns the consumers that have outstayed the policy. Time before
// sinceMs does not count: the log does not say when a consumer last read nothing.
func (g *Group) IdleConsumers(sinceMs, nowMs int64) (idle []*Consumer) {
	ttl := g.policy.ConsumerTTLMs
	if ttl == 0 || nowMs < g.consumersAtMs {
		return nil
	}
	g.consumersAtMs = nowMs + ttl
	for _, c := range g.owners {
		if c == nil {
			continue
		}
		if dueMs := max(c.SeenMs, sinceMs) + ttl; dueMs <= nowMs {
			idle = append(idle, c)
		} else {
			g.consumersAtMs = min(g.consumersAtMs, dueMs)
		}
	}
	g.consumersAtMs = max(g.consumersAtMs, nowMs+pauseMs(len(g.owners)))
	return idle
}

// Managed returns the groups that have a policy.
func (s *Stream) Managed() []*Group { return s.managed }

func (g *Group) dueMs(nowMs int64) int64 {
	due := int64(Never)
	if g.policy.AckWaitMs > 0 && g.byAge().size > 0 {
		due = int64(g.owned.first().Ms) + g.policy.AckWaitMs
	}
	if g.doomed.size > 0 {
		due = min(due, g.buryAtMs)
	}
	if g.policy.ConsumerTTLMs > 0 && len(g.consumers) > 0 {
		due = min(due, g.consumersAtMs)
	}
	// Readers need waking when the next backoff ends.
	for key := range g.released.from(ID{Ms: uint64(nowMs) + 1}) {
		return min(due, int64(key.Ms))
	}
	return due
}

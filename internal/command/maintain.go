package command

import (
	"cmp"
	"iter"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

const (
	// A timer does this much of each job. What is left is still due, so it goes
	// on in a later turn.
	stepEntries = 512
	stepBytes   = 1 << 20

	// A stream that cannot be written is tried again after this long.
	retryMs = 1000
)

// maintain does the work that a stream's timer stands for.
func maintain(c *engine.Call, k *keyspace.Key) error {
	s, ok := k.Stream()
	if !ok {
		return nil
	}
	appendScheduled(c, s)
	forgetIdentities(c, s)
	var err error
	for _, managed := range s.Managed() {
		g := group{managed, s}
		g.releaseOverdue(c)
		for _, consumer := range g.IdleConsumers(c.LeadingSinceMs(), c.NowMs()) {
			g.deleteConsumer(c, consumer)
		}
		err = cmp.Or(err, g.buryDoomed(c))
	}
	removal, unread := s.PlanRetention(c, c.NowMs())
	if len(removal.Runs) > 0 {
		applyTrim(c, s, removal)
	}
	return cmp.Or(err, unread)
}

func appendScheduled(c *engine.Call, s keyspace.Stream) {
	var fields [][]byte
	for n, limit := 0, c.Keyspace().BatchBytes()+stepBytes; n < stepEntries && c.Keyspace().BatchBytes() < limit; n++ {
		token, e, due := s.NextScheduled(c.NowMs())
		if !due {
			return
		}
		id, ok := s.NextID(c.NowMs())
		if !ok || c.DiskFull() {
			s.PostponeSchedule(c.NowMs() + retryMs)
			return
		}
		fields = e.Flatten(fields[:0])
		appendEntry(c, s, id, fields)
		keyspace.Apply(s, stream.Unschedule{Token: token})
	}
}

// step returns the first of some pending entries, as they would be if released now.
func step(c *engine.Call, pending iter.Seq2[stream.ID, stream.Pending]) (items []stream.Assignment) {
	for id, p := range pending {
		if items = append(items, p.Assignment(id, c.NowMs())); len(items) == stepEntries {
			break
		}
	}
	return items
}

// releaseOverdue treats a missed deadline as an XNACK FAIL.
func (g group) releaseOverdue(c *engine.Call) {
	if waitMs := g.Policy().AckWaitMs; waitMs > 0 {
		g.release(step(c, g.OwnedSince(c.NowMs()-waitMs)))
	}
}

func (g group) buryDoomed(c *engine.Call) error {
	if !g.BurialsDue(c.NowMs()) {
		return nil
	}
	limit := c.Keyspace().BatchBytes() + stepBytes
	for _, a := range step(c, g.Doomed()) {
		p, _ := g.Pending(a.ID)
		reason := reasonMaxDeliveries
		if p.Deliveries == stream.Fatal {
			reason = reasonFatal
		}
		moved, err := g.bury(c, a.ID, p, reason)
		if !moved && err == nil {
			g.PostponeBurials(c.NowMs() + retryMs)
		}
		if !moved || c.Keyspace().BatchBytes() >= limit {
			return err
		}
	}
	return nil
}

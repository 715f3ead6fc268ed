package command

import (
	"cmp"
	"math"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

func policySet(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	p := g.Policy()
	o := options{args: c.Args[4:]}
	for o.more() {
		switch {
		case o.take("ACKWAIT", 1):
			p.AckWaitMs = o.amount("ACKWAIT", maxDurationMs)
		case o.take("BACKOFF", 2):
			p.BackoffBaseMs, p.BackoffMaxMs = o.amount("BACKOFF", maxDurationMs), o.amount("BACKOFF", maxDurationMs)
			o.require(p.BackoffBaseMs <= p.BackoffMaxMs && (p.BackoffBaseMs > 0 || p.BackoffMaxMs == 0),
				engine.Error("ERR BACKOFF needs a base above 0 and no greater than the maximum, or 0 0 for none"))
		case o.take("MAXDELIVERIES", 1):
			p.MaxDeliveries = o.amount("MAXDELIVERIES", math.MaxInt32)
		case o.take("DEADLETTER", 1):
			p.DeadLetter = string(o.next())
		case o.take("ORDERBY", 1):
			p.OrderBy = string(o.next())
		case o.take("MAXPENDING", 1):
			p.MaxPending = o.amount("MAXPENDING", math.MaxInt32)
		case o.take("CONSUMERTTL", 1):
			p.ConsumerTTLMs = o.amount("CONSUMERTTL", maxDurationMs)
		default:
			o.unknown("ACKWAIT ms, BACKOFF base-ms max-ms, MAXDELIVERIES n, DEADLETTER key, ORDERBY field, MAXPENDING n or CONSUMERTTL ms")
		}
	}
	if o.err != nil {
		return o.err
	}
	// The name is fixed now, so that a RENAME cannot aim it at another key.
	p.DeadLetter = deadLetterKey(g.s, p)
	if err := c.AuthorizeKey([]byte(p.DeadLetter), writes); err != nil {
		return err
	}
	if dead, err := c.DB().Stream([]byte(p.DeadLetter)); err != nil {
		return engine.Errorf("WRONGTYPE the dead-letter key '%.128s' holds something other than a stream", p.DeadLetter)
	} else if dead.Key == g.s.Key {
		return engine.Error("ERR the dead-letter stream must not be the stream itself")
	}
	return g.setPolicy(c, p)
}

// authorizePolicies checks that a user who gets a stream's policies for a key of
// their own may write where those policies write.
func authorizePolicies(c *engine.Call, k *keyspace.Key) error {
	if s, isStream := k.Stream(); isStream {
		for _, g := range s.Managed() {
			if err := c.AuthorizeKey([]byte(g.Policy().DeadLetter), writes); err != nil {
				return err
			}
		}
	}
	return nil
}

func policyReset(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	return g.setPolicy(c, stream.Policy{})
}

func policyPause(paused bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		g, err := existingGroup(c, c.Args[2], c.Args[3])
		if err != nil {
			return err
		}
		p := g.Policy()
		p.Paused = paused
		return g.setPolicy(c, p)
	}
}

func (g group) setPolicy(c *engine.Call, p stream.Policy) error {
	if p.OrderBy != g.Policy().OrderBy {
		refs, err := g.lanesBy(c, p.OrderBy)
		if err != nil {
			return err
		}
		keyspace.Apply(g.s, stream.Relane{Group: g.Name, Refs: refs})
	}
	if p != g.Policy() {
		keyspace.Apply(g.s, stream.SetPolicy{Group: g.Name, Policy: p})
	}
	c.OK()
	return nil
}

// lanesBy works out the lane of every pending and waiting entry.
func (g group) lanesBy(c *engine.Call, field string) (refs []stream.Ref, failure error) {
	refs = g.WaitingRefs()
	for id, p := range g.PendingFrom(stream.ID{}, nil) {
		refs = append(refs, stream.Ref{ID: id, Ordinal: p.Ordinal})
	}
	for i, ref := range refs {
		if refs[i].Lane = 0; field != "" && g.s.HasBody(g.Group, ref.ID, ref.Ordinal) {
			e, err := g.body(c, ref)
			refs[i].Lane, failure = stream.LaneOf(e, field), cmp.Or(failure, err)
		}
	}
	return refs, failure
}

func policyGet(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[2], c.Args[3])
	if err != nil {
		return err
	}
	p := g.Policy()
	c.Map(9)
	intField(c, "ackwait", p.AckWaitMs)
	intField(c, "backoff-base", p.BackoffBaseMs)
	intField(c, "backoff-max", p.BackoffMaxMs)
	intField(c, "maxdeliveries", p.MaxDeliveries)
	textField(c, "deadletter", p.DeadLetter)
	textField(c, "orderby", p.OrderBy)
	intField(c, "maxpending", p.MaxPending)
	intField(c, "consumerttl", p.ConsumerTTLMs)
	c.String("paused")
	c.Flag(p.Paused)
	return nil
}

func touchPending(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	ids, err := parseIDs(c, c.Args[4:])
	if err != nil {
		return err
	}
	var owned []stream.Assignment
	if consumer := g.Consumer(c.Args[3]); consumer != nil {
		for _, id := range ids {
			if p, ok := g.Pending(id); ok && g.Owner(p) == consumer {
				owned = append(owned, p.Assignment(id, c.NowMs()))
			}
		}
		g.claim(c, consumer, owned, false)
	}
	c.Int(len(owned))
	return nil
}

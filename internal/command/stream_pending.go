package command

import (
	"cmp"
	"strconv"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/stream"
)

func xack(c *engine.Call) error {
	g, err := findGroup(c, c.Args[1], c.Args[2])
	if g.Group == nil {
		c.Int(0)
		return err
	}
	ids, err := parseIDs(c, c.Args[3:])
	if err != nil {
		return err
	}
	acked := g.settle(stream.Acked, ids...)
	c.Stats().EntriesAcked += int64(acked)
	c.Int(acked)
	return nil
}

// refusal is the arguments of XNACK.
type refusal struct {
	silent, fatal bool
	force         bool
	retryCount    int64 // negative if not given
	ids           []stream.ID
}

func parseRefusal(c *engine.Call) (r refusal, err error) {
	o := options{args: c.Args[3:]}
	mode := o.next()
	r = refusal{silent: is(mode, "SILENT"), fatal: is(mode, "FATAL"), retryCount: -1}
	o.require(r.silent || r.fatal || is(mode, "FAIL"), engine.Error("ERR mode must be SILENT, FAIL, or FATAL"))
	var ids [][]byte
	for o.more() {
		switch {
		case o.take("IDS", 1):
			ids = o.countedIDs(engine.Error("ERR numids must be a positive integer"), engine.Error("ERR number of IDs doesn't match numids"))
		case o.take("RETRYCOUNT", 1):
			r.retryCount = o.int()
			o.require(r.retryCount >= 0, engine.Error("ERR Invalid RETRYCOUNT value, must be >= 0"))
		case o.take("FORCE", 0):
			r.force = true
		default:
			o.fail(engine.Errorf("ERR Unrecognized XNACK option '%s'", o.next()))
		}
	}
	if o.require(ids != nil, engine.Error("ERR syntax error, expected IDS keyword")); o.err != nil {
		return r, o.err
	}
	r.ids, err = parseIDs(c, ids)
	return r, err
}

// deliveries returns an entry's count once it is released.
func (r *refusal) deliveries(before int64) int64 {
	switch {
	case r.retryCount >= 0:
		return r.retryCount
	case r.fatal:
		return stream.Fatal
	case r.silent:
		return max(before-1, 0)
	}
	return before
}

func xnack(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	r, err := parseRefusal(c)
	if err != nil {
		return err
	}
	policy := g.Policy()
	if err := g.warm(c, r.ids, policy.Managed(), r.force); err != nil {
		return err
	}
	released := 0
	for _, id := range r.ids {
		p, found, _ := g.pendingOrForced(c, id, r.force)
		if !found {
			continue
		}
		released++
		a := p.Assignment(id, c.NowMs())
		a.Deliveries = r.deliveries(p.Deliveries)
		g.release([]stream.Assignment{a})

		reason := reasonMaxDeliveries
		if r.fatal {
			reason = reasonFatal
		}
		// If the move fails, the entry stays released and the timer tries again.
		if r.fatal && policy.Managed() || g.Exhausted(stream.Pending{Deliveries: a.Deliveries}) {
			_, _ = g.bury(c, id, p, reason)
		}
	}
	c.Int(released)
	return nil
}

// pendingOrForced looks up a pending entry. With force, it makes one up for an
// entry that is in the stream and not pending.
func (g group) pendingOrForced(c *engine.Call, id stream.ID, force bool) (p stream.Pending, found bool, err error) {
	if p, found = g.Pending(id); found || !force {
		return p, found, nil
	}
	if p.Ordinal, found, err = g.s.Find(c, id); !found {
		return p, false, err
	}
	e, err := g.s.EntryAt(c, p.Ordinal)
	p.Lane = stream.LaneOf(e, g.Policy().OrderBy)
	return p, err == nil, err
}

// warm loads the blocks that work on these pending entries will read.
func (g group) warm(c *engine.Call, ids []stream.ID, bodies, force bool) (failure error) {
	for _, id := range ids {
		p, found, err := g.pendingOrForced(c, id, force)
		if found && bodies && g.hasBody(id, p) {
			_, err = g.body(c, stream.Ref{ID: id, Ordinal: p.Ordinal})
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func xpending(c *engine.Call) error {
	if len(c.Args) == 3 {
		return summarizePending(c)
	}
	o := options{args: c.Args[3:]}
	o.require(3 <= len(o.args) && len(o.args) <= 6, errSyntax)
	var minIdleMs int64
	if o.take("IDLE", 1) {
		minIdleMs = o.int()
		o.require(len(o.args) >= 3, errSyntax)
	}
	if o.err != nil {
		return o.err
	}
	count, err := parseInt(o.args[2])
	o.fail(err)
	start, end := o.bound(o.next(), false), o.bound(o.next(), true)
	if o.err != nil {
		return o.err
	}
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	var only *stream.Consumer
	if len(o.args) > 1 {
		if only = g.Consumer(o.args[1]); only == nil {
			count = 0
		}
	}

	list, n := openHeader(c, '*', 0), 0
	for id, p := range g.PendingFrom(start, only) {
		if int64(n) >= count || end.Less(id) {
			break
		}
		idleMs := max(0, c.NowMs()-p.AtMs)
		if p.Released() {
			idleMs = -1
		} else if idleMs < minIdleMs {
			continue
		}
		g.writePending(c, id, p, idleMs)
		n++
	}
	list.close(c, n)
	return nil
}

func (g group) writePending(c *engine.Call, id stream.ID, p stream.Pending, ms int64) {
	c.Array(4)
	writeID(c, id)
	if owner := g.Owner(p); owner != nil {
		c.String(owner.Name)
	} else {
		c.String("")
	}
	c.Int64(ms)
	c.Int64(p.Deliveries)
}

func summarizePending(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	c.Array(4)
	c.Int(g.PendingLen())
	if g.PendingLen() == 0 {
		c.Null()
		c.Null()
		c.NullArray()
		return nil
	}
	first, last := g.PendingBounds()
	writeID(c, first)
	writeID(c, last)
	list, n := openHeader(c, '*', 0), 0
	for _, consumer := range g.Consumers() {
		if consumer.Len() > 0 {
			c.Strings(consumer.Name, strconv.Itoa(consumer.Len()))
			n++
		}
	}
	list.close(c, n)
	return nil
}

package command

import (
	"cmp"
	"iter"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// groupRead is XREADGROUP's work on one stream.
type groupRead struct {
	group
	key     []byte
	history bool
	after   stream.ID

	// The plan.
	again     []stream.Assignment // pending entries to send again
	exhausted []stream.Assignment // to be released, for the dead-letter stream
	lost      []stream.ID         // to be dropped, their bodies being gone
	fresh     stream.Deliver
	sent      int
	bytes     int
}

func xreadgroup(c *engine.Call) error {
	var r reading
	if err := r.parse(c, true); err != nil {
		return err
	}
	reads := make([]groupRead, 0, 1)
	for i := range r.keys {
		read, err := r.resolve(c, i)
		if err != nil {
			return err
		}
		reads = append(reads, read)
	}
	// Once one stream has delivered, the command can no longer wait for blocks.
	reply := openHeader(c, streamsKind(c), 1)
	if len(reads) > 1 {
		if err := r.rehearse(c, reads); err != nil {
			return err
		}
	}

	served, searching, budget := 0, false, c.Budget()
	for i := 0; i < len(reads) && !budget.Spent(); i++ {
		read := &reads[i]
		if err := read.plan(c, &r); err != nil {
			return err
		}
		if read.apply(c, &r); read.sent > 0 || read.history {
			served++
		}
		searching = searching || len(read.fresh.Deferred)+len(read.lost) > 0
	}
	if served > 0 {
		reply.close(c, served)
		return nil
	}
	switch reply.drop(c); {
	case searching && !c.Atomic():
		return c.Yield()
	case r.blocks:
		return c.Block(r.wait(c, reads))
	}
	c.NullArray()
	return nil
}

// rehearse loads the blocks that the reads will need.
func (r *reading) rehearse(c *engine.Call, reads []groupRead) (err error) {
	start, budget := len(c.Buf), c.Budget()
	for _, read := range reads {
		if err = cmp.Or(err, read.plan(c, r)); budget.Spent() {
			break
		}
	}
	c.Buf = c.Buf[:start]
	return err
}

func (r *reading) resolve(c *engine.Call, i int) (read groupRead, err error) {
	read.key = r.keys[i]
	if read.group, err = findGroup(c, read.key, r.group); err != nil {
		return read, err
	}
	switch id := string(r.ids[i]); {
	case read.Group == nil:
		err = engine.Errorf("NOGROUP No such key '%s' or consumer group '%s' in XREADGROUP with GROUP option", read.key, r.group)
	case id == "$" || id == "+":
		err = engine.Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of this consumer "+
			"by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", r.ids[i])
	case id != ">":
		read.after, err = parseID(r.ids[i])
		read.history = read.after != stream.MaxID
	}
	return read, err
}

func (r *reading) wait(c *engine.Call, reads []groupRead) engine.Wait {
	w := engine.Wait{Keys: r.keys, TimeoutMs: r.timeoutMs, GroupChanges: true, Group: string(r.group)}
	retryAt := func(ms int64) {
		if ms > c.NowMs() && (w.RetryAtMs == 0 || ms < w.RetryAtMs) {
			w.RetryAtMs = ms
		}
	}
	for _, read := range reads {
		if ttl := read.Policy().ConsumerTTLMs; ttl > 0 {
			retryAt(c.NowMs() + (ttl+1)/2) // a consumer that is waiting is not idle
		}
		if r.claims {
			if ms, ok := read.DeliveredAfter(c.NowMs() - r.minIdleMs); ok {
				retryAt(ms + r.minIdleMs)
			}
		}
	}
	// Readers that claim each have an idle time of their own, so they form no line.
	if !r.claims {
		w.Line = "group"
	}
	return w
}

// plan chooses what to deliver and writes it, but changes nothing.
func (g *groupRead) plan(c *engine.Call, r *reading) error {
	start := len(c.Buf)
	writeStreamName(c, g.key)
	list := openHeader(c, '*', min(r.count, 100))
	var err error
	switch policy := g.Policy(); {
	case g.history:
		if consumer := g.Consumer(r.consumer); consumer != nil {
			from, _ := g.after.Next()
			err = g.planAgain(c, r, g.PendingFrom(from, consumer))
		}
	case !policy.Paused:
		if r.claims || policy.Managed() {
			err = g.planAgain(c, r, g.Retries(c.NowMs()))
		}
		if r.claims {
			err = cmp.Or(err, g.planAgain(c, r, g.OwnedSince(c.NowMs()-r.minIdleMs)))
		}
		err = cmp.Or(err, g.planFresh(c, r))
	}
	if list.close(c, g.sent); g.sent == 0 && !g.history {
		c.Buf = c.Buf[:start]
	}
	return err
}

// planAgain writes pending entries, until the reply is full.
func (g *groupRead) planAgain(c *engine.Call, r *reading, pending iter.Seq2[stream.ID, stream.Pending]) (failure error) {
	policy := g.Policy()
	for id, p := range pending {
		switch {
		case g.sent == r.count || g.bytes >= stream.MaxDeliveryBytes:
			return failure
		case g.hasBody(id, p) && g.Exhausted(p):
			g.exhausted = append(g.exhausted, p.Assignment(id, c.NowMs()))
		case g.hasBody(id, p):
			a := redelivery(id, p, c.NowMs())
			e, err := g.body(c, a.Ref)
			failure = cmp.Or(failure, err)
			g.write(c, r, e, max(0, c.NowMs()-deliveredAtMs(p)), p.Deliveries)
			g.again = append(g.again, a)
		case g.history:
			c.Array(2)
			writeID(c, id)
			c.NullArray()
			g.sent++
		case policy.Managed():
			g.lost = append(g.lost, id)
		}
	}
	return failure
}

func (g *groupRead) planFresh(c *engine.Call, r *reading) (err error) {
	if g.sent == r.count {
		return nil
	}
	if g.fresh, err = c.Buffers.Planner.Plan(c, g.s.Stream, g.Group, r.count-g.sent); err != nil {
		return err
	}
	if !r.claims {
		g.sent += len(g.fresh.Refs)
		c.Buf, err = c.Buffers.Renderer.AppendRefs(c.Buf, c, g.s.Stream, g.Group, g.fresh.Refs)
		return err
	}
	for _, ref := range g.fresh.Refs {
		e, err := g.body(c, ref)
		if err != nil {
			return err
		}
		g.write(c, r, e, 0, 0)
	}
	return nil
}

// write adds an entry to the reply. CLAIM also tells how it stood before.
func (g *groupRead) write(c *engine.Call, r *reading, e stream.Entry, idleMs, deliveries int64) {
	g.sent++
	g.bytes += e.Bytes()
	if !r.claims || g.history {
		writeEntry(c, e)
		return
	}
	c.Array(4)
	writeID(c, e.ID)
	c.Buf = e.AppendFields(c.Buf)
	c.Int64(idleMs)
	c.Int64(deliveries)
}

func (g *groupRead) apply(c *engine.Call, r *reading) {
	g.release(g.exhausted)
	g.settle(stream.Dropped, g.lost...)
	moved := len(g.fresh.Refs)+len(g.fresh.Deferred) > 0
	if c.Woken() && g.sent == 0 && !moved && g.Policy().ConsumerTTLMs == 0 {
		return // it is as if the consumer had not been woken
	}
	consumer := g.consumer(c, r.consumer)
	if g.history {
		g.assign(c, consumer, g.again, true)
	} else {
		g.claim(c, consumer, g.again, true)
	}
	if moved {
		g.fresh.Consumer, g.fresh.NowMs, g.fresh.NoAck = consumer.Name, c.NowMs(), r.noAck
		c.ReadAhead(g.s.Stream, stream.Run{From: g.Cursor().Next, To: g.fresh.Cursor.Next})
		keyspace.ApplyTo(g.s, g.Group, g.fresh)
		c.Stats().EntriesDelivered += int64(len(g.fresh.Refs))
	}
}

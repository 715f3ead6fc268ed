package command

import (
	"cmp"
	"math"
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// XAUTOCLAIM looks at this many pending entries for each that it may return.
const autoclaimAttempts = 10

// claiming is the arguments of XCLAIM and XAUTOCLAIM.
type claiming struct {
	minIdleMs  int64
	atMs       int64
	retryCount int64 // negative if not given
	justID     bool
	force      bool
	lastID     stream.ID
	ids        []stream.ID
}

func (cl *claiming) idleEnough(c *engine.Call, p stream.Pending) bool {
	return p.Released() || cl.minIdleMs <= 0 || c.NowMs()-p.AtMs >= cl.minIdleMs
}

// counts reports whether claiming an entry is one more delivery of it.
func (cl *claiming) counts() bool { return !cl.justID && cl.retryCount < 0 }

func (cl *claiming) assignment(id stream.ID, p stream.Pending) stream.Assignment {
	if cl.counts() {
		return redelivery(id, p, cl.atMs)
	}
	a := p.Assignment(id, cl.atMs)
	if cl.retryCount >= 0 {
		a.Deliveries = cl.retryCount
	}
	return a
}

func (cl *claiming) write(c *engine.Call, g group, ref stream.Ref) error {
	if cl.justID {
		writeID(c, ref.ID)
		return nil
	}
	e, err := g.body(c, ref)
	writeEntry(c, e)
	return err
}

// writeSome writes an array of as many entries as fit, and returns how many that is.
func (cl *claiming) writeSome(c *engine.Call, g group, items []stream.Assignment) (n int, err error) {
	list := openHeader(c, '*', len(items))
	for budget := c.Budget(); n < len(items) && !budget.Spent(); n++ {
		err = cmp.Or(err, cl.write(c, g, items[n].Ref))
	}
	list.close(c, n)
	return n, err
}

func parseClaiming(c *engine.Call) (claiming, error) {
	o := options{args: c.Args[4:]}
	cl := claiming{minIdleMs: o.intOr(engine.Error("ERR Invalid min-idle-time argument for XCLAIM")), atMs: -1, retryCount: -1}
	for o.more() {
		id, err := parseID(o.args[0])
		if err != nil {
			break
		}
		cl.ids, o.args = append(cl.ids, id), o.args[1:]
	}
	for o.more() {
		switch {
		case o.take("FORCE", 0):
			cl.force = true
		case o.take("JUSTID", 0):
			cl.justID = true
		case o.take("IDLE", 1):
			cl.atMs = c.NowMs() - o.intOr(engine.Error("ERR Invalid IDLE option argument for XCLAIM"))
		case o.take("TIME", 1):
			cl.atMs = o.intOr(engine.Error("ERR Invalid TIME option argument for XCLAIM"))
		case o.take("RETRYCOUNT", 1):
			cl.retryCount = o.intOr(engine.Error("ERR Invalid RETRYCOUNT option argument for XCLAIM"))
		case o.take("LASTID", 1):
			cl.lastID = o.id()
		default:
			o.fail(engine.Errorf("ERR Unrecognized XCLAIM option '%s'", o.next()))
		}
	}
	if cl.atMs < 0 || cl.atMs > c.NowMs() {
		cl.atMs = c.NowMs()
	}
	return cl, o.err
}

func xclaim(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	cl, err := parseClaiming(c)
	if err != nil {
		return err
	}
	if err := g.warm(c, cl.ids, !cl.justID, cl.force); err != nil {
		return err
	}
	if cursor := g.Cursor(); cursor.LastID.Less(cl.lastID) {
		if cursor.Next, err = g.s.SeekAfter(c, cl.lastID); err != nil {
			return err
		}
		cursor.LastID = cl.lastID
		keyspace.Apply(g.s, stream.SetCursor{Group: g.Name, Cursor: cursor})
	}

	consumer := g.consumer(c, c.Args[3])
	list, n, budget := openHeader(c, '*', len(cl.ids)), 0, c.Budget()
	for _, id := range cl.ids {
		if budget.Spent() {
			break
		}
		_, wasPending := g.Pending(id)
		p, found, _ := g.pendingOrForced(c, id, cl.force)
		if !wasPending {
			p.Deliveries = 1
		}
		switch {
		case !found:
		case !g.hasBody(id, p):
			g.settle(stream.Dropped, id)
		case !cl.idleEnough(c, p):
		case wasPending && cl.counts() && g.Exhausted(p):
			g.release([]stream.Assignment{p.Assignment(id, c.NowMs())})
		default:
			a := cl.assignment(id, p)
			if err := cl.write(c, g, a.Ref); err != nil {
				return err
			}
			g.claim(c, consumer, []stream.Assignment{a}, !cl.justID)
			n++
		}
	}
	list.close(c, n)
	return nil
}

func parseAutoclaim(c *engine.Call) (cl claiming, start stream.ID, count int, err error) {
	const badCount = engine.Error("ERR COUNT must be > 0")
	o := options{args: c.Args[4:]}
	cl = claiming{minIdleMs: o.intOr(engine.Error("ERR Invalid min-idle-time argument for XAUTOCLAIM")), atMs: c.NowMs(), retryCount: -1}
	start, count = o.bound(o.next(), false), 100
	for o.more() {
		switch {
		case o.take("COUNT", 1):
			count = int(o.intOr(badCount))
			o.require(0 < count && count <= math.MaxInt/16, badCount)
		case o.take("JUSTID", 0):
			cl.justID = true
		default:
			o.fail(errSyntax)
		}
	}
	return cl, start, count, o.err
}

func xautoclaim(c *engine.Call) error {
	cl, start, count, err := parseAutoclaim(c)
	if err != nil {
		return err
	}
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	var claimed, exhausted []stream.Assignment
	var lost []stream.ID
	var next stream.ID
	attempts := count * autoclaimAttempts
	for id, p := range g.PendingFrom(start, nil) {
		if attempts--; attempts < 0 || len(claimed)+len(lost) == count {
			next = id
			break
		}
		switch {
		case !g.hasBody(id, p):
			lost = append(lost, id)
		case !cl.idleEnough(c, p):
		case !g.Exhausted(p) || !cl.counts():
			claimed = append(claimed, cl.assignment(id, p))
		case !p.Released():
			exhausted = append(exhausted, p.Assignment(id, c.NowMs()))
		}
	}

	c.Array(3)
	cursorAt := len(c.Buf)
	writeID(c, next)
	cursorEnd := len(c.Buf)
	n, err := cl.writeSome(c, g, claimed)
	if err != nil {
		return err
	}
	if n < len(claimed) {
		c.Buf = slices.Replace(c.Buf, cursorAt, cursorEnd, c.Buffers.Renderer.AppendID(nil, claimed[n].ID)...)
		claimed = claimed[:n]
	}
	c.Array(len(lost))
	for _, id := range lost {
		writeID(c, id)
	}
	g.claim(c, g.consumer(c, c.Args[3]), claimed, !cl.justID)
	g.release(exhausted)
	g.settle(stream.Dropped, lost...)
	return nil
}

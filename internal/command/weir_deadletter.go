package command

import (
	"cmp"
	"math"
	"strconv"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// A dead letter is the entry's own fields, and then these.
var letterFields = [...]string{"weir.source", "weir.id", "weir.group", "weir.deliveries", "weir.reason"}

const (
	reasonMaxDeliveries = "max-deliveries"
	reasonFatal         = "fatal"

	defaultRedriveCount = 1000
)

func deadLetterKey(s keyspace.Stream, p stream.Policy) string {
	return cmp.Or(p.DeadLetter, s.Key.Name+":dead")
}

// bury moves a pending entry to the dead-letter stream. It reports false, and
// leaves the entry pending, if that stream cannot take it.
func (g group) bury(c *engine.Call, id stream.ID, p stream.Pending, reason string) (moved bool, err error) {
	if !g.hasBody(id, p) {
		g.settle(stream.Dropped, id)
		return true, nil
	}
	e, err := g.body(c, stream.Ref{ID: id, Ordinal: p.Ordinal})
	if err != nil {
		return false, err
	}
	name := []byte(g.Policy().DeadLetter)
	dead, wrongType := c.DB().Stream(name)
	if wrongType != nil || dead.Key == g.s.Key || c.DiskFull() || dead.Key != nil && dead.Info().LastID == stream.MaxID {
		return false, nil //nolint:nilerr // not an error of the command that led here
	}
	if dead.Key == nil {
		dead = c.DB().CreateStream(name)
	}
	fields := e.Flatten(nil)
	for i, value := range [len(letterFields)]string{g.s.Key.Name, id.String(), g.Name, strconv.FormatInt(p.Deliveries, 10), reason} {
		fields = append(fields, []byte(letterFields[i]), []byte(value))
	}
	letterID, _ := dead.NextID(c.NowMs())
	appendEntry(c, dead, letterID, fields)
	g.settle(stream.DeadLettered, id)
	c.Stats().EntriesDeadLettered++
	return true, nil
}

// letter is a dead letter of the group being redriven.
type letter struct {
	ref      stream.Ref // in the dead-letter stream
	original stream.Ref
	fields   [][]byte
}

// readLetter reports whether an entry is a dead letter that the group can take
// back: its own, for an ID that the group is done with.
func (g group) readLetter(c *engine.Call, e stream.Entry, ordinal uint64) (l letter, ok bool, err error) {
	fields := e.Flatten(nil)
	own := len(fields) - 2*len(letterFields)
	if own <= 0 {
		return l, false, nil
	}
	for i, name := range letterFields {
		if string(fields[own+2*i]) != name {
			return l, false, nil
		}
	}
	id, ok := stream.ParseID(fields[own+3], 0)
	if !ok || string(fields[own+1]) != g.s.Key.Name || string(fields[own+5]) != g.Name || g.Holds(id) || g.s.Info().LastID.Less(id) {
		return l, false, nil
	}
	l = letter{stream.Ref{ID: e.ID, Ordinal: ordinal}, stream.Ref{ID: id}, fields[:own]}
	e.Pairs = own / 2
	l.original.Lane = stream.LaneOf(e, g.Policy().OrderBy)
	if l.original.Ordinal, err = g.s.Seek(c, id); err != nil {
		return l, false, err
	}
	_, live, err := g.s.Find(c, id)
	return l, !live || !g.Needs(id), err
}

// giveBack moves letters from the dead-letter stream to the group.
func (g group) giveBack(c *engine.Call, dead keyspace.Stream, letters []letter) int {
	d := deletion{s: dead, before: dead.Len()}
	for _, l := range letters {
		if !g.Holds(l.original.ID) && d.remove(l.ref) {
			keyspace.Apply(g.s, stream.Redrive{Group: g.Name, Ref: l.original, Fields: l.fields})
		}
	}
	return d.finish(c)
}

// redriving is the progress of a WEIR.REDRIVE. A long one goes in steps, with
// other clients served in between.
type redriving struct {
	ids         [][]byte
	count, done int
	from, until stream.ID
}

func redrive(c *engine.Call) error {
	r := &redriving{count: defaultRedriveCount, until: stream.MaxID}
	o := options{args: c.Args[3:]}
	switch {
	case o.take("COUNT", 1):
		r.count = int(o.amount("COUNT", math.MaxInt32))
	case o.take("IDS", 1):
		r.ids = o.countedIDs(engine.Error("ERR IDS needs a count above 0"), engine.Error("ERR IDS needs as many IDs as its count says"))
	}
	if o.more() {
		o.unknown("either COUNT n or IDS n id...")
	}
	if o.err != nil {
		return o.err
	}
	if r.ids == nil {
		c.Continue(r.run)
	}
	return r.run(c)
}

func (r *redriving) run(c *engine.Call) error {
	g, err := existingGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	name := []byte(deadLetterKey(g.s, g.Policy()))
	if err := c.AuthorizeKey(name, updates); err != nil {
		return err
	}
	dead, err := c.DB().Stream(name)
	for more := dead.Key != nil && dead.Key != g.s.Key; more && err == nil; {
		if r.ids != nil {
			more, err = false, r.byID(c, g, dead)
		} else if more, err = r.step(c, g, dead); more && err == nil && !c.Atomic() {
			return c.Yield()
		}
	}
	c.Int(r.done)
	return err
}

func (r *redriving) byID(c *engine.Call, g group, dead keyspace.Stream) error {
	named, err := findEntries(c, dead, r.ids)
	var letters []letter
	for _, ref := range named.refs {
		if ref.Ordinal != nowhere {
			e, failure := dead.EntryAt(c, ref.Ordinal)
			l, ok, unread := g.readLetter(c, e, ref.Ordinal)
			if err = cmp.Or(err, failure, unread); ok {
				letters = append(letters, l)
			}
		}
	}
	if err == nil {
		r.done = g.giveBack(c, dead, letters)
	}
	return err
}

func (r *redriving) step(c *engine.Call, g group, dead keyspace.Stream) (more bool, err error) {
	// Letters that arrive meanwhile, perhaps these very ones again, are left.
	if r.until == stream.MaxID {
		r.until = dead.Info().LastID
	}
	from, errFrom := dead.Seek(c, r.from)
	to, errTo := dead.SeekAfter(c, r.until)
	if err = cmp.Or(errFrom, errTo); err != nil {
		return false, err
	}
	window := dead.Fit(stream.Run{From: from, To: to}, stepBytes, false)
	var letters []letter
	next := r.from
	unread := dead.Visit(c, window, false, func(p *stream.Page, run stream.Run) {
		for ordinal := run.From; ordinal < run.To && r.done+len(letters) < r.count; ordinal++ {
			l, ok, failure := g.readLetter(c, p.Entry(ordinal), ordinal)
			if err = cmp.Or(err, failure); ok {
				letters = append(letters, l)
			}
			next, _ = p.ID(ordinal).Next()
		}
	})
	if err = cmp.Or(unread, err); err != nil {
		return false, err
	}
	r.from, r.done = next, r.done+g.giveBack(c, dead, letters)
	return window.To < to && r.done < r.count && !c.MemoryFull(), nil
}

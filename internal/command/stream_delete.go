package command

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// What XDELEX and XACKDEL say of each ID.
const (
	notFound   = -1
	deleted    = 1
	referenced = 2
)

// deletion is a request to delete entries by ID.
type deletion struct {
	s      keyspace.Stream
	refs   []stream.Ref // an ordinal of nowhere stands for no entry
	before int          // the stream's length
}

const nowhere = ^uint64(0)

// findEntries resolves IDs, so that deleting them reads nothing more.
func findEntries(c *engine.Call, s keyspace.Stream, args [][]byte) (deletion, error) {
	ids, err := parseIDs(c, args)
	d := deletion{s, make([]stream.Ref, len(ids)), s.Len()}
	for i, id := range ids {
		ordinal, found, failure := s.Find(c, id)
		if err = cmp.Or(err, failure); !found {
			ordinal = nowhere
		}
		d.refs[i] = stream.Ref{ID: id, Ordinal: ordinal}
	}
	return d, err
}

// remove deletes an entry, if it is still there.
func (d deletion) remove(ref stream.Ref) bool {
	if !d.s.Has(ref.Ordinal) {
		return false
	}
	keyspace.Apply(d.s, stream.Remove{Runs: []stream.Run{{From: ref.Ordinal, To: ref.Ordinal + 1}}, Last: ref.ID, Deleted: true})
	return true
}

// removeUnder deletes an entry as a policy allows.
func (d deletion) removeUnder(policy refPolicy, ref stream.Ref) int {
	if policy == onlyAcked && slices.ContainsFunc(d.s.Groups(), func(g *stream.Group) bool { return g.Needs(ref.ID) }) {
		return referenced
	}
	outcome := notFound
	if d.remove(ref) {
		outcome = deleted
	}
	if policy == deleteRefs {
		for _, g := range d.s.Groups() {
			group{g, d.s}.settle(stream.Dropped, ref.ID)
		}
	}
	return outcome
}

// finish returns how many entries went.
func (d deletion) finish(c *engine.Call) int {
	if d.s.Len() < d.before {
		c.Notify(config.EventStream, "xdel", d.s.Key)
	}
	return d.before - d.s.Len()
}

func xdel(c *engine.Call) error {
	s, err := c.DB().Stream(c.Args[1])
	if s.Key == nil {
		c.Int(0)
		return err
	}
	d, err := findEntries(c, s, c.Args[2:])
	if err != nil {
		return err
	}
	for _, ref := range d.refs {
		d.remove(ref)
	}
	c.Int(d.finish(c))
	return nil
}

func xdelex(c *engine.Call) error {
	s, err := c.DB().Stream(c.Args[1])
	if err != nil {
		return err
	}
	return deleteEach(c, s, c.Args[2:], deletion.removeUnder)
}

func xackdel(c *engine.Call) error {
	g, err := findGroup(c, c.Args[1], c.Args[2])
	if err != nil {
		return err
	}
	if g.Group == nil {
		g.s = keyspace.Stream{}
	}
	return deleteEach(c, g.s, c.Args[3:], func(d deletion, policy refPolicy, ref stream.Ref) int {
		if g.settle(stream.Acked, ref.ID) == 0 {
			return notFound
		}
		c.Stats().EntriesAcked++
		return max(deleted, d.removeUnder(policy, ref))
	})
}

// deleteEach parses a policy and IDs, and replies with what act says of each.
func deleteEach(c *engine.Call, s keyspace.Stream, args [][]byte, act func(deletion, refPolicy, stream.Ref) int) error {
	var policy refPolicy
	var ids [][]byte
	o := options{args: args}
	for o.more() {
		if o.take("IDS", 1) {
			ids = o.countedIDs(engine.Error("ERR Number of IDs must be a positive integer"),
				engine.Error("ERR The `numids` parameter must match the number of arguments"))
		} else {
			o.require(o.takeRefPolicy(&policy), errSyntax)
		}
	}
	if o.require(ids != nil, errSyntax); o.err != nil {
		return o.err
	}
	c.Array(len(ids))
	if s.Key == nil {
		for range ids {
			c.Int(notFound)
		}
		return nil
	}
	d, err := findEntries(c, s, ids)
	if err != nil {
		return err
	}
	for _, ref := range d.refs {
		c.Int(act(d, policy, ref))
	}
	d.finish(c)
	return nil
}

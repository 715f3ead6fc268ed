package command

import (
	"math"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

const errBadID = engine.Error("ERR Invalid stream ID specified as stream command argument")

func parseID(arg []byte) (stream.ID, error) {
	id, ok := stream.ParseID(arg, 0)
	if !ok {
		return id, errBadID
	}
	return id, nil
}

// parseIDs returns memory that the next call reuses.
func parseIDs(c *engine.Call, args [][]byte) ([]stream.ID, error) {
	ids := c.Buffers.IDs[:0]
	for _, arg := range args {
		id, err := parseID(arg)
		if err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	c.Buffers.IDs = ids
	return ids, nil
}

// id consumes an ID.
func (o *options) id() stream.ID {
	id, err := parseID(o.next())
	o.fail(err)
	return id
}

// bound reads one end of a range: an ID, "-", "+", or "(" and an ID to
// leave out.
func (o *options) bound(arg []byte, isEnd bool) stream.ID {
	switch string(arg) {
	case "-":
		return stream.ID{}
	case "+":
		return stream.MaxID
	}
	exclusive := len(arg) > 1 && arg[0] == '('
	if exclusive {
		arg = arg[1:]
	}
	var missingSeq uint64
	if isEnd {
		missingSeq = math.MaxUint64
	}
	id, ok := stream.ParseID(arg, missingSeq)
	o.require(ok, errBadID)
	if exclusive && isEnd {
		id, ok = id.Prev()
		o.require(ok, engine.Error("ERR invalid end ID for the interval"))
	} else if exclusive {
		id, ok = id.Next()
		o.require(ok, engine.Error("ERR invalid start ID for the interval"))
	}
	return id
}

// refPolicy says what removing an entry does about groups that refer to it.
type refPolicy uint8

const (
	refsUnstated refPolicy = iota
	keepRefs
	deleteRefs
	onlyAcked
)

// takeRefPolicy consumes a policy, unless one has been given.
func (o *options) takeRefPolicy(policy *refPolicy) bool {
	switch {
	case *policy != refsUnstated:
		return false
	case o.take("KEEPREF", 0):
		*policy = keepRefs
	case o.take("DELREF", 0):
		*policy = deleteRefs
	case o.take("ACKED", 0):
		*policy = onlyAcked
	}
	return *policy != refsUnstated
}

// countedIDs consumes the count that follows IDS, and that many arguments.
func (o *options) countedIDs(badCount, tooFew error) [][]byte {
	n := o.intOr(badCount)
	o.require(n > 0, badCount)
	if o.require(n <= int64(len(o.args)), tooFew); o.err != nil {
		return nil
	}
	ids := o.args[:n]
	o.args = o.args[n:]
	return ids
}

// existingStream looks up a stream that must be there.
func existingStream(c *engine.Call, key []byte) (keyspace.Stream, error) {
	s, err := c.DB().Stream(key)
	if err == nil && s.Key == nil {
		err = errNoSuchKey
	}
	return s, err
}

// group is a consumer group with its stream.
type group struct {
	*stream.Group
	s keyspace.Stream
}

// findGroup returns a nil group if it, or its key, is missing.
func findGroup(c *engine.Call, key, name []byte) (group, error) {
	s, err := c.DB().Stream(key)
	if s.Key == nil {
		return group{}, err
	}
	return group{s.Group(name), s}, nil
}

// existingGroup looks up a group that must be there.
func existingGroup(c *engine.Call, key, name []byte) (group, error) {
	g, err := findGroup(c, key, name)
	if err == nil && g.Group == nil {
		err = engine.Errorf("NOGROUP No such key '%s' or consumer group '%s'", key, name)
	}
	return g, err
}

func errNoGroup(key, name []byte) error {
	return engine.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", name, key)
}

// consumer returns a consumer, created if need be, and marks it as seen.
func (g group) consumer(c *engine.Call, name []byte) *stream.Consumer {
	consumer := g.Consumer(name)
	if consumer == nil {
		keyspace.ApplyTo(g.s, g.Group, stream.SetConsumer{Group: g.Name, Consumer: string(name), SeenMs: c.NowMs(), ActiveMs: -1})
		c.Notify(config.EventStream, "xgroup-createconsumer", g.s.Key)
		consumer = g.Consumer(name)
	}
	consumer.SeenMs = c.NowMs()
	return consumer
}

// assign gives pending entries to a consumer. Sent says that it gets their bodies.
func (g group) assign(c *engine.Call, to *stream.Consumer, items []stream.Assignment, sent bool) {
	if len(items) > 0 {
		keyspace.ApplyTo(g.s, g.Group, stream.Assign{Group: g.Name, Consumer: to.Name, Redelivered: sent, Items: items})
	}
	if sent {
		c.Stats().EntriesRedelivered += int64(len(items))
	}
}

// claim is assign for a consumer that has asked for more work.
func (g group) claim(c *engine.Call, to *stream.Consumer, items []stream.Assignment, sent bool) {
	if g.assign(c, to, items, sent); len(items) > 0 {
		keyspace.ApplyTo(g.s, g.Group, stream.SetConsumer{Group: g.Name, Consumer: to.Name, SeenMs: c.NowMs(), ActiveMs: c.NowMs()})
	}
}

func (g group) release(items []stream.Assignment) {
	if len(items) > 0 {
		keyspace.ApplyTo(g.s, g.Group, stream.Assign{Group: g.Name, Release: true, Items: items})
	}
}

// settle takes entries off the pending list, and returns how many were on it.
func (g group) settle(outcome stream.Outcome, ids ...stream.ID) int {
	before := g.PendingLen()
	for i, id := range ids {
		if _, pending := g.Pending(id); pending {
			keyspace.ApplyTo(g.s, g.Group, stream.Settle{Group: g.Name, Outcome: outcome, IDs: ids[i:]})
			break
		}
	}
	return before - g.PendingLen()
}

func (g group) hasBody(id stream.ID, p stream.Pending) bool {
	return g.s.HasBody(g.Group, id, p.Ordinal)
}

func (g group) body(c *engine.Call, ref stream.Ref) (stream.Entry, error) {
	return g.s.Body(c, g.Group, ref.ID, ref.Ordinal)
}

// redelivery returns the assignment for sending a pending entry once more.
func redelivery(id stream.ID, p stream.Pending, nowMs int64) stream.Assignment {
	a := p.Assignment(id, nowMs)
	if a.Deliveries < math.MaxInt64 {
		a.Deliveries++
	}
	return a
}

// deliveredAtMs is when a pending entry was delivered, as replies give it.
func deliveredAtMs(p stream.Pending) int64 {
	if p.Released() {
		return 0
	}
	return p.AtMs
}

func writeID(c *engine.Call, id stream.ID) { c.Buf = c.Buffers.Renderer.AppendID(c.Buf, id) }

func writeEntry(c *engine.Call, e stream.Entry) { c.Buf = c.Buffers.Renderer.AppendEntry(c.Buf, e) }

// idField writes one pair of a map.
func idField(c *engine.Call, name string, id stream.ID) {
	c.String(name)
	writeID(c, id)
}

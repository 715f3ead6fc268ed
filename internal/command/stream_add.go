package command

import (
	"bytes"
	"math"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

const errIDTooSmall = engine.Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")

// addition is the arguments of XADD.
type addition struct {
	trim       trimming
	identity   identity
	noMkStream bool
	id         stream.ID
	autoMs     bool
	autoSeq    bool
	fields     [][]byte
}

func xadd(c *engine.Call) error {
	var a addition
	if err := a.parse(c); err != nil {
		return err
	}
	s, err := c.DB().Stream(c.Args[1])
	if err != nil || s.Key == nil && a.noMkStream {
		c.Null()
		return err
	}
	if s.Key == nil {
		s = c.DB().CreateStream(c.Args[1])
	} else if err := a.trim.warm(c, s); err != nil {
		return err
	}
	if id, found := a.identity.duplicate(c, s); found {
		writeID(c, id)
		return nil
	}
	id, err := a.chooseID(s, c.NowMs())
	if err != nil {
		return err
	}

	appendEntry(c, s, id, a.fields)
	a.identity.remember(c, s, id)
	// The entry is in, so a block that cannot be read only puts off the trim.
	_, _ = a.trim.apply(c, s)
	writeID(c, id)
	return nil
}

func appendEntry(c *engine.Call, s keyspace.Stream, id stream.ID, fields [][]byte) {
	keyspace.Apply(s, stream.Append{ID: id, Fields: fields})
	c.Stats().EntriesAdded++
	c.Notify(config.EventStream, "xadd", s.Key)
}

func (a *addition) parse(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	for o.more() && string(o.args[0]) != "*" {
		if o.take("NOMKSTREAM", 0) {
			a.noMkStream = true
		} else if !a.trim.takeOption(&o) && !a.identity.takeOption(&o) {
			break
		}
	}
	if o.more() {
		a.parseID(&o)
	}
	a.fields = o.args
	a.trim.check(&o)
	if len(a.fields) == 0 || len(a.fields)%2 != 0 {
		o.fail(c.Command.WrongArity())
	}
	o.require(a.autoSeq || a.id != stream.ID{}, engine.Error("ERR The ID specified in XADD must be greater than 0-0"))
	a.identity.derive(a.fields)
	return o.err
}

func (a *addition) parseID(o *options) {
	arg := o.next()
	if string(arg) == "*" {
		a.autoMs, a.autoSeq = true, true
		return
	}
	arg, a.autoSeq = bytes.CutSuffix(arg, []byte("-*"))
	var ok bool
	a.id, ok = stream.ParseID(arg, 0)
	o.require(ok && (!a.autoSeq || bytes.IndexByte(arg, '-') < 0), errBadID)
	o.require(a.identity.producer == nil, engine.Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs"))
}

func (a *addition) chooseID(s keyspace.Stream, nowMs int64) (stream.ID, error) {
	last, id := s.Info().LastID, a.id
	switch {
	case last == stream.MaxID:
		return id, engine.Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	case a.autoMs:
		id, _ = s.NextID(nowMs)
	case a.autoSeq && id.Ms == last.Ms && last.Seq < math.MaxUint64:
		id.Seq = last.Seq + 1
	case !last.Less(id):
		return id, errIDTooSmall
	}
	return id, nil
}

func xsetid(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	want := stream.Info{LastID: o.id(), Added: -1}
	for o.more() {
		switch {
		case o.take("ENTRIESADDED", 1):
			want.Added = o.int()
			o.require(want.Added >= 0, engine.Error("ERR entries_added must be positive"))
		case o.take("MAXDELETEDID", 1):
			want.MaxDeleted = o.id()
			o.require(!want.LastID.Less(want.MaxDeleted), engine.Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id"))
		default:
			o.fail(errSyntax)
		}
	}
	if o.err != nil {
		return o.err
	}
	s, err := existingStream(c, c.Args[1])
	if err != nil {
		return err
	}
	var top stream.ID
	if s.Len() > 0 {
		if top, err = s.IDAt(c, s.Newest(1)); err != nil {
			return err
		}
	}
	switch info := s.Info(); {
	case want.LastID.Less(info.MaxDeleted):
		return engine.Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case want.LastID.Less(top):
		return engine.Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case want.Added >= 0 && want.Added < int64(s.Len()):
		return engine.Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	if want.Added < 0 {
		want.Added = s.Info().Added
	}
	if want.MaxDeleted == (stream.ID{}) {
		want.MaxDeleted = s.Info().MaxDeleted
	}
	keyspace.Apply(s, stream.SetInfo(want))
	c.Notify(config.EventStream, "xsetid", s.Key)
	c.OK()
	return nil
}

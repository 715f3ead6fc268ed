package stream

import (
	"slices"

	"github.com/weir/weir/internal/codec"
)

// SetCursor moves a group's cursor, and creates the group if it is new.
type SetCursor struct {
	Group  string
	Cursor Cursor
	Reset  bool // forget the entries passed over on the way to the old cursor
}

func (c Cursor) encode(w *codec.Writer) {
	c.LastID.encode(w, ID{})
	w.Uint(c.Next).Int(c.EntriesRead)
}

func decodeCursor(r *codec.Reader) Cursor { return Cursor{decodeID(r, ID{}), r.Uint(), r.Int()} }

func (c SetCursor) encode(w *codec.Writer) {
	c.Cursor.encode(w.Uint(tagSetCursor).String(c.Group))
	w.Bool(c.Reset)
}

func decodeSetCursor(r *codec.Reader) Change { return SetCursor{r.Text(), decodeCursor(r), r.Bool()} }

func (c SetCursor) apply(s *Stream) {
	x := s.extend()
	i, exists := s.groupIndex(c.Group)
	if !exists {
		x.groups = slices.Insert(x.groups, i, &Group{Name: c.Group, sweep: &x.sweep})
	}
	g := s.group(c.Group)
	g.cursor = c.Cursor
	x.ahead = x.ahead || s.info.LastID.Less(c.Cursor.LastID)
	if c.Reset {
		x.sweep = sweep{}
		for _, ref := range g.WaitingRefs() {
			if !g.isRedriven(ref.ID) {
				g.unwait(ref.ID)
			}
		}
	}
}

// DestroyGroup removes a group.
type DestroyGroup struct{ Group string }

func (c DestroyGroup) encode(w *codec.Writer) { w.Uint(tagDestroyGroup).String(c.Group) }

func decodeDestroyGroup(r *codec.Reader) Change { return DestroyGroup{r.Text()} }

func (c DestroyGroup) apply(s *Stream) {
	i, _ := s.groupIndex(c.Group)
	s.forget(s.groups[i])
	s.groups, s.sweep = slices.Delete(s.groups, i, i+1), sweep{}
	s.survey(s.horizon)
	s.listManaged()
}

// SetConsumer sets a consumer's times, and creates it if it is new.
type SetConsumer struct {
	Group, Consumer  string
	SeenMs, ActiveMs int64
}

func (c SetConsumer) encode(w *codec.Writer) {
	w.Uint(tagSetConsumer).String(c.Group).String(c.Consumer).Int(c.SeenMs).Int(c.ActiveMs)
}

func decodeSetConsumer(r *codec.Reader) Change {
	return SetConsumer{r.Text(), r.Text(), r.Int(), r.Int()}
}

func (c SetConsumer) apply(s *Stream) {
	g := s.group(c.Group)
	consumer := g.consumers[c.Consumer]
	if consumer == nil {
		consumer = g.addConsumer(c.Consumer)
	}
	consumer.SeenMs, consumer.ActiveMs = c.SeenMs, c.ActiveMs
}

// DeleteConsumer removes a consumer and releases the entries it owns.
type DeleteConsumer struct {
	Group, Consumer string
	NowMs           int64
}

func (c DeleteConsumer) encode(w *codec.Writer) {
	w.Uint(tagDeleteConsumer).String(c.Group).String(c.Consumer).Int(c.NowMs)
}

func decodeDeleteConsumer(r *codec.Reader) Change {
	return DeleteConsumer{r.Text(), r.Text(), r.Int()}
}

func (c DeleteConsumer) apply(s *Stream) {
	g := s.group(c.Group)
	consumer := g.consumers[c.Consumer]
	for consumer.Len() > 0 {
		id := consumer.pending.first()
		p, _ := g.pending.get(id)
		p.owner, p.ticket, p.AtMs = 0, 0, c.NowMs
		g.put(id, p)
	}
	delete(g.consumers, c.Consumer)
	g.heldBytes -= len(c.Consumer)
	g.owners[consumer.owner-1], g.freeOwner = nil, append(g.freeOwner, consumer.owner)
}

// Ref points at an entry on a group's behalf.
type Ref struct {
	ID      ID
	Ordinal uint64
	Lane    uint64
}

func (ref Ref) encode(w *codec.Writer, prev Ref) {
	ref.ID.encode(w, prev.ID)
	w.Int(int64(ref.Ordinal - prev.Ordinal)).Uint(ref.Lane)
}

func decodeRef(r *codec.Reader, prev Ref) Ref {
	return Ref{decodeID(r, prev.ID), prev.Ordinal + uint64(r.Int()), r.Uint()}
}

func encodeRefs(w *codec.Writer, refs []Ref) {
	w.Len(len(refs))
	var prev Ref
	for _, ref := range refs {
		ref.encode(w, prev)
		prev = ref
	}
}

func decodeRefs(r *codec.Reader) []Ref {
	refs := make([]Ref, r.Len())
	var prev Ref
	for i := range refs {
		prev = decodeRef(r, prev)
		refs[i] = prev
	}
	return refs
}

// Deliver hands entries to an existing consumer for the first time.
type Deliver struct {
	Group, Consumer string
	NowMs           int64
	NoAck           bool
	Cursor          Cursor
	Refs            []Ref
	Deferred        []Ref // entries passed over, which now wait
}

func (c Deliver) encode(w *codec.Writer) {
	c.Cursor.encode(w.Uint(tagDeliver).String(c.Group).String(c.Consumer).Int(c.NowMs).Bool(c.NoAck))
	encodeRefs(w, c.Refs)
	encodeRefs(w, c.Deferred)
}

func decodeDeliver(r *codec.Reader) Change {
	return Deliver{r.Text(), r.Text(), r.Int(), r.Bool(), decodeCursor(r), decodeRefs(r), decodeRefs(r)}
}

func (c Deliver) apply(s *Stream) {
	g := s.group(c.Group)
	consumer := g.consumers[c.Consumer]
	g.cursor, consumer.SeenMs = c.Cursor, c.NowMs
	g.counters.Delivered += int64(len(c.Refs))
	for _, ref := range c.Refs {
		if g.waiting.size > 0 {
			g.unwait(ref.ID)
		}
		if !c.NoAck {
			g.put(ref.ID, Pending{Ordinal: ref.Ordinal, AtMs: c.NowMs, Deliveries: 1, Lane: ref.Lane, owner: consumer.owner})
			consumer.ActiveMs = c.NowMs
		} else if _, pending := g.pending.get(ref.ID); !pending {
			g.sweep.free(ref.Ordinal)
			g.dropBody(ref.ID)
		}
	}
	for _, ref := range c.Deferred {
		g.wait(ref.ID, waiter{ref.Ordinal, ref.Lane})
	}
}

// Assign sets pending entries outright: it claims, releases or extends them.
type Assign struct {
	Group       string
	Consumer    string // an existing one, unless Release is set
	Release     bool
	Redelivered bool // the consumer is sent the entries
	Items       []Assignment
}

// Assignment is the new state of one pending entry.
type Assignment struct {
	Ref
	AtMs, Deliveries int64
	ticket           uint32
}

// Assignment returns an assignment that keeps the entry's count and gives it a
// new time.
func (p Pending) Assignment(id ID, atMs int64) Assignment {
	return Assignment{Ref: Ref{id, p.Ordinal, p.Lane}, AtMs: atMs, Deliveries: p.Deliveries}
}

func (c Assign) encode(w *codec.Writer) {
	w.Uint(tagAssign).String(c.Group).String(c.Consumer).Bool(c.Release).Bool(c.Redelivered).Len(len(c.Items))
	var prev Assignment
	for _, a := range c.Items {
		a.encode(w, prev.Ref)
		w.Int(a.AtMs - prev.AtMs).Int(a.Deliveries).Int(int64(a.ticket) - int64(prev.ticket))
		prev = a
	}
}

func decodeAssign(r *codec.Reader) Change {
	c := Assign{r.Text(), r.Text(), r.Bool(), r.Bool(), make([]Assignment, r.Len())}
	var prev Assignment
	for i := range c.Items {
		prev = Assignment{decodeRef(r, prev.Ref), prev.AtMs + r.Int(), r.Int(), prev.ticket + uint32(r.Int())}
		c.Items[i] = prev
	}
	return c
}

func (c Assign) apply(s *Stream) {
	g := s.group(c.Group)
	var owner uint32
	if !c.Release {
		owner = g.consumers[c.Consumer].owner
	}
	if c.Redelivered {
		g.counters.Redelivered += int64(len(c.Items))
	}
	for _, a := range c.Items {
		g.put(a.ID, Pending{a.Ordinal, a.AtMs, a.Deliveries, a.Lane, owner, a.ticket})
	}
}

// Outcome is why an entry stopped being pending.
type Outcome uint8

// The outcomes.
const (
	Acked Outcome = iota
	DeadLettered
	Dropped // its body is gone
)

// Settle takes entries off a pending list. It ignores those not on it.
type Settle struct {
	Group   string
	Outcome Outcome
	IDs     []ID
}

func (c Settle) encode(w *codec.Writer) {
	w.Uint(tagSettle).String(c.Group).Uint(uint64(c.Outcome)).Len(len(c.IDs))
	var prev ID
	for _, id := range c.IDs {
		id.encode(w, prev)
		prev = id
	}
}

func decodeSettle(r *codec.Reader) Change {
	c := Settle{r.Text(), Outcome(r.Uint()), make([]ID, r.Len())}
	var prev ID
	for i := range c.IDs {
		prev = decodeID(r, prev)
		c.IDs[i] = prev
	}
	return c
}

func (c Settle) apply(s *Stream) {
	g := s.group(c.Group)
	var n int64
	for _, id := range c.IDs {
		if g.drop(id) {
			n++
		}
	}
	switch c.Outcome {
	case Acked:
		g.counters.Acked += n
	case DeadLettered:
		g.counters.DeadLettered += n
	case Dropped:
	}
}

// SetPolicy replaces a group's policy. A new OrderBy also needs a Relane.
type SetPolicy struct {
	Group  string
	Policy Policy
}

func (c SetPolicy) encode(w *codec.Writer) {
	p := &c.Policy
	w.Uint(tagSetPolicy).String(c.Group).Int(p.AckWaitMs).Int(p.BackoffBaseMs).Int(p.BackoffMaxMs).Int(p.MaxDeliveries)
	w.Int(p.MaxPending).Int(p.ConsumerTTLMs).String(p.DeadLetter).String(p.OrderBy).Bool(p.Paused)
}

func decodeSetPolicy(r *codec.Reader) Change {
	return SetPolicy{r.Text(), Policy{r.Int(), r.Int(), r.Int(), r.Int(), r.Int(), r.Int(), r.Text(), r.Text(), r.Bool()}}
}

func (c SetPolicy) apply(s *Stream) {
	g := s.group(c.Group)
	if g.policy.Paused = c.Policy.Paused; g.policy == c.Policy {
		return
	}
	g.policy, g.buryAtMs, g.consumersAtMs = c.Policy, 0, 0
	g.reindex(false)
	s.listManaged()
}

func (s *Stream) listManaged() {
	s.managed = slices.DeleteFunc(slices.Clone(s.groups), func(g *Group) bool { return !g.policy.Managed() })
}

// Relane moves pending and waiting entries to other lanes.
type Relane struct {
	Group string
	Refs  []Ref
}

func (c Relane) encode(w *codec.Writer) { encodeRefs(w.Uint(tagRelane).String(c.Group), c.Refs) }

func decodeRelane(r *codec.Reader) Change { return Relane{r.Text(), decodeRefs(r)} }

func (c Relane) apply(s *Stream) {
	g := s.group(c.Group)
	for _, ref := range c.Refs {
		if p, ok := g.pending.get(ref.ID); ok {
			p.Lane = ref.Lane
			g.put(ref.ID, p)
		}
		if w, ok := g.waiting.get(ref.ID); ok {
			g.wait(ref.ID, waiter{w.ordinal, ref.Lane})
		}
	}
}

// Redrive gives one group an entry that the stream may no longer have. It
// waits like any entry that was passed over.
type Redrive struct {
	Group  string
	Ref    Ref
	Fields [][]byte
}

func (c Redrive) encode(w *codec.Writer) {
	c.Ref.encode(w.Uint(tagRedrive).String(c.Group), Ref{})
	w.List(c.Fields)
}

func decodeRedrive(r *codec.Reader) Change {
	return Redrive{r.Text(), decodeRef(r, Ref{}), decodeFields(r, nil)}
}

func (c Redrive) apply(s *Stream) {
	restoreBody{c.Group, c.Ref.ID, c.Fields}.apply(s)
	restoreWaiting{c.Group, []Ref{c.Ref}}.apply(s)
}

package stream

import "github.com/weir/weir/internal/codec"

// The changes here occur only in checkpoints. They set what the log's changes
// build up step by step.

// maxReservedBlocks bounds the memory set aside on a checkpoint's word.
const maxReservedBlocks = 1 << 22

type restoreHead struct {
	info       Info
	maxTrimmed ID
	origin     uint64
	ordinals   Run
	blocks     int

	tokens                     uint64
	dedupForgotten, duplicates int64
	reordered                  bool
}

func (c restoreHead) encode(w *codec.Writer) {
	c.info.LastID.encode(w.Uint(tagRestoreHead), ID{})
	c.info.MaxDeleted.encode(w, ID{})
	c.maxTrimmed.encode(w.Int(c.info.Added), ID{})
	w.Uint(c.origin).Uint(c.ordinals.From).Uint(c.ordinals.To).Len(c.blocks)
	w.Uint(c.tokens).Int(c.dedupForgotten).Int(c.duplicates).Bool(c.reordered)
}

func decodeRestoreHead(r *codec.Reader) Change {
	return restoreHead{
		Info{decodeID(r, ID{}), decodeID(r, ID{}), r.Int()}, decodeID(r, ID{}),
		r.Uint(), Run{r.Uint(), r.Uint()}, int(min(r.Uint(), maxReservedBlocks)),
		r.Uint(), r.Int(), r.Int(), r.Bool(),
	}
}

func (c restoreHead) apply(s *Stream) {
	s.info, s.maxTrimmed, s.origin = c.info, c.maxTrimmed, c.origin
	s.liveSet = liveSet{head: c.ordinals.From, end: c.ordinals.To, length: c.ordinals.Len()}
	s.stored, s.packed = make([]Block, 0, c.blocks+c.blocks/8), nil
	if c.tokens > 0 || c.dedupForgotten > 0 || c.duplicates > 0 || c.reordered {
		x := s.extend()
		x.tokens, x.dedup.added, x.dedup.duplicates, x.reordered = c.tokens, c.dedupForgotten, c.duplicates, c.reordered
	}
}

type restoreHoles []Run

func (c restoreHoles) encode(w *codec.Writer) { encodeRuns(w.Uint(tagRestoreHoles), c) }

func decodeRestoreHoles(r *codec.Reader) Change { return restoreHoles(decodeRuns(r)) }

func (c restoreHoles) apply(s *Stream) {
	for _, run := range c {
		s.remove(run)
	}
}

type restoreCounters struct {
	group    string
	counters Counters
}

func (c restoreCounters) encode(w *codec.Writer) {
	n := &c.counters
	w.Uint(tagRestoreCounters).String(c.group).Int(n.Delivered).Int(n.Acked).Int(n.Redelivered)
	w.Int(n.DeadLettered).Int(n.TrimmedUnread).Int(n.TrimmedPending)
}

func decodeRestoreCounters(r *codec.Reader) Change {
	return restoreCounters{r.Text(), Counters{r.Int(), r.Int(), r.Int(), r.Int(), r.Int(), r.Int()}}
}

func (c restoreCounters) apply(s *Stream) { s.group(c.group).counters = c.counters }

type restoreWaiting struct {
	group string
	refs  []Ref
}

func (c restoreWaiting) encode(w *codec.Writer) {
	encodeRefs(w.Uint(tagRestoreWaiting).String(c.group), c.refs)
}

func decodeRestoreWaiting(r *codec.Reader) Change { return restoreWaiting{r.Text(), decodeRefs(r)} }

func (c restoreWaiting) apply(s *Stream) {
	g := s.group(c.group)
	for _, ref := range c.refs {
		g.wait(ref.ID, waiter{ref.Ordinal, ref.Lane})
	}
}

type restoreBody struct {
	group  string
	id     ID
	fields [][]byte
}

func (c restoreBody) encode(w *codec.Writer) {
	c.id.encode(w.Uint(tagRestoreBody).String(c.group), ID{})
	w.List(c.fields)
}

func decodeRestoreBody(r *codec.Reader) Change {
	return restoreBody{r.Text(), decodeID(r, ID{}), decodeFields(r, nil)}
}

func (c restoreBody) apply(s *Stream) {
	g, e := s.group(c.group), pack(c.id, c.fields)
	g.redriven.set(c.id, &e)
	g.heldBytes += e.Bytes()
}

package stream

import (
	"iter"
	"slices"

	"github.com/weir/weir/internal/codec"
)

// savedItems is how many items one change of a snapshot carries.
const savedItems = 1024

// Snapshot is a stream at one moment, for a checkpoint.
type Snapshot struct {
	stream Stream
	Placement
}

// Snapshot captures the stream, in time that does not grow with its entries,
// and seals its open page. Only one snapshot of a stream may be in use.
func (s *Stream) Snapshot() *Snapshot {
	s.open, s.expectBytes = nil, 0
	if len(s.fresh) > 0 {
		s.expectBytes = int32(min(s.fresh[0].Bytes+s.fresh[0].Bytes/4, PageBytes))
	}
	snap := &Snapshot{stream: *s, Placement: Placement{source: s}}
	clone := &snap.stream
	clone.liveSet, clone.fresh = s.cloneLive(), slices.Clone(s.fresh)
	if s.extras == &none {
		return snap
	}
	clone.extras = &extras{reordered: s.reordered, retention: s.retention, schedule: s.schedule.snapshot(), tokens: s.tokens}
	d := &s.dedup
	clone.dedup = dedup{settings: d.settings, added: d.added, duplicates: d.duplicates, records: d.records.snapshot()}
	for _, g := range s.groups {
		clone.groups = append(clone.groups, g.snapshot(s.Counters(g)))
	}
	return snap
}

func (g *Group) snapshot(counters Counters) *Group {
	clone := &Group{
		Name: g.Name, cursor: g.cursor, policy: g.policy, counters: counters,
		pending: g.pending.snapshot(), redriven: g.redriven.snapshot(), lanes: lanes{waiting: g.waiting.snapshot()},
		owners: make([]*Consumer, len(g.owners)),
	}
	for i, c := range g.owners {
		if c != nil {
			clone.owners[i] = &Consumer{Name: c.Name, SeenMs: c.SeenMs, ActiveMs: c.ActiveMs}
		}
	}
	return clone
}

// Save writes the changes that rebuild the stream from New, each to the writer
// that next returns. Flush must have run.
func (snap *Snapshot) Save(next func() *codec.Writer) {
	snap.stream.saveHead(next, snap.blockCount())
	for blocks := range snap.Stored() {
		for batch := range slices.Chunk(blocks, savedItems) {
			restoreBlocks(batch).encode(next())
		}
	}
	snap.stream.saveExtras(next)
}

func (s *Stream) saveHead(next func() *codec.Writer, storedBlocks int) {
	head := restoreHead{s.info, s.maxTrimmed, s.origin, s.All(), storedBlocks, s.tokens, s.dedup.added - int64(s.dedup.records.size), s.dedup.duplicates, s.reordered}
	head.encode(next())
	if s.holes != nil {
		holes := func(yield func(Run) bool) { s.holes.ascend(s.All(), yield) }
		inBatches(holes, func(runs []Run) { restoreHoles(runs).encode(next()) })
	}
}

func (s *Stream) saveExtras(next func() *codec.Writer) {
	if s.extras == &none {
		return
	}
	SetRetention(s.Retention()).encode(next())
	SetDedup(s.dedup.settings).encode(next())
	for key, r := range s.dedup.records.from(ID{}) {
		Remember{r.producer, r.message, r.entry, int64(key.Ms)}.encode(next())
	}
	var fields [][]byte
	for token, e := range s.Scheduled(ID{}) {
		fields = e.Flatten(fields[:0])
		Schedule{token, fields}.encode(next())
	}
	for _, g := range s.groups {
		g.save(next, s.Counters(g))
	}
}

func (g *Group) save(next func() *codec.Writer, counters Counters) {
	SetCursor{Group: g.Name, Cursor: g.cursor}.encode(next())
	SetPolicy{g.Name, g.policy}.encode(next())
	restoreCounters{g.Name, counters}.encode(next())
	for _, c := range g.Consumers() {
		SetConsumer{g.Name, c.Name, c.SeenMs, c.ActiveMs}.encode(next())
	}

	var items []Assignment
	var owner *Consumer
	flush := func() {
		if c := (Assign{Group: g.Name, Release: owner == nil, Items: items}); len(items) > 0 {
			if owner != nil {
				c.Consumer = owner.Name
			}
			c.encode(next())
		}
		items = items[:0]
	}
	for id, p := range g.pending.from(ID{}) {
		if g.Owner(p) != owner || len(items) == savedItems {
			flush()
		}
		a := p.Assignment(id, p.AtMs)
		a.ticket = p.ticket
		owner, items = g.Owner(p), append(items, a)
	}
	flush()

	waiting := func(yield func(Ref) bool) {
		g.waiting.from(ID{})(func(id ID, w waiter) bool { return yield(Ref{id, w.ordinal, w.lane}) })
	}
	inBatches(waiting, func(refs []Ref) { restoreWaiting{g.Name, refs}.encode(next()) })
	for id, e := range g.redriven.from(ID{}) {
		restoreBody{g.Name, id, e.Flatten(nil)}.encode(next())
	}
}

func inBatches[T any](items iter.Seq[T], save func([]T)) {
	var batch []T
	for item := range items {
		if batch = append(batch, item); len(batch) == savedItems {
			save(batch)
			batch = batch[:0]
		}
	}
	if len(batch) > 0 {
		save(batch)
	}
}

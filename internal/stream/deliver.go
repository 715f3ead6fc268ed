package stream

const (
	// maxWaiting is how many entries a group passes over before it stops
	// looking further ahead for keys that are free.
	maxWaiting = 4 << 20

	// MaxDeliveryBytes bounds the entries in one delivery from one stream.
	MaxDeliveryBytes = 64 << 20

	maxDeferredPerPlan = 8192
)

// WaitingRefs lists the group's waiting entries.
func (g *Group) WaitingRefs() []Ref {
	refs := make([]Ref, 0, g.waiting.size)
	for id, w := range g.waiting.from(ID{}) {
		refs = append(refs, Ref{id, w.ordinal, w.lane})
	}
	return refs
}

// Planner chooses the entries for a delivery. It keeps its memory between
// calls, so a plan holds only until the next.
type Planner struct {
	refs, deferred []Ref
	taken          map[uint64]struct{}
	scannedBytes   int // under ORDERBY
}

// canDeliver reports whether a plan could find an entry, or pass one over.
func (s *Stream) canDeliver(g *Group) bool {
	full := g.policy.MaxPending > 0 && int64(g.pending.size) >= g.policy.MaxPending
	return !full && !g.policy.Paused && (g.ready.size > 0 || s.canScan(g))
}

func (s *Stream) canScan(g *Group) bool {
	return g.waiting.size < maxWaiting && s.anyIn(Run{g.cursor.Next, s.end})
}

// Plan picks up to limit entries that the group has not delivered: waiting
// ones that are free to go, then unread ones. Under ORDERBY it looks a bounded
// way ahead, so it may only pass entries over. The caller fills in the rest.
func (pl *Planner) Plan(l Loader, s *Stream, g *Group, limit int) (Deliver, error) {
	d := Deliver{Group: g.Name, Cursor: g.cursor}
	if !s.canDeliver(g) {
		return d, nil
	}
	if g.policy.MaxPending > 0 {
		limit = min(limit, int(g.policy.MaxPending)-g.pending.size)
	}
	pl.reset()
	err := pl.takeReady(l, s, g, limit)
	if err == nil && len(pl.refs) < limit && s.canScan(g) {
		err = pl.takeUnread(l, s, g, limit, &d.Cursor)
	}
	d.Refs, d.Deferred = pl.refs, pl.deferred
	return d, err
}

func (pl *Planner) reset() {
	if pl.taken == nil || cap(pl.refs) > maxDeferredPerPlan {
		*pl = Planner{taken: map[uint64]struct{}{}}
	}
	clear(pl.taken)
	pl.refs, pl.deferred, pl.scannedBytes = pl.refs[:0], pl.deferred[:0], 0
}

func (pl *Planner) takeReady(l Loader, s *Stream, g *Group, limit int) (failure error) {
	bytes := 0
	for id := range g.ready.from(ID{}) {
		if len(pl.refs) == limit || bytes >= MaxDeliveryBytes {
			break
		}
		w, _ := g.waiting.get(id)
		e, err := s.Body(l, g, id, w.ordinal)
		if err != nil {
			failure = err
		}
		pl.refs, bytes = append(pl.refs, Ref{id, w.ordinal, w.lane}), bytes+e.Bytes()
	}
	return failure
}

func (pl *Planner) takeUnread(l Loader, s *Stream, g *Group, limit int, cursor *Cursor) error {
	visit := func(p *Page, run Run) {
		for ordinal := run.From; ordinal < run.To; ordinal++ {
			pl.take(g, p, ordinal)
		}
		s.advance(cursor, p, run)
	}
	for {
		unread, n := s.Take(Run{cursor.Next, s.end}, limit-len(pl.refs), false)
		if n == 0 {
			break
		}
		if g.policy.OrderBy != "" {
			unread, _ = s.Take(unread, maxDeferredPerPlan, false)
		}
		if err := s.Visit(l, s.Fit(unread, MaxDeliveryBytes, false), false, visit); err != nil {
			// Starting over for each block from disk would pass the same entries over again.
			if len(pl.deferred) > 0 {
				return nil
			}
			return err
		}
		if g.policy.OrderBy == "" || len(pl.deferred) >= maxDeferredPerPlan || pl.scannedBytes >= MaxDeliveryBytes {
			break
		}
	}
	return nil
}

// advance moves a cursor over a run. EntriesRead follows Redis, which counts on
// while no deleted entry may lie ahead, and otherwise knows only the two ends.
func (s *Stream) advance(c *Cursor, p *Page, run Run) {
	deleted := s.info.MaxDeleted
	for ordinal := run.From; ordinal < run.To; ordinal++ {
		if c.EntriesRead >= 0 && c.Next > s.head && (deleted == ID{} || deleted.Less(c.LastID)) {
			*c = Cursor{p.ID(run.To - 1), run.To, c.EntriesRead + int64(run.To-ordinal)}
			return
		}
		switch *c = (Cursor{p.ID(ordinal), ordinal + 1, -1}); {
		case c.LastID.Less(deleted):
		case c.LastID == s.info.LastID:
			c.EntriesRead = s.info.Added
		case ordinal == s.head && deleted.Less(c.LastID):
			c.EntriesRead = s.info.Added - int64(s.length) + 1
		}
	}
}

// take adds an unread entry to the plan, or passes it over if its lane is in use.
func (pl *Planner) take(g *Group, p *Page, ordinal uint64) {
	ref := Ref{ID: p.ID(ordinal), Ordinal: ordinal}
	if g.policy.OrderBy != "" {
		e := p.Entry(ordinal)
		ref.Lane, pl.scannedBytes = LaneOf(e, g.policy.OrderBy), pl.scannedBytes+e.Bytes()
	}
	if ref.Lane != 0 {
		_, taken := pl.taken[ref.Lane]
		if _, inUse := g.byKey[ref.Lane]; taken || inUse {
			pl.deferred = append(pl.deferred, ref)
			return
		}
		pl.taken[ref.Lane] = struct{}{}
	} else if _, waits := g.waiting.get(ref.ID); waits {
		return // redriven, and the cursor was moved back over it
	}
	pl.refs = append(pl.refs, ref)
}

// AppendRefs renders the entries of a delivery.
func (r *Renderer) AppendRefs(buf []byte, l Loader, s *Stream, g *Group, refs []Ref) ([]byte, error) {
	for len(refs) > 0 {
		if e, ok := g.redriven.get(refs[0].ID); ok {
			buf, refs = r.AppendEntry(buf, *e), refs[1:]
			continue
		}
		n := 1
		for g.redriven.size == 0 && n < len(refs) && refs[n].Ordinal == refs[n-1].Ordinal+1 {
			n++
		}
		run := Run{refs[0].Ordinal, refs[0].Ordinal + uint64(n)}
		if err := s.Visit(l, run, false, func(p *Page, run Run) { buf = r.AppendRun(buf, p, run, false) }); err != nil {
			return buf, err
		}
		refs = refs[n:]
	}
	return buf, nil
}

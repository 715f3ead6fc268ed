package stream

import "slices"

// losses lets a removal pass over the groups that it cannot affect, or affects
// in a way that can be counted later. So its cost does not grow with their number.
type losses struct {
	removed int64  // entries, ever; only differences mean anything
	horizon uint64 // a group that is not exposed or overtaken needs no entry before this
	exposed []*Group
}

// standing is how a group's losses are counted.
type standing struct {
	exposed bool // by each removal

	// Every live entry is unread, so all that are removed count. The counters
	// lack those since losses.removed was since.
	overtaken bool
	since     int64
}

// Counters returns a group's totals.
func (s *Stream) Counters(g *Group) Counters {
	counters := g.counters
	if g.overtaken {
		counters.TrimmedUnread += s.removed - g.since
	}
	return counters
}

// expose must come before any change to a group.
func (s *Stream) expose(g *Group) {
	if !g.exposed {
		g.counters, g.standing = s.Counters(g), standing{exposed: true}
		s.exposed = append(s.exposed, g)
	}
}

// countLosses comes just before a run is removed.
func (s *Stream) countLosses(run Run, dropRefs bool) {
	if len(s.groups) == 0 {
		return
	}
	if run.To > s.horizon {
		s.survey(run.To + uint64(len(s.groups)))
	}
	for _, g := range s.exposed {
		s.takeFrom(g, run, dropRefs)
	}
	s.removed += int64(run.Len())
}

// survey sorts the groups afresh for a new horizon.
func (s *Stream) survey(horizon uint64) {
	s.horizon, s.exposed = horizon, slices.Delete(s.exposed, 0, len(s.exposed))
	for _, g := range s.groups {
		g.counters, g.standing = s.Counters(g), standing{since: s.removed}
		switch next := g.cursor.Next; {
		case next <= s.head && !s.holds(g, s.All()):
			g.overtaken = true
		case next < horizon || s.holds(g, Run{s.head, horizon}):
			s.expose(g)
		}
	}
}

// holds reports whether a group has any of the ordinals pending or waiting.
func (s *Stream) holds(g *Group, r Run) bool {
	for range inRun(&g.pending, r, s.reordered) {
		return true
	}
	for range inRun(&g.waiting, r, s.reordered) {
		return true
	}
	return false
}

// takeFrom accounts for entries removed from under a group.
func (s *Stream) takeFrom(g *Group, run Run, dropRefs bool) {
	g.counters.TrimmedUnread += int64(run.within(Run{g.cursor.Next, s.end}).Len())
	if g.pending.size+g.waiting.size == 0 {
		return
	}
	s.touch(g)
	var gone []ID
	for id := range inRun(&g.waiting, run, s.reordered) {
		if !g.isRedriven(id) {
			gone = append(gone, id)
		}
	}
	g.counters.TrimmedUnread += int64(len(gone))
	for _, id := range gone {
		g.unwait(id)
	}
	gone = gone[:0]
	for id := range inRun(&g.pending, run, s.reordered) {
		if !g.isRedriven(id) {
			if g.counters.TrimmedPending++; dropRefs {
				gone = append(gone, id)
			}
		}
	}
	for _, id := range gone {
		g.drop(id)
	}
}

package stream

// tally is what a stream's groups add up to. The engine asks after every change,
// so only the groups that have changed are looked at again.
type tally struct {
	changed    []*Group
	groupBytes int64

	// No group needs attention before dueMs, as far as could be told at asOfMs.
	dueMs, asOfMs int64
}

// share is a group's part in the tally.
type share struct {
	listed       bool // as changed
	talliedBytes int64
}

// touch must come with any change to a group.
func (t *tally) touch(g *Group) {
	if !g.listed {
		g.listed, t.changed = true, append(t.changed, g)
	}
}

func (t *tally) update() {
	const groupBytes = 768
	for _, g := range t.changed {
		items := g.pending.size + g.waiting.size + 2*g.redriven.size + 2*len(g.consumers)
		bytes := int64(groupBytes + itemBytes*items + len(g.Name) + g.heldBytes)
		t.groupBytes, g.share = t.groupBytes+bytes-g.talliedBytes, share{talliedBytes: bytes}
		if g.policy.Managed() {
			t.dueMs = min(t.dueMs, g.dueMs(t.asOfMs))
		}
	}
	clear(t.changed)
	t.changed = t.changed[:0]
}

// forget takes out a group that has been destroyed.
func (t *tally) forget(g *Group) {
	t.update()
	t.groupBytes -= g.talliedBytes
}

// itemBytes is about what an item of an idMap costs.
const itemBytes = 80

// MemoryBytes estimates the memory that stays when every entry is on disk.
func (s *Stream) MemoryBytes() int64 {
	const streamBytes, blockBytes = 192, 64
	bytes := int64(streamBytes + blockBytes*len(s.stored))
	if s.extras == &none {
		return bytes
	}
	s.update()
	return bytes + s.groupBytes + int64(itemBytes*(2*s.schedule.size+3*s.dedup.records.size)+s.scheduledBytes+s.dedup.bytes)
}

// DueMs returns when the stream next needs attention that no command asks for.
// A time in the future may be too early, and then changes when it comes.
func (s *Stream) DueMs(nowMs int64) int64 {
	if s.extras == &none {
		return Never
	}
	if s.update(); s.dueMs <= nowMs || nowMs < s.asOfMs {
		s.dueMs = Never
		for _, g := range s.managed {
			s.dueMs = min(s.dueMs, g.dueMs(nowMs))
		}
	}
	s.asOfMs = nowMs
	due := min(s.dueMs, s.retention.dueMs(), s.dedup.dueMs())
	if s.schedule.size > 0 {
		due = min(due, max(int64(s.schedule.first().Ms), s.scheduleAtMs))
	}
	return due
}

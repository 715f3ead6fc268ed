// Package stream is the stream data type, with its consumer groups. It does no
// I/O: blocks on disk come through a Loader.
//
// Every entry has an ordinal: how many entries were appended before it.
// Ordinals rise with IDs, so most work (trimming, lag, whether a pending entry
// still exists) is arithmetic and never reads a block.
//
// Durable state changes only by a Change. A command plans one, reading what it
// needs, and Apply logs and applies it; Replay applies the same change from the
// log. Applying never reads a block and never fails.
//
// A Stream belongs to the engine. A Snapshot or a View may go to another
// goroutine.
package stream

import (
	"slices"
	"strings"
)

// Stream is an append-only sequence of entries.
type Stream struct {
	Entries
	info       Info
	maxTrimmed ID
	origin     uint64 // the ordinal where the nodes of approximate trims begin

	open        *Page // the last fresh page, while it takes entries
	expectBytes int32 // how large the next page is likely to grow
	viewed      bool  // a View shares the array behind stored

	*extras
}

// Info is the part of a stream's history that XSETID can rewrite.
type Info struct {
	LastID     ID
	MaxDeleted ID
	Added      int64
}

// extras is what a plain stream does not pay for.
type extras struct {
	groups  []*Group // by name
	managed []*Group // those with a policy
	ahead   bool     // a group's last ID may lie past the stream's
	sweep   sweep
	losses
	tally

	// reordered is set once IDs have been reused, after which a pending list's
	// ordinals may be out of order.
	reordered bool

	retention      retention
	dedup          dedup
	schedule       idMap[Entry]
	scheduledBytes int
	tokens         uint64

	scheduleAtMs int64 // scheduled entries cannot be appended before this
}

// none stands in for the extras of every stream without any. It never changes.
var none extras

// New returns an empty stream.
func New() *Stream { return &Stream{extras: &none} }

// extend returns extras that may be changed.
func (s *Stream) extend() *extras {
	if s.extras == &none {
		s.extras = new(extras)
	}
	return s.extras
}

// Info returns the stream's last ID and counters.
func (s *Stream) Info() Info { return s.info }

// MaxTrimmed returns the highest ID that a trim has removed.
func (s *Stream) MaxTrimmed() ID { return s.maxTrimmed }

// Groups returns the stream's groups, by name.
func (s *Stream) Groups() []*Group { return s.groups }

// Group returns the group of that name, or nil.
func (s *Stream) Group(name []byte) *Group {
	groups := s.groups
	for len(groups) > 0 {
		switch mid := len(groups) / 2; {
		case groups[mid].Name == string(name):
			return groups[mid]
		case groups[mid].Name < string(name):
			groups = groups[mid+1:]
		default:
			groups = groups[:mid]
		}
	}
	return nil
}

func (s *Stream) groupIndex(name string) (int, bool) {
	return slices.BinarySearchFunc(s.groups, name, func(g *Group, name string) int { return strings.Compare(g.Name, name) })
}

// group returns a group that is about to change.
func (s *Stream) group(name string) *Group {
	i, _ := s.groupIndex(name)
	s.expose(s.groups[i])
	s.touch(s.groups[i])
	return s.groups[i]
}

// NextID returns the ID for an entry added at the given time. It reports false
// if the stream has used the last one.
func (s *Stream) NextID(nowMs int64) (ID, bool) {
	if now := uint64(max(nowMs, 0)); now > s.info.LastID.Ms {
		return ID{Ms: now}, true
	}
	return s.info.LastID.Next()
}

// Size is how much room a stream's entries take.
type Size struct {
	Blocks      int
	LiveBytes   int64 // live entries, before compression
	DiskBytes   int64 // blocks in segment files
	MemoryBytes int64
}

// Size measures the stream, in time proportional to its blocks.
func (s *Stream) Size() Size {
	size := Size{Blocks: s.BlockCount(), MemoryBytes: s.MemoryBytes()}
	for b := range s.Blocks(s.All()) {
		size.LiveBytes += s.liveShare(b, b.Bytes)
		size.DiskBytes += int64(b.Size)
	}
	for _, p := range s.fresh {
		size.MemoryBytes += p.MemoryBytes()
	}
	return size
}

// Warm loads what an append will touch at a depth of so many pointers. The result means nothing.
func (s *Stream) Warm(depth int) int {
	switch p := s.open; {
	case depth == 0 || p == nil:
		return s.length + int(s.info.Added) + int(s.expectBytes)
	case depth == 1:
		return int(p.Count) + int(p.namesEnd)
	default:
		return int(p.data[0]) + int(p.data[len(p.data)-1])
	}
}

func (s *Stream) append(id ID, fields [][]byte) {
	if s.open == nil || !s.open.append(id, fields, 0) {
		if s.open != nil && s.open.Count > 1 {
			s.expectBytes = PageBytes
		}
		s.open = &Page{Block: Block{Start: s.end, First: id}}
		s.open.append(id, fields, int(s.expectBytes))
		s.fresh, s.expectBytes = append(s.fresh, s.open), 0
	}
	s.end++
	s.length++
	s.info.LastID = id
	s.info.Added++
	if s.ahead {
		s.ahead = false
		for _, g := range s.groups {
			if !g.cursor.LastID.Less(id) {
				s.expose(g)
				g.cursor.Next, s.ahead = s.end, true
			}
		}
	}
}

// rewind prepares for IDs at or below some that dead entries have had. Dead
// blocks at the end must go, so that blocks stay ordered by their first ID.
func (s *Stream) rewind(lastID ID) {
	s.open = nil
	s.unpackAll()
	for n := s.BlockCount(); n > 0 && !s.anyIn(s.block(n-1).Run()); n-- {
		if len(s.fresh) > 0 {
			s.fresh = slices.Delete(s.fresh, len(s.fresh)-1, len(s.fresh))
		} else {
			s.stored = slices.Clip(s.stored[:n-1])
		}
	}
	for _, g := range s.groups {
		s.ahead = true
		s.reordered = s.reordered || g.pending.size > 0 && lastID.Less(g.pending.last()) ||
			g.waiting.size > 0 && lastID.Less(g.waiting.last())
	}
}

// View is a stream's entries at one moment, for one other goroutine to read.
type View struct{ Entries }

// View returns the entries of a run as they are now.
func (s *Stream) View(r Run) *View {
	v := &View{Entries{liveSet: s.cloneLive()}}
	if s.OnDisk(r.From) {
		s.viewed, v.stored, v.packed = true, s.stored, s.packed
	}
	for _, p := range s.fresh {
		if p.Run().within(r).Len() > 0 {
			v.fresh = append(v.fresh, p.snapshot())
		}
	}
	return v
}

// MemoryBytes returns what it takes to read a run from the view: the pages that
// it keeps, and a copy of one block.
func (v *View) MemoryBytes(r Run) (total int) {
	for b := range v.Blocks(r) {
		total = max(total, int(b.Bytes))
	}
	for _, p := range v.fresh {
		total += cap(p.data)
	}
	return total
}

package stream

import (
	"iter"
	"math"
	"slices"
	"sort"
)

// A run of this many small blocks is worth merging. They are merged only when
// none is as large as the rest together, so that an entry is copied a
// logarithmic number of times.
const (
	mergeBlocks     = 8
	smallBlockBytes = PageBytes / 4
)

// Sink is where a checkpoint puts blocks.
type Sink interface {
	// Write stores a page. Cold ones have been on disk before.
	Write(p *Page, cold bool) (Location, error)
	// Read fetches a block to rewrite. It returns nil if the checkpoint has
	// copied enough, or cannot read the block; the block then stays put.
	Read(b *Block) *Page
	// Evicts reports whether a block should leave its segment.
	Evicts(b *Block) bool
}

// edit replaces a stretch of stored blocks, which cover the given ordinals,
// with no more than as many others.
type edit struct {
	ordinals Run
	blocks   []Block
}

// Placement is what Flush decided. It is small, so that a checkpoint can keep one
// for every stream and let the snapshots go.
type Placement struct {
	source    *Stream
	edits     []edit
	written   []Block // the fresh pages that had live entries
	flushedTo uint64
}

// Flush writes the snapshot's fresh pages to the sink. On the way it drops dead
// blocks, merges small ones, and moves those that the sink evicts.
func (snap *Snapshot) Flush(sink Sink) error {
	s := &snap.stream
	s.unpackAll()
	for i := 0; i < len(s.stored); {
		b := &s.stored[i]
		if s.holes != nil && !s.anyIn(b.Run()) {
			snap.edit(b.Run())
			i++
			continue
		}
		n := s.mergeable(i)
		if n == 1 && !sink.Evicts(b) {
			i++
			continue
		}
		if err := snap.rewrite(sink, s.stored[i:i+n]); err != nil {
			return err
		}
		i += n
	}

	for _, p := range s.fresh {
		if !s.anyIn(p.Run()) {
			continue
		}
		b, err := write(sink, p, false)
		if err != nil {
			return err
		}
		snap.written = append(snap.written, b)
	}
	if len(s.fresh) > 0 {
		snap.flushedTo = s.end
	}
	return nil
}

func write(sink Sink, p *Page, cold bool) (b Block, err error) {
	b = p.Block
	b.Location, err = sink.Write(p, cold)
	return b, err
}

func (snap *Snapshot) edit(ordinals Run, blocks ...Block) {
	if n := len(snap.edits) - 1; n >= 0 && snap.edits[n].ordinals.To == ordinals.From {
		last := &snap.edits[n]
		last.ordinals.To, last.blocks = ordinals.To, append(last.blocks, blocks...)
		return
	}
	snap.edits = append(snap.edits, edit{ordinals, blocks})
}

// mergeable returns how many stored blocks, from the i-th on, should become one.
func (e *Entries) mergeable(i int) int {
	first := &e.stored[i]
	if first.Bytes >= smallBlockBytes {
		return 1
	}
	n, total := 1, first.Bytes
	for ; i+n < len(e.stored); n++ {
		prev, b := &e.stored[i+n-1], &e.stored[i+n]
		if b.Start != prev.Run().To || !prev.Last.Less(b.First) || b.Bytes >= smallBlockBytes || !e.anyIn(b.Run()) {
			break
		}
		if total+b.Bytes > PageBytes {
			return n
		}
		total += b.Bytes
	}
	if n < mergeBlocks || total < 2*first.Bytes {
		return 1
	}
	return n
}

// rewrite replaces blocks with one that has no bodies for dead entries.
func (snap *Snapshot) rewrite(sink Sink, blocks []Block) error {
	pages := make([]*Page, len(blocks))
	bytes := 0
	for i := range blocks {
		if pages[i] = sink.Read(&blocks[i]); pages[i] == nil {
			return nil
		}
		bytes += int(blocks[i].Bytes)
	}
	merged := pages[0]
	if len(pages) > 1 || snap.stream.Count(merged.Run()) < int(merged.Bodies) {
		merged = &Page{Block: Block{Start: merged.Start, First: merged.First}, data: make([]byte, 0, bytes)}
		var fields [][]byte
		for _, p := range pages {
			for ordinal := p.Start; ordinal < p.Run().To; ordinal++ {
				if fields = fields[:0]; snap.stream.Has(ordinal) {
					fields = p.Entry(ordinal).Flatten(fields)
				}
				merged.appendWithin(p.ID(ordinal), fields, 0, math.MaxInt)
			}
		}
	}
	b, err := write(sink, merged, true)
	snap.edit(b.Run(), b)
	return err
}

// Stored iterates over the blocks as they stand after Flush, in stretches.
func (snap *Snapshot) Stored() iter.Seq[[]Block] {
	return func(yield func([]Block) bool) {
		rest := snap.stream.stored
		for _, e := range snap.edits {
			if !yield(rest[:startsBefore(rest, e.ordinals.From)]) || !yield(e.blocks) {
				return
			}
			rest = rest[startsBefore(rest, e.ordinals.To):]
		}
		_ = yield(rest) && yield(snap.written)
	}
}

func (snap *Snapshot) blockCount() (n int) {
	for blocks := range snap.Stored() {
		n += len(blocks)
	}
	return n
}

// LiveBytes returns how much of a stored block's size is live entries.
func (snap *Snapshot) LiveBytes(b *Block) int64 { return snap.stream.liveShare(b, b.Size) }

func startsBefore(blocks []Block, ordinal uint64) int {
	return sort.Search(len(blocks), func(i int) bool { return blocks[i].Start >= ordinal })
}

// Install tells the stream where Flush put its blocks, once they can be read
// there. It passes each page that the stream lets go to release, if that is not
// nil. The engine's lock must be held.
func (pl *Placement) Install(release func(Location, *Page)) {
	s, written := pl.source, pl.written
	s.packed = nil // Flush has unpacked it
	if len(pl.edits) > 0 {
		s.splice(pl.edits)
	}
	// With very many small streams, room to grow would be a large part of memory.
	if need := len(s.stored) + len(written); need > cap(s.stored) && need <= 2*mergeBlocks {
		s.stored = append(make([]Block, 0, need), s.stored...)
	}
	flushed := 0
	for ; flushed < len(s.fresh) && s.fresh[flushed].Start < pl.flushedTo; flushed++ {
		p := s.fresh[flushed]
		if written = written[startsBefore(written, p.Start):]; len(written) > 0 && written[0].Start == p.Start {
			s.stored = append(s.stored, written[0])
			if release != nil {
				release(written[0].Location, p)
			}
		}
	}
	if s.fresh = slices.Delete(s.fresh, 0, flushed); len(s.fresh) == 0 {
		s.fresh = nil
	}
}

// splice applies edits to the stored blocks, in one pass. Blocks may have left
// either end since the snapshot; what replaces those alone is dead, and left out.
func (s *Stream) splice(edits []edit) {
	if s.viewed {
		s.stored, s.viewed = slices.Clone(s.stored), false
	}
	kept, rest := s.stored[:0], s.stored
	for _, e := range edits {
		if before := startsBefore(rest, e.ordinals.From); len(kept)+len(rest) == len(s.stored) {
			kept, rest = kept[:len(kept)+before], rest[before:]
		} else {
			kept, rest = append(kept, rest[:before]...), rest[before:]
		}
		rest = rest[startsBefore(rest, e.ordinals.To):]
		for _, b := range e.blocks {
			if s.anyIn(b.Run()) {
				kept = append(kept, b)
			}
		}
	}
	if len(kept)+len(rest) < len(s.stored) {
		s.stored = append(kept, rest...)
	}
}

// Changed reports whether Install has anything to do.
func (pl *Placement) Changed() bool { return len(pl.edits) > 0 || pl.flushedTo > 0 }

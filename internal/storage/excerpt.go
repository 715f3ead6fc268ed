package storage

import (
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/stream"
)

// Outline is a block's outline, and where the bytes that it describes are: in
// the block's segment or, if they are compressed there, in a scratch file.
type Outline struct {
	slices  stream.Outline
	scratch *Scratch
	offset  int64
}

// NewOutline outlines a page that was read from its segment. If it was
// compressed, the page is written to scratch; the result is false if that
// fails, or would take the file past maxBytes.
func NewOutline(p *stream.Page, scratch *Scratch, maxBytes int64) (o Outline, ok bool) {
	if p.Size > p.Bytes {
		o.offset = int64(p.Offset + p.Size - p.Bytes)
	} else if o.offset, ok = scratch.add(p.Data(), maxBytes); ok {
		o.scratch = scratch
	} else {
		return o, false
	}
	o.slices = p.Outline(format.Checksum)
	return o, true
}

// In reports whether the outline's bytes are in this scratch file.
func (o Outline) In(scratch *Scratch) bool { return o.scratch == scratch }

// Stale reports whether the outline's bytes were in an earlier scratch file than this.
func (o Outline) Stale(scratch *Scratch) bool { return o.scratch != nil && o.scratch != scratch }

// MemoryBytes returns the memory that the outline holds, with its place in a Cache.
func (o Outline) MemoryBytes() int64 { return int64(96 + cap(o.slices)) }

// ReadExcerpt makes p the part of a block that a read needs, if the operating
// system has that in memory, and reports whether it did. It never waits for the
// disk. Damage also gives false, and is for ReadBlock to report.
func (s *Store) ReadExcerpt(p *stream.Page, b *stream.Block, o Outline, need stream.Need) bool {
	return o.slices.Excerpt(p, b, need, format.Checksum, func(into []byte, offset int) bool {
		if o.scratch != nil {
			return o.scratch.readCached(into, o.offset+int64(offset))
		}
		return s.segments.readCached(b.Segment, into, o.offset+int64(offset))
	})
}

func (ss *segments) readCached(number uint32, into []byte, offset int64) bool {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.all[number]
	return s != nil && s.file != nil && s.file.ReadCached(into, offset)
}

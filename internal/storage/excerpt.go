package storage

import (
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/stream"
)

// Outline returns the outline of a page, as ReadExcerpt needs it.
func Outline(p *stream.Page) *stream.Outline { return p.Outline(format.Checksum) }

// ReadExcerpt reads part of a block if it is not compressed and the operating
// system has it in memory, and otherwise returns nil. It never waits for the
// disk. Damage also gives nil, and is for ReadBlock to report.
func (s *Store) ReadExcerpt(b *stream.Block, o *stream.Outline, need stream.Run, spare []byte) *stream.Page {
	s.segments.mu.Lock()
	defer s.segments.mu.Unlock()
	seg := s.segments.all[b.Segment]
	if seg == nil || seg.file == nil || b.Size <= b.Bytes {
		return nil
	}
	entriesAt := int64(b.Offset + b.Size - b.Bytes)
	return o.Excerpt(need, spare, format.Checksum, func(into []byte, offset int) bool {
		return seg.file.ReadCached(into, entriesAt+int64(offset))
	})
}

package storage

import (
	"sync"

	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
)

// Blocks that lie side by side for at least this long are read in one go, past
// the page cache: filling it costs more than the read, and a scan gains nothing.
const (
	minStretchBytes = 64 << 10
	maxStretchBytes = 1 << 20
)

var stretchBuffers = sync.Pool{New: func() any { return new(vfs.Aligned(maxStretchBytes + 2*vfs.PageBytes)) }}

// ReadBlocks reads blocks whose segments are pinned. With an error, it returns
// the pages before the one that failed.
func (s *Store) ReadBlocks(blocks []stream.Block) (pages []*stream.Page, err error) {
	for len(blocks) > 0 && err == nil {
		first, n, size := &blocks[0], 1, blocks[0].Size
		for ; n < len(blocks) && blocks[n].Segment == first.Segment && blocks[n].Offset == first.Offset+size && size+blocks[n].Size <= maxStretchBytes; n++ {
			size += blocks[n].Size
		}
		pages, err = s.readStretch(blocks[:n], int64(size), pages)
		blocks = blocks[n:]
	}
	return pages, err
}

func (s *Store) readStretch(blocks []stream.Block, size int64, pages []*stream.Page) ([]*stream.Page, error) {
	f, done, err := s.segments.open(blocks[0].Segment)
	if err != nil {
		return pages, err
	}
	defer done()
	if len(blocks) > 1 && size >= minStretchBytes {
		buf := stretchBuffers.Get().(*[]byte)
		defer stretchBuffers.Put(buf)
		start := int64(blocks[0].Offset) / vfs.PageBytes * vfs.PageBytes
		// What this fails to read is read again below, which reports any error.
		n, _ := f.ReadDirect((*buf)[:vfs.RoundUp(int64(blocks[0].Offset)+size, vfs.PageBytes)-start], start)
		windowed := *f
		windowed.File, f = window{f.File, (*buf)[:n], start}, &windowed
	}
	for i := range blocks {
		p, err := ReadBlockFrom(f, &blocks[i])
		if err != nil {
			return pages, err
		}
		pages = append(pages, p)
	}
	return pages, nil
}

// window is a file with part of it already in memory.
type window struct {
	vfs.File
	data   []byte
	offset int64
}

func (w window) ReadAt(p []byte, offset int64) (int, error) {
	if from := offset - w.offset; from >= 0 && from+int64(len(p)) <= int64(len(w.data)) {
		return copy(p, w.data[from:]), nil
	}
	return w.File.ReadAt(p, offset)
}

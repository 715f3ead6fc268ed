package stream

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/weir/weir/internal/codec"
)

// maxExportBytes bounds a copy of a stream, which passes whole through memory and the log.
const maxExportBytes = 64 << 20

// Export writes the changes that build a copy of the stream from New. The copy
// shares no block with it.
func (s *Stream) Export(l Loader, w *codec.Writer) (err error) {
	size := s.MemoryBytes()
	for i := range s.BlockCount() {
		size += int64(s.block(i).Bytes)
	}
	if size > maxExportBytes {
		return fmt.Errorf("a stream of more than %d MiB cannot be copied by one command", maxExportBytes>>20)
	}
	next := func() *codec.Writer { return w }
	s.saveHead(next, 0)
	for i := range s.BlockCount() {
		if !s.anyIn(s.block(i).Run()) {
			continue
		}
		p, loadErr := s.page(l, i, Need{Run: s.block(i).Run()})
		if err = cmp.Or(err, loadErr); err == nil {
			restorePage{p}.encode(w)
		}
	}
	s.saveExtras(next)
	return err
}

// restorePage adds a page that takes no more entries.
type restorePage struct{ page *Page }

func (c restorePage) encode(w *codec.Writer) {
	c.page.Encode(w.Uint(tagRestorePage), &Block{})
	w.Bytes(c.page.data)
}

func decodeRestorePage(r *codec.Reader) Change {
	p, err := OpenPage(DecodeBlock(r, &Block{}), bytes.Clone(r.Bytes()))
	if err != nil {
		r.Fail()
	}
	return restorePage{p}
}

func (c restorePage) apply(s *Stream) { s.fresh = append(s.fresh, c.page) }

package engine

import (
	"io"
	"iter"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/stream"
)

const (
	// A range in blocks of more than this is rendered as the client reads it,
	// a piece of about the lesser size at a time.
	maxRenderedBytes = 1 << 20
	pieceBytes       = 256 << 10

	// A value of this size is not worth copying into a reply.
	minSharedBytes = 128 << 10

	// A script gets its replies whole, so it cannot read a range beyond this.
	maxScriptRangeBytes = 256 << 20
)

func segmentsOf(blocks iter.Seq[*stream.Block]) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		blocks(func(b *stream.Block) bool { return yield(b.Segment) })
	}
}

// Entries writes the live entries of a run, without an array header. A large
// run is left to the connection to render as the client reads, so it costs
// neither memory nor the engine's time.
func (c *Call) Entries(s *stream.Stream, run stream.Run, backward bool) error {
	switch {
	case run.Len() <= 1 || s.Fit(run, maxRenderedBytes, backward) == run:
	case c.context != fromScript:
		view := s.View(run)
		source := &rangeSource{view: view, store: c.engine.store, run: run, backward: backward}
		source.unpin = c.engine.store.Pin(segmentsOf(view.Blocks(run)))
		c.replyFrom(source, view.MemoryBytes(run))
		return nil
	case s.Fit(run, maxScriptRangeBytes, backward) != run:
		return Errorf("ERR a script cannot read more than %d bytes of entries at once: give a COUNT", maxScriptRangeBytes)
	}
	return s.Visit(c, run, backward, func(p *stream.Page, run stream.Run) {
		if p.Count == 1 && p.Bytes >= minSharedBytes && c.context != fromScript {
			c.largeEntry(p.Entry(run.From))
		} else {
			c.Buf = c.Buffers.Renderer.AppendRun(c.Buf, p, run, backward)
		}
	})
}

// largeEntry writes an entry whose large values go to the socket straight from their page.
func (c *Call) largeEntry(e stream.Entry) {
	c.Array(2)
	c.Buf = c.Buffers.Renderer.AppendID(c.Buf, e.ID)
	c.Array(2 * e.Pairs)
	for name, value := range e.Fields() {
		if c.Bulk(name); len(value) < minSharedBytes {
			c.Bulk(value)
			continue
		}
		c.Buf = resp.AppendHeader(c.Buf, '$', len(value))
		c.Client.out.insert(Part{Data: value[:len(value):len(value)]})
		c.Buf = append(c.Buf, "\r\n"...)
	}
}

// rangeSource renders a range of a stream as it was when the command ran. It
// goes around the cache, which a long scan would only flush.
type rangeSource struct {
	view     *stream.View
	store    *storage.Store
	run      stream.Run // what is left
	backward bool
	unpin    func()
	renderer stream.Renderer
}

func (r *rangeSource) Load(b *stream.Block, _ stream.Need) (*stream.Page, error) {
	return r.store.ReadBlock(b)
}

func (r *rangeSource) Close() { r.unpin() }

func (r *rangeSource) Next(buf []byte) ([]byte, error) {
	piece := r.view.Fit(r.run, pieceBytes, r.backward)
	err := r.view.Visit(r, piece, r.backward, func(p *stream.Page, run stream.Run) {
		buf = r.renderer.AppendRun(buf, p, run, r.backward)
	})
	switch {
	case err != nil:
		// The array's length has gone out, so the error takes an entry's place.
		return append(append(append(buf, "-ERR "...), err.Error()...), "\r\n"...), err
	case piece == r.run:
		return buf, io.EOF
	case r.backward:
		r.run.To = piece.From
	default:
		r.run.From = piece.To
	}
	return buf, nil
}

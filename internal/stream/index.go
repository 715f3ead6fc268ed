package stream

import (
	"bytes"
	"slices"
	"sort"
	"sync"

	"github.com/weir/weir/internal/codec"
)

// A stretch of at least this many blocks is saved packed.
const minPackedBlocks = 16

// packedIndex is the stretches of Entries.stored that a restart has left
// encoded, so that its time hardly grows with the stream. Each is decoded in
// place when first looked at, by whichever goroutine that is. Until all have
// been, stored may lose blocks at its front, and must not otherwise move.
type packedIndex struct {
	capacity  int // of stored, before it lost any
	stretches []packedStretch
}

type packedStretch struct {
	from, to int
	unpack   func()
}

// unpack makes the i-th stored block ready to read.
func (e *Entries) unpack(i int) {
	list := e.packed.stretches
	i += e.packed.capacity - cap(e.stored)
	if at := sort.Search(len(list), func(at int) bool { return i < list[at].to }); at < len(list) && list[at].from <= i {
		list[at].unpack()
	}
}

func (e *Entries) unpackAll() {
	if e.packed != nil {
		for _, stretch := range e.packed.stretches {
			stretch.unpack()
		}
	}
	e.packed = nil
}

// extendStored makes room for n more stored blocks, and returns it.
func (e *Entries) extendStored(n int) []Block {
	from := len(e.stored)
	if from+n > cap(e.stored) {
		e.unpackAll()
	}
	e.stored = slices.Grow(e.stored, n)[:from+n]
	return e.stored[from:]
}

// restoreBlocks adds to a stream's index. It occurs only in checkpoints.
type restoreBlocks []Block

func (c restoreBlocks) encode(w *codec.Writer) {
	if len(c) < minPackedBlocks {
		encodeBlocks(w.Uint(tagRestoreBlocks).Len(len(c)), c)
		return
	}
	packed := codec.Writer{Buf: make([]byte, 0, 24*len(c))}
	encodeBlocks(&packed, c)
	restorePacked{len(c), packed.Buf}.encode(w)
}

func decodeRestoreBlocks(r *codec.Reader) Change {
	c := make(restoreBlocks, r.Len())
	decodeBlocks(r, c)
	return c
}

func (c restoreBlocks) apply(s *Stream) { copy(s.extendStored(len(c)), c) }

// restorePacked is restoreBlocks in a form that can be stepped over.
type restorePacked struct {
	count  int
	blocks []byte
}

func (c restorePacked) encode(w *codec.Writer) { w.Uint(tagRestorePacked).Len(c.count).Bytes(c.blocks) }

func decodeRestorePacked(r *codec.Reader) Change {
	const uintsPerBlock = 11
	c := restorePacked{r.Len(), r.Bytes()}
	if codec.CountUints(c.blocks) != c.count*uintsPerBlock {
		r.Fail()
	}
	return c
}

func (c restorePacked) apply(s *Stream) {
	into, r := s.extendStored(c.count), codec.Reader{Buf: bytes.Clone(c.blocks)}
	if s.packed == nil {
		s.packed = &packedIndex{capacity: cap(s.stored)}
	}
	to := s.packed.capacity - cap(s.stored) + len(s.stored)
	s.packed.stretches = append(s.packed.stretches, packedStretch{to - c.count, to, sync.OnceFunc(func() { decodeBlocks(&r, into) })})
}

func encodeBlocks(w *codec.Writer, blocks []Block) {
	prev := &Block{}
	for i := range blocks {
		b := &blocks[i]
		b.Encode(w, prev)
		w.Int(int64(b.Segment) - int64(prev.Segment)).Int(int64(b.Offset) - int64(prev.Offset+prev.Size)).Uint(uint64(b.Size))
		prev = b
	}
}

func decodeBlocks(r *codec.Reader, into []Block) {
	prev := &Block{}
	for i := range into {
		b := &into[i]
		*b = DecodeBlock(r, prev)
		b.Location = Location{prev.Segment + uint32(r.Int()), prev.Offset + prev.Size + uint32(r.Int()), uint32(r.Uint())}
		prev = b
	}
}

// Encode writes all of a block but its location, as a step from prev.
func (b *Block) Encode(w *codec.Writer, prev *Block) {
	b.First.encode(w.Uint(b.Start-prev.Run().To), prev.Last)
	b.Last.encode(w, b.First)
	w.Uint(uint64(b.Count)).Uint(uint64(b.Count - b.Bodies)).Uint(uint64(b.Bytes))
}

// DecodeBlock reads what Encode wrote.
func DecodeBlock(r *codec.Reader, prev *Block) Block {
	b := Block{Start: prev.Run().To + r.Uint(), First: decodeID(r, prev.Last)}
	b.Last, b.Count = decodeID(r, b.First), uint32(r.Uint())
	b.Bodies, b.Bytes = b.Count-uint32(r.Uint()), uint32(r.Uint())
	return b
}

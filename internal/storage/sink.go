package storage

import (
	"errors"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/stream"
)

const (
	maxSegmentBytes = 64 << 20

	// Of the blocks that are written raw, one in this many is compressed as a
	// trial, to learn whether the segment is worth coming back to.
	trialEvery = 256

	minCompressedBytes = 128
)

// sink implements stream.Sink for one checkpoint. Blocks that have already
// outlived a checkpoint go to segments of their own, away from the short-lived.
type sink struct {
	store     *Store
	options   CheckpointOptions
	key       *keyspace.Frozen
	byNumber  map[uint32]*segment
	recent    *segment
	hot, cold segmentWriter
	written   []*segment
	copyBytes int64 // how much more may be copied
	damage    error

	head       codec.Writer
	compressed []byte
}

type segmentWriter struct {
	*format.FrameWriter
	segment *segment

	blocks                int
	triedBytes, keptBytes int
}

func (k *sink) segment(number uint32) *segment {
	if k.recent == nil || k.recent.Number != number {
		k.recent = k.byNumber[number]
	}
	return k.recent
}

func (k *sink) Evicts(b *stream.Block) bool {
	return k.options.Foreign != nil || k.segment(b.Segment).evict
}

func (k *sink) Read(b *stream.Block) *stream.Page {
	if read := k.options.Foreign; read != nil {
		var p *stream.Page
		if k.damage == nil {
			p, k.damage = read(b)
		}
		return p
	}
	s := k.segment(b.Segment)
	if s.unreadable || k.copyBytes <= 0 || k.options.Quiet && k.options.Hurry() {
		return nil
	}
	p, err := k.store.ReadBlock(b)
	if err != nil {
		s.unreadable, k.damage = true, errors.Join(k.damage, err)
		return nil
	}
	k.copyBytes -= int64(b.Bytes)
	return p
}

func (k *sink) Write(p *stream.Page, cold bool) (stream.Location, error) {
	w, buffer := &k.hot, 1
	if cold {
		w, buffer = &k.cold, 2
	}
	if w.FrameWriter != nil && w.Offset() >= maxSegmentBytes {
		if err := w.finish(); err != nil {
			return stream.Location{}, err
		}
	}
	if w.FrameWriter == nil {
		if err := k.start(w, k.store.buffer(buffer)); err != nil {
			return stream.Location{}, err
		}
	}

	// Under load only what is known to be both long-lived and compressible is compressed.
	data, encoding := p.Data(), uint64(encodingRaw)
	compress := k.options.Quiet && !k.options.Hurry() || cold && k.recent.evict && k.recent.age > longLivedCheckpoints
	w.segment.Packed = w.segment.Packed && compress
	if w.blocks++; len(data) >= minCompressedBytes && (compress || w.blocks%trialEvery == 1) {
		k.compressed = compressor().EncodeAll(data, k.compressed[:0])
		w.triedBytes += len(data)
		if worthwhile(len(k.compressed), len(data)) {
			data, encoding = k.compressed, encodingZstd
		}
		w.keptBytes += len(data)
	}

	k.head.Buf = k.head.Buf[:0]
	p.Encode(k.head.Uint(encoding).Len(k.key.DB).String(k.key.Name), &stream.Block{})
	offset := w.Offset()
	err := w.Write(k.head.Buf, data)
	return stream.Location{Segment: w.segment.Number, Offset: uint32(offset), Size: uint32(w.Offset() - offset)}, err
}

// worthwhile reports whether compression saves enough to pay for itself on each read.
func worthwhile(compressedBytes, rawBytes int) bool { return compressedBytes < rawBytes-rawBytes/5 }

func (k *sink) start(w *segmentWriter, buf []byte) error {
	ss := k.store.segments
	ss.newest++
	s := &segment{SegmentInfo: SegmentInfo{Number: ss.newest, Packed: true}}
	k.written, k.byNumber[s.Number] = append(k.written, s), s
	frames, err := format.Segment.Create(ss.dir, format.Segment.Name(s.Number), s.Number, buf)
	*w = segmentWriter{FrameWriter: frames, segment: s}
	return err
}

func (w *segmentWriter) finish() error {
	frames := w.FrameWriter
	if w.FrameWriter = nil; frames == nil {
		return nil
	}
	w.segment.Bytes = frames.Offset()
	w.segment.Packed = w.segment.Packed || !worthwhile(w.keptBytes, w.triedBytes)
	return frames.Finish()
}

// discard removes what an abandoned checkpoint has written.
func (k *sink) discard() (err error) {
	for _, w := range []*segmentWriter{&k.hot, &k.cold} {
		if w.FrameWriter != nil {
			err = errors.Join(err, w.Close())
		}
	}
	for _, s := range k.written {
		err = errors.Join(err, removeIfPresent(k.store.dir, format.Segment.Name(s.Number)))
	}
	return err
}

package storage

import (
	"errors"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/stream"
)

// A segment is one frame for each block:
//
//	encoding | database | key | block | entries
//
// The checkpoint is the index to them. Each repeats its description, and the
// key it had when written, for checking and for salvage.
const (
	encodingRaw  = 0
	encodingZstd = 1
)

// maxExpansion is the most that zstd can achieve: 128 KiB from four bytes.
const maxExpansion = 1 << 15

// Frames have checksums of their own, so the compressor adds none.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(64<<10), zstd.WithLowerEncoderMem(true), zstd.WithAllLitEntropyCompression(true))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
		return d
	})
)

// StoredBlock is the contents of one frame of a segment.
type StoredBlock struct {
	DB   int
	Key  []byte
	Page *stream.Page
}

// DecodeBlock reads a frame of a segment.
func DecodeBlock(frame []byte) (StoredBlock, error) {
	r := codec.Reader{Buf: frame}
	encoding := r.Uint()
	stored := StoredBlock{DB: int(r.Uint()), Key: r.Bytes()}
	block := stream.DecodeBlock(&r, &stream.Block{})
	data, err := r.Buf, r.Err
	switch {
	case err != nil, encoding == encodingRaw:
	case int64(block.Bytes) > maxExpansion*int64(len(data)):
		err = codec.ErrMalformed
	case encoding == encodingZstd:
		// The slack lets the decoder take its fast path.
		data, err = decompressor().DecodeAll(data, slices.Grow([]byte(nil), int(block.Bytes)+64))
	default:
		err = errors.New("unknown block encoding")
	}
	if err == nil {
		stored.Page, err = stream.OpenPage(block, data)
	}
	return stored, err
}

// ReadBlock reads a block from its segment, which must be pinned.
func (s *Store) ReadBlock(b *stream.Block) (*stream.Page, error) {
	f, done, err := s.segments.open(b.Segment)
	if err != nil {
		return nil, err
	}
	defer done()
	return ReadBlockFrom(f, b)
}

// ReadBlockFrom reads a block from the open file of its segment.
func ReadBlockFrom(f *format.File, b *stream.Block) (*stream.Page, error) {
	frame, err := f.ReadFrame(int64(b.Offset), int(b.Size))
	if err != nil {
		return nil, err
	}
	stored, err := DecodeBlock(frame)
	if err == nil {
		if stored.Page.Location = b.Location; stored.Page.Block != *b {
			err = errors.New("the block is not the one that the checkpoint describes")
		}
	}
	if err != nil {
		return nil, f.Damage(int64(b.Offset), err.Error())
	}
	return stored.Page, nil
}

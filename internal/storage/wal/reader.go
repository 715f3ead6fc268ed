package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

const readBytes = 256 << 10

// Reader reads batches in order. It changes nothing on disk.
type Reader struct {
	dir   vfs.FS
	next  Position
	file  *format.File
	links []Position // where each file read so far was left
	data  []byte

	window       []byte
	windowOffset int64
}

// NewReader reads the log from a position.
func NewReader(dir vfs.FS, from Position) (*Reader, error) {
	f, err := format.Log.Open(dir, from.File)
	if err != nil {
		return nil, err
	}
	return &Reader{dir: dir, next: from, file: f}, nil
}

// Close closes the file being read.
func (r *Reader) Close() error { return r.file.Close() }

// Position returns the position of the next batch.
func (r *Reader) Position() Position { return r.next }

// Next returns the next batch, whose data holds until the next call. It
// reports false where the log stops, cleanly or at a torn batch.
func (r *Reader) Next() (Batch, bool, error) {
	for {
		batch, kind, end, err := r.read()
		if err != nil || end == 0 {
			return Batch{}, false, err
		}
		if batch.Control = kind == kindControl; kind == kindData || batch.Control {
			r.next.Index, r.next.Offset = r.next.Index+1, end
			return batch, true, nil
		}
		if kind != kindLink || len(batch.Data) != 4 {
			return Batch{}, false, r.file.Damage(r.next.Offset, "unknown kind of batch")
		}
		if slices.Contains(r.links, r.next) {
			return Batch{}, false, r.file.Damage(r.next.Offset, "the log's files link in a circle")
		}
		next, err := format.Log.Open(r.dir, binary.LittleEndian.Uint32(batch.Data))
		if err != nil {
			return Batch{}, false, err
		}
		err = r.file.Close()
		r.links = append(r.links, r.next)
		r.file, r.window = next, r.window[:0]
		r.next.File, r.next.Offset = next.Number, firstOffset
		if err != nil {
			return Batch{}, false, err
		}
	}
}

// read returns the batch at r.next and where it ends, or an end of zero.
func (r *Reader) read() (b Batch, kind byte, end int64, err error) {
	r.data = r.data[:0]
	size, used := int64(0), r.next.Offset+sectorBytes
	for offset := r.next.Offset; offset < used; offset += sectorBytes {
		s, err := r.sector(offset)
		if err != nil {
			return b, 0, 0, err
		}
		if !s.valid(offset) && !s.blank() {
			return b, 0, 0, r.file.Damage(offset, "bad checksum")
		}
		if s.index() != r.next.Index {
			return b, 0, 0, nil
		}
		r.data = append(r.data, s[sectorPrefix:]...)
		if offset == r.next.Offset {
			size = int64(min(binary.LittleEndian.Uint64(r.data), uint64(r.file.Bytes)))
			used = offset + spanBytes(size)
		}
	}
	b = Batch{Position: r.next, Term: binary.LittleEndian.Uint64(r.data[8:]), Data: r.data[batchPrefix:][:size]}
	return b, r.data[16], used + int64(r.data[17])*sectorBytes, nil
}

func (r *Reader) sector(offset int64) (sector, error) {
	if offset < firstOffset || offset+sectorBytes > r.file.Bytes {
		return nil, r.file.Damage(offset, "a batch runs past the end of the file")
	}
	if offset < r.windowOffset || offset >= r.windowOffset+int64(len(r.window)) {
		size := int(min(readBytes, r.file.Bytes-offset))
		r.window, r.windowOffset = slices.Grow(r.window[:0], size)[:size], offset
		if err := r.file.Read(r.window, offset); err != nil {
			r.window = r.window[:0]
			return nil, err
		}
	}
	return r.window[offset-r.windowOffset:][:sectorBytes], nil
}

// VerifyEnd is called once Next has reported false. It makes sure that the log
// really ends there: that nothing further on says the missing batch had been
// synced. It returns the offset where the remains of torn writes end.
func (r *Reader) VerifyEnd() (remainsEnd int64, err error) {
	lost := r.file.Damage(r.next.Offset, fmt.Sprintf("batch %d is missing, but later ones are there", r.next.Index))
	remainsEnd = r.next.Offset
	for offset := r.next.Offset; offset < r.file.Bytes; offset += sectorBytes {
		s, err := r.sector(offset)
		switch {
		case err != nil:
			return 0, err
		case s.index() < r.next.Index:
		case s.valid(offset) && s.synced() >= r.next.Index:
			return 0, lost
		default:
			remainsEnd = offset + sectorBytes
		}
	}
	// A file is written to only once the link to it is synced.
	numbers, err := format.Log.Numbers(r.dir)
	for _, number := range numbers {
		first, err := firstIndex(r.dir, number)
		if err != nil {
			return 0, err
		}
		if number != r.next.File && first >= r.next.Index {
			return 0, lost
		}
	}
	return remainsEnd, err
}

// firstIndex returns the index of the batch that opens a file, or zero. A link
// bears the index of a batch that may never have been written, so it counts as
// the one before.
func firstIndex(dir vfs.FS, number uint32) (uint64, error) {
	f, err := dir.Open(format.Log.Name(number))
	if err != nil {
		return 0, err
	}
	s := make(sector, sectorBytes)
	err = (&format.File{File: f}).Read(s, firstOffset)
	if _, unfinished := errors.AsType[*format.Damage](err); unfinished || err == nil && !s.valid(firstOffset) {
		return 0, f.Close()
	}
	index := s.index()
	if s[sectorPrefix+16] == kindLink {
		index--
	}
	return index, errors.Join(err, f.Close())
}

// Unused reports whether the directory holds no log, or one with no batch.
func Unused(dir vfs.FS) (bool, error) {
	numbers, err := format.Log.Numbers(dir)
	if err != nil || len(numbers) == 0 {
		return true, err
	}
	first, err := firstIndex(dir, numbers[0])
	return len(numbers) == 1 && numbers[0] == Start.File && first == 0, err
}

package wal

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

// Scan returns every whole batch from an index on, in order, for salvage. It
// relies on no header and no link, so the result may have gaps.
func Scan(dir vfs.FS, fromIndex uint64) (batches []Batch, err error) {
	numbers, err := format.Log.Numbers(dir)
	if err != nil {
		return nil, err
	}
	for _, number := range numbers {
		f, err := format.Log.OpenUnchecked(dir, number)
		if err != nil {
			return nil, err
		}
		found, err := scanFile(f, fromIndex)
		if err = errors.Join(err, f.Close()); err != nil {
			return nil, err
		}
		batches = append(batches, found...)
	}
	slices.SortFunc(batches, func(a, b Batch) int { return cmp.Compare(a.Index, b.Index) })
	return slices.CompactFunc(batches, func(a, b Batch) bool { return a.Index == b.Index }), nil
}

// scanFile takes a stretch of valid sectors with one index for a batch if it is
// just as long as its first sector says.
func scanFile(f *format.File, fromIndex uint64) (batches []Batch, err error) {
	r := Reader{file: f}
	var at Position
	var data []byte
	finish := func() {
		if len(data) == 0 {
			return
		}
		size, kind := binary.LittleEndian.Uint64(data), data[16]
		whole := size <= uint64(len(data)) && spanBytes(int64(size))/sectorBytes == int64(len(data)/payloadBytes)
		if whole && (kind == kindData || kind == kindControl) {
			batches = append(batches, Batch{at, binary.LittleEndian.Uint64(data[8:]), kind == kindControl, data[batchPrefix:][:size]})
		}
		data = nil
	}
	for offset := int64(firstOffset); offset+sectorBytes <= f.Bytes; offset += sectorBytes {
		s, err := r.sector(offset)
		if err != nil {
			return nil, err
		}
		if s.index() < fromIndex || !s.valid(offset) {
			finish()
			continue
		}
		if s.index() != at.Index || data == nil {
			finish()
			at = Position{s.index(), f.Number, offset}
		}
		data = append(data, s[sectorPrefix:]...)
	}
	finish()
	return batches, nil
}

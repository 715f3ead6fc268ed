package wal

import (
	"errors"
	"slices"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

// Open passes each batch from a position onward to replay, and returns the log
// ready to append. Whatever it replayed is on disk by then. New files get the
// given size, a multiple of the page size.
func Open(dir vfs.FS, from Position, fileBytes int64, replay func(Batch) error) (_ *Log, err error) {
	r, err := NewReader(dir, from)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if err := r.Each(replay); err != nil {
		return nil, err
	}
	remainsEnd, err := r.VerifyEnd()
	if err != nil {
		return nil, err
	}

	l := &Log{dir: dir, fileBytes: fileBytes, buf: vfs.Aligned(bufferBytes)}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	for _, at := range append(r.links, r.next) {
		f, err := format.Log.Open(dir, at.File)
		if err != nil {
			return nil, err
		}
		l.tail = &file{File: f}
		l.chain = append(l.chain, l.tail)
		l.bytes.Add(f.Bytes)
		// The process may have died between a link's write and its sync.
		if at != r.next {
			if err := f.Sync(); err != nil {
				return nil, err
			}
		}
	}
	// Remains left in place could pass for part of the batch written over them.
	if err := l.erase(r.next, remainsEnd); err != nil {
		return nil, err
	}
	return l, l.removeUnchained()
}

// Each passes the remaining batches to visit.
func (r *Reader) Each(visit func(Batch) error) error {
	for {
		batch, ok, err := r.Next()
		if !ok {
			return err
		}
		if err := visit(batch); err != nil {
			return err
		}
	}
}

// erase makes from, which is in the tail file, the end of the log.
func (l *Log) erase(from Position, endOffset int64) error {
	for offset := from.Offset; offset < endOffset; offset += bufferBytes {
		if _, err := l.tail.WriteAt(zeros()[:min(endOffset-offset, bufferBytes)], offset); err != nil {
			return err
		}
	}
	l.end = from
	l.written.Store(from.Index - 1)
	l.synced.Store(from.Index - 1)
	return l.tail.Sync()
}

func (l *Log) removeUnchained() error {
	numbers, err := format.Log.Numbers(l.dir)
	for _, number := range numbers {
		l.newest = max(l.newest, number)
		if !slices.ContainsFunc(l.chain, func(f *file) bool { return f.Number == number }) {
			err = errors.Join(err, l.dir.Remove(format.Log.Name(number)))
		}
	}
	return err
}

// Cut removes the batch at a position and all after it. It erases them last
// first, so that a crash midway leaves a shorter log and no hole.
func (l *Log) Cut(from Position) error {
	r, err := NewReader(l.dir, from)
	if err != nil {
		return err
	}
	defer r.Close()
	var starts []Position
	for r.next.Index < l.end.Index {
		batch, ok, err := r.Next()
		if err != nil {
			return err
		}
		if !ok {
			return r.file.Damage(r.next.Offset, "a batch is missing")
		}
		starts, r.links = append(append(starts, r.links...), batch.Position), nil
	}
	// The log may end with a link, to a file that has no batch.
	if r.next.File != l.end.File {
		if _, _, err := r.Next(); err != nil {
			return err
		}
		starts = append(starts, r.links...)
	}
	for _, start := range slices.Backward(starts) {
		end := l.end.Offset
		if start.File != l.end.File {
			l.mu.Lock()
			l.spares, l.chain = append(l.spares, l.tail), l.chain[:len(l.chain)-1]
			l.tail = l.chain[len(l.chain)-1]
			l.mu.Unlock()
			end = start.Offset + sectorBytes
		}
		if err := l.erase(start, end); err != nil {
			return err
		}
	}
	return nil
}

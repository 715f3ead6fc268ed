// Package wal is the write-ahead log: numbered batches, each of which survives
// a crash whole or not at all.
//
// The log is a chain of fixed-size files. Each ends with a link to the next,
// so a missing file is noticed, and files that a checkpoint has freed are
// written over, which is cheaper to sync than new space.
//
// One goroutine appends and cuts. Sync, Release and Bytes may run beside it.
// After any error the log must not be written again.
package wal

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

const bufferBytes = 1 << 20

var zeros = sync.OnceValue(func() []byte { return vfs.Aligned(bufferBytes) })

// Position is the place where the batch with the given index begins.
type Position struct {
	Index  uint64
	File   uint32
	Offset int64
}

// Start is the position of a new log's first batch.
var Start = Position{Index: 1, File: 1, Offset: firstOffset}

// Batch is one atomic record.
type Batch struct {
	Position
	Term    uint64
	Control bool // it is about the members of a cluster, and holds no effects
	Data    []byte
}

// Log is an open log.
type Log struct {
	dir       vfs.FS
	fileBytes int64
	buf       []byte
	end       Position
	written   atomic.Uint64 // the last batch handed to the operating system
	synced    atomic.Uint64 // the last batch known to be on disk
	bytes     atomic.Int64

	// syncing keeps Release from closing a file under Sync.
	syncing sync.RWMutex

	mu     sync.Mutex
	chain  []*file // oldest first; the last is tail
	spares []*file
	tail   *file
	newest uint32
}

type file struct {
	*format.File
	filledBytes int64 // how much of the file has had blocks allocated
}

// Create makes an empty log that begins at the given position.
func Create(dir vfs.FS, at Position, fileBytes int64) error {
	f, err := createFile(dir, at.File, max(fileBytes, vfs.RoundUp(at.Offset, vfs.PageBytes)+vfs.PageBytes))
	if err != nil {
		return err
	}
	return f.Close()
}

func createFile(dir vfs.FS, number uint32, size int64) (*file, error) {
	name := format.Log.Name(number)
	f, err := dir.Create(name)
	if err != nil {
		return nil, err
	}
	if _, err = f.WriteAt(format.Log.Header(number, size), 0); err == nil {
		err = f.Truncate(size)
	}
	if err == nil {
		err = f.Sync()
	}
	if err == nil {
		err = dir.SyncDir()
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &file{File: &format.File{File: f, Name: name, Number: number, Bytes: size}}, nil
}

// End returns the position of the next batch.
func (l *Log) End() Position { return l.end }

// Bytes returns the total size of the log's files.
func (l *Log) Bytes() int64 { return l.bytes.Load() }

// Append adds a batch, whose position it ignores. If durable is set it returns once the batch is on
// disk; otherwise the batch outlives the process, but needs Sync to outlive
// the machine.
func (l *Log) Append(b Batch, durable bool) error {
	kind := byte(kindData)
	if b.Control {
		kind = kindControl
	}
	// The last page of a file is kept for its link.
	need := vfs.RoundUp(spanBytes(int64(len(b.Data))), vfs.PageBytes) + vfs.PageBytes
	if l.end.Offset+need > l.tail.Bytes {
		if err := l.roll(firstOffset + need); err != nil {
			return err
		}
	}
	if err := l.write(kind, b.Term, b.Data, durable); err != nil {
		return err
	}
	l.written.Store(l.end.Index)
	l.end.Index++
	if durable {
		return l.Sync()
	}
	return nil
}

// write lays a batch out in sectors at the end of the log. A durable batch is
// padded to a page boundary, so that no later write touches its pages.
func (l *Log) write(kind byte, term uint64, data []byte, durable bool) error {
	used := l.end.Offset + spanBytes(int64(len(data)))
	end := used
	if durable {
		end = vfs.RoundUp(used, vfs.PageBytes)
		if err := l.tail.fillPast(end); err != nil {
			return err
		}
	}
	var prefix [batchPrefix]byte
	binary.LittleEndian.PutUint64(prefix[:], uint64(len(data)))
	binary.LittleEndian.PutUint64(prefix[8:], term)
	prefix[16], prefix[17] = kind, byte((end-used)/sectorBytes)
	head, synced := prefix[:], l.synced.Load()

	for l.end.Offset < end {
		buf := l.buf[:min(end-l.end.Offset, bufferBytes)]
		at := 0
		for ; at < len(buf) && l.end.Offset+int64(at) < used; at += sectorBytes {
			s := sector(buf[at : at+sectorBytes])
			payload := s[sectorPrefix+copy(s[sectorPrefix:], head):]
			n := copy(payload, data)
			clear(payload[n:])
			head, data = nil, data[n:]
			s.seal(l.end.Offset+int64(at), l.end.Index, synced)
		}
		clear(buf[at:])
		var err error
		if durable {
			err = l.tail.WriteDirect(buf, l.end.Offset)
		} else {
			_, err = l.tail.WriteAt(buf, l.end.Offset)
		}
		if err != nil {
			return err
		}
		l.end.Offset += int64(len(buf))
	}
	return nil
}

// fillPast writes zeros ahead of a new file's end, so that most syncs find
// their blocks allocated and need no journal commit.
func (f *file) fillPast(end int64) error {
	if end <= f.filledBytes {
		return nil
	}
	f.filledBytes = min(end+min(4*end, bufferBytes), f.Bytes)
	return f.WriteDirect(zeros()[:f.filledBytes-end], end)
}

// roll moves on to a file of at least the given size.
func (l *Log) roll(minBytes int64) error {
	next, err := l.nextFile(minBytes)
	if err != nil {
		return err
	}
	err = l.write(kindLink, 0, binary.LittleEndian.AppendUint32(nil, next.Number), l.end.Offset%vfs.PageBytes == 0)
	if err == nil {
		err = l.tail.Sync()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chain, l.tail = append(l.chain, next), next
	l.end.File, l.end.Offset = next.Number, firstOffset
	return err
}

func (l *Log) nextFile(minBytes int64) (*file, error) {
	l.mu.Lock()
	if n := len(l.spares) - 1; n >= 0 && l.spares[n].Bytes >= minBytes {
		defer l.mu.Unlock()
		spare := l.spares[n]
		l.spares = l.spares[:n]
		return spare, nil
	}
	l.mu.Unlock()
	l.newest++
	f, err := createFile(l.dir, l.newest, max(l.fileBytes, minBytes))
	if err == nil {
		l.bytes.Add(f.Bytes)
	}
	return f, err
}

// Sync puts every appended batch on disk.
func (l *Log) Sync() error {
	l.syncing.RLock()
	defer l.syncing.RUnlock()
	written := l.written.Load()
	if written == l.synced.Load() {
		return nil
	}
	l.mu.Lock()
	tail := l.tail // earlier files were synced with their links
	l.mu.Unlock()
	if err := tail.Sync(); err != nil {
		return err
	}
	for old := l.synced.Load(); old < written && !l.synced.CompareAndSwap(old, written); {
		old = l.synced.Load()
	}
	return nil
}

// Release frees the files before the one that holds keep. Up to spareBytes of
// them stay, to be written over.
func (l *Log) Release(keep Position, spareBytes int64) error {
	l.syncing.Lock()
	l.mu.Lock()
	n := max(0, slices.IndexFunc(l.chain, func(f *file) bool { return f.Number == keep.File }))
	free := slices.Concat(l.spares, l.chain[:n])
	l.chain, l.spares = slices.Delete(l.chain, 0, n), nil
	var surplus []*file
	for _, f := range free {
		if f.Bytes == l.fileBytes && spareBytes >= f.Bytes {
			l.spares, spareBytes = append(l.spares, f), spareBytes-f.Bytes
		} else {
			surplus = append(surplus, f)
		}
	}
	l.mu.Unlock()
	l.syncing.Unlock()

	var err error
	for _, f := range surplus {
		err = errors.Join(err, f.Close(), l.dir.Remove(f.Name))
		l.bytes.Add(-f.Bytes)
	}
	return err
}

// Close closes the log's files, without syncing them.
func (l *Log) Close() error {
	var err error
	for _, f := range slices.Concat(l.chain, l.spares) {
		err = errors.Join(err, f.Close())
	}
	return err
}

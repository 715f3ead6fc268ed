// Package storage keeps a keyspace in a data directory: one checkpoint, the
// log of batches since, and the segments that hold stream blocks.
//
// The checkpoint file is the root. A checkpoint takes effect when it is renamed
// into place, after everything that it names is synced; a file is removed only
// once the durable checkpoint no longer names it.
//
// One goroutine at a time calls Commit, and one Checkpoint. The other methods
// may be called from any.
package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/vfs"
)

// Store is an open data directory.
type Store struct {
	dir      vfs.FS
	log      *wal.Log
	segments *segments

	// root is held while the checkpoint file is replaced, so that Export finds
	// the file and its manifest in step.
	root     sync.Mutex
	manifest atomic.Pointer[Manifest]
	retained atomic.Pointer[wal.Position]

	replayedBytes int64
	buffers       [3][]byte // for the files that a checkpoint writes
}

// LogFileBytes returns the size of log files that suits a checkpoint interval.
func LogFileBytes(checkpointBytes int64) int64 {
	return vfs.RoundUp(min(max(checkpointBytes/3, 4*vfs.PageBytes), 16<<20), vfs.PageBytes)
}

// Open recovers the keyspace in a directory, or starts an empty one.
func Open(dir vfs.FS, logFileBytes int64) (*Store, *keyspace.Keyspace, error) {
	return OpenAtCheckpoint(dir, logFileBytes, nil)
}

// OpenAtCheckpoint is Open for a member of a cluster, which does not yet know
// how much of its log is committed. It passes the log's batches to unapplied,
// and returns the keyspace without them.
func OpenAtCheckpoint(dir vfs.FS, logFileBytes int64, unapplied func(wal.Batch)) (*Store, *keyspace.Keyspace, error) {
	s := &Store{dir: dir, segments: newSegments(dir)}
	if err := s.initialize(logFileBytes); err != nil {
		return nil, nil, err
	}
	keys := keyspace.New()
	m, err := readCheckpoint(dir, keys.Replay)
	if err == nil {
		err = s.segments.load(m)
	}
	// The process may have died between a checkpoint's rename and its sync.
	if err == nil {
		err = dir.SyncDir()
	}
	if err != nil {
		return nil, nil, err
	}
	s.manifest.Store(&m)
	s.log, err = wal.Open(dir, m.Log, logFileBytes, func(b wal.Batch) error {
		if unapplied != nil {
			unapplied(b)
		}
		if unapplied != nil || b.Control {
			return nil
		}
		s.replayedBytes += int64(len(b.Data))
		if err := keys.Replay(b.Data); err != nil {
			return &format.Damage{File: format.Log.Name(b.File), Offset: b.Offset, Reason: err.Error()}
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(s.segments.removeStrays(), removeIfPresent(dir, draftName)); err != nil {
		return nil, nil, errors.Join(err, s.Close())
	}
	return s, keys, nil
}

// Blank reports whether a directory has never held data.
func Blank(dir vfs.FS) (bool, error) {
	names, err := dir.List()
	if err != nil || slices.Contains(names, CheckpointName) {
		return false, err
	}
	segments, err := format.Segment.Numbers(dir)
	if err != nil || len(segments) > 0 {
		return false, err
	}
	return wal.Unused(dir)
}

// initialize sets up a directory that has never held data. One that has, and
// lacks its checkpoint, is left for readCheckpoint to refuse.
func (s *Store) initialize(logFileBytes int64) error {
	if blank, err := Blank(s.dir); err != nil || !blank {
		return err
	}
	if err := wal.Create(s.dir, wal.Start, logFileBytes); err != nil {
		return err
	}
	w, err := format.Checkpoint.Create(s.dir, draftName, 0, vfs.Aligned(vfs.PageBytes))
	if err == nil {
		err = finishCheckpoint(w, Manifest{Log: wal.Start})
	}
	if err == nil {
		err = s.dir.Rename(draftName, CheckpointName)
	}
	return err
}

func removeIfPresent(dir vfs.FS, name string) error {
	if err := dir.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Commit appends a batch to the log, unless it is empty, and returns the
// position after it. If durable is set, the whole log is then on disk.
func (s *Store) Commit(batch []byte, durable bool) (wal.Position, error) {
	var err error
	switch {
	case len(batch) > 0:
		err = s.log.Append(wal.Batch{Data: batch}, durable)
	case durable:
		err = s.log.Sync()
	}
	if err != nil {
		return wal.Position{}, fmt.Errorf("write the log: %w", err)
	}
	return s.log.End(), nil
}

// Sync puts every committed batch on disk.
func (s *Store) Sync() error { return s.log.Sync() }

// ReplayedBytes returns how much log Open had to replay.
func (s *Store) ReplayedBytes() int64 { return s.replayedBytes }

// CheckpointBytes returns the size of the checkpoint file.
func (s *Store) CheckpointBytes() int64 { return s.Manifest().Bytes }

// Manifest returns the manifest of the checkpoint in force.
func (s *Store) Manifest() *Manifest { return s.manifest.Load() }

// Log returns the log, for a caller that appends to it in place of Commit.
func (s *Store) Log() *wal.Log { return s.log }

// Retain keeps the log from a position on, even where a checkpoint covers it.
func (s *Store) Retain(from wal.Position) { s.retained.Store(&from) }

// UsedBytes returns the size of the data files.
func (s *Store) UsedBytes() int64 {
	return s.log.Bytes() + s.segments.bytes.Load() + s.CheckpointBytes()
}

// FreeBytes asks the device how much room it has left.
func (s *Store) FreeBytes() (int64, error) { return s.dir.FreeBytes() }

// Close closes the files. It syncs nothing.
func (s *Store) Close() error {
	s.segments.close()
	return s.log.Close()
}

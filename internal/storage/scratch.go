package storage

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/vfs"
)

// ScratchSlotBytes is the room that a copy takes. Linux can cache an aligned
// write of this size as one piece, which it then finds sooner than eight pages.
const ScratchSlotBytes = 32 << 10

// Scratch holds decoded copies of compressed blocks, so that the operating
// system caches them as it does the raw ones. Its file has no name and is never
// synced: nothing is lost with it. Any goroutine may use it.
type Scratch struct {
	dir    vfs.FS
	bytes  atomic.Int64
	copies atomic.Int64
	failed atomic.Bool

	create sync.Once
	mu     sync.RWMutex // held for reading while the file is in use
	file   vfs.File
}

// NewScratch does no I/O. The file is created when it is first written.
func (s *Store) NewScratch() *Scratch { return &Scratch{dir: s.dir} }

// Bytes returns the size of the file.
func (s *Scratch) Bytes() int64 { return s.bytes.Load() }

// Copies returns how many blocks have been written to the file.
func (s *Scratch) Copies() int64 { return s.copies.Load() }

// Failed reports whether a write has failed. No more are then tried.
func (s *Scratch) Failed() bool { return s.failed.Load() }

func (s *Scratch) add(data []byte, maxBytes int64) (offset int64, ok bool) {
	size := vfs.RoundUp(int64(len(data)), ScratchSlotBytes)
	if s.failed.Load() || s.Bytes()+size > maxBytes {
		return 0, false
	}
	s.create.Do(func() {
		if file, err := s.dir.CreateUnnamed(); err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.file = file
		}
	})
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.file != nil {
		s.copies.Add(1)
		offset = s.bytes.Add(size) - size
		_, err := s.file.WriteAt(slices.Grow(data, int(size)-len(data))[:size], offset)
		ok = err == nil
	}
	if !ok {
		s.failed.Store(true) // reads go on without it, from the segments
	}
	return offset, ok
}

func (s *Scratch) readCached(into []byte, offset int64) bool {
	if !s.mu.TryRLock() {
		return false
	}
	defer s.mu.RUnlock()
	return s.file != nil && s.file.ReadCached(into, offset)
}

// Close gives the space back, which can take a while.
func (s *Scratch) Close() {
	s.create.Do(func() {})
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		_ = s.file.Close() // its contents are not wanted
		s.file = nil
	}
}

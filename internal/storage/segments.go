package storage

import (
	"errors"
	"iter"
	"sync"
	"sync/atomic"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

// maxOpenSegments is how many files stay open between reads.
const maxOpenSegments = 128

// segments tracks the segment files: who is reading them, and when they can go.
type segments struct {
	dir   vfs.FS
	bytes atomic.Int64

	// The checkpointer's alone.
	current []*segment // those that the durable checkpoint names
	newest  uint32

	mu     sync.Mutex
	all    map[uint32]*segment
	opened []*segment // oldest first
}

type segment struct {
	SegmentInfo
	verdict

	file    *format.File
	readers int
	pins    int
	retired bool // no checkpoint names it, so it goes when the pins do
}

func newSegments(dir vfs.FS) *segments { return &segments{dir: dir, all: map[uint32]*segment{}} }

// load checks that every segment of a manifest is there and whole.
func (ss *segments) load(m Manifest) error {
	for _, info := range m.Segments {
		f, err := format.Segment.Open(ss.dir, info.Number)
		if err != nil {
			return err
		}
		if f.Bytes != info.Bytes {
			err = f.Damage(0, "the file is not the one that the checkpoint describes")
		}
		if err = errors.Join(err, f.Close()); err != nil {
			return err
		}
		s := &segment{SegmentInfo: info}
		ss.current = append(ss.current, s)
		ss.add(s)
	}
	return nil
}

func (ss *segments) add(s *segment) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	ss.all[s.Number] = s
	ss.bytes.Add(s.Bytes)
}

// removeStrays removes what a crash left of an unfinished checkpoint or clean-up.
func (ss *segments) removeStrays() error {
	numbers, err := format.Segment.Numbers(ss.dir)
	for _, number := range numbers {
		if ss.newest = max(ss.newest, number); ss.all[number] == nil {
			err = errors.Join(err, ss.dir.Remove(format.Segment.Name(number)))
		}
	}
	return err
}

// open returns a segment's file, to be used until done is called.
func (ss *segments) open(number uint32) (f *format.File, done func(), err error) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	s := ss.all[number]
	if s == nil {
		return nil, nil, &format.Damage{File: format.Segment.Name(number), Reason: "the checkpoint does not list the file"}
	}
	if s.file == nil {
		// The engine pins under its own lock, so it must not wait for this I/O.
		ss.mu.Unlock()
		f, err = format.Segment.Open(ss.dir, number)
		ss.mu.Lock()
		if err != nil {
			return nil, nil, err
		}
		if s.file == nil {
			ss.closeIdle()
			s.file, ss.opened = f, append(ss.opened, s)
		} else if err := f.Close(); err != nil {
			return nil, nil, err
		}
	}
	s.readers++
	return s.file, func() {
		ss.mu.Lock()
		defer ss.mu.Unlock()
		s.readers--
	}, nil
}

func (ss *segments) closeIdle() {
	for range len(ss.opened) - maxOpenSegments {
		s := ss.opened[0]
		if ss.opened = ss.opened[1:]; s.readers > 0 {
			ss.opened = append(ss.opened, s)
		} else {
			s.closeFile()
		}
	}
}

func (s *segment) closeFile() {
	if s.file != nil {
		_ = s.file.Close() // it was only read
		s.file = nil
	}
}

// Pin keeps segments on disk until release is called, so that their blocks can
// be read outside the engine's lock. It does no I/O, but release may.
func (s *Store) Pin(numbers iter.Seq[uint32]) (release func()) {
	ss := s.segments
	var pinned []*segment
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for number := range numbers {
		if n := len(pinned); n > 0 && pinned[n-1].Number == number {
			continue
		}
		if seg := ss.all[number]; seg != nil {
			seg.pins++
			pinned = append(pinned, seg)
		}
	}
	return func() {
		// A file that cannot be removed now is a stray at the next start.
		_ = ss.update(pinned, func(s *segment) { s.pins-- })
	}
}

// retire removes segments as soon as nothing pins them.
func (ss *segments) retire(dead []*segment) error {
	return ss.update(dead, func(s *segment) { s.retired = true })
}

func (ss *segments) update(list []*segment, change func(*segment)) (err error) {
	var gone []*segment
	ss.mu.Lock()
	for _, s := range list {
		if change(s); s.retired && s.pins == 0 && ss.all[s.Number] == s {
			s.closeFile()
			delete(ss.all, s.Number)
			gone = append(gone, s)
		}
	}
	ss.mu.Unlock()
	for _, s := range gone {
		name := format.Segment.Name(s.Number)
		free, failure := ss.dir.Hold(name), ss.dir.Remove(name)
		free(failure == nil) // should the name come back, it is a stray's
		err = errors.Join(err, failure)
		ss.bytes.Add(-s.Bytes)
	}
	return err
}

func (ss *segments) close() {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	for _, s := range ss.all {
		s.closeFile()
	}
	clear(ss.all) // late releases must not touch a directory that is no longer ours
}

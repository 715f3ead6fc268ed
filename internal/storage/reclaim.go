package storage

// Space is reclaimed by copying. Each checkpoint counts the live bytes in every
// segment as it walks the streams. It removes the segments with none, and the
// next one copies the blocks out of those chosen here.

const (
	smallSegmentBytes = 1 << 20
	maxSmallSegments  = 16

	// A raw segment that lasts this many checkpoints is compressed even under load.
	longLivedCheckpoints = 1024
)

// verdict is what the checkpointer thinks of a segment.
type verdict struct {
	age        int  // checkpoints that it has lived through
	sparseFor  int  // checkpoints for which it has been mostly dead
	unreadable bool // copying would fail again
	evict      bool
	counted    int64 // live bytes found by the current checkpoint
	named      bool  // the current checkpoint refers to it
}

func (s *segment) sparse() bool { return 2*s.LiveBytes < s.Bytes-smallSegmentBytes/1024 }

// chooseEvictions marks the segments to empty, and reports whether there are
// any. Under load it spares those that may soon die of themselves, as a capped
// stream's do.
func (ss *segments) chooseEvictions(quiet bool) (chosen bool) {
	small := 0
	for _, s := range ss.current {
		if s.Bytes < smallSegmentBytes && !s.unreadable {
			small++
		}
	}
	for _, s := range ss.current {
		s.evict = !s.unreadable && (s.sparse() && (quiet || s.sparseFor > 1) ||
			!s.Packed && (quiet || s.age > longLivedCheckpoints) ||
			s.Bytes < smallSegmentBytes && small > maxSmallSegments)
		chosen = chosen || s.evict
	}
	return chosen
}

// Untidy reports whether a quiet checkpoint would have blocks to move. It must
// not run beside one.
func (s *Store) Untidy() bool { return s.segments.chooseEvictions(true) }

// settle takes a finished checkpoint's counts, and returns the dead segments.
func (ss *segments) settle(written []*segment) (dead []*segment) {
	var kept []*segment
	for _, s := range append(ss.current, written...) {
		if !s.named {
			dead = append(dead, s)
			continue
		}
		kept, s.LiveBytes = append(kept, s), s.counted
		if s.age++; s.sparse() {
			s.sparseFor++
		}
	}
	ss.current = kept
	return dead
}

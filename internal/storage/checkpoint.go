package storage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
)

const (
	keysPerLock    = 256
	quietCopyBytes = 256 << 20
	largestKept    = 16
)

// ErrAbandoned marks a checkpoint that failed and left no trace.
var ErrAbandoned = errors.New("checkpoint abandoned")

// CheckpointOptions says how a checkpoint reaches the engine, and how much time it has.
type CheckpointOptions struct {
	// Log is the position after the last batch in the snapshot.
	Log wal.Position
	// Cluster goes into the manifest.
	Cluster []byte
	// Locked runs a short step under the engine's lock.
	Locked func(step func())
	// Cache is offered, under the lock, each page that its stream lets go.
	Cache func(stream.Location, *stream.Page)
	// IntervalBytes is how much log is expected before the next checkpoint.
	IntervalBytes int64
	// Quiet says that there is time to compress and to tidy up, until Hurry
	// reports true.
	Quiet bool
	Hurry func() bool
	// Foreign, if set, says that the snapshot's blocks lie in another directory,
	// and reads them from there. The checkpoint must be a quiet one.
	Foreign func(*stream.Block) (*stream.Page, error)
}

// CheckpointResult describes a finished checkpoint.
type CheckpointResult struct {
	FlushedStreams int
	DeadSegments   []uint32     // sorted
	Largest        []StreamSize // the streams that take most room, largest first
	Damage         error        // found in blocks that were to be moved, and left where they are
}

// StreamSize is the room that a stream takes on disk.
type StreamSize struct {
	DB    int
	Key   string
	Bytes int64
}

type checkpoint struct {
	sink
	snapshot *keyspace.Snapshot
	changed  []*stream.Placement
	result   CheckpointResult
}

// Checkpoint saves a snapshot, whose batches must all be committed. It moves
// fresh blocks from memory to segments, and frees the log and dead segments.
func (s *Store) Checkpoint(snapshot *keyspace.Snapshot, o CheckpointOptions) (CheckpointResult, error) {
	c := &checkpoint{snapshot: snapshot, sink: sink{store: s, options: o, byNumber: map[uint32]*segment{}, copyBytes: o.IntervalBytes}}
	spareBytes := 2 * o.IntervalBytes
	if o.Quiet {
		c.copyBytes, spareBytes = quietCopyBytes, min(o.IntervalBytes, 16<<20)/2
	}
	s.segments.chooseEvictions(o.Quiet)
	for _, seg := range s.segments.current {
		seg.counted, seg.named, c.byNumber[seg.Number] = 0, false, seg
	}

	m, err := c.writeDraft()
	o.Locked(snapshot.Close)
	if err != nil {
		return c.result, fmt.Errorf("%w: %w", ErrAbandoned, errors.Join(err, c.discard(), removeIfPresent(s.dir, draftName)))
	}
	freeOld := s.dir.Hold(CheckpointName)
	err = c.publish(m)
	defer freeOld(err == nil)
	if err != nil {
		return c.result, err
	}
	c.install()
	c.result.Damage = c.damage

	keep := o.Log
	if retained := s.retained.Load(); retained != nil && retained.Index <= keep.Index {
		keep = *retained
	}
	dead := s.segments.settle(c.written)
	for _, seg := range dead {
		c.result.DeadSegments = append(c.result.DeadSegments, seg.Number)
	}
	slices.Sort(c.result.DeadSegments)
	return c.result, errors.Join(s.log.Release(keep, spareBytes), s.segments.retire(dead))
}

// publish makes the draft the checkpoint in force.
func (c *checkpoint) publish(m *Manifest) error {
	s := c.store
	s.root.Lock()
	defer s.root.Unlock()
	if err := s.dir.Rename(draftName, CheckpointName); err != nil {
		return err
	}
	if err := s.dir.SyncDir(); err != nil {
		return err
	}
	for _, seg := range c.written {
		s.segments.add(seg)
	}
	s.manifest.Store(m)
	return nil
}

func (s *Store) buffer(i int) []byte {
	if s.buffers[i] == nil {
		s.buffers[i] = vfs.Aligned(format.WriteBufferBytes)
	}
	return s.buffers[i]
}

// writeDraft writes and syncs everything but the checkpoint's final name.
func (c *checkpoint) writeDraft() (*Manifest, error) {
	dir := c.store.dir
	w, err := format.Checkpoint.Create(dir, draftName, 0, c.store.buffer(0))
	if err != nil {
		return nil, err
	}
	if err = c.saveKeys(w); err == nil {
		err = errors.Join(c.hot.finish(), c.cold.finish())
	}
	if err == nil && len(c.written) > 0 {
		err = dir.SyncDir()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	m := Manifest{Log: c.options.Log, Cluster: c.options.Cluster}
	for _, s := range slices.Concat(c.store.segments.current, c.written) {
		if s.named {
			m.Segments = append(m.Segments, SegmentInfo{s.Number, s.Bytes, s.counted, s.Packed})
		}
	}
	err = finishCheckpoint(w, m)
	m.Bytes = w.Offset()
	return &m, err
}

func (c *checkpoint) saveKeys(w *format.FrameWriter) (err error) {
	saver := c.snapshot.Saver(func(frame []byte) { err = w.Write([]byte{frameEffects}, frame) })
	for more := true; more && err == nil; {
		var keys []keyspace.Frozen
		c.options.Locked(func() { keys, more = c.snapshot.Next(keysPerLock) })
		for i := range keys {
			if err := c.flushStream(&keys[i]); err != nil {
				return err
			}
			saver.Save(&keys[i])
			keys[i] = keyspace.Frozen{}
		}
	}
	saver.Flush()
	return err
}

func (c *checkpoint) flushStream(key *keyspace.Frozen) error {
	snap := key.Stream()
	if snap == nil {
		return nil
	}
	c.key = key
	if err := snap.Flush(&c.sink); err != nil {
		return err
	}
	if c.options.Foreign != nil && c.damage != nil {
		return c.damage // the block cannot stay where it is
	}
	if snap.Changed() {
		c.changed = append(c.changed, new(snap.Placement))
	}
	size := StreamSize{DB: key.DB, Key: key.Name}
	for blocks := range snap.Stored() {
		for i := range blocks {
			s := c.segment(blocks[i].Segment)
			s.counted, s.named = s.counted+snap.LiveBytes(&blocks[i]), true
			size.Bytes += int64(blocks[i].Size)
		}
	}
	largest := c.result.Largest
	if len(largest) < largestKept || size.Bytes > largest[largestKept-1].Bytes {
		largest = append(largest, size)
		slices.SortFunc(largest, func(a, b StreamSize) int { return cmp.Compare(b.Bytes, a.Bytes) })
		c.result.Largest = largest[:min(len(largest), largestKept)]
	}
	return nil
}

// install points the live streams at their blocks' new places.
func (c *checkpoint) install() {
	for batch := range slices.Chunk(c.changed, keysPerLock) {
		c.options.Locked(func() {
			for _, placement := range batch {
				placement.Install(c.options.Cache)
			}
		})
		clear(batch)
	}
	c.result.FlushedStreams = len(c.changed)
}

package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/stream"
)

// Snapshot is the keyspace as it stood between two batches. Taking one costs
// nothing: keys are frozen a few at a time as Next reaches them, or just before
// they change.
type Snapshot struct {
	ks       *Keyspace
	captures []Capture
	dbs      []*DB // those with keys left to visit
	slot     int   // in dbs[0], keys from here up have been visited
	frozen   []Frozen
	spare    []Frozen // what Next last returned
}

// Frozen is one key of a snapshot.
type Frozen struct {
	DB   int
	Name string

	kind       Type
	expireAtMs int64
	value      frozen
}

// Snapshot begins a snapshot. The open batch must be empty, and any earlier
// snapshot closed.
func (ks *Keyspace) Snapshot() *Snapshot {
	ks.epoch++
	ks.snapshot = &Snapshot{ks: ks, captures: ks.Captures(), slot: -1}
	for _, db := range ks.dbs {
		db.snapshotIndex = db.index
		ks.snapshot.dbs = append(ks.snapshot.dbs, db)
	}
	return ks.snapshot
}

func (ks *Keyspace) freeze(k *Key) {
	k.epoch = ks.epoch
	if s := ks.snapshot; s != nil {
		s.frozen = append(s.frozen, Frozen{k.db.snapshotIndex, k.Name, k.Type(), k.expireAtMs, k.value.freeze()})
	}
}

// Next visits up to count more keys, and returns those frozen since the last
// call, which hold until the next. It reports false with the last of them.
func (s *Snapshot) Next(count int) (keys []Frozen, more bool) {
	for ; count > 0 && len(s.dbs) > 0; count-- {
		db := s.dbs[0]
		if s.slot < 0 || s.slot > len(db.slots) {
			s.slot = len(db.slots)
		}
		if s.slot--; s.slot < 0 {
			s.dbs = s.dbs[1:]
		} else if k := db.slots[s.slot]; k.epoch != s.ks.epoch {
			s.ks.freeze(k)
		}
	}
	s.frozen, s.spare = s.spare[:0], s.frozen
	return s.spare, len(s.dbs) > 0
}

// Close ends the snapshot, whether or not it was read to the end.
func (s *Snapshot) Close() { s.ks.snapshot = nil }

// Stream returns the key's stream, or nil if it holds something else.
func (f *Frozen) Stream() *stream.Snapshot {
	s, _ := f.value.(*stream.Snapshot)
	return s
}

// frameBytes is the size at which a Saver starts a new frame.
const frameBytes = 64 << 10

// Saver writes a snapshot as frames, each of which Replay can apply. It needs
// no lock.
type Saver struct {
	write func(frame []byte)
	w     codec.Writer
	key   *Frozen
	next  func() *codec.Writer
}

// Saver returns a saver that passes each frame to write.
func (s *Snapshot) Saver(write func(frame []byte)) *Saver {
	sv := &Saver{write: write}
	sv.next = sv.change
	for _, c := range s.captures {
		c.write(sv.w.Uint(opSetCapture), true)
	}
	return sv
}

// Save writes one key. A stream must have been flushed.
func (sv *Saver) Save(f *Frozen) {
	if sv.key = f; len(sv.w.Buf) >= frameBytes {
		sv.Flush()
	}
	writeSelect(&sv.w, f.DB, f.Name)
	sv.w.Uint(opCreate).Uint(uint64(f.kind))
	if f.expireAtMs != 0 {
		sv.w.Uint(opExpiry).Int(f.expireAtMs)
	}
	f.value.Save(sv.next)
}

func (sv *Saver) change() *codec.Writer {
	if len(sv.w.Buf) >= frameBytes {
		sv.Flush()
		writeSelect(&sv.w, sv.key.DB, sv.key.Name)
	}
	return sv.w.Uint(opChange)
}

// Flush ends the current frame.
func (sv *Saver) Flush() {
	if len(sv.w.Buf) > 0 {
		sv.write(sv.w.Buf)
		sv.w.Buf = sv.w.Buf[:0]
	}
}

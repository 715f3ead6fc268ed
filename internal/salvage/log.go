package salvage

import (
	"errors"
	"path"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
)

// log is what a survey learns of the log.
type log struct {
	unfit      misfit
	nextIndex  uint64      // of the first batch that was not replayed; zero if unknown
	stranded   []wal.Batch // whole, but beyond something that is lost
	tailUnsure bool        // there may have been batches after the last one found
}

// misfit is a whole batch that cannot be replayed.
type misfit struct {
	index  uint64
	damage Damage
}

func (m misfit) Error() string { return m.damage.Reason }

func (s *survey) readLog() error {
	if err := s.assumeFirstCheckpoint(); err != nil {
		return err
	}
	var end wal.Position
	if s.manifest != nil {
		end = s.manifest.Log
		s.nextIndex = end.Index
		err := s.follow(end, s.replay)
		if err == nil && !s.keysLost && s.unfit.index > s.nextIndex && !s.logUnreadable() {
			return nil
		}
		if err := s.note(err); err != nil {
			return err
		}
	}
	batches, err := s.scanLog()
	if err != nil {
		return err
	}
	for _, b := range batches {
		if err := s.replay(b); err != nil {
			return err
		}
		if end = b.Position; b.Index >= s.nextIndex {
			s.stranded = append(s.stranded, b)
		}
	}
	if s.unfit.damage.File != "" {
		s.Damage = append(s.Damage, s.unfit.damage)
	}
	if s.tailUnsure = s.logUnreadable(); end.File != 0 {
		err = s.follow(end, func(wal.Batch) error { return nil })
		s.tailUnsure = s.tailUnsure || err != nil
	}
	if _, damaged := errors.AsType[*format.Damage](err); damaged && s.manifest != nil {
		return nil // it may be the damage that has been noted
	}
	return s.note(err)
}

// assumeFirstCheckpoint does without a lost checkpoint, if the log holds all
// that has ever been written.
func (s *survey) assumeFirstCheckpoint() error {
	if s.manifest != nil || len(s.keys.DBs()) > 0 || s.keys.Capturing() {
		return nil
	}
	segments, err := format.Segment.Numbers(s.dir)
	if err != nil || len(segments) > 0 {
		return err
	}
	batches, err := s.scanLog()
	// A log that a repair or a cluster began has an empty first batch.
	if len(batches) > 0 && batches[0].Position == wal.Start && len(batches[0].Data) > 0 {
		s.manifest, s.keysLost = &storage.Manifest{Log: wal.Start}, false
	}
	return err
}

func (s *survey) scanLog() ([]wal.Batch, error) {
	numbers, err := format.Log.Numbers(s.dir)
	for _, number := range numbers {
		// A crash leaves spare files unfinished, so only a newer format matters here.
		if f, openErr := format.Log.Open(s.dir, number); openErr == nil {
			err = errors.Join(err, f.Close())
		} else {
			err = errors.Join(err, new(Report).note(openErr))
		}
	}
	if err != nil {
		return nil, err
	}
	return wal.Scan(s.dir, s.nextIndex)
}

// follow reads the log as a server does.
func (s *survey) follow(from wal.Position, visit func(wal.Batch) error) error {
	r, err := wal.NewReader(s.dir, from)
	if err != nil {
		return err
	}
	defer r.Close()
	if err = r.Each(visit); err == nil {
		_, err = r.VerifyEnd()
	}
	return err
}

// replay applies a batch, if all that came before it has been applied.
func (s *survey) replay(b wal.Batch) error {
	if s.keysLost || b.Index != s.nextIndex || b.Index >= s.unfit.index {
		return nil
	}
	if !b.Control {
		if err := s.keys.Replay(b.Data); err != nil {
			return misfit{b.Index, Damage{format.Log.Name(b.File), b.Offset, err.Error()}}
		}
	}
	s.nextIndex++
	return nil
}

func (s *survey) logUnreadable() bool {
	for name := range s.dir.unreadable {
		if path.Ext(name) == "."+string(format.Log) {
			return true
		}
	}
	return false
}

// adoption is the state of saving the entries of stranded batches.
type adoption struct {
	*builder
	gaps    int                     // in the log so far
	told    map[keyspace.Place]int  // how many there were at a stream's last entry
	dropped map[keyspace.Place]bool // keys with changes that were left out
	refused map[keyspace.Place]span
}

// adoptStranded appends the entries of the batches that could not be replayed.
func (b *builder) adoptStranded() {
	a := adoption{b, 0, map[keyspace.Place]int{}, map[keyspace.Place]bool{}, map[keyspace.Place]span{}}
	skimmer, next, keyless := b.keys.Skimmer(), b.nextIndex, false
	if b.manifest == nil {
		a.gaps++
		b.loseUnknown("where the log begins is not known: its start may be missing, and it may bring back deleted entries")
	}
	for _, batch := range b.stranded {
		if next != 0 && batch.Index != next {
			a.gaps++
			b.loseUnknown("the log is lost from batch %d until batch %d; what changed there cannot be known", next, batch.Index)
		}
		if next = batch.Index + 1; batch.Control {
			continue
		}
		passages, whole := skimmer.Skim(batch.Data)
		for _, p := range passages {
			if p.Keyless {
				keyless = true
			} else {
				a.adopt(p)
			}
		}
		if !whole {
			a.gaps++
			b.loseUnknown("part of batch %d of the log cannot be read without what was lost before it", batch.Index)
		}
	}
	if b.tailUnsure {
		b.loseUnknown("the log may have gone on from batch %d; what it held from there cannot be known", max(next, 1))
	}
	if keyless {
		b.loseUnknown("the last changes to captures or to whole databases (FLUSHDB, SWAPDB) were left out")
	}
	for _, at := range sortedPlaces(a.refused) {
		b.loseEntries(at, a.refused[at], "they do not follow on from what was saved of the key")
	}
	for _, at := range sortedPlaces(a.dropped) {
		b.lose(Changes, at, "its last changes, other than new entries")
	}
}

func (a *adoption) adopt(p keyspace.Passage) {
	if p.Others > 0 {
		a.dropped[p.Place] = true
	}
	if p.Type != keyspace.TypeStream {
		return
	}
	if a.lookup(p.Place) == nil && p.Creates {
		a.told[p.Place] = a.gaps
	} else if a.lookup(p.Place) == nil {
		a.lose(Rebuilt, p.Place, "only the entries found in the log were saved: no groups, scheduled entries or settings")
	}
	st := a.stream(p.Place)
	for _, e := range p.Entries {
		if st.Key == nil || !st.Info().LastID.Less(e.ID) {
			// Without a manifest, old batches repeat what the segments hold.
			if lost := a.refused[p.Place]; a.manifest != nil || st.Key == nil {
				lost.extend(e.ID, e.ID, 1)
				a.refused[p.Place] = lost
			}
			continue
		}
		if a.told[p.Place] < a.gaps {
			a.told[p.Place] = a.gaps
			a.loseGap(p.Place, st.Info().LastID, e.ID)
		}
		keyspace.Apply(st, e)
	}
}

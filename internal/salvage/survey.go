package salvage

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
)

// survey is a directory read once through.
type survey struct {
	Report
	dir  *source
	keys *keyspace.Keyspace // as of the last effect that could be replayed

	manifest *storage.Manifest // nil if it is lost
	keysLost bool              // some of the checkpoint's effects are
	broken   map[keyspace.Place]bool

	log                                       // what follows the checkpoint
	orphans map[keyspace.Place][]stream.Block // blocks of streams that the checkpoint has lost
}

func newSurvey(ctx context.Context, dir vfs.FS, progress *Progress) (*survey, error) {
	// A batch that does not fit the state spoils the keyspace, so the survey
	// starts again, and stops short of it.
	for unfit := (misfit{index: math.MaxUint64}); ; {
		s := &survey{
			dir: &source{dir, ctx, progress, map[string]int64{}}, keys: keyspace.New(),
			broken: map[keyspace.Place]bool{}, orphans: map[keyspace.Place][]stream.Block{}, log: log{unfit: unfit},
		}
		if err := s.run(); !errors.As(err, &unfit) {
			return s, err
		}
	}
}

func (s *survey) run() error {
	for _, step := range []func() error{s.identify, s.readCheckpoint, s.readLog, s.readSegments} {
		if err := step(); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.dir.unreadable)) {
		s.Damage = append(s.Damage, Damage{name, s.dir.unreadable[name], "the disk cannot read it"})
	}
	return nil
}

func (s *survey) identify() (err error) {
	if s.Member, err = replica.IsMember(s.dir); s.Member {
		return s.note(replica.VerifyIdentity(s.dir))
	}
	if err != nil {
		return err
	}
	blank, err := storage.Blank(s.dir)
	if blank {
		return cmp.Or(err, errors.New("the directory holds no data of Weir's"))
	}
	return err
}

func (s *survey) readCheckpoint() error {
	var previous []byte // the last frame, if it was replayed
	adrift := false     // the frames may be going on with a key whose start is lost
	lose := func() {
		if previous == nil || !keyspace.EndsSnapshot(previous) {
			s.keysLost, adrift = true, true
			s.doubtLastKey(previous)
		}
	}
	err := s.walk(format.Checkpoint, 0, func(f *format.File, offset int64, frame []byte, afterDamage bool) error {
		if afterDamage {
			lose()
		}
		effects, m, err := storage.DecodeCheckpointFrame(frame)
		if previous = effects; adrift {
			if effects = s.skipBrokenKey(effects); effects == nil {
				previous = nil
			}
			adrift = effects == nil
		}
		if s.manifest = m; err == nil {
			err = s.keys.Replay(effects)
		}
		if err != nil {
			return f.Damage(offset, err.Error())
		}
		return nil
	})
	if err == nil && s.manifest == nil {
		if lose(); len(s.Damage) == 0 {
			s.Damage = append(s.Damage, Damage{storage.CheckpointName, 0, "it has no manifest"})
		}
	}
	return err
}

// doubtLastKey deals with the key that ends a frame, and may have gone on in a lost one.
func (s *survey) doubtLastKey(frame []byte) {
	passages, _ := s.keys.Skimmer().Skim(frame)
	if len(passages) == 0 || passages[len(passages)-1].Keyless {
		return
	}
	at := passages[len(passages)-1].Place
	k := s.lookup(at)
	if st, ok := k.Stream(); ok && st.Len() > 0 && indexed(st) == st.Len() {
		s.lose(Changes, at, "its entries are whole, but it may lack groups, pending entries, scheduled entries or settings")
		return
	}
	k.Delete()
	s.keys.TakeBatch(nil)
	s.broken[at] = true
}

// indexed returns how many of a stream's entries have a block.
func indexed(s keyspace.Stream) (entries int) {
	for b := range s.Blocks(s.All()) {
		entries += s.Count(b.Run())
	}
	return entries
}

// skipBrokenKey returns a frame from the first key that begins in it, or nil.
func (s *survey) skipBrokenKey(frame []byte) []byte {
	passages, _ := s.keys.Skimmer().Skim(frame)
	for _, p := range passages {
		if p.Creates {
			return frame[p.Offset:]
		}
		if s.lookup(p.Place) == nil {
			s.broken[p.Place] = true
		}
	}
	return nil
}

func (s *survey) lookup(at keyspace.Place) *keyspace.Key {
	return s.keys.DB(at.DB).Lookup([]byte(at.Name))
}

func (s *survey) streams() iter.Seq[keyspace.Stream] {
	return func(yield func(keyspace.Stream) bool) {
		for _, db := range s.keys.DBs() {
			keys, _ := db.Scan(0, math.MaxInt)
			for k := range keys {
				if st, ok := k.Stream(); ok && !yield(st) {
					return
				}
			}
		}
	}
}

func placeOf(s keyspace.Stream) keyspace.Place {
	return keyspace.Place{DB: s.Key.DB().Index(), Name: s.Key.Name}
}

func sortedPlaces[V any](m map[keyspace.Place]V) []keyspace.Place {
	return slices.SortedFunc(maps.Keys(m), func(a, b keyspace.Place) int {
		return cmp.Or(cmp.Compare(a.DB, b.DB), cmp.Compare(a.Name, b.Name))
	})
}

func (s *survey) count() {
	for _, db := range s.keys.DBs() {
		s.Keys += int64(db.Len())
	}
	for st := range s.streams() {
		s.Entries += int64(st.Len())
	}
}

// readSegments checks every frame, and takes out of the streams the entries
// whose blocks it does not find.
func (s *survey) readSegments() error {
	missing := map[stream.Location]*stream.Block{}
	for st := range s.streams() {
		for b := range st.Blocks(st.All()) {
			if b.Segment != 0 {
				missing[b.Location] = b
			}
		}
	}
	numbers, err := s.segmentNumbers(missing)
	for i := 0; i < len(numbers) && err == nil; i++ {
		err = s.walk(format.Segment, numbers[i], func(f *format.File, offset int64, frame []byte, _ bool) error {
			stored, err := storage.DecodeBlock(frame)
			if err != nil {
				return s.note(f.Damage(offset, err.Error()))
			}
			b, at := stored.Page.Block, keyspace.Place{DB: stored.DB, Name: string(stored.Key)}
			b.Location = stream.Location{Segment: f.Number, Offset: uint32(offset), Size: uint32(format.FrameBytes + len(frame))}
			if want := missing[b.Location]; want != nil && *want == b {
				delete(missing, b.Location)
			} else if s.keysLost && s.lookup(at) == nil {
				s.orphans[at] = append(s.orphans[at], b)
			}
			return nil
		})
	}
	if err == nil {
		s.dropBlocks(missing)
	}
	return err
}

// segmentNumbers lists the segments that matter, and notes any that has been
// swapped for another.
func (s *survey) segmentNumbers(blocks map[stream.Location]*stream.Block) (numbers []uint32, err error) {
	if s.manifest == nil {
		numbers, err = format.Segment.Numbers(s.dir)
		for at := range blocks {
			numbers = append(numbers, at.Segment)
		}
		slices.Sort(numbers)
		return slices.Compact(numbers), err
	}
	for _, info := range s.manifest.Segments {
		numbers = append(numbers, info.Number)
		// The walk reports a file that cannot be opened.
		if f, err := format.Segment.Open(s.dir, info.Number); err == nil {
			if _ = f.Close(); f.Bytes != info.Bytes {
				s.Damage = append(s.Damage, Damage{f.Name, 0, "the file is not the one that the checkpoint describes"})
			}
		}
	}
	return numbers, nil
}

func (s *survey) dropBlocks(missing map[stream.Location]*stream.Block) {
	const why = "their blocks are damaged or missing"
	named := map[string]bool{}
	for _, d := range s.Damage {
		named[d.File] = true
	}
	for st := range s.streams() {
		removal, lost := stream.Remove{Deleted: true, DropRefs: true}, span{}
		for b := range st.Blocks(st.All()) {
			switch live := st.Count(b.Run()); {
			case live == 0:
			case missing[b.Location] == nil:
				s.loseEntries(placeOf(st), lost, why)
				lost = span{}
			default:
				removal.Runs, removal.Last = slices.AppendSeq(removal.Runs, st.Runs(b.Run(), false)), b.Last
				lost.extend(b.First, b.Last, live)
				if name := format.Segment.Name(b.Segment); !named[name] {
					named[name] = true
					s.Damage = append(s.Damage, Damage{name, int64(b.Offset), "the block is not the one that the checkpoint describes"})
				}
			}
		}
		if s.loseEntries(placeOf(st), lost, why); len(removal.Runs) > 0 {
			keyspace.Apply(st, removal)
		}
	}
}

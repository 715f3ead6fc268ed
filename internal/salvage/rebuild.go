package salvage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
)

const (
	// Entries that are being put back go to disk after this much.
	flushBytes = 32 << 20

	maxOpenSegments = 64
)

// builder writes a survey's findings into a new directory.
type builder struct {
	*survey
	store *storage.Store
	open  map[uint32]*format.File // segments of the old directory
}

func (s *survey) rebuild(into vfs.FS) error {
	store, _, err := storage.Open(unfinished{into}, storage.LogFileBytes(0))
	if err != nil {
		return err
	}
	b := &builder{s, store, map[uint32]*format.File{}}
	defer b.closeSegments()
	if err := errors.Join(b.build(), store.Close()); err != nil {
		return err
	}
	if err := into.Rename(unfinishedName, storage.CheckpointName); err != nil {
		return err
	}
	return into.SyncDir()
}

func (b *builder) build() error {
	// A log with a batch in it tells a server, and a cluster, that there is data.
	if err := b.store.Log().Append(wal.Batch{}, true); err != nil {
		return err
	}
	if err := b.checkpoint(b.readBlock); err != nil {
		return err
	}
	if b.keysLost {
		b.loseUnknown("some or all of the checkpoint is lost, with the keys and captures in that part; those not listed here cannot be named")
	}
	for _, at := range sortedPlaces(b.broken) {
		if b.orphans[at] == nil {
			b.lose(Key, at, "its value: the checkpoint may have lost part of it")
		}
	}
	for _, at := range sortedPlaces(b.orphans) {
		if err := b.adoptOrphans(at, b.orphans[at]); err != nil {
			return err
		}
	}
	b.adoptStranded()
	return b.checkpoint(nil)
}

func (b *builder) checkpoint(foreign func(*stream.Block) (*stream.Page, error)) error {
	b.keys.Settle(func(*keyspace.Key, bool) {}, func(int) {})
	b.keys.TakeBatch(nil)
	_, err := b.store.Checkpoint(b.keys.Snapshot(), storage.CheckpointOptions{
		Log: b.store.Log().End(), Locked: func(step func()) { step() },
		Quiet: true, Hurry: func() bool { return false }, Foreign: foreign,
	})
	return err
}

// stream returns a stream, creating it if need be. Its Key is nil if another type has the name.
func (b *builder) stream(at keyspace.Place) keyspace.Stream {
	db := b.keys.DB(at.DB)
	st, err := db.Stream([]byte(at.Name))
	if st.Key == nil && err == nil {
		return db.CreateStream([]byte(at.Name))
	}
	return st
}

// adoptOrphans makes a stream from the blocks that bear its name. Blocks that
// were being moved, or belong to an earlier stream of that name, may overlap.
func (b *builder) adoptOrphans(at keyspace.Place, blocks []stream.Block) error {
	b.lose(Rebuilt, at, "it was rebuilt from its blocks: it has no groups, scheduled entries or settings, and deleted entries may be back")
	slices.SortFunc(blocks, func(x, y stream.Block) int {
		return cmp.Or(x.First.Compare(y.First), cmp.Compare(y.Segment, x.Segment))
	})
	st, next := b.stream(at), uint64(0)
	var fields [][]byte
	var refused span
	for i := range blocks {
		p, err := b.readBlock(&blocks[i])
		if err != nil {
			return err
		}
		if last := st.Info().LastID; p.Start != next && last.Less(p.First) {
			b.loseGap(at, last, p.First)
		}
		for ordinal := p.Start; ordinal < p.Run().To; ordinal++ {
			switch e := p.Entry(ordinal); {
			case e.Pairs == 0:
			case st.Info().LastID.Less(e.ID):
				fields = e.Flatten(fields[:0])
				keyspace.Apply(st, stream.Append{ID: e.ID, Fields: fields})
				next = ordinal + 1
			case ordinal >= next:
				refused.extend(e.ID, e.ID, 1)
			}
		}
		if b.keys.BatchBytes() >= max(flushBytes, int(b.store.CheckpointBytes())) {
			if err := b.checkpoint(nil); err != nil {
				return err
			}
		}
	}
	b.loseEntries(at, refused, "their IDs overlap those of another stream that had this name")
	return nil
}

func (b *builder) readBlock(block *stream.Block) (_ *stream.Page, err error) {
	f := b.open[block.Segment]
	if f == nil {
		if len(b.open) == maxOpenSegments {
			b.closeSegments()
		}
		if f, err = format.Segment.OpenUnchecked(b.dir, block.Segment); err != nil {
			return nil, err
		}
		b.open[block.Segment] = f
	}
	return storage.ReadBlockFrom(f, block)
}

func (b *builder) closeSegments() {
	for _, f := range b.open {
		_ = f.Close() // it was only read
	}
	clear(b.open)
}

var unfinishedName = storage.CheckpointName + ".unfinished"

// unfinished is a directory whose checkpoint goes by another name, so that no
// server takes it for whole.
type unfinished struct{ vfs.FS }

func hide(name string) string {
	if name == storage.CheckpointName {
		return unfinishedName
	}
	return name
}

func (d unfinished) Open(name string) (vfs.File, error) { return d.FS.Open(hide(name)) }
func (d unfinished) Rename(from, to string) error       { return d.FS.Rename(from, hide(to)) }

package storage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/storage/wal"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
	"github.com/weir/weir/internal/vfs/memfs"
)

var logBytes = LogFileBytes(0)

// fixture is a store with one stream.
type fixture struct {
	testing.TB
	*Store
	files *memfs.FS
	keys  *keyspace.Keyspace
}

func open(t testing.TB, dir *memfs.FS) *fixture {
	t.Helper()
	store, keys, err := Open(dir, logBytes)
	if err != nil {
		t.Fatal(err)
	}
	return &fixture{t, store, dir, keys}
}

func (f *fixture) must(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) stream() keyspace.Stream {
	s, _ := f.keys.DB(2).Stream([]byte("s"))
	if s.Key == nil {
		return f.keys.DB(2).CreateStream([]byte("s"))
	}
	return s
}

// save appends entries, and takes a checkpoint.
func (f *fixture) save(quiet bool, values ...[]byte) {
	for _, value := range values {
		id, _ := f.stream().NextID(1)
		keyspace.Apply(f.stream(), stream.Append{ID: id, Fields: [][]byte{[]byte("f"), value}})
	}
	at, err := f.Commit(f.keys.TakeBatch(nil), true)
	f.must(err)
	_, err = f.Checkpoint(f.keys.Snapshot(), CheckpointOptions{
		Log: at, Locked: func(step func()) { step() }, Quiet: quiet, Hurry: func() bool { return false },
	})
	f.must(err)
}

func (f *fixture) Load(b *stream.Block, _ stream.Need) (*stream.Page, error) { return f.ReadBlock(b) }

func (f *fixture) expect(want ...[]byte) {
	f.Helper()
	var got [][]byte
	s := f.stream()
	for ordinal := s.All().From; ordinal < s.All().To; ordinal++ {
		e, err := s.EntryAt(f, ordinal)
		f.must(err)
		got = append(got, e.Flatten(nil)[1])
	}
	if !slices.EqualFunc(got, want, bytes.Equal) {
		f.Fatalf("the stream has %.20q", got)
	}
}

func (f *fixture) export() []byte {
	x, err := f.Export()
	f.must(err)
	data, err := io.ReadAll(iotest.HalfReader(x))
	if f.must(errors.Join(err, x.Close())); int64(len(data)) != x.Bytes() {
		f.Fatalf("%d bytes, announced as %d", len(data), x.Bytes())
	}
	return data
}

var short, long = []byte("short"), bytes.Repeat([]byte("long"), 100)

// sample has a segment with a raw block, and one with a compressed block.
func sample(t testing.TB) *fixture {
	f := open(t, memfs.New())
	f.save(true, short)
	f.save(true, long, long)
	return f
}

func TestBlocksAreCompressedOnlyWhereItPays(t *testing.T) {
	noise := make([]byte, 3*stream.PageBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	f := open(t, memfs.New())
	f.save(true, long, noise, short)
	var compressed []bool
	for b := range f.stream().Blocks(f.stream().All()) {
		compressed = append(compressed, b.Size < b.Bytes)
	}
	if !slices.Equal(compressed, []bool{true, false, false}) {
		t.Errorf("compressed: %v", compressed)
	}
	open(t, f.files.Kill()).expect(long, noise, short)
}

func TestABlockMustBeTheOneThatWasAskedFor(t *testing.T) {
	f := sample(t)
	for b := range f.stream().Blocks(f.stream().All()) {
		other := *b
		other.Last.Seq++
		if _, err := f.ReadBlock(&other); !errors.As(err, new(*format.Damage)) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAnExportOutlastsLaterCheckpoints(t *testing.T) {
	f := sample(t)
	x, err := f.Export()
	f.must(err)
	f.stream().Key.Delete()
	f.save(true, []byte("later"))

	restored := memfs.New()
	_, err = Import(restored, x, logBytes)
	f.must(errors.Join(err, x.Close()))
	open(t, restored).expect(short, long, long)
	if numbers, _ := format.Segment.Numbers(f.files); !slices.Equal(numbers, []uint32{3}) {
		t.Errorf("after the export, these segments remain: %v", numbers)
	}
}

func TestAnExportPassesOnNoDamage(t *testing.T) {
	f := sample(t)
	file, _ := f.files.Open(format.Segment.Name(2))
	_, _ = file.WriteAt([]byte("junk"), format.HeaderBytes+12)
	x, err := f.Export()
	f.must(err)
	if data, err := io.ReadAll(x); !errors.As(err, new(*format.Damage)) || bytes.Contains(data, []byte("junk")) {
		t.Errorf("got %v", err)
	}
}

func TestAnImportIsWholeOrRefusedAfterAPowerCut(t *testing.T) {
	data, dir, random := sample(t).export(), memfs.New(), rand.New(rand.NewPCG(1, 0))
	dir.Before = func(memfs.Op, string) error {
		for range 10 {
			cut := dir.CutPower(random)
			if names, _ := cut.List(); len(names) > 0 {
				if _, _, err := Open(cut.Kill(), logBytes); err == nil {
					open(t, cut).expect(short, long, long)
				}
			}
		}
		return nil
	}
	if _, err := Import(dir, bytes.NewReader(data), logBytes); err != nil {
		t.Fatal(err)
	}
	f := open(t, dir.CutPower(random))
	f.save(false, short)
	open(t, f.files.Kill()).expect(short, long, long, short)
}

func TestAnyChangeToACopyIsRefused(t *testing.T) {
	f := sample(t)
	good := f.export()
	f.must(VerifyExport(bytes.NewReader(good)))
	bad := [][]byte{good[f.Manifest().Segments[0].Bytes:]}
	for i := range good {
		flipped := slices.Clone(good)
		flipped[i] ^= 1 << (i % 8)
		bad = append(bad, flipped, good[:i])
	}
	for i, data := range bad {
		_, err := Import(memfs.New(), bytes.NewReader(data), logBytes)
		if verdict := VerifyExport(bytes.NewReader(data)); err == nil || !errors.As(verdict, new(*CopyError)) {
			t.Fatalf("case %d: %v, %v", i, err, verdict)
		}
	}
	if VerifyExport(bytes.NewReader(append(good, 0))) == nil {
		t.Error("a byte after the end is accepted")
	}
}

func FuzzImport(f *testing.F) {
	f.Add(sample(f).export())
	f.Add(format.Checkpoint.Header(0, format.HeaderBytes))
	f.Add(format.Log.Header(1, 1<<40))
	f.Add(append(format.Segment.Header(1, 1<<40), 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := bytes.NewReader(data)
		_, err := Import(memfs.New(), r, logBytes)
		if err == nil {
			err = ExpectEnd(r)
		}
		if verdict := VerifyExport(bytes.NewReader(data)); (err == nil) != (verdict == nil) {
			t.Fatalf("Import says %v, and VerifyExport %v", err, verdict)
		}
	})
}

// frames returns the payloads of a file.
func (f *fixture) frames(kind format.Kind, number uint32) (all [][]byte) {
	file, err := kind.Open(f.files, number)
	f.must(err)
	for offset := int64(format.HeaderBytes); offset < file.Bytes; {
		frame, err := file.ReadFrame(offset, 0)
		f.must(err)
		all, offset = append(all, frame), offset+format.FrameBytes+int64(len(frame))
	}
	return all
}

func FuzzDecodeBlock(f *testing.F) {
	s := sample(f)
	f.Add(s.frames(format.Segment, 1)[0])
	f.Add(s.frames(format.Segment, 2)[0])
	f.Add([]byte{encodingZstd, 0, 0, 0, 2, 0, 0, 0, 1, 0, 0xff, 0xff, 0xff, 0xff, 0x0f})
	f.Fuzz(func(t *testing.T, frame []byte) {
		stored, err := DecodeBlock(frame)
		if p := stored.Page; err == nil && (len(p.Data()) != int(p.Bytes) || p.ID(p.Start) != p.First) {
			t.Fatalf("%+v does not describe its entries", p.Block)
		}
	})
}

func FuzzManifest(f *testing.F) {
	for _, frame := range sample(f).frames(format.Checkpoint, 0) {
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if _, m, _ := DecodeCheckpointFrame(frame); m != nil {
			expectRoundTrip(t, *m)
		}
	})
}

func TestAManifestComesBack(t *testing.T) {
	expectRoundTrip(t, Manifest{
		Log: wal.Position{Index: 1 << 50, File: 1<<32 - 1, Offset: 1 << 33}, Cluster: []byte("members"),
		Segments: []SegmentInfo{{1, 1 << 26, 5, true}, {9, 28, 0, false}},
	})
}

func expectRoundTrip(t *testing.T, want Manifest) {
	dir := memfs.New()
	w, _ := format.Checkpoint.Create(dir, CheckpointName, 0, vfs.Aligned(vfs.PageBytes))
	err := finishCheckpoint(w, want)
	got, readErr := readCheckpoint(dir, func([]byte) error { return fmt.Errorf("there are no effects") })
	if want.Bytes = dir.UsedBytes(); err != nil || readErr != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v: %v, %v", got, want, err, readErr)
	}
}

func TestTheCacheKeepsWhatIsUsedWithinItsLimit(t *testing.T) {
	page := new(stream.Page)
	c := Cache[*stream.Page]{MaxBytes: 10 * page.MemoryBytes()}
	busy, misses := stream.Location{Segment: 1}, 0
	for i := range uint32(100) {
		if _, found := c.Get(busy); !found {
			c.Put(busy, page)
			misses++
		}
		c.Put(stream.Location{Offset: i}, page)
		c.Put(stream.Location{Offset: i}, page)
		if misses > 2 || c.Bytes() != min(int64(i+2)*page.MemoryBytes(), c.MaxBytes) {
			t.Fatalf("after %d pages: %d bytes, and the busy page was read %d times", i, c.Bytes(), misses)
		}
	}
	if c.Has(stream.Location{Offset: 50}) || !c.Has(stream.Location{Offset: 99}) {
		t.Error("an old page is still there, or the newest is not")
	}
}

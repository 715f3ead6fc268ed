package salvage

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
	"github.com/weir/weir/internal/vfs/memfs"
)

type files = map[string][]byte

// sample has several segments, a checkpoint of several frames with keys that
// span them, and a log of several files.
func sample(t *testing.T) files {
	w, dir := enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir, "checkpoint-size", "192kb")
	c, id := w.Connect(), 0
	add := func(n int, keys ...string) {
		for range n {
			id++
			c.Do("XADD", keys[id%len(keys)], fmt.Sprint(id), "n", strings.Repeat(fmt.Sprint(w.Random.Int()), id%30))
		}
	}
	c.Expect("XGROUP CREATE a g 0 MKSTREAM", "+OK")
	for round := range 3 {
		add(30, "a", "b", "c")
		for i := range 5 {
			c.Do("HSET", fmt.Sprint("hash", round), fmt.Sprint(i), strings.Repeat("h", 12_000))
			c.Do("WEIR.SCHEDULE", "b", "IN", "100000", "f", strings.Repeat("s", 5000))
		}
		c.Do("XREADGROUP", "GROUP", "g", "ann", "COUNT", "8", "STREAMS", "a", ">")
		c.Expect("SAVE", "+OK")
	}
	for round := range 4 {
		add(6, "a", "b", "late")
		c.Do("RPUSH", "list", fmt.Sprint(round))
		c.Do("XREADGROUP", "GROUP", "g", "bob", "COUNT", "2", "STREAMS", "a", ">")
	}
	return dir.Files()
}

type entry struct {
	key string
	id  stream.ID
}

// entriesOf reads a directory as a server does.
func entriesOf(dir *memfs.FS) (map[entry]string, error) {
	store, keys, err := storage.Open(dir.Kill(), storage.LogFileBytes(0))
	if err != nil {
		return nil, err
	}
	all := map[entry]string{}
	for s := range (&survey{keys: keys}).streams() {
		err = errors.Join(err, s.Visit(loader{store}, s.All(), false, func(p *stream.Page, run stream.Run) {
			for ordinal := run.From; ordinal < run.To; ordinal++ {
				all[entry{s.Key.Name, p.ID(ordinal)}] = string(p.Entry(ordinal).AppendFields(nil))
			}
		}))
	}
	return all, err
}

type loader struct{ *storage.Store }

func (l loader) Load(b *stream.Block, _ stream.Need) (*stream.Page, error) { return l.ReadBlock(b) }

func check(t *testing.T, dir vfs.FS) Report {
	t.Helper()
	r, err := Check(t.Context(), dir, new(Progress))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func repair(t *testing.T, dir *memfs.FS) (*memfs.FS, Report) {
	t.Helper()
	before, into := dir.Files(), memfs.New()
	r, err := Repair(t.Context(), dir, into, new(Progress))
	if err != nil {
		t.Fatal(err)
	}
	if !maps.EqualFunc(before, dir.Files(), bytes.Equal) {
		t.Fatal("the repair changed the original")
	}
	into = into.CutPower(rand.New(rand.NewPCG(1, 1)))
	if again := check(t, into); len(again.Damage) > 0 || again.Keys != r.Keys || again.Entries != r.Entries {
		t.Fatalf("the repair reported %+v, and wrote %+v", r, again)
	}
	return into, r
}

func state(t *testing.T, dir *memfs.FS) string {
	t.Helper()
	text, err := enginetest.State(t, dir.Kill())
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func (l Loss) covers(e entry) bool {
	first, _ := stream.ParseID([]byte(l.First), 0)
	last, _ := stream.ParseID([]byte(l.Last), 0)
	return l.Key == e.key && l.First != "" && !e.id.Less(first) && !last.Less(e.id)
}

// judge repairs a directory, and holds the report against what is really missing.
func judge(t *testing.T, original files, harmed *memfs.FS) (r Report, missing []entry) {
	t.Helper()
	want, _ := entriesOf(memfs.Of(original))
	into, r := repair(t, harmed)
	got, err := entriesOf(into)
	if err != nil {
		t.Fatal(err)
	}
	if _, refused := entriesOf(harmed); refused != nil && len(r.Damage) == 0 {
		t.Fatalf("no damage is reported, but a server says: %v", refused)
	}
	if len(r.Losses) == 0 && state(t, into) != state(t, memfs.Of(original)) {
		t.Fatalf("something is lost in silence, after %v", r.Damage)
	}
	for e, fields := range got {
		if want[e] != fields {
			t.Fatalf("%v is not as it was written", e)
		}
	}
	counted := 0
	for _, l := range r.Losses {
		counted += l.Entries
	}
	unknown := slices.ContainsFunc(r.Losses, func(l Loss) bool { return l.Kind == Unknown })
	for e := range want {
		if _, kept := got[e]; !kept {
			missing = append(missing, e)
			if !unknown && !slices.ContainsFunc(r.Losses, func(l Loss) bool { return l.covers(e) }) {
				t.Fatalf("%v is lost, and not listed in %+v", e, r.Losses)
			}
		}
	}
	if !unknown && counted != len(missing) {
		t.Fatalf("%d entries are lost, but the report counts %d", len(missing), counted)
	}
	return r, missing
}

func altered(original files, name string, alter func([]byte) []byte) *memfs.FS {
	copied := maps.Clone(original)
	if copied[name] = alter(slices.Clone(copied[name])); copied[name] == nil {
		delete(copied, name)
	}
	return memfs.Of(copied)
}

func flip(offset int) func([]byte) []byte {
	return func(data []byte) []byte { data[offset] ^= 4; return data }
}

func remove([]byte) []byte { return nil }

func kinds(r Report) (all []Kind) {
	for _, l := range r.Losses {
		all = append(all, l.Kind)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func TestASoundDirectoryIsCopiedWhole(t *testing.T) {
	original := sample(t)
	if r, _ := judge(t, original, memfs.Of(original)); len(r.Damage)+len(r.Losses) > 0 || r.Entries != 114 || r.Keys != 8 {
		t.Errorf("%+v", r)
	}
}

func TestEveryLossIsReported(t *testing.T) {
	t.Parallel()
	original, seen := sample(t), map[Kind]bool{}
	steps := 12
	if testing.Short() {
		steps = 3
	}
	for _, name := range slices.Sorted(maps.Keys(original)) {
		harms := map[string]func([]byte) []byte{"missing": remove, "last byte": flip(len(original[name]) - 1)}
		for i := range steps {
			at := 5 + i*len(original[name])/steps
			if harms[fmt.Sprint("flipped at ", at)] = flip(at); i%3 == 0 {
				harms[fmt.Sprint("cut at ", at)] = func(data []byte) []byte { return data[:at] }
			}
		}
		for how, harm := range harms {
			t.Run(name+" "+how, func(t *testing.T) {
				r, missing := judge(t, original, altered(original, name, harm))
				for _, l := range r.Losses {
					seen[l.Kind] = true
				}
				switch flipped := strings.HasPrefix(how, "flipped"); path.Ext(name) {
				case ".wseg":
					if slices.Contains(kinds(r), Unknown) || len(r.Damage) == 0 || r.Damage[0].File != name {
						t.Errorf("damage to a segment can be told exactly: %+v", r)
					}
				case ".wlog":
					if flipped && len(missing) > 1 {
						t.Errorf("one batch is damaged, but %v are lost", missing)
					}
				case ".wchk":
					if len(missing) > 0 || len(r.Damage) == 0 {
						t.Errorf("the segments and the log hold every entry, but %v are lost: %+v", missing, r)
					}
				}
			})
		}
	}
	if len(seen) < 6 && !testing.Short() {
		t.Errorf("only these kinds of loss were met: %v", seen)
	}
}

func TestAGapInTheLogIsBoundedByItsNeighbours(t *testing.T) {
	w, dir := enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir, "checkpoint-size", "192kb")
	c := w.Connect()
	for _, line := range []string{"XADD s 1 f v", "SET k old", "XADD s 2 f victim", "XADD s 3 f v", "SET k new", "XDEL s 1"} {
		c.Expect(line, "?")
	}
	log := format.Log.Name(1)
	into, r := repair(t, altered(dir.Files(), log, flip(bytes.Index(dir.Files()[log], []byte("victim")))))
	want := []Loss{
		{Kind: Unknown, Detail: "the log is lost from batch 3 until batch 4; what changed there cannot be known"},
		{Kind: Gap, Key: "s", First: "1-0", Last: "3-0", Detail: "any entries after 1-0 and before 3-0"},
		{Kind: Changes, Key: "k", Detail: "its last changes, other than new entries"},
		{Kind: Changes, Key: "s", Detail: "its last changes, other than new entries"},
	}
	if !slices.Equal(r.Losses, want) {
		t.Errorf("got %+v", r.Losses)
	}
	w.MustStart(into)
	c = w.Connect()
	c.Expect("XLEN s", ":2")
	c.Expect("GET k", "old")

	// Before the first checkpoint, the log alone is enough.
	if r, _ := judge(t, dir.Files(), altered(dir.Files(), storage.CheckpointName, remove)); len(r.Losses) > 0 || len(r.Damage) != 1 {
		t.Errorf("%+v", r)
	}
}

func TestABatchThatDoesNotFitIsLeftOut(t *testing.T) {
	original := sample(t)
	dir := memfs.Of(original)
	store, _, err := storage.Open(dir, storage.LogFileBytes(0))
	if err != nil {
		t.Fatal(err)
	}
	other := keyspace.New()
	k := other.DB(0).CreateString([]byte("stranger")).Key
	other.TakeBatch(nil)
	k.Delete()
	if _, err := store.Commit(other.TakeBatch(nil), true); err != nil {
		t.Fatal(err)
	}
	if r, missing := judge(t, original, dir); len(missing) > 0 || len(r.Damage) != 1 || len(r.Losses) != 1 {
		t.Errorf("%+v", r)
	}
}

// badSector is a disk that cannot read one sector.
type badSector struct {
	vfs.FS
	name   string
	offset int64
}

type badFile struct {
	vfs.File
	offset int64
}

func (d badSector) Open(name string) (vfs.File, error) {
	f, err := d.FS.Open(name)
	if name == d.name {
		f = badFile{f, d.offset}
	}
	return f, err
}

func (f badFile) ReadAt(p []byte, offset int64) (int, error) {
	if offset < f.offset+sectorBytes && f.offset < offset+int64(len(p)) {
		return 0, syscall.EIO
	}
	return f.File.ReadAt(p, offset)
}

func TestAnUnreadableSectorCostsOnlyItsBlock(t *testing.T) {
	name := format.Segment.Name(1)
	r, err := Repair(t.Context(), badSector{memfs.Of(sample(t)), name, 512}, memfs.New(), new(Progress))
	if err != nil || !slices.Contains(r.Damage, Damage{name, 512, "the disk cannot read it"}) || r.Entries < 90 || !slices.Equal(kinds(r), []Kind{Entries}) {
		t.Errorf("%v: %+v", err, r)
	}
}

func TestWhatAPowerCutLeavesIsNoDamage(t *testing.T) {
	w, dir := enginetest.NewWorld(t, 2), memfs.New()
	w.MustStart(dir, "checkpoint-size", "12kb")
	dir.Before = func(op memfs.Op, name string) error {
		if r := check(t, dir.CutPower(w.Random)); len(r.Damage) > 0 {
			t.Fatalf("before %s of %s: %v", op, name, r.Damage)
		}
		return nil
	}
	for c, i := w.Connect(), 0; i < 40; i++ {
		c.Do("XADD", "s", "MAXLEN", "9", "*", "f", strings.Repeat("v", 50*i))
	}
}

func TestAnUnfinishedRepairIsNeverServed(t *testing.T) {
	original, into, random := sample(t), memfs.New(), rand.New(rand.NewPCG(1, 2))
	into.Before = func(op memfs.Op, name string) error {
		if got, err := entriesOf(into.CutPower(random)); err == nil && len(got) != 0 && len(got) != 114 {
			t.Fatalf("before %s of %s, a server finds %d entries", op, name, len(got))
		}
		return nil
	}
	if _, err := Repair(t.Context(), altered(original, storage.CheckpointName, remove), into, new(Progress)); err != nil {
		t.Fatal(err)
	}
}

func TestWhatCannotBeJudgedIsRefused(t *testing.T) {
	original := sample(t)
	newer := func(data []byte) []byte {
		binary.LittleEndian.PutUint32(data[8:], format.Version+1)
		binary.LittleEndian.PutUint32(data[24:], format.Checksum(0, data[:24]))
		return data
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, c := range []struct {
		ctx  context.Context
		dir  vfs.FS
		want string
	}{
		{t.Context(), memfs.New(), "holds no data"},
		{t.Context(), altered(original, storage.CheckpointName, newer), "upgrade Weir"},
		{t.Context(), altered(original, format.Segment.Name(1), newer), "upgrade Weir"},
		{stopped, memfs.Of(original), "canceled"},
	} {
		if _, err := Repair(c.ctx, c.dir, memfs.New(), new(Progress)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestAMembersOwnFileIsChecked(t *testing.T) {
	dir := memfs.Of(sample(t))
	w, _ := format.Member.Create(dir, replica.IdentityName, 0, vfs.Aligned(vfs.PageBytes))
	if err := errors.Join(w.Write(nil, []byte{1, 1, 1, 0, 0, 0}), w.Finish()); err != nil {
		t.Fatal(err)
	}
	if r := check(t, dir); !r.Member || len(r.Damage) > 0 {
		t.Errorf("%+v", r)
	}
	into, r := repair(t, altered(dir.Files(), replica.IdentityName, flip(format.HeaderBytes+9)))
	if len(r.Damage) != 1 || r.Damage[0].File != replica.IdentityName || len(r.Losses) > 0 || check(t, into).Member {
		t.Errorf("%+v", r)
	}
}

package keyspace

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/stream"
)

// everyOp returns a batch with each kind of effect.
func everyOp() (*Keyspace, []byte) {
	ks := New()
	fields := [][]byte{[]byte("f"), []byte("v")}
	s := ks.DB(1).CreateStream([]byte("s"))
	Apply(s, stream.Append{ID: stream.ID{Ms: 5}, Fields: fields})
	Apply(s, stream.SetCursor{Group: "g"})
	Apply(s, stream.SetConsumer{Group: "g", Consumer: "c"})
	Apply(s, stream.Deliver{Group: "g", Consumer: "c", Refs: []stream.Ref{{ID: stream.ID{Ms: 5}}}})
	Apply(s, stream.Append{ID: stream.ID{Ms: 6}, Fields: fields})
	Apply(s, stream.Remove{Runs: []stream.Run{{From: 0, To: 1}}})
	text := ks.DB(2).CreateString([]byte("a"))
	text.Set([]byte("value"))
	text.Key.SetExpiry(9)
	fill, _ := text.Key.PlanCopy(nil)
	fill(ks.DB(2).Create([]byte("b"), TypeString))
	text.Key.Move(ks.DB(3), []byte("moved"))
	ks.DB(2).CreateString([]byte("gone")).Key.Delete()
	ks.DB(0).CreateString([]byte("flushed"))
	ks.Flush(0)
	ks.Swap(0, 2)
	ks.SetCapture(Capture{1, "news.*", "s"}, true)
	return ks, ks.TakeBatch(nil)
}

func saved(ks *Keyspace) (effects []byte) {
	snapshot := ks.Snapshot()
	defer snapshot.Close()
	saver := snapshot.Saver(func(frame []byte) { effects = append(effects, frame...) })
	keys, _ := snapshot.Next(1000)
	for i := range keys {
		saver.Save(&keys[i])
	}
	saver.Flush()
	return effects
}

func TestReplayRepeatsEveryEffect(t *testing.T) {
	live, batch := everyOp()
	ks := New()
	if err := ks.Replay(batch); err != nil || ks.BatchBytes() > 0 || ks.Unsettled() {
		t.Fatalf("%v, with %d bytes logged again", err, ks.BatchBytes())
	}
	if !slices.Equal(saved(ks), saved(live)) || !maps.Equal(contents(ks), map[string]string{"b": "stringvalue"}) {
		t.Errorf("replay gives %q, not %q", saved(ks), saved(live))
	}
}

func TestARangeDeletionOfVersionOneReplays(t *testing.T) {
	live := New()
	z := live.DB(0).CreateSortedSet([]byte("z"))
	for i, member := range []string{"a", "b", "c", "d"} {
		z.Set([]byte(member), float64(i))
	}
	ks := New()
	err := ks.Replay(append(live.TakeBatch(nil), opSelect, 0, 1, 'z', opChange, 4, 1, 2))
	if z.DeleteRange(1, 3); err != nil || z.Len() != 2 || !maps.Equal(contents(ks), contents(live)) {
		t.Errorf("replay gives %q, not %q: %v", contents(ks), contents(live), err)
	}
}

func TestReplayRefusesWhatDoesNotFit(t *testing.T) {
	for name, batch := range map[string][]byte{
		"an unknown effect":           {99},
		"no key selected":             {opDelete},
		"a change to a missing key":   {opSelect, 0, 1, 'k', opChange, 1, 0},
		"an unknown type":             {opSelect, 0, 1, 'k', opCreate, 9},
		"an unknown change":           {opSelect, 0, 1, 'k', opCreate, byte(TypeList), opChange, 9},
		"a name cut short":            {opSelect, 0, 5, 'k'},
		"too high a database":         {opFlush, 0xff, 0xff, 0x7f},
		"a string of terabytes":       {opSelect, 0, 1, 'k', opCreate, byte(TypeString), opChange, stringWrite, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0},
		"a copy of a key that is not": {opSelect, 0, 1, 'k', opCreate, byte(TypeHash), opCopy, 0, 1, 'x'},
	} {
		if New().Replay(batch) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func TestSkimFindsEntriesAndNeedsNoState(t *testing.T) {
	_, batch := everyOp()
	passages, whole := New().Skimmer().Skim(batch)
	if p := passages[0]; !whole || p.Place != (Place{1, "s"}) || !p.Creates || len(p.Entries) != 2 || p.Others != 4 {
		t.Errorf("whole: %v, %+v", whole, p)
	}

	// With the types known it reads every change. Without, it may stop, but is never wrong.
	random, live := rand.New(rand.NewPCG(1, 0)), New()
	for range 500 {
		for range 5 {
			changeValue(random, live.DB(0))
		}
		batch := live.TakeBatch(nil)
		known, whole := live.Skimmer().Skim(batch)
		blind, _ := New().Skimmer().Skim(batch)
		same := func(a, b Passage) bool { return a.Place == b.Place && a.Offset == b.Offset && a.Entries == nil }
		if !whole || len(blind) > len(known) || !slices.EqualFunc(blind, known[:len(blind)], same) {
			t.Fatalf("whole: %v\n%+v\n%+v", whole, known, blind)
		}
	}
}

func FuzzReplay(f *testing.F) {
	live, batch := everyOp()
	f.Add(batch)
	f.Add(saved(live))
	random := rand.New(rand.NewPCG(2, 0))
	for range 5 {
		ks := New()
		for range 12 {
			changeValue(random, ks.DB(0))
		}
		f.Add(ks.TakeBatch(nil))
	}
	f.Fuzz(func(t *testing.T, batch []byte) {
		ks := New()
		passages, _ := ks.Skimmer().Skim(batch)
		if !slices.IsSortedFunc(passages, func(a, b Passage) int { return a.Offset - b.Offset }) {
			t.Fatal("passages are out of order")
		}
		if ks.Replay(batch) == nil && (ks.BatchBytes() > 0 || ks.Unsettled()) {
			t.Fatal("replay left work behind")
		}
	})
}

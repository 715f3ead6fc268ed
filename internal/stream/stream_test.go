package stream

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/resp"
)

// shelf is a Sink and a Loader that keeps blocks in memory, and evicts at random.
type shelf struct {
	random *rand.Rand
	blocks [][]byte
}

func (s *shelf) Write(p *Page, _ bool) (Location, error) {
	s.blocks = append(s.blocks, slices.Clone(p.Data()))
	return Location{Segment: uint32(len(s.blocks)), Size: p.Bytes}, nil
}

func (s *shelf) Evicts(*Block) bool  { return s.random.IntN(4) == 0 }
func (s *shelf) Read(b *Block) *Page { return must(OpenPage(*b, s.blocks[b.Segment-1])) }

func checksum(sum uint32, more []byte) uint32 { return crc32.Update(sum, crc32.IEEETable, more) }

// Load returns an excerpt whenever it may.
func (s *shelf) Load(b *Block, need Need) (*Page, error) {
	p, excerpt := s.Read(b), new(Page)
	if !b.Narrow(need) {
		return p, nil
	}
	read := func(into []byte, offset int) bool { return copy(into, p.data[offset:]) == len(into) }
	if !p.Outline(checksum).Excerpt(excerpt, b, need, checksum, read) || !excerpt.Covers(need) {
		return nil, fmt.Errorf("no excerpt of %+v covers %+v", b, need)
	}
	return excerpt, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type modelEntry struct {
	id     ID
	fields [][]byte
}

func renderModel(entries []modelEntry) []byte {
	var w resp.Writer
	for _, e := range entries {
		w.Array(2)
		w.String(e.id.String())
		w.Array(len(e.fields))
		for _, field := range e.fields {
			w.Bulk(field)
		}
	}
	return w.Buf
}

func render(e *Entries, l Loader, run Run, backward bool) (buf []byte) {
	var r Renderer
	must(0, e.Visit(l, run, backward, func(p *Page, run Run) { buf = r.AppendRun(buf, p, run, backward) }))
	return buf
}

// exercise is a stream beside a plain list of what it should hold.
type exercise struct {
	*testing.T
	*shelf
	s     *Stream
	log   codec.Writer
	model []modelEntry
}

func (x *exercise) add(step int) {
	id, _ := x.s.NextID(int64(x.s.info.LastID.Ms) + x.random.Int64N(2))
	size := []int{0, 5, 5, 200, 200, 5000, 40_000}[x.random.IntN(3+step/300%5)]
	fields := [][]byte{[]byte("n" + strconv.Itoa(x.random.IntN(9)/8)), []byte(strings.Repeat("v", size) + id.String())}
	if x.random.IntN(9) == 0 {
		fields = append(fields, nil, nil)
	}
	Apply(x.s, &x.log, Append{id, fields})
	x.model = append(x.model, modelEntry{id, fields})
}

func (x *exercise) delete(i, n int) {
	for _, e := range x.model[i : i+n] {
		ordinal, found, err := x.s.Find(x, e.id)
		if !found {
			x.Fatalf("%v is not found: %v", e.id, err)
		}
		Apply(x.s, &x.log, Remove{Runs: []Run{{ordinal, ordinal + 1}}, Last: e.id, Deleted: true})
	}
	x.model = slices.Delete(x.model, i, i+n)
}

func (x *exercise) change(step int) {
	switch n, length := x.random.IntN(100), len(x.model); {
	case n < 80 || length == 0:
		x.add(step)
	case n < 94:
		i := x.random.IntN(length)
		x.delete(i, min(1+x.random.IntN(1+x.random.IntN(12)), length-i))
	case n < 97:
		keep := length - x.random.IntN(min(length, 20)+1)
		if c := must(x.s.PlanTrim(x, Trim{Cut: x.s.Newest(keep)}, nil)); c.Len() > 0 {
			Apply(x.s, &x.log, c)
		}
		x.model = x.model[length-keep:]
	case length > 3: // IDs are used again
		x.delete(length-2, 2)
		Apply(x.s, &x.log, SetInfo{LastID: x.model[length-3].id})
	}
}

func (x *exercise) check(e *Entries, model []modelEntry) {
	x.Helper()
	if e.Len() != len(model) || e.Count(e.All()) != len(model) {
		x.Fatalf("length %d, want %d", e.Len(), len(model))
	}
	from := ID{x.random.Uint64N(x.s.info.LastID.Ms + 2), x.random.Uint64N(2)}
	i, _ := slices.BinarySearchFunc(model, from, func(e modelEntry, id ID) int { return e.id.Compare(id) })
	want, backward := slices.Clone(model[i:]), x.random.IntN(2) == 0
	if backward {
		slices.Reverse(want)
	}
	limit := 1 + x.random.IntN(len(want)+2)
	want = want[:min(limit, len(want))]
	run, n := e.Take(Run{must(e.Seek(x, from)), e.end}, limit, backward)

	var got []byte
	for more := true; more; {
		piece := e.Fit(run, 20_000, backward)
		got, more = append(got, render(e, x, piece, backward)...), piece != run
		if backward {
			run.To = piece.From
		} else {
			run.From = piece.To
		}
	}
	if n != len(want) || !bytes.Equal(got, renderModel(want)) {
		x.Fatalf("from %v, backward %v: got %d entries, want %d\n%.300q\n%.300q", from, backward, n, len(want), got, renderModel(want))
	}
}

func replayAll(s *Stream, log []byte) error {
	r := codec.Reader{Buf: log}
	for r.More() {
		Replay(s, &r)
	}
	return r.Err
}

// Changes go on between a snapshot, its flush and its installation, as they do
// during a checkpoint.
func TestEntriesSurviveCheckpointsViewsAndReplay(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			x := &exercise{T: t, shelf: &shelf{random: rand.New(rand.NewPCG(seed, 0))}, s: New()}
			some := func(step int) {
				for range x.random.IntN(3 + 4*int(seed)) {
					x.change(step)
				}
			}
			for step := 0; step < 1500; step += 20 {
				snap, view, viewed := x.s.Snapshot(), x.s.View(x.s.All()), slices.Clone(x.model)
				x.log.Buf = nil
				some(step)
				var saved codec.Writer
				must(0, snap.Flush(x))
				snap.Save(func() *codec.Writer { return &saved })
				some(step)
				snap.Install(nil)
				some(step)

				recovered := New()
				must(0, replayAll(recovered, append(saved.Buf, x.log.Buf...)))
				x.check(&x.s.Entries, x.model)
				x.check(&recovered.Entries, x.model)
				x.check(&view.Entries, viewed)
				if step%60 == 0 { // go on from a restart, with the index still packed
					x.s = New()
					must(0, replayAll(x.s, append(saved.Buf, x.log.Buf...)))
					some(step)
				}
			}
		})
	}
}

func TestARestartDecodesOnlyTheIndexThatIsRead(t *testing.T) {
	x := &exercise{T: t, shelf: &shelf{random: rand.New(rand.NewPCG(1, 0))}, s: New()}
	const blocks = 40 * savedItems
	x.s.liveSet, x.s.info.LastID = liveSet{end: blocks, length: blocks}, ID{Ms: blocks}
	for i := range uint64(blocks) {
		id := ID{Ms: i + 1}
		x.s.stored = append(x.s.stored, Block{i, id, id, 1, 1, PageBytes, Location{1, uint32(i) * 9, 9}})
	}
	var saved codec.Writer
	x.s.Snapshot().Save(func() *codec.Writer { return &saved })
	s := New()
	must(0, replayAll(s, saved.Buf))
	Apply(s, &x.log, must(s.PlanTrim(x, Trim{Cut: 1500}, nil)))
	if got := must(s.Seek(x, ID{Ms: 30_001})); got != 30_000 {
		t.Errorf("the seek gave ordinal %d", got)
	}
	if decoded := slices.DeleteFunc(slices.Clone(s.stored), func(b Block) bool { return b.Count == 0 }); len(decoded) > blocks/3 {
		t.Errorf("%d blocks were decoded", len(decoded))
	}

	var flushing sync.WaitGroup
	snap, view := s.Snapshot(), s.View(s.All())
	flushing.Go(func() { must(0, snap.Flush(keeper{x.shelf})) })
	for b := range view.Blocks(view.All()) {
		if *b != x.s.stored[b.Start] {
			t.Fatalf("got %v, want %v", *b, x.s.stored[b.Start])
		}
	}
	if flushing.Wait(); !slices.Equal(s.stored, x.s.stored[1500:]) {
		t.Error("the index differs once it is all decoded")
	}
}

// No stream of the golden samples is long enough to be saved this way.
func TestAPackedIndexOfVersionOneOpens(t *testing.T) {
	saved := []byte{27, 1, 12, 5, 20, 1, 4, 3, 9, 2, 100, 6, 56, 200, 1}
	want := Block{Start: 5, First: ID{10, 1}, Last: ID{12, 3}, Count: 9, Bodies: 7, Bytes: 100, Location: Location{3, 28, 200}}
	s := New()
	if err := replayAll(s, saved); err != nil || s.BlockCount() != 1 || *s.block(0) != want {
		t.Errorf("got %+v: %v", s.stored, err)
	}
}

func TestAPackedIndexThatIsShortIsRefused(t *testing.T) {
	var blocks, saved codec.Writer
	encodeBlocks(&blocks, make([]Block, minPackedBlocks))
	restorePacked{minPackedBlocks + 1, blocks.Buf}.encode(&saved)
	if err := replayAll(New(), saved.Buf); err == nil {
		t.Error("it was taken")
	}
}

func TestSmallBlocksAreMerged(t *testing.T) {
	x := &exercise{T: t, shelf: &shelf{random: rand.New(rand.NewPCG(1, 0))}, s: New()}
	for range 2000 {
		x.add(0)
		snap := x.s.Snapshot()
		must(0, snap.Flush(keeper{x.shelf}))
		snap.Install(nil)
	}
	if x.s.BlockCount() > 200 {
		t.Errorf("%d blocks hold %d bytes", x.s.BlockCount(), x.s.Size().LiveBytes)
	}
	x.check(&x.s.Entries, x.model)
}

type keeper struct{ *shelf }

func (keeper) Evicts(*Block) bool { return false }

func FuzzParseID(f *testing.F) {
	for _, text := range []string{"1-2", "18446744073709551615-18446744073709551615", "18446744073709551616", "5-", "-", "+4"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		msText, seqText, hasSeq := strings.Cut(text, "-")
		if !hasSeq {
			seqText = "7"
		}
		ms, badMs := strconv.ParseUint(strings.TrimPrefix(msText, "+"), 10, 64)
		seq, badSeq := strconv.ParseUint(strings.TrimPrefix(seqText, "+"), 10, 64)
		if id, ok := ParseID([]byte(text), 7); ok != (badMs == nil && badSeq == nil) || ok && id != (ID{ms, seq}) {
			t.Fatalf("ParseID(%q) = %v, %v", text, id, ok)
		}
	})
}

func TestManyConsumersAreNotWalkedForEachThatExpires(t *testing.T) {
	const consumers = 20_000
	const g = "g"
	s, walks := New(), 0
	SetCursor{Group: g}.apply(s)
	SetPolicy{g, Policy{ConsumerTTLMs: consumers, DeadLetter: "dead"}}.apply(s)
	for ms := range int64(consumers) {
		SetConsumer{Group: g, Consumer: ID{Ms: uint64(ms)}.String(), SeenMs: ms}.apply(s)
	}
	for now := int64(0); s.group(g).ConsumerLen() > 0; walks++ {
		now = s.DueMs(now)
		for _, c := range s.group(g).IdleConsumers(0, now) {
			DeleteConsumer{g, c.Name, now}.apply(s)
		}
	}
	if walks > consumers/20 {
		t.Errorf("%d walks over %d consumers", walks, consumers)
	}
}

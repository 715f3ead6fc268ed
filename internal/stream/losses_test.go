package stream

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/weir/weir/internal/codec"
)

// A twin, whose groups are all exposed before each change, visits every group for every removal.
func TestLossesAreCountedAsIfEveryGroupWereVisited(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		s, twin := New(), New()
		for step := range 600 {
			var log codec.Writer
			changeGroupsAtRandom(s, &log, random)
			for r := (codec.Reader{Buf: log.Buf}); r.More(); Replay(twin, &r) {
				for _, g := range twin.groups {
					twin.expose(g)
					twin.horizon = nowhere
				}
			}
			for i, g := range s.groups {
				want := twin.groups[i]
				if s.Counters(g) != want.counters || g.pending.size != want.pending.size || g.waiting.size != want.waiting.size {
					t.Fatalf("seed %d, step %d: group %s has %+v, want %+v", seed, step, g.Name, s.Counters(g), want.counters)
				}
			}
		}
	}
}

const nowhere = ^uint64(0)

func changeGroupsAtRandom(s *Stream, log *codec.Writer, random *rand.Rand) {
	name := "g" + strconv.Itoa(random.IntN(6))
	g, somewhere := s.Group([]byte(name)), s.head+random.Uint64N(s.end-s.head+1)
	idOf := func(ordinal uint64) ID { return ID{Ms: ordinal + 1} }
	switch n := random.IntN(100); {
	case n < 50:
		Apply(s, log, Append{idOf(s.end), [][]byte{nil, nil}})
	case n < 70:
		if ordinal := min(somewhere, s.head+uint64(n%4/3*20)); s.Has(ordinal) {
			Apply(s, log, Remove{Runs: []Run{{ordinal, ordinal + 1}}, Last: idOf(ordinal), DropRefs: n%3 == 0})
		}
	case g == nil || n < 73:
		Apply(s, log, SetCursor{name, Cursor{LastID: ID{Ms: somewhere + uint64(n%2*3)*(somewhere/max(s.end, 1))}, Next: somewhere}, true})
		Apply(s, log, SetConsumer{Group: name, Consumer: "c"})
	case n < 90:
		if run, _ := s.nextRun(Run{g.cursor.Next, s.end}, false); run.Len() > 0 {
			c := Deliver{Group: name, Consumer: "c", Cursor: Cursor{LastID: idOf(run.From), Next: run.From + 1}, NoAck: n < 82}
			if c.Refs = []Ref{{ID: idOf(run.From), Ordinal: run.From}}; n > 87 {
				c.Refs, c.Deferred = nil, c.Refs
			}
			Apply(s, log, c)
		}
	case n < 99 && g.pending.size > 0:
		Apply(s, log, Settle{Group: name, IDs: []ID{g.pending.first()}})
	case n == 99:
		Apply(s, log, DestroyGroup{name})
	}
}

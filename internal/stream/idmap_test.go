package stream

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkMap(t *testing.T, m *idMap[int], want map[ID]int, from ID) {
	t.Helper()
	ids := slices.DeleteFunc(slices.SortedFunc(maps.Keys(want), ID.Compare), func(id ID) bool { return id.Less(from) })
	var got []ID
	for id, value := range m.from(from) {
		if got = append(got, id); value != want[id] {
			t.Fatalf("%v has %d, want %d", id, value, want[id])
		}
	}
	if !slices.Equal(got, ids) || m.size != len(want) {
		t.Fatalf("from %v: got %v, want %v; size %d of %d", from, got, ids, m.size, len(want))
	}
}

func TestIDMapMatchesAMapAndSnapshotsStandStill(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var m, frozen idMap[int]
		model, frozenModel := map[ID]int{}, map[ID]int{}
		var low, high uint64
		for step := range 6000 {
			id, growing := ID{Ms: low + random.Uint64N(high-low+1)}, step/1500%2 == 0
			adds := random.IntN(10) < 3 != growing
			if inOrder := random.Uint64N(3) < seed%4; inOrder && adds {
				high++
				id.Ms = high
			} else if inOrder && low < high {
				id.Ms = low
				low++
			}
			want, had := model[id]
			var old int
			var found bool
			if adds {
				var slot *int
				if slot, found = m.slot(id); found {
					old = *slot
				}
				*slot = step
				model[id] = step
			} else {
				old, found = m.remove(id)
				delete(model, id)
			}
			if high += random.Uint64N(2); old != want || found != had {
				t.Fatalf("seed %d: %v had %d, %v; want %d, %v", seed, id, old, found, want, had)
			}
			if step%400 == 0 {
				checkMap(t, &m, model, id)
				checkMap(t, &frozen, frozenModel, ID{})
				frozen, frozenModel = m.snapshot(), maps.Clone(model)
			}
		}
	}
}

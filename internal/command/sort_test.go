package command

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLowestIsTheStartOfAFullSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	order := func(a, b sortEntry) int { return cmp.Or(cmp.Compare(a.number, b.number), a.at-b.at) }
	for range 500 {
		entries := make([]sortEntry, r.IntN(200))
		for i := range entries {
			entries[i] = sortEntry{float64(r.IntN(50)), i}
		}
		n := r.IntN(len(entries)+1) >> r.IntN(5)
		want := slices.SortedFunc(slices.Values(entries), order)[:n]
		if got := lowest(entries, n, order); !slices.Equal(got, want) {
			t.Fatalf("the lowest %d of %d are %v, want %v", n, len(entries), got, want)
		}
	}
}

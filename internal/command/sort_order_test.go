package command

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLowestIsTheStartOfAFullSort(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		numbers := make([]float64, r.IntN(600))
		entries, sorted := make([]sortEntry, len(numbers)), make([]sortEntry, len(numbers))
		for i := range numbers {
			numbers[i] = []float64{float64(r.IntN(50)), r.NormFloat64(), math.Copysign(0, -1), math.Inf(r.IntN(2) - 1)}[r.IntN(4)]
			entries[i] = sortEntry{orderedBits(numbers[i]), i}
		}
		order := func(a, b sortEntry) int { return cmp.Or(cmp.Compare(numbers[a.at], numbers[b.at]), b.at-a.at) }
		copy(sorted, entries)
		slices.SortFunc(sorted, order)
		n := r.IntN(len(entries)+1) >> r.IntN(5)
		if got := lowest(entries, n, order); !slices.Equal(got, sorted[:n]) {
			t.Fatalf("the lowest %d of %d are %v, want %v", n, len(entries), got, sorted[:n])
		}
	}
}

package collection

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

func checkSortedSet(t *testing.T, z *SortedSet, model map[string]float64) {
	t.Helper()
	var want []Item
	for member, score := range model {
		want = append(want, Item{score, member})
	}
	slices.SortFunc(want, func(a, b Item) int { return cmp.Or(cmp.Compare(a.Score, b.Score), cmp.Compare(a.Member, b.Member)) })
	if z.Len() != len(want) || !slices.Equal(slices.Collect(z.Range(0, z.Len(), false)), want) {
		t.Fatalf("wrong contents: %d items, want %d", z.Len(), len(want))
	}
	for i, it := range want {
		if rank, score, _ := z.Rank([]byte(it.Member)); rank != i || score != it.Score || z.At(i) != it {
			t.Fatalf("%v at %d: Rank = %d, %v; At = %v", it, i, rank, score, z.At(i))
		}
	}
	for i, it := range want {
		if (i == 0 || want[i-1].Score < it.Score) && z.Below(it.Score) != i {
			t.Fatalf("Below(%v) = %d, want %d", it.Score, z.Below(it.Score), i)
		}
	}
	start, end := len(want)/3, len(want)*3/4
	slices.Reverse(want[start:end])
	if !slices.Equal(slices.Collect(z.Range(start, end, true)), want[start:end]) {
		t.Fatalf("wrong reverse range %d to %d", start, end)
	}
}

func TestSortedSetAndItsClonesMatchMaps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	scores := map[string]func(step int) float64{
		"tied":    func(int) float64 { return float64(r.IntN(50)) },
		"rising":  func(step int) float64 { return float64(step) },
		"falling": func(step int) float64 { return -float64(step) },
	}
	for _, name := range slices.Sorted(maps.Keys(scores)) {
		z, model, step := &SortedSet{}, map[string]float64{}, 0
		for _, size := range []int{3, 100, 12_000, 6000, 40, 5000, 0, 70} {
			clone, cloneModel := z.Clone(), maps.Clone(model)
			for ; len(model) != size; step++ {
				member := numbered(r.IntN(30_000))
				_, present := model[string(member)]
				switch op := r.IntN(10); {
				case len(model) == 0 || op < 2 || len(model) < size && op < 8:
					model[string(member)] = scores[name](step)
					if z.Set(member, model[string(member)]) == present {
						t.Fatalf("%s: Set(%s) reported new = %v", name, member, present)
					}
				case op%2 == 0:
					if delete(model, string(member)); z.Delete(member) != present {
						t.Fatalf("%s: Delete(%s) reported present = %v", name, member, !present)
					}
				default:
					rank := []int{0, r.IntN(z.Len()), z.Len() - 1}[r.IntN(3)]
					want := z.At(rank)
					if delete(model, want.Member); z.DeleteAt(rank) != want {
						t.Fatalf("%s: DeleteAt(%d) did not return %v", name, rank, want)
					}
				}
			}
			checkSortedSet(t, z, model)
			checkSortedSet(t, clone, cloneModel)
		}
	}
}

func TestDeleteRangeTakesJustItsRanks(t *testing.T) {
	for _, n := range []int{9, 300, 10_000} {
		for _, r := range [][2]int{{0, n / 2}, {n / 3, n / 2}, {n / 2, n}, {n - 3, n - 1}, {1, n - 1}, {n / 8, n}, {0, n}} {
			z, model := &SortedSet{}, map[string]float64{}
			z.Reserve(n)
			for i := range n {
				z.Insert(Item{float64(i), string(numbered(i))})
				model[string(numbered(i))] = float64(i)
			}
			clone, cloneModel := z.Clone(), maps.Clone(model)
			z.DeleteRange(r[0], r[1])
			maps.DeleteFunc(model, func(_ string, score float64) bool { return r[0] <= int(score) && int(score) < r[1] })
			z.Insert(Item{0.5, "new"})
			model["new"] = 0.5
			checkSortedSet(t, z, model)
			checkSortedSet(t, clone, cloneModel)
		}
	}
}

func BenchmarkSortedSetFillAndDrain(b *testing.B) {
	const members = 600_000
	r := rand.New(rand.NewPCG(1, 0))
	var z SortedSet
	var filling time.Duration
	member := append(make([]byte, 0, 32), "job:"...)
	for b.Loop() {
		start := time.Now()
		for i := range int64(members) {
			z.Set(strconv.AppendInt(member, i, 10), float64(r.IntN(3_600_000)))
		}
		filling += time.Since(start)
		for z.Len() > 0 {
			z.DeleteAt(0)
		}
	}
	b.ReportMetric(float64(filling)/float64(b.N*members), "ns/add")
	b.ReportMetric(float64(b.Elapsed()-filling)/float64(b.N*members), "ns/pop")
}

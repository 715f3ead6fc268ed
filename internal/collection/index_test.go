package collection

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIndexMatchesAMap(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	var x Index[int]
	model := map[string]int{}
	for _, putsInTen := range []int{9, 5, 0, 9} {
		for step := range 40_000 {
			name := numbered(r.IntN(3000))
			want := model[string(name)]
			if got := x.Get(name); got != want || x.Len() != len(model) {
				t.Fatalf("Get(%s) = %d, want %d; Len = %d, want %d", name, got, want, x.Len(), len(model))
			}
			if likely := x.Warm([][]byte{name, []byte("absent")}, nil); want != 0 && len(likely) == 0 {
				t.Fatalf("Warm did not meet %s", name)
			}
			if r.IntN(10) < putsInTen {
				x.Put(string(name), step+1)
				model[string(name)] = step + 1
			} else {
				x.Delete(string(name))
				delete(model, string(name))
			}
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	const count = 1 << 20
	var x Index[*int]
	model, names := map[string]*int{}, make([][]byte, count)
	for i, n := range rand.New(rand.NewPCG(1, 0)).Perm(count) {
		name := string(numbered(i))
		x.Put(name, &i)
		model[name], names[n] = &i, []byte(name)
	}
	for i := range names { // side by side, as in a pipeline
		names[i] = slices.Clone(names[i])
	}
	each := func(name string, lookUp func(batch [][]byte)) {
		b.Run(name, func(b *testing.B) {
			for i := 0; i < b.N; i += MaxWarm {
				lookUp(names[i%count:][:MaxWarm])
			}
		})
	}
	get := func(batch [][]byte) {
		for _, name := range batch {
			*x.Get(name)++
		}
	}
	each("map", func(batch [][]byte) {
		for _, name := range batch {
			*model[string(name)]++
		}
	})
	each("get", get)
	each("warmed", func(batch [][]byte) {
		var likely [MaxWarm]*int
		for _, n := range x.Warm(batch, likely[:0]) {
			*n++
		}
		get(batch)
	})
}

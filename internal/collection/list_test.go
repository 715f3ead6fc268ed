package collection

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func checkList(t *testing.T, l *List, want []string) {
	t.Helper()
	packed := 0
	for _, item := range want {
		packed += packedSize(len(item))
	}
	if l.Len() != len(want) || l.bytes != packed {
		t.Fatalf("%d items in %d bytes, want %d in %d", l.Len(), l.bytes, len(want), packed)
	}
	for _, from := range []End{Front, Back} {
		for _, skip := range []int{0, len(want) / 3, len(want)} {
			seen := 0
			for i, item := range l.Walk(from, skip) {
				if seen++; string(item) != want[i] {
					t.Fatalf("item %d is %.20q, want %.20q", i, item, want[i])
				}
			}
			if seen != len(want)-skip {
				t.Fatalf("walked %d items after skipping %d of %d", seen, skip, len(want))
			}
		}
	}
}

func changeList(t *testing.T, r *rand.Rand, l *List, model []string) []string {
	sizes := []int{0, 1, 1, 20, 20, 100, 100, 254, 255, 256, 900}
	size := sizes[r.IntN(len(sizes))]
	if r.IntN(200) == 0 {
		size = chunkBytes - 20 + r.IntN(40)
	}
	item := strings.Repeat(string(rune('a'+r.IntN(8))), size)
	end, op := End(r.IntN(2)), r.IntN(100)
	// Operations are written for the front; the model is mirrored for the back.
	mirror := func() {
		if end == Back {
			slices.Reverse(model)
		}
	}
	switch i := r.IntN(len(model) + 1); {
	case op < 10:
		l.Insert(i, []byte(item))
		return slices.Insert(model, i, item)
	case op < 20 && i < len(model):
		if got := l.At(i); string(got) != model[i] {
			t.Fatalf("At(%d) = %.20q, want %.20q", i, got, model[i])
		}
		l.Set(i, []byte(item))
		model[i] = item
		return model
	}
	mirror()
	switch {
	case op < 78 || len(model) == 0:
		l.Push(end, []byte(item))
		model = slices.Insert(model, 0, item)
	case op < 94:
		if got := l.Pop(end); string(got) != model[0] {
			t.Fatalf("Pop = %.20q, want %.20q", got, model[0])
		}
		model = model[1:]
	case op < 99:
		limit, removed := 1+r.IntN(8), 0
		model = slices.DeleteFunc(model, func(s string) bool {
			if s != item || removed == limit {
				return false
			}
			removed++
			return true
		})
		if got := l.Remove(end, []byte(item), limit); got != removed {
			t.Fatalf("Remove = %d, want %d", got, removed)
		}
	case r.IntN(8) == 0:
		n := r.IntN(len(model) + 1)
		l.Drop(end, n)
		model = model[n:]
	}
	mirror()
	return model
}

func TestListAndItsClonesMatchSlices(t *testing.T) {
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		lists, models := []*List{{}}, [][]string{nil}
		for range 30 {
			i := r.IntN(len(lists))
			for range 400 {
				models[i] = changeList(t, r, lists[i], models[i])
			}
			if len(lists) < 4 {
				lists, models = append(lists, lists[i].Clone()), append(models, slices.Clone(models[i]))
			} else {
				lists[0], models[0] = lists[i].Clone(), slices.Clone(models[i])
			}
			for i, l := range lists {
				checkList(t, l, models[i])
			}
		}
	}
}

func TestListAsQueueKeepsItsSize(t *testing.T) {
	for _, in := range []End{Front, Back} {
		var l List
		item := bytes.Repeat([]byte("x"), 1000)
		for i := range 20_000 {
			if l.Push(in, item); i >= 100 {
				l.Pop(1 - in)
			}
		}
		if cap(l.slots) > 64 {
			t.Errorf("%d slots for %d chunks", cap(l.slots), len(l.chunks()))
		}
	}
}

func BenchmarkListPushPop(b *testing.B) {
	var l List
	item := make([]byte, 100)
	for b.Loop() {
		if l.Push(Front, item); l.Len() > 100_000 {
			l.Pop(Back)
		}
	}
}

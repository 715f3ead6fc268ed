package collection

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
	"unsafe"
)

func numbered(i int) []byte { return strconv.AppendInt(nil, int64(i), 10) }

func TestHashAndItsClonesMatchMaps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	h, model := &Hash{}, map[string]string{}
	// Each phase moves towards a size, so that the table grows and shrinks through every form.
	for _, size := range []int{5, 200, 20_000, 3000, 10, 1000, 0} {
		clone, cloneModel := h.Clone(), maps.Clone(model)
		read := make(chan map[string]string)
		go func() { read <- maps.Collect(clone.All) }()
		for i := 0; len(model) != size; i++ {
			field := numbered(i % 30_000)
			want, present := model[string(field)]
			if got, found := h.Get(field); got != want || found != present {
				t.Fatalf("Get(%s) = %q, %v, want %q, %v", field, got, found, want, present)
			}
			if len(model) < size && r.IntN(8) > 0 {
				value := numbered(r.Int())
				if h.Set(field, value) == present {
					t.Fatalf("Set(%s) reported new = %v", field, present)
				}
				model[string(field)] = string(value)
			} else {
				if h.Delete(field) != present {
					t.Fatalf("Delete(%s) reported present = %v", field, !present)
				}
				delete(model, string(field))
			}
		}
		if h.Len() != size || !maps.Equal(maps.Collect(h.All), model) {
			t.Fatalf("wrong contents at size %d", size)
		}
		if !maps.Equal(<-read, cloneModel) || !maps.Equal(maps.Collect(clone.All), cloneModel) {
			t.Fatalf("the clone changed on the way to size %d", size)
		}
	}
	if empty := (&Hash{}).Bytes(); h.Bytes() > empty+maxSmall*int(unsafe.Sizeof(textEntry{})) {
		t.Errorf("%d bytes once emptied", h.Bytes())
	}
}

func TestScanVisitsLastingFieldsOnceThroughResizes(t *testing.T) {
	for _, lasting := range []int{10, 2000} {
		var h Hash
		for i := range lasting + 5000 {
			h.Set(numbered(i), nil)
		}
		visits := map[string]int{}
		for cursor, round := uint64(0), 0; round == 0 || cursor != 0; round++ {
			cursor = h.Scan(cursor, 100, func(field, _ string) { visits[field]++ })
			for i := lasting; i < lasting+5000; i++ {
				if round%2 == 0 {
					h.Delete(numbered(i))
				} else {
					h.Set(numbered(i), nil)
				}
			}
		}
		for i := range lasting {
			if n := visits[strconv.Itoa(i)]; n != 1 {
				t.Fatalf("field %d of %d visited %d times", i, lasting, n)
			}
		}
	}
}

func TestRandomPicksAreEvenAndSamplesDistinct(t *testing.T) {
	const fields, each = 1540, 200 // at this size some segments have split and some have not
	r := rand.New(rand.NewPCG(1, 0))
	var h Hash
	for i := range fields {
		h.Set(numbered(i), nil)
	}
	picks := map[string]int{}
	for range fields * each {
		field, _ := h.Random(r)
		picks[field]++
	}
	for field := range h.All {
		if n := picks[field]; n < each/2 || n > each*8/5 {
			t.Errorf("field %s picked %d times, want about %d", field, n, each)
		}
	}
	for _, n := range []int{0, 1, 300, 1000, fields, 2 * fields} {
		distinct, visits := map[string]bool{}, 0
		h.Sample(r, n, func(field, _ string) { distinct[field] = true; visits++ })
		if want := min(n, fields); visits != want || len(distinct) != want {
			t.Errorf("Sample(%d) made %d visits to %d fields", n, visits, len(distinct))
		}
	}
}

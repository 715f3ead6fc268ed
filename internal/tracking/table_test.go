package tracking

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// The model is the readers' caches: a key leaves one only when its reader is told.
func TestNoCacheGoesStale(t *testing.T) {
	type item struct {
		reader int
		key    string
	}
	const limit = 30
	r := rand.New(rand.NewPCG(1, 0))
	table, cached := New[int](), map[item]bool{}
	tell := func(reader int, key string) {
		if !cached[item{reader, key}] {
			t.Fatalf("reader %d is told of %s, which it lacks", reader, key)
		}
		delete(cached, item{reader, key})
	}
	for range 20000 {
		reader, key := r.IntN(6), strconv.Itoa(r.IntN(12))
		switch n := r.IntN(200); {
		case n == 0:
			table.ForgetKeys()
			clear(cached)
		case n < 8:
			table.Remove(reader)
			maps.DeleteFunc(cached, func(i item, _ bool) bool { return i.reader == reader })
		case n < 30:
			table.Changed([]byte(key), func(reader int) { tell(reader, key) })
			for i := range cached {
				if i.key == key {
					t.Fatalf("%v is stale", i)
				}
			}
		default:
			table.Read(reader, []byte(key))
			cached[item{reader, key}] = true
			table.Shrink(limit, tell)
		}
		if _, items, _ := table.Counts(); items != len(cached) || items > limit {
			t.Fatalf("%d items for %d cached keys", items, len(cached))
		}
	}
}

func TestPrefixes(t *testing.T) {
	table := New[string]()
	table.Follow("all", "")
	table.Follow("star", "a*")
	table.Follow("gone", "a")
	table.Remove("gone")
	for key, want := range map[string][]string{"": {"all"}, "ab": {"all"}, "a*b": {"all", "star"}} {
		var told []string
		table.Changed([]byte(key), func(r string) { told = append(told, r) })
		if slices.Sort(told); !slices.Equal(told, want) {
			t.Errorf("%q: told %v, want %v", key, told, want)
		}
	}
}

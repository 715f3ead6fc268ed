package pubsub

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/glob"
)

func randomText(r *rand.Rand, maxParts int, parts ...string) string {
	var text strings.Builder
	for range r.IntN(maxParts + 1) {
		text.WriteString(parts[r.IntN(len(parts))])
	}
	return text.String()
}

func TestAgreesWithTryingEveryPattern(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 0))
		var set Patterns[string]
		model := map[string]string{}
		for range 300 {
			pattern := randomText(r, 6, "a", "b", "ab", "\xff", "*", "*", "?", "[ab]", "[^a]", `\a`, `\*`, "[")
			set.Set(pattern, pattern)
			model[pattern] = pattern
			held := slices.Sorted(maps.Keys(model))
			if i := r.IntN(2 * len(held)); i < len(held) {
				set.Delete(held[i])
				delete(model, held[i])
				held = slices.Delete(held, i, i+1)
			}
			channel := "a" + randomText(r, 8, "a", "b", "*", "\xff")
			want := slices.DeleteFunc(held, func(p string) bool { return !glob.Match(p, channel) })
			got := set.Match([]byte(channel), nil)
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %q matches %q, want %q", seed, channel, got, want)
			}
		}
		if got := maps.Collect(set.All()); !maps.Equal(got, model) || set.Len() != len(model) {
			t.Fatalf("seed %d: holds %q, want %q", seed, got, model)
		}
		for pattern := range set.All() {
			set.Delete(pattern)
		}
		if set.root.uses() != 0 {
			t.Fatalf("seed %d: nodes outlive their patterns", seed)
		}
	}
}

func TestPatternLongerThanTheIndex(t *testing.T) {
	var set Patterns[int]
	set.Set(strings.Repeat("a*", 100)+"b", 1)
	set.Set(strings.Repeat("?", 100)+"c", 2)
	for last, want := range map[string][]int{"b": {1}, "c": {2}, "d": nil} {
		if got := set.Match([]byte(strings.Repeat("a", 100)+last), nil); !slices.Equal(got, want) {
			t.Errorf("ending in %s: got %v, want %v", last, got, want)
		}
	}
}

func TestSetReplacesAndMatchDoesNotAllocate(t *testing.T) {
	var set Patterns[int]
	set.Set("*.42.*", 1)
	set.Set("*.42.*", 2)
	channel, into := []byte("a.42.b.42.c"), make([]int, 0, 4)
	allocs := testing.AllocsPerRun(10, func() { into = set.Match(channel, into[:0]) })
	if v, _ := set.Get("*.42.*"); v != 2 || allocs != 0 || !slices.Equal(into, []int{2}) {
		t.Errorf("value %d, matches %v, %v allocations", v, into, allocs)
	}
}

func BenchmarkMatch(b *testing.B) {
	for _, shape := range []string{"orders.%d.*", "*.%d", "*.%d.*", "orders.*.%d"} {
		for _, size := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(shape, "/", size), func(b *testing.B) {
				var set Patterns[int]
				for i := range size {
					set.Set(fmt.Sprintf(shape, i), i)
				}
				channel := []byte(strings.ReplaceAll(fmt.Sprintf(shape, 4242), "*", "shipped"))
				var into []int
				for b.Loop() {
					if into = set.Match(channel, into[:0]); len(into) != 1 {
						b.Fatal(into)
					}
				}
			})
		}
	}
}

package stream

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// liveModel is a liveSet as a plain list.
type liveModel []bool

func (m liveModel) runs(r Run) (runs []Run) {
	for i := r.From; i < r.To; i++ {
		if !m[i] {
			continue
		}
		if i == r.From || !m[i-1] {
			runs = append(runs, Run{i, i})
		}
		runs[len(runs)-1].To++
	}
	return runs
}

func (m liveModel) check(t *testing.T, l *liveSet, r Run) {
	t.Helper()
	want, count := m.runs(r), 0
	for _, run := range want {
		count += run.Len()
	}
	backward := slices.Collect(l.Runs(r, true))
	slices.Reverse(backward)
	if forward := slices.Collect(l.Runs(r, false)); !slices.Equal(forward, want) || !slices.Equal(backward, want) {
		t.Fatalf("in %v: forward %v, backward %v, want %v", r, forward, backward, want)
	}
	if l.Count(r) != count || l.Has(r.From) != m[r.From] {
		t.Fatalf("in %v: %d entries, want %d; the first is live: %v", r, l.Count(r), count, l.Has(r.From))
	}
}

func TestALiveSetMatchesAListAndItsClonesStandStill(t *testing.T) {
	const n = 1000
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		someRun := func(longest uint64) Run {
			from := random.Uint64N(n)
			return Run{from, min(n, from+1+random.Uint64N(longest))}
		}
		l, m := &liveSet{end: n, length: n}, liveModel(slices.Repeat([]bool{true}, n))
		for l.Len() > 0 {
			clone, before := l.cloneLive(), slices.Clone(m)
			for _, run := range m.runs(someRun(4 << (seed % 8))) {
				l.remove(run)
				clear(m[run.From:run.To])
			}
			if first := slices.Index(m, true); first >= 0 && random.IntN(4) == 0 {
				if l.head != uint64(first) {
					t.Fatalf("the head is %d, want %d", l.head, first)
				}
				l.remove(Run{l.head, l.head + 1})
				m[first] = false
			}
			m.check(t, l, someRun(n))
			if keep := random.IntN(l.Len() + 1); keep > 0 {
				if from := l.Newest(keep); !m[from] || l.Count(Run{from, n}) != keep {
					t.Fatalf("the newest %d do not run from %d", keep, from)
				}
			}
			before.check(t, &clone, someRun(n))
		}
		if l.head != n || l.holes != nil {
			t.Fatalf("an empty set has its head at %d, or has holes", l.head)
		}
	}
}

func TestALongHoleIsOneItemInWhateverOrderItGrew(t *testing.T) {
	const n = 100 * wordBits
	l := &liveSet{end: n + wordBits, length: n + wordBits}
	for _, i := range rand.New(rand.NewPCG(1, 0)).Perm(n) {
		l.remove(Run{wordBits + uint64(i), wordBits + uint64(i) + 1})
	}
	if items := l.holes.tree.Len(); items != 1 {
		t.Fatalf("it is %d items", items)
	}
}

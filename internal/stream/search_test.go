package stream

import "testing"

func TestSearchFromFindsTheAnswerWhateverTheGuess(t *testing.T) {
	for n := range 20 {
		for answer := range n + 1 {
			for guess := -2; guess < n+2; guess++ {
				got := searchFrom(n, guess, func(i int) bool {
					if i < 0 || i >= n {
						t.Fatalf("%d of %d was probed", i, n)
					}
					return i >= answer
				})
				if got != answer {
					t.Fatalf("of %d, from %d: got %d, want %d", n, guess, got, answer)
				}
			}
		}
	}
}

func TestSeekFindsEveryPlaceInAPageOfAnySize(t *testing.T) {
	p := &Page{Block: Block{Start: 100, First: ID{Ms: 1}}}
	for n := uint64(1); n < 600; n++ {
		p.append(ID{Ms: 2*n - 1}, nil, 0)
		for ms := range 2*n + 1 {
			if got := p.seek(ID{Ms: ms}); got != 100+ms/2 {
				t.Fatalf("among %d entries, %d is at %d", n, ms, got)
			}
		}
	}
}

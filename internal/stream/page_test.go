package stream

import "testing"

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

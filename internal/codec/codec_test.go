package codec

import (
	"bytes"
	"math"
	"testing"
)

func FuzzRoundTripAndTruncation(f *testing.F) {
	f.Add(uint64(math.MaxUint64), int64(math.MinInt64), 1.5, []byte("text"))
	f.Add(uint64(0), int64(-1), math.Inf(1), []byte{})
	f.Fuzz(func(t *testing.T, u uint64, i int64, x float64, b []byte) {
		var w Writer
		w.Uint(u).Int(i).Float(x).List([][]byte{b})
		for cut := len(w.Buf); cut >= max(0, len(w.Buf)-64); cut-- {
			r := Reader{Buf: w.Buf[:cut]}
			gotU, gotI, gotX, list := r.Uint(), r.Int(), r.Float(), r.List(nil)
			if cut < len(w.Buf) {
				if r.Err == nil {
					t.Fatalf("no error with %d of %d bytes", cut, len(w.Buf))
				}
			} else if r.Err != nil || gotU != u || gotI != i || math.Float64bits(gotX) != math.Float64bits(x) || !bytes.Equal(list[0], b) {
				t.Fatalf("read back %v %v %v %q, %v", gotU, gotI, gotX, list, r.Err)
			}
		}
	})
}

package command

import (
	"math"
	"testing"

	"github.com/weir/weir/internal/resp"
)

// Whatever is accepted as a number must be accepted again once Weir has printed it.
func FuzzNumbers(f *testing.F) {
	for _, seed := range []string{"1", "-0", ".5", "1e400", "1e-400", "0x1.8", "0x1p-2", "+Infinity", "nan", "1_0", "1e99999999999", "0e99999999999", "1e4932", "0b1", "017"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, arg []byte) {
		score, isScore := parseFloat(arg)
		if again, ok := parseFloat(resp.AppendFloat(nil, score)); isScore && (!ok || again != score) {
			t.Errorf("score %q reads back as %v, want %v", arg, again, score)
		}
		long, isLong := parseLong(arg)
		if isScore && !isLong && len(arg) < longMaxBytes {
			t.Fatalf("%q is a score but not a long double", arg)
		}
		if !isLong || long.IsInf() {
			return
		}
		if rounded, _ := long.Float64(); isScore && math.Abs(rounded-score) > math.Abs(score)*1e-15+math.SmallestNonzeroFloat64 {
			t.Errorf("%q is %v as a long double, and %v as a score", arg, rounded, score)
		}
		if _, ok := parseLong(formatLong(long)); !ok {
			t.Errorf("%q is printed as %q, which is refused", arg, formatLong(long))
		}
	})
}

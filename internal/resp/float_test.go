package resp

import (
	"strconv"
	"strings"
	"testing"
)

// Each of these is a score as Redis 8.8 prints it.
const redisFloats = `0 -0 1 -2.5 inf -inf 7368181787713536 100000000000000000 4.7e+18 1e+19 1.2345678e+19
	12345678901230000000 123456789012345680000 1e+21 1.2345678901234568e+24 1.2345678912345678e+8
	0.0001 0.000123 1.234e-4 0.001234 0.0012345678901234567 0.000001 1.2e-6 1e-7 5e-324`

func TestAppendFloatPrintsAsRedisDoes(t *testing.T) {
	for want := range strings.FieldsSeq(redisFloats) {
		f, err := strconv.ParseFloat(want, 64)
		if got := AppendFloat(nil, f); err != nil || string(got) != want {
			t.Errorf("got %s, want %s (%v)", got, want, err)
		}
	}
}

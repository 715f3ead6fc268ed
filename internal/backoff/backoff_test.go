package backoff

import (
	"math"
	"testing"
	"time"
)

func TestExponentialDoublesUpToItsLimit(t *testing.T) {
	for failures, full := range map[int]time.Duration{0: time.Hour, 1: time.Hour, 3: 4 * time.Hour, 64: 24 * time.Hour, math.MaxInt32: 24 * time.Hour} {
		if d := Exponential(failures, time.Hour, 24*time.Hour); d < full/2 || d > full {
			t.Errorf("after %d failures: got %v, want %v to %v", failures, d, full/2, full)
		}
	}
}

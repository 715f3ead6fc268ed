//go:build linux

package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

func TestShortSoakLosesNothing(t *testing.T) {
	var out strings.Builder
	err := run(t.Context(), options{soak: 600 * time.Millisecond, weir: testenv.WeirProgram(t), servers: []string{weir}, fsync: "always", dir: t.TempDir()}, &out)
	if err != nil || !strings.Contains(out.String(), "Nothing was lost") {
		t.Fatalf("error %v, output:\n%s", err, &out)
	}
}

func TestGrowthMustLast(t *testing.T) {
	for name, each := range map[string]struct {
		residentMB [soakPeriods]float64
		want       []string
	}{
		"warm-up":   {residentMB: [...]float64{40, 100, 101, 99, 102, 101}},
		"one spike": {residentMB: [...]float64{100, 100, 100, 100, 100, 150}},
		"leak":      {[...]float64{100, 104, 108, 112, 116, 120}, []string{"Resident MB"}},
	} {
		var periods [soakPeriods]period
		for i, mb := range each.residentMB {
			periods[i][0] = mb
		}
		if got := growing(periods); !slices.Equal(got, each.want) {
			t.Errorf("%s: growing = %q, want %q", name, got, each.want)
		}
	}
}

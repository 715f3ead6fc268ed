//go:build linux

package main

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

const (
	soakPeriods       = 6
	readingsPerPeriod = 100
	// warmUp is longer than any retention window of the load takes to fill.
	warmUp = 2 * time.Minute
	// drainLimit is how long after the load ends its last message may arrive.
	drainLimit = time.Minute
)

// soak is a long trial of Weir under several paced loads at once. Each load
// has a fixed timetable, so its totals are known before it starts.
type soak struct {
	*trial
	start  time.Time
	totals []total

	crashes, deadLetters, drops, visits atomic.Int64
}

// total is a count that must reach want once the load has drained.
type total struct {
	what  string
	count func() int
	want  int
}

func (s *soak) expect(what string, want int, count func() int) {
	s.totals = append(s.totals, total{what, count, want})
}

// gauge is a column of the table. It counts as growing only if it rises by
// more than the given share and the given amount.
type gauge struct {
	title         string
	share, amount float64
}

var gauges = [...]gauge{
	{"Resident MB", 0.05, 0}, {"Disk MB", 0.1, 0}, {"Goroutines", 0, 4}, {"File descriptors", 0, 4}, {"p99.9, ms", 1, 1},
}

// period has a figure for each gauge.
type period [len(gauges)]float64

// growing names the gauges on which the last two periods are both above the
// second and the third. The first is left out, as it holds the warm-up.
func growing(p [soakPeriods]period) (titles []string) {
	for i, g := range gauges {
		early, late := max(p[1][i], p[2][i]), min(p[4][i], p[5][i])
		if late > early*(1+g.share)+g.amount {
			titles = append(titles, g.title)
		}
	}
	return titles
}

func (b *bench) soakTable() {
	b.sample(contender{weir, row{name: "soak", setUp: listenHTTP, run: func(t *trial) sample {
		t.useThreads(runtime.NumCPU() + 1) // the open loop sleeps on a thread of its own
		s := &soak{trial: t, start: time.Now()}
		periods := s.watch(b, s.startLoads())
		s.checkTotals()
		dropped := s.admin.info("client_output_buffer_limit_disconnections")
		fmt.Fprintf(b.out, "\nNothing was lost. There were %d consumer crashes, %d dead letters, %d dropped subscribers and %d SSE connections.\n",
			s.crashes.Load(), s.deadLetters.Load(), dropped, s.visits.Load())
		if s.soak/soakPeriods < warmUp {
			fmt.Fprintf(b.out, "Growth is judged only in a run of %v or more.\n", soakPeriods*warmUp)
		} else if titles := growing(periods); titles != nil {
			failf("these keep growing: %s", strings.Join(titles, "; "))
		} else if dropped == 0 {
			failf("no stalled subscriber was dropped")
		}
		return sample{}
	}}})
}

// watch prints a line for each period as it ends.
func (s *soak) watch(b *bench, delays <-chan lateness) (periods [soakPeriods]period) {
	var columns []string
	for _, g := range gauges {
		columns = append(columns, g.title)
	}
	fmt.Fprintf(b.out, "\nMixed load for %v. p99.9 is from XADD to a blocked reader; the other gauges are medians of %d readings.\n\n", s.soak, readingsPerPeriod)
	fmt.Fprintf(b.out, "| Until | %s | Server CPU, %% of a core |\n|---|%s\n", strings.Join(columns, " | "), strings.Repeat("---:|", len(columns)+1))
	length := s.soak / soakPeriods
	for i := range periods {
		cpu := s.server.cpu()
		periods[i] = s.readPeriod(time.Duration(i)*length, length)
		busy := 100 * float64(s.server.cpu()-cpu) / float64(length)
		select {
		case late := <-delays:
			periods[i][len(gauges)-1] = late.percentiles()[p999]
		case <-s.ctx.Done():
			check(context.Cause(s.ctx))
		}
		p := periods[i]
		fmt.Fprintf(b.out, "| %v | %s | %s | %.0f | %.0f | %s | %.0f |\n", (time.Duration(i+1) * length).Round(time.Millisecond), number(p[0]), number(p[1]), p[2], p[3], number(p[4]), busy)
	}
	return periods
}

// readPeriod returns the median of every gauge but the last.
func (s *soak) readPeriod(from, length time.Duration) (medians period) {
	var readings [len(gauges) - 1][]float64
	for i := range readingsPerPeriod {
		s.sleep(time.Until(s.start.Add(from + time.Duration(i+1)*length/readingsPerPeriod)))
		now := [...]float64{
			megabytes(s.server.residentBytes()), megabytes(s.server.diskBytes() + s.admin.info("scratch_bytes")),
			float64(s.admin.info("goroutines")), float64(s.server.descriptors()),
		}
		for g := range readings {
			readings[g] = append(readings[g], now[g])
		}
	}
	for g := range readings {
		medians[g] = middle(readings[g])
	}
	return medians
}

func (s *soak) checkTotals() {
	deadline := time.Now().Add(drainLimit)
	for _, t := range s.totals {
		var got int
		s.await(20*time.Millisecond, func() bool {
			got = t.count()
			return got == t.want || time.Now().After(deadline)
		})
		verify(t.what, got, t.want)
	}
	if cut := int(s.drops.Load()); cut > s.admin.info("client_output_buffer_limit_disconnections") {
		failf("of %d lagging subscribers that were cut off, the server did not count all as too slow", cut)
	}
}

// listenHTTP turns HTTP on, at a port that is known to be free.
func listenHTTP(_ options, s *server, _ string) {
	port, err := freePort()
	check(err)
	s.argv[slices.Index(s.argv, "--http-port")+1] = port
	s.httpURL = "http://127.0.0.1:" + port
}

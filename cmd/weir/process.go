package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
)

// tuneProcess fits the Go runtime to a broker, except where the environment
// says otherwise. With WEIR_CPU_PROFILE set it also profiles, until stop.
func tuneProcess() (stop func(), err error) {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
	// The poller and the committer spend their time in system calls. With a
	// processor to spare for each, the runtime does not keep taking theirs away.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < 4 {
		runtime.GOMAXPROCS(4)
	}
	path := os.Getenv("WEIR_CPU_PROFILE")
	if path == "" {
		return func() {}, nil
	}
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		_ = f.Close()
	}, pprof.StartCPUProfile(f)
}

// paceCollector sets how far the heap may grow between collections, and does so
// again after each. A small heap is mostly blocks with no pointers in them,
// which cost a collection next to nothing, so half again is room enough. A large
// one gets a smaller share, since memory is then what a user runs short of.
func paceCollector(current int) {
	const smallPercent, largePercent, roomBytes = 50, 20, 256 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := int(min(max(100*roomBytes/max(live[0].Value.Uint64(), 1), largePercent), smallPercent))
	if percent != current { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), paceCollector, percent)
}

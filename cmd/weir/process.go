package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
)

// tuneProcess fits the Go runtime to a server, except where the environment
// says otherwise. With WEIR_CPU_PROFILE set it also profiles, until stop.
func tuneProcess() (stop func(), err error) {
	tuneCollector()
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

// spareProcessors is for a broker, whose poller and committer spend their time in
// system calls. With a processor for each, the runtime does not keep taking theirs away.
func spareProcessors() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < 4 {
		runtime.GOMAXPROCS(4)
	}
}

// tuneCollector keeps a busy process with a small heap from collecting all the time.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		paceCollector(0)
	}
}

// paceCollector sets how far the heap may grow between collections, and does so
// again after each.
func paceCollector(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := growthPercent(max(int64(live[0].Value.Uint64()), 1))
	if percent != current { // setting it stops the world
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), paceCollector, percent)
}

// growthPercent is half, as a rule: most of the heap is blocks with no pointers
// in them, which cost a collection little. A small heap gets more, or a cold
// replay would set off a collection every few milliseconds. A large one gets
// less, since memory is then what a user runs short of.
func growthPercent(liveBytes int64) int {
	const usual, least, most, floorBytes, roomBytes = 50, 20, 400, 80 << 20, 256 << 20
	if toFloor := 100 * (floorBytes - liveBytes) / liveBytes; toFloor > usual {
		return int(min(toFloor/usual*usual, most))
	}
	return int(min(max(100*roomBytes/liveBytes, least), usual))
}

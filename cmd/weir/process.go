package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
)

// tuneProcess fits the Go runtime to a broker, except where the environment
// says otherwise. With WEIR_CPU_PROFILE set it also profiles, until stop.
func tuneProcess() (stop func(), err error) {
	// Most of the heap is blocks with no pointers in them, which cost a
	// collection next to nothing.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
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

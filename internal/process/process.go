// Package process measures the running process. It is safe on any goroutine,
// and never stops the world.
package process

import (
	"fmt"
	"os"
	"runtime/metrics"
)

// Memory returns the bytes in heap objects, and the bytes resident. Without
// Linux's /proc, resident is what the Go runtime holds of the system's memory.
func Memory() (heap, resident int64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	heap, resident = int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64()-samples[2].Value.Uint64())

	var mappedPages, residentPages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	if _, err := fmt.Sscan(string(statm), &mappedPages, &residentPages); err == nil {
		resident = residentPages * int64(os.Getpagesize())
	}
	return heap, resident
}

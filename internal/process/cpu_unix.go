//go:build unix

package process

import (
	"syscall"
	"time"
)

// CPUTime returns the processor time used so far, if the system tells.
func CPUTime() (user, system time.Duration, ok bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano()), err == nil
}

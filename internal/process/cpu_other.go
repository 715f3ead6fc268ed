//go:build !unix

package process

import "time"

// CPUTime returns the processor time used so far, if the system tells.
func CPUTime() (user, system time.Duration, ok bool) { return 0, 0, false }

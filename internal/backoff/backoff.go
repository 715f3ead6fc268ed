// Package backoff paces a client's retries. It keeps no state, and any goroutine
// may call it.
package backoff

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

// Exponential returns the wait after so many failures in a row. It doubles from
// first up to limit, less a random part of up to half.
func Exponential(failures int, first, limit time.Duration) time.Duration {
	full := min(math.Ldexp(float64(first), max(failures, 1)-1), float64(limit))
	return time.Duration(full * (1 - rand.Float64()/2))
}

// Reconnect is Exponential for failures to reach a server.
func Reconnect(failures int) time.Duration {
	return Exponential(failures, 10*time.Millisecond, time.Second)
}

// Sleep waits for d, or until ctx ends. It reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

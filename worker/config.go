package worker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/internal/backoff"
)

const (
	maxPrefetch = 100_000
	minLease    = 100 * time.Millisecond
)

// Config tunes [Topic.Consume]. Only Group is required.
type Config struct {
	// Group is the consumer group. Each group gets every message, and the
	// workers of one group share them. It is created if need be.
	Group string

	// Name is this worker's name in the group, and must be unique among those
	// running. A worker that restarts under the same name resumes its entries
	// at once; otherwise they are reclaimed after Lease. The default is random.
	Name string

	// SkipExisting starts a new group at the end of the stream, not the beginning.
	SkipExisting bool

	// Concurrency is the most handlers that run at once. The default is 16.
	Concurrency int

	// Prefetch is the most entries held from one stream, running or not. The
	// default is 4000. Slow handlers are given no more than they can start.
	Prefetch int

	// MaxAttempts is how often a message is tried before it becomes a dead
	// letter. A crash counts as an attempt. The default is 10.
	MaxAttempts int

	// Backoff gives the wait after a failed attempt. The default doubles from
	// 1 second to 5 minutes, less a random part of up to half.
	Backoff func(attempt int) time.Duration

	// Timeout limits one attempt. The default is 1 minute; -1 is no limit.
	Timeout time.Duration

	// Lease is how long a silent worker keeps its entries and partitions. It
	// is renewed while handlers run, so it need not cover them. All workers of
	// a group must use the same. The default is 30 seconds.
	Lease time.Duration

	// DrainTimeout is how long running handlers get once Consume's context has
	// ended, before theirs are cancelled. The default is 25 seconds.
	DrainTimeout time.Duration

	// Middleware wraps the handler, the first outermost.
	Middleware []Middleware
}

// complete fills in the defaults and checks the result.
func (c Config) complete() (Config, error) {
	if c.Name == "" {
		host, _ := os.Hostname() // only there to help a reader
		c.Name = fmt.Sprintf("%s-%d-%s", host, os.Getpid(), strings.ToLower(rand.Text()[:8]))
	}
	c.Concurrency = cmp.Or(c.Concurrency, min(16, cmp.Or(c.Prefetch, 16)))
	c.Prefetch = cmp.Or(c.Prefetch, max(4000, c.Concurrency))
	c.MaxAttempts = cmp.Or(c.MaxAttempts, 10)
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.Lease = cmp.Or(c.Lease, 30*time.Second)
	c.DrainTimeout = cmp.Or(c.DrainTimeout, 25*time.Second)
	if c.Backoff == nil {
		c.Backoff = func(attempt int) time.Duration { return backoff.Exponential(attempt, time.Second, 5*time.Minute) }
	}
	switch {
	case c.Group == "":
		return c, errors.New("no Group is set")
	case strings.HasPrefix(c.Name, reservedPrefix):
		return c, fmt.Errorf("consumer names that start with %q are reserved", reservedPrefix)
	case c.Concurrency < 0 || c.MaxAttempts < 0 || c.DrainTimeout < 0:
		return c, errors.New("none of Concurrency, Prefetch, MaxAttempts and DrainTimeout can be negative")
	case c.Prefetch < c.Concurrency || c.Prefetch > maxPrefetch:
		return c, fmt.Errorf("a Prefetch of %d is not between Concurrency (%d) and %d", c.Prefetch, c.Concurrency, maxPrefetch)
	case lacksUnit(c.Timeout):
		return c, fmt.Errorf("a Timeout of %v is less than 1ms: multiply it by a unit, such as time.Second", c.Timeout)
	case lacksUnit(c.DrainTimeout):
		return c, fmt.Errorf("a DrainTimeout of %v is less than 1ms: multiply it by a unit, such as time.Second", c.DrainTimeout)
	case c.Lease < minLease:
		return c, fmt.Errorf("a Lease of %v is less than %v", c.Lease, minLease)
	}
	return c, nil
}

// lacksUnit spots a bare number, which Go takes for nanoseconds.
func lacksUnit(d time.Duration) bool { return d > 0 && d < time.Millisecond }

// poll is how often a worker looks for what nothing would wake it for.
func (c Config) poll() time.Duration { return min(c.Lease/4, time.Second) }

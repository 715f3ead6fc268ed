package worker

import (
	"context"
	"sync"
	"time"
)

// attemptContext is a handler's context. A timer and a link to the parent cost
// more than a quick handler does, so they are set up only if it looks.
type attemptContext struct {
	parent   context.Context
	deadline time.Time // zero for none

	mu        sync.Mutex
	cause     error // why it was ended, if it was
	real      context.Context
	cancel    context.CancelCauseFunc
	stopTimer context.CancelFunc
}

func (c *attemptContext) Deadline() (time.Time, bool) { return c.deadline, !c.deadline.IsZero() }
func (c *attemptContext) Done() <-chan struct{}       { return c.build().Done() }
func (c *attemptContext) Err() error                  { return c.build().Err() }
func (c *attemptContext) Value(key any) any           { return c.build().Value(key) }

func (c *attemptContext) build() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.real == nil {
		c.real, c.cancel = context.WithCancelCause(c.parent)
		if c.cause != nil {
			c.cancel(c.cause)
		}
		if !c.deadline.IsZero() {
			c.real, c.stopTimer = context.WithDeadline(c.real, c.deadline)
		}
	}
	return c.real
}

// end cancels the context. It returns the first cause that it was ever given.
func (c *attemptContext) end(cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = cause
	}
	if c.cancel != nil {
		c.cancel(c.cause)
	}
	if c.stopTimer != nil {
		c.stopTimer()
	}
	return c.cause
}

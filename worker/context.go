package worker

import (
	"context"
	"sync"
	"time"
)

// attemptContext is a handler's context. A timer and a link to the parent cost
// more than a quick handler does, so they are set up only if it looks.
type attemptContext struct {
	session *session
	began   time.Duration // since session.epoch

	mu    sync.Mutex
	cause error // why it was ended, if it was
	real  *realContext
}

type realContext struct {
	context.Context
	cancel context.CancelCauseFunc
}

func (c *attemptContext) Done() <-chan struct{} { return c.build().Done() }
func (c *attemptContext) Err() error            { return c.build().Err() }
func (c *attemptContext) Value(key any) any     { return c.build().Value(key) }

func (c *attemptContext) Deadline() (time.Time, bool) {
	timeout := c.session.config.Timeout
	if timeout <= 0 {
		return time.Time{}, false
	}
	return c.session.epoch.Add(c.began).Add(timeout), true
}

func (c *attemptContext) build() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.real == nil {
		ctx, cancel := context.WithCancelCause(c.session.attempts)
		if c.cause != nil {
			cancel(c.cause)
		}
		c.real = &realContext{ctx, cancel}
		if deadline, ok := c.Deadline(); ok {
			ctx, stopTimer := context.WithDeadline(ctx, deadline)
			*c.real = realContext{ctx, func(cause error) { cancel(cause); stopTimer() }}
		}
	}
	return c.real.Context
}

// end cancels the context. It returns the first cause that it was ever given.
func (c *attemptContext) end(cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = cause
	}
	if c.real != nil {
		c.real.cancel(c.cause)
	}
	return c.cause
}

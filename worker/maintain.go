package worker

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/weir/weir/internal/backoff"
	"github.com/weir/weir/internal/produce"
)

const trimInterval = time.Second

// Maintain appends the topic's delayed messages as they fall due, and applies
// its retention, until ctx ends. [Topic.Consume] does both by itself, so this is
// for topics that are only followed, or are consumed by other programs.
func (t Topic[T]) Maintain(ctx context.Context, c *Client) error {
	topic := t.spec()
	if err := c.check(topic); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	streams := topic.streams()
	errs := make([]error, len(streams))
	var wg sync.WaitGroup
	for i, stream := range streams {
		wg.Go(func() {
			errs[i] = c.maintain(ctx, topic, stream, time.Second)
			stop()
		})
	}
	wg.Wait()
	return errors.Join(errs...)
}

// maintain returns nil when ctx ends, or an error that waiting cannot cure.
func (c *Client) maintain(ctx context.Context, topic spec, stream string, poll time.Duration) error {
	away := outage{log: c.log.With("stream", stream)}
	for ctx.Err() == nil {
		wait, err := produce.Promote(ctx, c.conn, stream, poll)
		if err != nil {
			if err := c.fatal(err); err != nil {
				return fmt.Errorf("append delayed messages to %s: %w", stream, err)
			}
			away.wait(ctx, "append delayed messages", err)
			continue
		}
		away.end()
		if more := c.trimNowAndThen(ctx, topic, stream); !more {
			backoff.Sleep(ctx, wait)
		}
	}
	return nil
}

// trimNowAndThen applies retention, unless this client has lately done so, and
// reports whether more may be left. A failure costs only space, so it is logged.
func (c *Client) trimNowAndThen(ctx context.Context, topic spec, stream string) (more bool) {
	if topic.maxLen == 0 && topic.maxAge == 0 {
		return false
	}
	c.mu.Lock()
	due := time.Since(c.trimmedAt[stream]) >= trimInterval
	if due {
		remember(c.trimmedAt, stream, time.Now())
	}
	c.mu.Unlock()
	if !due {
		return false
	}
	removed, err := c.eval(ctx, trimScript, []string{stream}, strconv.FormatInt(topic.maxLen, 10), ms(topic.maxAge)).ToInt64()
	if err != nil && ctx.Err() == nil {
		c.log.Warn("cannot apply retention", "stream", stream, "error", err)
	}
	// One call removes a bounded amount. If it found much, the next need not wait.
	if more = removed >= maxBatch; more {
		c.mu.Lock()
		delete(c.trimmedAt, stream)
		c.mu.Unlock()
	}
	return more
}

// Backlog is the work that a group has yet to finish.
type Backlog struct {
	Unread  int64 // exact up to 100; beyond that, the server's own figure
	Pending int64 // read, and not yet acknowledged or dead-lettered
	Delayed int64 // not yet appended to the stream
}

// Backlog counts a group's unfinished work over all partitions.
func (t Topic[T]) Backlog(ctx context.Context, c *Client, group string) (Backlog, error) {
	if err := c.check(t.spec()); err != nil {
		return Backlog{}, err
	}
	var total Backlog
	for _, stream := range t.Streams() {
		counts, err := c.eval(ctx, backlogScript, []string{stream, produce.DelayedKey(c.conn, stream)}, group).AsIntSlice()
		if err != nil {
			return Backlog{}, fmt.Errorf("backlog of %s: %w", stream, err)
		}
		total.Unread += counts[0]
		total.Pending += counts[1]
		total.Delayed += counts[2]
	}
	return total, nil
}

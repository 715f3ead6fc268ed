package worker

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/weir/weir/internal/follow"
)

// followBlock is also how long a deleted stream can go unnoticed.
const followBlock = time.Second

// Cursors that [Topic.Follow] can start from, besides the ID of an event.
const (
	FromStart = "0" // the oldest entry that the stream still has
	FromNow   = "$" // whatever is appended after the loop begins
)

// Event is an entry seen by [Topic.Follow].
type Event[T any] struct {
	ID     string // also the cursor that resumes after this event
	Fields Fields
	Value  T
}

// Follow reads the topic without a group, from a cursor, and then waits for more
// until ctx ends. The cursor "" is FromStart. It rides out restarts and failovers.
//
// The loop can go on after two kinds of error: [ErrGap], and an entry that does
// not decode, whose event has an ID. Any other is the last thing it yields.
//
// It reads one stream. To follow partitions, make a Topic of each of [Topic.Streams].
func (t Topic[T]) Follow(ctx context.Context, c *Client, cursor string) iter.Seq2[Event[T], error] {
	return func(yield func(Event[T], error) bool) {
		codec := t.codec()
		err := c.follow(ctx, t.spec(), cmp.Or(cursor, FromStart), func(batch follow.Batch) bool {
			if batch.Gap != "" && !yield(Event[T]{}, fmt.Errorf("follow %q: %w: the stream was %s", t.Name, ErrGap, batch.Gap)) {
				return false
			}
			for _, entry := range batch.Entries {
				event := Event[T]{ID: entry.ID.String(), Fields: make(Fields, len(entry.Fields))}
				for i, field := range entry.Fields {
					event.Fields[i] = Field{field.Field, field.Value}
				}
				if _, repeat := onlyFor(event.Fields); repeat {
					continue
				}
				err := codec.Decode(event.Fields, &event.Value)
				if err != nil {
					err = fmt.Errorf("follow %q: decode %s: %w", t.Name, event.ID, err)
				}
				if ctx.Err() != nil || !yield(event, err) {
					return false
				}
			}
			return true
		})
		if err != nil {
			yield(Event[T]{}, fmt.Errorf("follow %q: %w", t.Name, err))
		}
	}
}

// follow hands on batches until ctx ends or each returns false.
func (c *Client) follow(ctx context.Context, topic spec, cursor string, each func(follow.Batch) bool) error {
	if topic.Partitions > 1 {
		return fmt.Errorf("it has %d partitions: follow each of its Streams", topic.Partitions)
	}
	var batch follow.Batch
	err := c.check(topic)
	if err == nil && cursor != FromNow {
		batch.Next, err = follow.ParseCursor(cursor)
	}
	if err != nil {
		return err
	}
	reader, away := follow.NewReader(c.conn), outage{log: c.log.With("stream", topic.Name)}
	next := func() error {
		if err := c.agree(ctx, topic.layout); err != nil {
			return err
		}
		if cursor == FromNow {
			state, err := reader.Inspect(ctx, topic.Name)
			if err == nil {
				batch.Next, cursor = state.End(), ""
			}
			return err
		}
		batches, err := reader.Wait(ctx, map[string]follow.Position{topic.Name: batch.Next}, batch.NextCount(), followBlock)
		if err == nil {
			batch = batches[topic.Name]
		}
		return err
	}
	for ctx.Err() == nil {
		if err := next(); err != nil {
			if err := c.fatal(err); err != nil {
				return err
			}
			away.wait(ctx, "follow", err)
		} else if away.end(); !each(batch) {
			break
		}
	}
	return nil
}

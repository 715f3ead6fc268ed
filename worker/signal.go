package worker

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"github.com/weir/weir/internal/follow"
)

// A subscriber that falls this far behind loses messages, and is told so.
const (
	maxQueuedSignals     = 100_000
	maxQueuedSignalBytes = 32 << 20
)

// Signal is a Pub/Sub message, or a notice that some may have been missed.
type Signal struct {
	Channel string
	Payload string
	// Missed marks a notice, which has no channel or payload. The subscription
	// is live from here on, so this is the moment to read whatever state the
	// messages are about. A notice comes first, after every reconnection, and
	// when the loop was too slow to keep up.
	Missed bool
}

// Signal publishes to a Pub/Sub channel. Only those subscribed at that moment hear it.
func (c *Client) Signal(ctx context.Context, channel, payload string) error {
	err := c.do(ctx, c.conn.B().Publish().Channel(channel).Message(payload).Build()).Error()
	switch {
	case err == nil:
		return nil
	case lostReply(err):
		return fmt.Errorf("signal %s: %w: %w", channel, ErrOutcomeUnknown, err)
	}
	return fmt.Errorf("signal %s: %w", channel, err)
}

// Subscribe yields the channels' messages until ctx ends, and subscribes again
// whenever the connection is lost. An error is the last thing it yields.
func (c *Client) Subscribe(ctx context.Context, channels ...string) iter.Seq2[Signal, error] {
	return c.subscribe(ctx, channels, false)
}

// SubscribePatterns is [Client.Subscribe] for glob patterns, such as "orders.*".
func (c *Client) SubscribePatterns(ctx context.Context, patterns ...string) iter.Seq2[Signal, error] {
	return c.subscribe(ctx, patterns, true)
}

func (c *Client) subscribe(ctx context.Context, names []string, patterns bool) iter.Seq2[Signal, error] {
	return func(yield func(Signal, error) bool) {
		if err := c.listen(ctx, names, patterns, func(s Signal) bool { return yield(s, nil) }); err != nil {
			yield(Signal{}, fmt.Errorf("subscribe: %w", err))
		}
	}
}

// listen hands on signals until ctx ends or each returns false.
func (c *Client) listen(ctx context.Context, names []string, patterns bool, each func(Signal) bool) error {
	if len(names) == 0 {
		return errors.New("no channel is named")
	}
	subscriber := follow.NewSubscriber(c.conn)
	defer subscriber.Close()
	queue := signalQueue{events: []follow.Event{{Gap: true}}, arrived: make(chan struct{}, 1)}
	away := outage{log: c.log}
	for len(names) > 0 {
		if err := subscriber.Subscribe(follow.Topic{Name: names[0], Pattern: patterns}, queue.push); err == nil {
			names = names[1:]
		} else if fatal := c.fatal(err); fatal != nil || !away.wait(ctx, "subscribe", err) {
			return fatal
		}
	}
	for {
		for _, event := range queue.take() {
			if event.Err != nil {
				return event.Err
			}
			if ctx.Err() != nil || !each(Signal{Channel: event.Channel, Payload: event.Message, Missed: event.Gap}) {
				return nil
			}
		}
		select {
		case <-queue.arrived:
		case <-ctx.Done():
			return nil
		case <-c.closed.Done():
			return ErrClosed
		}
	}
}

// signalQueue lets the connection be read, and its pings answered, while the caller is busy.
type signalQueue struct {
	arrived chan struct{}

	mu        sync.Mutex
	events    []follow.Event
	sizeBytes int
}

func (q *signalQueue) push(event follow.Event) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if event.Err == nil && (len(q.events) >= maxQueuedSignals || q.sizeBytes >= maxQueuedSignalBytes) {
		event = follow.Event{Gap: true}
	}
	if n := len(q.events); event.Gap && n > 0 && q.events[n-1].Gap {
		return
	}
	q.events = append(q.events, event)
	q.sizeBytes += len(event.Channel) + len(event.Message)
	notify(q.arrived)
}

func (q *signalQueue) take() []follow.Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	events := q.events
	q.events, q.sizeBytes = nil, 0
	return events
}

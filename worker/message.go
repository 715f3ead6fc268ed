package worker

import "context"

// Handler processes one message. Returning nil acknowledges it. An error or a
// panic has it retried; see also [Permanent] and [RetryAfter]. The context ends
// at Config.Timeout, when the lease is lost, or when a drain runs out of time.
type Handler[T any] func(ctx context.Context, m *Message[T]) error

// Message is one attempt at a stream entry.
type Message[T any] struct {
	Delivery
	Value T
}

// Delivery is the part of a message that does not depend on its type.
type Delivery struct {
	Topic  string
	Stream string // the topic's name, or that of one partition
	Group  string
	ID     string // the entry's ID in Stream
	Key    string
	// Fields is the whole entry, headers included. It must not be changed.
	Fields Fields
	// Attempt counts from 1, across all workers and restarts.
	Attempt int
	// Fence rises each time the partition changes hands, so a store that keeps
	// the highest it has seen can refuse a former owner. It is 0 without partitions.
	Fence int64
}

// Identity is the same for every delivery of a message, and differs between the
// messages of a topic. It is made from the [IdempotencyKey], if there is one.
func (d *Delivery) Identity() string {
	if key := d.Fields.Get(idempotencyField); key != "" {
		return "key " + key
	}
	return "entry " + d.ID + " " + d.Stream
}

// Middleware wraps each attempt, decoding included. It calls next to go on.
type Middleware func(ctx context.Context, d *Delivery, next func(context.Context) error) error

package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/produce"
)

const (
	// publishPatience outlasts a Cluster failover on default settings.
	publishPatience = 30 * time.Second
	chunkRecords    = 1000
	chunkBytes      = 8 << 20
)

// Receipt is the outcome of publishing one message.
type Receipt struct {
	// ID is the entry's ID. A delayed message has none yet.
	ID string
	// Duplicate is set when the stream already had the idempotency key.
	Duplicate bool
	// Err is nil if the message is on the server. Otherwise it is not, unless
	// the error is [ErrOutcomeUnknown].
	Err error
}

// Publish appends a value to the topic and returns its entry's ID, which is ""
// for a delayed message.
//
// While the server is away it keeps trying, for up to 30 seconds. But a message
// that may have arrived is sent again only if it has an [IdempotencyKey];
// otherwise the error is [ErrOutcomeUnknown].
func (t Topic[T]) Publish(ctx context.Context, c *Client, value T, options ...PublishOption) (string, error) {
	record, err := t.Record(value, options...)
	if err != nil {
		return "", err
	}
	p := parcel{record: &record, receipt: &Receipt{}}
	c.publishTo(ctx, []parcel{p})
	return p.receipt.ID, p.receipt.Err
}

// PublishBatch is [Topic.Publish] for many records, of any topics, in few round
// trips. Each stream gets its records in order. A batch is not a transaction:
// there is a receipt for every record, and the error is that of the first to fail.
func (c *Client) PublishBatch(ctx context.Context, records []Record) ([]Receipt, error) {
	receipts := make([]Receipt, len(records))
	parcels := make([]parcel, len(records))
	for i := range records {
		parcels[i] = parcel{&records[i], &receipts[i]}
	}
	if slices.ContainsFunc(parcels, func(p parcel) bool { return p.destination() != parcels[0].destination() }) {
		c.publishApart(ctx, parcels)
	} else if len(parcels) > 0 {
		c.publishTo(ctx, parcels)
	}
	for _, receipt := range receipts {
		if receipt.Err != nil {
			return receipts, receipt.Err
		}
	}
	return receipts, nil
}

// parcel is a record on its way.
type parcel struct {
	record  *Record
	receipt *Receipt
}

type destination struct {
	layout    layout
	partition int
}

func (p parcel) destination() destination {
	return destination{p.record.topic.layout, p.record.partition}
}

// publishApart sends to several streams at once.
func (c *Client) publishApart(ctx context.Context, parcels []parcel) {
	byStream := map[destination][]parcel{}
	for _, p := range parcels {
		byStream[p.destination()] = append(byStream[p.destination()], p)
	}
	var wg sync.WaitGroup
	slots := make(chan struct{}, maxPartitions)
	for _, parcels := range byStream {
		slots <- struct{}{}
		wg.Go(func() {
			c.publishTo(ctx, parcels)
			<-slots
		})
	}
	wg.Wait()
}

// publishTo sends the parcels of one stream, and stops at the first chunk that fails.
func (c *Client) publishTo(ctx context.Context, parcels []parcel) {
	topic, stream := parcels[0].record.topic, parcels[0].record.Stream()
	err := c.check(topic)
	for err == nil && len(parcels) > 0 {
		n := chunkLen(parcels)
		if err = c.deliver(ctx, parcels[:n]); errors.Is(err, ErrOutcomeUnknown) {
			err = errors.New("not sent, because an earlier record failed")
		}
		parcels = parcels[n:]
	}
	for _, p := range parcels {
		p.receipt.Err = fmt.Errorf("publish to %s: %w", stream, err)
	}
	if err == nil {
		c.trimNowAndThen(ctx, topic, stream)
	}
}

func chunkLen(parcels []parcel) int {
	size := 0
	for i, p := range parcels {
		if size += p.record.fields.sizeBytes(); i == chunkRecords || (i > 0 && size > chunkBytes) {
			return i
		}
	}
	return len(parcels)
}

// deliver sends a chunk until it arrives, or until another try would be unsafe
// or useless. It fills in every receipt.
func (c *Client) deliver(ctx context.Context, chunk []parcel) error {
	topic, stream := chunk[0].record.topic, chunk[0].record.Stream()
	repeatable := !slices.ContainsFunc(chunk, func(p parcel) bool { return p.record.idempotencyKey() == "" })
	giveUp := time.Now().Add(min(publishPatience, topic.dedupWindow/2))
	away := outage{log: c.log}
	unknown := false
	for {
		left, inDoubt, err := c.try(ctx, chunk)
		if err == nil {
			return nil
		}
		unknown = unknown || inDoubt
		// Sending the rest again must not put a record after one that followed it.
		inOrder := left[0] == chunk[len(chunk)-len(left)]
		chunk = left
		again := inOrder && (!unknown || repeatable) && (turnedAway(err) || !answered(err))
		if fatal := c.fatal(err); fatal != nil {
			again, err = false, fatal
		}
		if again && time.Now().Before(giveUp) && away.wait(ctx, "publish to "+stream, err) {
			continue
		}
		if again && ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
			err = fmt.Errorf("%w after %w", ctx.Err(), err)
		}
		if unknown {
			err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
		for _, p := range chunk {
			p.receipt.Err = fmt.Errorf("publish to %s: %w", stream, err)
		}
		return err
	}
}

func answered(err error) bool {
	_, ok := errors.AsType[*valkey.ValkeyError](err)
	return ok
}

// lostReply reports whether a command that failed may still have run.
func lostReply(err error) bool { return !answered(err) && !turnedAway(err) }

// try sends a chunk once. It returns the parcels that were not confirmed, and
// whether any of those may have arrived all the same.
func (c *Client) try(ctx context.Context, chunk []parcel) (left []parcel, inDoubt bool, err error) {
	if err := errors.Join(ctx.Err(), c.closed.Err()); err != nil {
		return chunk, false, err
	}
	if err := c.agree(ctx, chunk[0].record.topic.layout); err != nil {
		return chunk, false, err
	}
	if slices.ContainsFunc(chunk, func(p parcel) bool { return p.record.dueMs != 0 || p.record.idempotencyKey() != "" }) {
		if err := c.sendByScript(ctx, chunk); err != nil {
			return chunk, lostReply(err), err
		}
		return nil, false, nil
	}
	stream, commands := chunk[0].record.Stream(), make([]valkey.Completed, len(chunk))
	for i, p := range chunk {
		xadd := c.conn.B().Xadd().Key(stream).Id("*").FieldValue()
		for _, field := range p.record.fields {
			xadd = xadd.FieldValue(field.Name, field.Value)
		}
		commands[i] = xadd.Build()
	}
	// A dead link is found by the client's own pings, so this needs no deadline.
	for i, reply := range c.conn.DoMulti(ctx, commands...) {
		var failure error
		if chunk[i].receipt.ID, failure = reply.ToString(); failure != nil {
			left, inDoubt, err = append(left, chunk[i]), inDoubt || lostReply(failure), failure
		}
	}
	return left, inDoubt, err
}

func (c *Client) sendByScript(ctx context.Context, chunk []parcel) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	units := make([]produce.Unit, len(chunk))
	for i, p := range chunk {
		units[i] = produce.Unit{Key: p.record.idempotencyKey(), DueMs: p.record.dueMs, Entries: [][]string{p.record.fields.appendTo(nil)}}
	}
	first := chunk[0].record
	outcomes, err := produce.Append(ctx, c.conn, first.Stream(), first.topic.dedupWindow, units...)
	for i, outcome := range outcomes {
		chunk[i].receipt.ID, chunk[i].receipt.Duplicate = strings.Join(outcome.IDs, ""), outcome.Duplicate
	}
	return err
}

package admin

import (
	"context"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"
)

// retryConsumer is where package worker parks entries between attempts. It is
// always silent, and never dead.
const retryConsumer = "weir.waiting"

// Survey is one look at every stream of a deployment. It feeds the metrics and
// Diagnose. Its size follows the number of groups, not of streams or entries.
type Survey struct {
	Stats   Stats
	Streams int
	Entries int64
	// Groups holds every group, by stream and name.
	Groups []Group

	// facts are the findings that need no second look.
	facts []Finding
}

// Thresholds say when a state deserves attention. The zero value means
// DefaultThresholds.
type Thresholds struct {
	// DeadAfter is the silence after which a consumer counts as dead.
	DeadAfter Millis
	// LongStream is the length from which a stream needs retention.
	LongStream int64
}

// DefaultThresholds allow five minutes of silence and 100,000 entries.
var DefaultThresholds = Thresholds{DeadAfter: 5 * 60_000, LongStream: 100_000}

// Survey looks at the streams that match a glob pattern, or at all if it is
// empty. It costs a few pipelined commands for each stream and group.
func (c *Client) Survey(ctx context.Context, pattern string, limits Thresholds) (*Survey, error) {
	if limits == (Thresholds{}) {
		limits = DefaultThresholds
	}
	stats, err := c.Stats(ctx)
	if err != nil && !IsDenied(err) {
		return nil, err
	}
	keys, err := c.StreamKeys(ctx, pattern)
	if err != nil {
		return nil, err
	}
	survey, b := &Survey{Stats: stats}, batch{client: c}
	for chunk := range slices.Chunk(keys, streamsPerBatch) {
		streams, err := c.describe(ctx, chunk)
		if err != nil {
			return nil, err
		}
		for _, s := range streams {
			survey.Streams++
			survey.Entries += s.Length
			survey.Groups = append(survey.Groups, s.Groups...)
			survey.examine(&b, s, limits)
		}
		if err := b.run(ctx); err != nil {
			return nil, err
		}
	}
	return survey, nil
}

func (sv *Survey) note(f Finding) { sv.facts = append(sv.facts, f) }

// examine notes what is wrong with one stream. Its further questions go only
// to the streams and groups that could have the fault in question.
func (sv *Survey) examine(b *batch, s Stream, limits Thresholds) {
	if s.Weir != nil && s.Weir.HeldBy != "" {
		sv.examineHold(b, s, limits)
	}
	if s.Length >= limits.LongStream && (s.Weir == nil || s.Weir.Retention == Retention{}) {
		b.ask(func(m valkey.ValkeyMessage) {
			if extent := asExtent(asRecord(m)); extent.EntriesAdded == extent.Length {
				sv.note(noRetention(s))
			}
		}, "XINFO STREAM", s.Key)
	}
	for _, g := range s.Groups {
		if g.Pending > 0 {
			b.ask(func(m valkey.ValkeyMessage) {
				for _, consumer := range asConsumers(m) {
					if consumer.Pending > 0 && consumer.Idle >= limits.DeadAfter && consumer.Name != retryConsumer {
						sv.note(deadConsumer(g, consumer))
					}
				}
			}, "XINFO CONSUMERS", s.Key, g.Name)
		}
		switch {
		case g.Weir != nil:
			if lost := g.Weir.TrimmedUnread + g.Weir.TrimmedPending; lost > 0 {
				sv.note(trimmedUnread(g, lost))
			}
		case g.Lag != 0 && g.EntriesRead != Unknown:
			// Other servers keep no count, but a trim that passes a group
			// leaves it with more entries to read than the stream holds.
			b.ask(func(m valkey.ValkeyMessage) {
				extent := asExtent(asRecord(m))
				lost := extent.EntriesAdded - g.EntriesRead - extent.Length
				if lost > 0 && extent.Length == s.Length && extent.FirstID.Compare(g.LastDeliveredID) > 0 {
					sv.note(trimmedUnread(g, lost))
				}
			}, "XINFO STREAM", s.Key)
		}
	}
}

// examineHold notes a group that keeps a stream well beyond its retention. The
// margin allows for trims that go in steps. A stream without retention may be
// trimmed by its producers to a length unknown here, so there only a long
// backlog counts.
func (sv *Survey) examineHold(b *batch, s Stream, limits Thresholds) {
	beyond := func(value, limit, step int64) bool { return limit > 0 && value-limit > limit/10+step }
	r := s.Weir.Retention
	switch {
	case r == Retention{}:
		if slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Name == s.Weir.HeldBy && g.Lag+g.Pending >= limits.LongStream }) {
			sv.note(trimmingHeld(s))
		}
	case beyond(s.Length, r.MaxLen, 200), beyond(s.Weir.Bytes, r.MaxBytes, 1<<20):
		sv.note(trimmingHeld(s))
	case r.MaxAge > 0:
		b.ask(func(m valkey.ValkeyMessage) {
			if added, ok := asExtent(asRecord(m)).FirstID.Time(); ok && beyond(time.Since(added).Milliseconds(), int64(r.MaxAge), 1000) {
				sv.note(trimmingHeld(s))
			}
		}, "XINFO STREAM", s.Key)
	}
}

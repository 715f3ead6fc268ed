package admin

import (
	"context"
	"iter"

	"github.com/valkey-io/valkey-go"
)

// Pending is an entry that was delivered and not yet acknowledged.
type Pending struct {
	ID       ID     `json:"id"`
	Consumer string `json:"consumer"`
	// Idle is the time since the last delivery.
	Idle       Millis `json:"idle_ms"`
	Deliveries int64  `json:"deliveries"`
}

// Released reports whether the entry was handed back to the group. It then
// has no consumer and no idle time.
func (p Pending) Released() bool { return p.Consumer == "" && p.Idle < 0 }

// PendingQuery selects pending entries. Only Count is required.
type PendingQuery struct {
	From     ID // inclusive
	Count    int
	Consumer string
	MinIdle  Millis
}

// Pending lists a group's pending entries, oldest first.
func (c *Client) Pending(ctx context.Context, key, group string, q PendingQuery) ([]Pending, error) {
	args := []string{group}
	if q.MinIdle > 0 {
		args = append(args, "IDLE", itoa(q.MinIdle))
	}
	args = append(args, q.From.String(), "+", itoa(q.Count))
	if q.Consumer != "" {
		args = append(args, q.Consumer)
	}
	replies, err := c.do(ctx, "XPENDING", key, args...).ToArray()
	pending := make([]Pending, len(replies))
	for i, reply := range replies {
		pending[i] = asPending(reply)
	}
	return pending, c.explainGroup(ctx, err, key, group)
}

// PendingPages yields all that a query selects, q.Count at a time.
func (c *Client) PendingPages(ctx context.Context, key, group string, q PendingQuery) iter.Seq2[[]Pending, error] {
	return func(yield func([]Pending, error) bool) {
		for next := q; ; {
			page, err := c.Pending(ctx, key, group, next)
			if err == nil && len(page) == 0 {
				return
			}
			if !yield(page, err) || len(page) < q.Count || page[len(page)-1].ID == MaxID {
				return
			}
			next.From = page[len(page)-1].ID.Next()
		}
	}
}

func asPending(m valkey.ValkeyMessage) Pending {
	t := asTuple(m, 4)
	return Pending{asID(t[0]), asText(t[1]), Millis(asNumber(t[2])), asNumber(t[3])}
}

// Claim hands pending entries to a consumer without counting a delivery, and
// returns how many moved.
func (c *Client) Claim(ctx context.Context, key, group, consumer string, ids ...ID) (int64, error) {
	args := append([]string{group, consumer, "0"}, idStrings(ids)...)
	claimed, err := c.do(ctx, "XCLAIM", key, append(args, "JUSTID")...).ToArray()
	return int64(len(claimed)), c.explainGroup(ctx, err, key, group)
}

// Ack acknowledges entries, and returns how many were pending.
func (c *Client) Ack(ctx context.Context, key, group string, ids ...ID) (int64, error) {
	n, err := c.do(ctx, "XACK", key, append([]string{group}, idStrings(ids)...)...).AsInt64()
	return n, c.explainGroup(ctx, err, key, group)
}

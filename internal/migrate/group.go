package migrate

import (
	"context"
	"slices"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
)

// releasedConsumer holds released entries on a server without XNACK, where
// every pending entry has an owner. They look idle since 1970, so the first
// XAUTOCLAIM takes them.
const releasedConsumer = "released"

func (c *streamCopy) copyGroup(ctx context.Context, g admin.Group) error {
	consumers, err := c.from.Consumers(ctx, c.key, g.Name)
	if err != nil {
		return c.from.blame(err)
	}
	cmds := []valkey.Completed{c.to.Command("XGROUP CREATE", c.key, g.Name, g.LastDeliveredID.String(), "ENTRIESREAD", itoa(g.EntriesRead))}
	for _, consumer := range consumers {
		cmds = append(cmds, c.to.Command("XGROUP CREATECONSUMER", c.key, g.Name, consumer.Name))
	}
	if err := c.to.pipeline(ctx, cmds); err != nil {
		return err
	}
	var bodiless int64
	for page, err := range c.from.PendingPages(ctx, c.key, g.Name, admin.PendingQuery{Count: 1000}) {
		if err != nil {
			return c.from.blame(err)
		}
		// Later entries are not in this copy, and the next run takes them.
		count := len(page)
		page = slices.DeleteFunc(page, func(p admin.Pending) bool { return p.ID.Compare(c.source.LastID) > 0 })
		copied, err := c.copyPending(ctx, g.Name, page)
		if err != nil {
			return err
		}
		c.pending.Add(int64(copied))
		if bodiless += int64(len(page) - copied); len(page) < count {
			break
		}
	}
	if bodiless > 0 {
		c.note(c.key, "%s of group %q, already trimmed or deleted on the source", admin.Plural(bodiless, "pending entry", "pending entries"), g.Name)
	}
	c.groups.Add(1)
	return nil
}

// copyPending recreates and verifies pending entries, and returns how many. A
// server refuses those that are no longer in the stream.
func (c *streamCopy) copyPending(ctx context.Context, group string, page []admin.Pending) (int, error) {
	cmds := make([]valkey.Completed, len(page))
	for i := range page {
		cmds[i] = c.pendingCommand(group, &page[i])
	}
	var want []admin.Pending
	for i, result := range c.to.Conn().DoMulti(ctx, cmds...) {
		reply, err := result.ToMessage()
		if err != nil {
			return 0, c.to.blame(err)
		}
		if accepted(reply) {
			want = append(want, page[i])
		}
	}
	if len(want) == 0 {
		return 0, nil
	}
	got, err := c.to.Pending(ctx, c.key, group, admin.PendingQuery{From: want[0].ID, Count: len(want)})
	if err == nil && !slices.EqualFunc(got, want, func(a, b admin.Pending) bool {
		return a.ID == b.ID && a.Consumer == b.Consumer && a.Deliveries == b.Deliveries
	}) {
		return 0, errMismatch
	}
	return len(want), c.to.blame(err)
}

// pendingCommand recreates p, and updates it if it must have another owner.
func (c *streamCopy) pendingCommand(group string, p *admin.Pending) valkey.Completed {
	id, deliveries, clock, at := p.ID.String(), itoa(p.Deliveries), "IDLE", itoa(p.Idle)
	if p.Released() {
		if c.canRelease {
			return c.to.Command("XNACK", c.key, group, "FAIL", "IDS", "1", id, "RETRYCOUNT", deliveries, "FORCE")
		}
		p.Consumer, clock, at = releasedConsumer, "TIME", "1"
	}
	return c.to.Command("XCLAIM", c.key, group, p.Consumer, "0", id, clock, at, "RETRYCOUNT", deliveries, "FORCE", "JUSTID")
}

// accepted reads XNACK's count or XCLAIM's list.
func accepted(reply valkey.ValkeyMessage) bool {
	if reply.IsInt64() {
		n, _ := reply.ToInt64()
		return n == 1
	}
	ids, _ := reply.ToArray()
	return len(ids) == 1
}

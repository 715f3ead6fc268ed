package migrate

import (
	"context"
	"errors"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
)

// errDiverged says that a stream on the destination is no earlier state of the
// source's, so that appending cannot bring it up to date.
var errDiverged = errors.New("the streams have diverged")

// catchUp updates an earlier copy, and leaves it with no groups. If that copy
// was verified and is intact, its entries are read again only when the lengths
// show that some have been deleted from the source.
func (c *streamCopy) catchUp(ctx context.Context, old admin.Outline, intact bool) error {
	if old.LastID.Compare(c.source.LastID) > 0 || old.MaxDeletedID.Compare(c.source.MaxDeletedID) > 0 {
		return errDiverged
	}
	cmds := []valkey.Completed{c.to.Command("PERSIST", c.key)}
	for _, g := range old.Groups {
		cmds = append(cmds, c.to.Command("XGROUP DESTROY", c.key, g.Name))
	}
	if c.source.Length == 0 {
		cmds = append(cmds, c.to.Command("XTRIM", c.key, "MAXLEN", "0"))
	} else {
		cmds = append(cmds, c.to.Command("XTRIM", c.key, "MINID", c.source.FirstID.String()))
	}
	if err := c.to.pipeline(ctx, cmds); err != nil {
		return err
	}
	kept, err := c.to.do(ctx, "XLEN", c.key).AsInt64()
	if err != nil {
		return c.to.blame(err)
	}
	// The last entry tells a stream from another that has taken its name.
	last, err := c.to.EntriesBefore(ctx, c.key, admin.MaxID, 1)
	if err != nil {
		return c.to.blame(err)
	}
	if err := c.from.holds(ctx, c.key, last); errors.Is(err, errMismatch) {
		intact = false
	} else if err != nil {
		return err
	}
	added, err := c.appendAfter(ctx, old.LastID)
	if err != nil || intact && kept+added == c.source.Length {
		return err
	}
	return c.reconcile(ctx, old.LastID)
}

// reconcile compares the two streams up to an ID. It deletes the entries that
// only the destination has, and returns errDiverged for any other difference.
func (c *streamCopy) reconcile(ctx context.Context, last admin.ID) error {
	var from admin.ID
	for page, err := range c.to.Pages(ctx, c.key, from, last) {
		if err != nil {
			return c.to.blame(err)
		}
		end := page[len(page)-1].ID
		want, err := c.from.Entries(ctx, c.key, from, end, len(page)+1)
		if err != nil {
			return c.from.blame(err)
		}
		var extra []admin.ID
		for _, e := range page {
			if len(want) > 0 && sameEntry(e, want[0]) {
				want = want[1:]
			} else {
				extra = append(extra, e.ID)
			}
		}
		if len(want) > 0 {
			return errDiverged
		}
		if len(extra) > 0 {
			if _, err := c.to.DeleteEntries(ctx, c.key, extra...); err != nil {
				return c.to.blame(err)
			}
		}
		if end == last {
			return nil
		}
		from = end.Next()
	}
	missing, err := c.from.Entries(ctx, c.key, from, last, 1)
	if len(missing) > 0 {
		return errDiverged
	}
	return c.from.blame(err)
}

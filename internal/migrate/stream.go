package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/admin"
)

// errDiverged says that a stream on the destination is no earlier state of the
// source's, so that appending cannot bring it up to date.
var errDiverged = errors.New("the streams have diverged")

// summarize stands for a stream's content in its fingerprint. Entries never
// change, so any write, read by a group or acknowledgement shows in it.
func summarize(stream admin.Stream, extent admin.Extent) []byte {
	summary := fmt.Appendf(nil, "%d %v", extent.Length, extent.LastID)
	for _, g := range stream.Groups {
		summary = fmt.Appendf(summary, " %q %v %d", g.Name, g.LastDeliveredID, g.Pending)
	}
	return summary
}

// describe reads the groups before the extent. On a live stream the extent then
// covers all that they have read, and a group's position errs towards
// delivering an entry again rather than never.
func (s server) describe(ctx context.Context, key string) (admin.Stream, admin.Extent, error) {
	stream, err := s.Stream(ctx, key)
	if err != nil {
		return stream, admin.Extent{}, s.blame(err)
	}
	extent, err := s.Extent(ctx, key)
	return stream, extent, s.blame(err)
}

// streamCopy is the work on one stream.
type streamCopy struct {
	*Migration
	key    string
	source admin.Stream
	extent admin.Extent
}

func (m *Migration) copyStream(ctx context.Context, key string, t target) (err error) {
	c := streamCopy{Migration: m, key: key}
	if c.source, c.extent, err = m.from.describe(ctx, key); err != nil {
		return err
	}
	if c.extent.Length > longStreamEntries {
		m.longStreams <- struct{}{}
		defer func() { <-m.longStreams }()
	}
	if err := m.claim(ctx, key, t); err != nil {
		return err
	}
	err = errDiverged
	if t.kind == "stream" {
		err = c.catchUp(ctx, t.recorded == t.actual)
	}
	if errors.Is(err, errDiverged) {
		err = c.copyAfresh(ctx)
	}
	if err != nil {
		return err
	}
	if err := c.copyState(ctx); err != nil {
		return err
	}
	c.nameOmissions()
	return c.seal(ctx)
}

func (c streamCopy) copyAfresh(ctx context.Context) error {
	// Only XGROUP CREATE makes a stream that has never had an entry.
	err := c.to.pipeline(ctx, []valkey.Completed{
		c.to.Command("DEL", c.key),
		c.to.Command("XGROUP CREATE", c.key, "migrate", "0", "MKSTREAM"),
		c.to.Command("XGROUP DESTROY", c.key, "migrate"),
	})
	if err != nil {
		return err
	}
	_, err = c.appendAfter(ctx, admin.ID{})
	return err
}

// catchUp updates an earlier copy, and leaves it with no groups. If that copy
// was verified and is intact, its entries are read again only when the lengths
// show that some have been deleted from the source.
func (c streamCopy) catchUp(ctx context.Context, intact bool) error {
	old, oldExtent, err := c.to.describe(ctx, c.key)
	if err != nil {
		return err
	}
	if oldExtent.LastID.Compare(c.extent.LastID) > 0 || oldExtent.MaxDeletedID.Compare(c.extent.MaxDeletedID) > 0 {
		return errDiverged
	}
	cmds := []valkey.Completed{c.to.Command("PERSIST", c.key)}
	for _, g := range old.Groups {
		cmds = append(cmds, c.to.Command("XGROUP DESTROY", c.key, g.Name))
	}
	if c.extent.Length == 0 {
		cmds = append(cmds, c.to.Command("XTRIM", c.key, "MAXLEN", "0"))
	} else {
		cmds = append(cmds, c.to.Command("XTRIM", c.key, "MINID", c.extent.FirstID.String()))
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
	added, err := c.appendAfter(ctx, oldExtent.LastID)
	if err != nil || intact && kept+added == c.extent.Length {
		return err
	}
	return c.reconcile(ctx, oldExtent.LastID)
}

// appendAfter copies and verifies the entries above an ID. Reading, writing and
// reading back work on successive pages at once.
func (c streamCopy) appendAfter(ctx context.Context, after admin.ID) (added int64, err error) {
	if after == c.extent.LastID {
		return 0, nil
	}
	group, ctx := errgroup.WithContext(ctx)
	written := make(chan []admin.Entry)
	group.Go(func() error {
		defer close(written)
		for page, err := range c.from.Pages(ctx, c.key, after.Next(), c.extent.LastID) {
			if err != nil {
				return c.from.blame(err)
			}
			if err := c.to.addEntries(ctx, c.key, page); err != nil {
				return err
			}
			select {
			case written <- page:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		for page := range written {
			if err := c.to.holds(ctx, c.key, page); err != nil {
				return err
			}
			added += int64(len(page))
			c.entries.Add(int64(len(page)))
		}
		return nil
	})
	err = group.Wait()
	return added, err
}

func (s server) addEntries(ctx context.Context, key string, page []admin.Entry) error {
	cmds := make([]valkey.Completed, len(page))
	for i, e := range page {
		cmd := s.Conn().B().Arbitrary("XADD").Keys(key).Args(e.ID.String())
		for _, f := range e.Fields {
			cmd = cmd.Args(f.Name, f.Value)
		}
		cmds[i] = cmd.Build()
	}
	return s.pipeline(ctx, cmds)
}

// holds returns errMismatch unless the stream has this run of entries.
func (s server) holds(ctx context.Context, key string, want []admin.Entry) error {
	if len(want) == 0 {
		return nil
	}
	got, err := s.Entries(ctx, key, want[0].ID, want[len(want)-1].ID, len(want))
	if err == nil && !slices.EqualFunc(got, want, sameEntry) {
		return errMismatch
	}
	return s.blame(err)
}

func sameEntry(a, b admin.Entry) bool { return a.ID == b.ID && slices.Equal(a.Fields, b.Fields) }

// reconcile compares the two streams up to an ID. It deletes the entries that
// only the destination has, and returns errDiverged for any other difference.
func (c streamCopy) reconcile(ctx context.Context, last admin.ID) error {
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

// copyState sets the counters that lag is computed from, then the groups.
func (c streamCopy) copyState(ctx context.Context) error {
	err := c.to.run(ctx, "XSETID", c.key, c.extent.LastID.String(),
		"ENTRIESADDED", itoa(c.extent.EntriesAdded), "MAXDELETEDID", c.extent.MaxDeletedID.String())
	if err != nil {
		return err
	}
	for _, g := range c.source.Groups {
		if err := c.copyGroup(ctx, g); err != nil {
			return fmt.Errorf("group %q: %w", g.Name, err)
		}
	}
	return nil
}

// seal checks the copy's outline, sets its expiry and records it.
func (c streamCopy) seal(ctx context.Context) error {
	stream, extent, err := c.to.describe(ctx, c.key)
	if err != nil {
		return err
	}
	samePosition := func(a, b admin.Group) bool { return a.Name == b.Name && a.LastDeliveredID == b.LastDeliveredID }
	if extent.LastID != c.extent.LastID || extent.Length > c.extent.Length || !slices.EqualFunc(stream.Groups, c.source.Groups, samePosition) {
		return errMismatch
	}
	expiry, err := c.from.expiry(ctx, c.key)
	if err != nil {
		return err
	}
	if err := c.to.setExpiry(ctx, c.key, expiry); err != nil {
		return err
	}
	return c.ledger.record(ctx, c.key, newFingerprint("stream", summarize(stream, extent), expiry))
}

// nameOmissions names the state that standard commands cannot carry. Settings
// that act by themselves are not copied even to Weir, where they would change
// the copy before the cut-over.
func (c streamCopy) nameOmissions() {
	if c.extent.DedupIDs > 0 {
		c.note(c.key, "its memory of %s, so a producer's retry can add a duplicate", admin.Plural(c.extent.DedupIDs, "IDMP ID", "IDMP IDs"))
	}
	w := c.source.Weir
	if w == nil {
		return
	}
	if w.Scheduled > 0 {
		c.omit(c.key, "%s: run again once they are due", admin.Plural(w.Scheduled, "scheduled entry", "scheduled entries"))
	}
	if w.Retention != (admin.Retention{}) {
		c.note(c.key, "its retention")
	}
	for _, g := range c.source.Groups {
		if g.Weir.Waiting > 0 {
			c.omit(c.key, "group %q would skip %s, redriven or held back by ORDERBY: let it catch up, then run again",
				g.Name, admin.Plural(g.Weir.Waiting, "waiting entry", "waiting entries"))
		}
		if g.Weir.Policy != (admin.Policy{}) || g.Weir.Paused {
			c.note(c.key, "the policy of group %q", g.Name)
		}
	}
}

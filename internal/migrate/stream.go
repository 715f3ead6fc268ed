package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/fields"
)

// The streams being copied hold about maxStreamBytes between them, judged by their
// last entries. A long one holds a quarter of that, in a few pages.
const (
	maxStreamBytes     = 16 << 20
	entryOverheadBytes = 256
)

// streamFingerprint sums up an outline. Entries never change, so any write, read
// by a group or acknowledgement shows in it.
func streamFingerprint(o admin.Outline) fingerprint {
	summary := fmt.Appendf(nil, "%d %v", o.Length, o.LastID)
	for _, g := range o.Groups {
		summary = fmt.Appendf(summary, " %q %v %d", g.Name, g.LastDeliveredID, g.Pending)
	}
	return newFingerprint("stream", summary, o.ExpiresMs)
}

func (s server) outline(ctx context.Context, key string) (admin.Outline, error) {
	o, err := s.Outline(ctx, key)
	return o, s.blame(err)
}

// streamCopy is the work on one stream.
type streamCopy struct {
	*Migration
	key    string
	source admin.Outline
}

func (m *Migration) copyStream(ctx context.Context, key string, t target) (err error) {
	c := &streamCopy{Migration: m, key: key}
	if c.source, err = m.from.outline(ctx, key); err != nil {
		return err
	}
	if !c.upToDate(t) {
		if err := c.update(ctx, t); err != nil {
			return err
		}
	}
	return c.nameOmissions(ctx)
}

// upToDate reports whether an earlier copy needs no write. An outline does not
// show who owns which pending entry, so a stream with groups always does.
func (c *streamCopy) upToDate(t target) bool {
	from, to := c.source, t.outline
	from.DedupIDs = to.DedupIDs
	return t.kind == "stream" && t.recorded == t.actual && len(from.Groups)+len(to.Groups) == 0 &&
		from.Extent == to.Extent && from.ExpiresMs == to.ExpiresMs && sameEntry(from.LastEntry, to.LastEntry)
}

func (c *streamCopy) update(ctx context.Context, t target) error {
	held := min(c.source.Length*int64(entryOverheadBytes+fields.Bytes(c.source.LastEntry.Fields)), maxStreamBytes/4)
	if err := c.streamBytes.Acquire(ctx, held); err != nil {
		return err
	}
	defer c.streamBytes.Release(held)
	if err := c.claim(ctx, c.key, t); err != nil {
		return err
	}
	err := errDiverged
	if t.kind == "stream" {
		err = c.catchUp(ctx, t.outline, t.recorded == t.actual)
	}
	if errors.Is(err, errDiverged) {
		err = c.copyAfresh(ctx, t.kind != "none")
	}
	if err != nil {
		return err
	}
	if err := c.copyState(ctx); err != nil {
		return err
	}
	return c.seal(ctx)
}

func (c *streamCopy) copyAfresh(ctx context.Context, replace bool) error {
	if replace {
		if err := c.to.run(ctx, "DEL", c.key); err != nil {
			return err
		}
	}
	if added, err := c.appendAfter(ctx, admin.ID{}); err != nil || added > 0 {
		return err
	}
	// Only XGROUP CREATE makes a stream that has never had an entry.
	return c.to.pipeline(ctx, []valkey.Completed{
		c.to.Command("XGROUP CREATE", c.key, "migrate", "0", "MKSTREAM"),
		c.to.Command("XGROUP DESTROY", c.key, "migrate"),
	})
}

// appendAfter copies and verifies the entries above an ID. Reading, writing and
// reading back work on successive pages at once.
func (c *streamCopy) appendAfter(ctx context.Context, after admin.ID) (added int64, err error) {
	if after == c.source.LastID {
		return 0, nil
	}
	var verifying sync.WaitGroup
	var verdict error
	defer verifying.Wait()
	for page, err := range c.from.Pages(ctx, c.key, after.Next(), c.source.LastID) {
		if err != nil {
			return 0, c.from.blame(err)
		}
		if err := c.to.addEntries(ctx, c.key, page); err != nil {
			return 0, err
		}
		if verifying.Wait(); verdict != nil {
			return 0, verdict
		}
		added += int64(len(page))
		if page[len(page)-1].ID == c.source.LastID {
			return added, c.verify(ctx, page)
		}
		verifying.Go(func() { verdict = c.verify(ctx, page) })
	}
	verifying.Wait()
	return added, verdict
}

func (c *streamCopy) verify(ctx context.Context, page []admin.Entry) error {
	err := c.to.holds(ctx, c.key, page)
	if err == nil {
		c.entries.Add(int64(len(page)))
	}
	return err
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

// copyState sets the counters that lag is computed from, then the groups.
func (c *streamCopy) copyState(ctx context.Context) error {
	err := c.to.run(ctx, "XSETID", c.key, c.source.LastID.String(),
		"ENTRIESADDED", itoa(c.source.EntriesAdded), "MAXDELETEDID", c.source.MaxDeletedID.String())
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
func (c *streamCopy) seal(ctx context.Context) error {
	made, err := c.to.outline(ctx, c.key)
	if err != nil {
		return err
	}
	samePosition := func(a, b admin.Group) bool { return a.Name == b.Name && a.LastDeliveredID == b.LastDeliveredID }
	if made.LastID != c.source.LastID || made.Length > c.source.Length || !slices.EqualFunc(made.Groups, c.source.Groups, samePosition) {
		return errMismatch
	}
	// Its writers may have put the expiry off during a long copy.
	if c.source.ExpiresMs != 0 {
		if made.ExpiresMs, err = c.from.expiry(ctx, c.key); err != nil {
			return err
		}
	}
	if err := c.to.setExpiry(ctx, c.key, made.ExpiresMs); err != nil {
		return err
	}
	return c.ledger.record(ctx, c.key, streamFingerprint(made))
}

// nameOmissions names the state that standard commands cannot carry. Settings
// that act by themselves are not copied even to Weir, where they would change
// the copy before the cut-over.
func (c *streamCopy) nameOmissions(ctx context.Context) error {
	if c.source.DedupIDs > 0 {
		c.note(c.key, "its memory of %s, so a producer's retry can add a duplicate", admin.Plural(c.source.DedupIDs, "IDMP ID", "IDMP IDs"))
	}
	if !c.from.IsWeir() {
		return nil
	}
	stream, err := c.from.Stream(ctx, c.key)
	if err != nil {
		return c.from.blame(err)
	}
	if n := stream.Weir.Scheduled; n > 0 {
		c.omit(c.key, "%s: run again once they are due", admin.Plural(n, "scheduled entry", "scheduled entries"))
	}
	if stream.Weir.Retention != (admin.Retention{}) {
		c.note(c.key, "its retention")
	}
	for _, g := range stream.Groups {
		if g.Weir.Waiting > 0 {
			c.omit(c.key, "group %q would skip %s, redriven or held back by ORDERBY: let it catch up, then run again",
				g.Name, admin.Plural(g.Weir.Waiting, "waiting entry", "waiting entries"))
		}
		if g.Weir.Policy != (admin.Policy{}) || g.Weir.Paused {
			c.note(c.key, "the policy of group %q", g.Name)
		}
	}
	return nil
}

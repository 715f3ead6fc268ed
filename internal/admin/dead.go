package admin

import (
	"context"
	"iter"
	"strconv"

	"github.com/weir/weir/internal/produce"
	"github.com/weir/weir/worker"
)

// DeadLetter is an entry that a group gave up on.
type DeadLetter struct {
	// ID is its place in the dead-letter stream, and SourceID the one it had.
	ID         ID     `json:"id"`
	Source     string `json:"source"`
	SourceID   ID     `json:"source_id"`
	Group      string `json:"group"`
	Deliveries int64  `json:"deliveries"`
	Reason     string `json:"reason"`
	Fields     Fields `json:"fields"`
}

// AsDeadLetter splits an entry of a dead-letter stream into the original
// fields and the record of its failure, which follows them. Source is empty if
// the entry has no such record.
func AsDeadLetter(e Entry) DeadLetter {
	const recordFields = 5
	n := len(e.Fields) - recordFields
	if n < 0 || e.Fields[n].Name != "weir.source" {
		return DeadLetter{ID: e.ID, Fields: e.Fields}
	}
	r := e.Fields[n:]
	d := DeadLetter{ID: e.ID, Fields: e.Fields[:n], Source: r[0].Value, Group: r[2].Value, Reason: r[4].Value}
	d.SourceID, _ = ParseID(r[1].Value)
	d.Deliveries, _ = strconv.ParseInt(r[3].Value, 10, 64)
	return d
}

// DeadLetters returns up to count entries of a dead-letter stream, starting at
// from. Group.DeadLetterKey names the stream; DeleteEntries discards letters.
func (c *Client) DeadLetters(ctx context.Context, deadKey string, from ID, count int) ([]DeadLetter, error) {
	entries, err := c.Entries(ctx, deadKey, from, MaxID, count)
	letters := make([]DeadLetter, len(entries))
	for i, e := range entries {
		letters[i] = AsDeadLetter(e)
	}
	return letters, err
}

// setDeadLetterKey also unsets a policy's DeadLetter where it is only the
// default, which Weir spells out.
func (c *Client) setDeadLetterKey(g *Group) {
	g.DeadLetterKey = produce.Beside(c.conn, g.Stream, "dead")
	if g.Weir == nil {
		return
	}
	if named := &g.Weir.Policy.DeadLetter; *named == g.DeadLetterKey {
		*named = ""
	} else if *named != "" {
		g.DeadLetterKey = *named
	}
}

// Redrive gives dead letters back to the group that failed them, and returns
// how many. key is the source stream. With no ids it gives back all that wait.
func (c *Client) Redrive(ctx context.Context, key, group string, ids ...ID) (int64, error) {
	g, err := c.Group(ctx, key, group)
	if err != nil {
		return 0, err
	}
	if g.DeadLetters == 0 {
		return 0, nil
	}
	var total int64
	for page, err := range c.chosenLetters(ctx, g.DeadLetterKey, ids) {
		if err != nil {
			return total, err
		}
		n, err := c.redrive(ctx, g, page)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

// chosenLetters yields the entries with these IDs, or with none all that exist
// now. Letters that fail again land beyond those, so a redrive comes to an end.
func (c *Client) chosenLetters(ctx context.Context, deadKey string, ids []ID) iter.Seq2[[]Entry, error] {
	if len(ids) > 0 {
		return func(yield func([]Entry, error) bool) {
			for _, id := range ids {
				if !yield(c.Entries(ctx, deadKey, id, id, 1)) {
					return
				}
			}
		}
	}
	extent, err := c.Extent(ctx, deadKey)
	if err != nil {
		return func(yield func([]Entry, error) bool) { yield(nil, err) }
	}
	return c.Pages(ctx, deadKey, ID{}, extent.LastID)
}

// redrive gives back those of the entries that are g's. Away from Weir, dead
// letters come from package worker, and so does the way back.
func (c *Client) redrive(ctx context.Context, g Group, entries []Entry) (int64, error) {
	var ids []string
	var letters []worker.DeadLetter
	for _, e := range entries {
		if d := AsDeadLetter(e); d.Source == g.Stream && d.Group == g.Name {
			ids = append(ids, d.ID.String())
			letters = append(letters, worker.DeadLetter{ID: d.ID.String(), Source: d.Source, SourceID: d.SourceID.String(), Group: d.Group})
		}
	}
	if len(ids) == 0 {
		return 0, nil
	}
	if c.weir {
		reply, err := c.doWeirGroup(ctx, "WEIR.REDRIVE", g.Stream, g.Name, append([]string{"IDS", itoa(len(ids))}, ids...)...)
		return asNumber(reply), err
	}
	client := worker.Borrow(c.conn)
	defer client.Close()
	n, err := client.Redrive(ctx, letters...)
	return int64(n), err
}

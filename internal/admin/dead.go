package admin

import (
	"context"
	"strconv"

	"github.com/weir/weir/internal/produce"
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

func (c *Client) deadLetterKey(g Group) string {
	if g.Weir != nil && g.Weir.Policy.DeadLetter != "" {
		return g.Weir.Policy.DeadLetter
	}
	return produce.Beside(c.conn, g.Stream, "dead")
}

// Redrive gives dead letters back to the group that failed them, and returns
// how many. key is the source stream. With no ids it gives back all that wait.
func (c *Client) Redrive(ctx context.Context, key, group string, ids ...ID) (int64, error) {
	g, err := c.Group(ctx, key, group)
	if err != nil {
		return 0, err
	}
	if len(ids) > 0 {
		return c.redrive(ctx, g, ids)
	}
	if g.DeadLetters == 0 {
		return 0, nil
	}
	// Letters that fail again land beyond this extent, so the loop ends.
	extent, err := c.Extent(ctx, g.DeadLetterKey)
	if err != nil {
		return 0, err
	}
	var total int64
	for page, err := range c.Pages(ctx, g.DeadLetterKey, ID{}, extent.LastID) {
		if err != nil {
			return total, err
		}
		ids = ids[:0]
		for _, e := range page {
			if d := AsDeadLetter(e); d.Source == key && d.Group == group {
				ids = append(ids, d.ID)
			}
		}
		n, err := c.redrive(ctx, g, ids)
		if total += n; err != nil {
			return total, err
		}
	}
	return total, nil
}

func (c *Client) redrive(ctx context.Context, g Group, ids []ID) (int64, error) {
	if len(ids) == 0 {
		return 0, nil
	}
	args := append([]string{g.Name, "IDS", itoa(len(ids))}, idStrings(ids)...)
	reply, err := c.doWeir(ctx, "WEIR.REDRIVE", g.Stream, args...)
	return asNumber(reply), err
}

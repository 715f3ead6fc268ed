package dashboard

import (
	"context"
	"fmt"

	"github.com/weir/weir/internal/admin"
)

// streamRow is a stream with sums in place of its groups, which can be many.
type streamRow struct {
	Key     string            `json:"key"`
	Length  int64             `json:"length"`
	Groups  int               `json:"groups"`
	Lag     int64             `json:"lag"` // admin.Unknown if any group's is
	Pending int64             `json:"pending"`
	Weir    *admin.WeirStream `json:"weir,omitempty"`
}

func rowOf(s admin.Stream) streamRow {
	row := streamRow{Key: s.Key, Length: s.Length, Groups: len(s.Groups), Weir: s.Weir}
	for _, g := range s.Groups {
		row.Pending += g.Pending
		if g.Lag == admin.Unknown || row.Lag == admin.Unknown {
			row.Lag = admin.Unknown
		} else {
			row.Lag += g.Lag
		}
	}
	return row
}

func listStreams(ctx context.Context, c *call) (page list[streamRow], err error) {
	from := c.number("from")
	if c.err != nil {
		return page, c.err
	}
	all, err := c.client.StreamKeys(ctx, c.search())
	if err != nil {
		return page, err
	}
	keys := pageOf(all, from)
	streams, err := c.client.Streams(ctx, keys.Items)
	page.Next, page.Total = keys.Next, keys.Total
	for _, s := range streams {
		page.Items = append(page.Items, rowOf(s))
	}
	return page, err
}

type streamView struct {
	Stream streamRow         `json:"stream"`
	Extent admin.Extent      `json:"extent"`
	Groups list[admin.Group] `json:"groups"`
}

func describeStream(ctx context.Context, c *call) (streamView, error) {
	key, from := c.name("key"), c.number("from")
	if c.err != nil {
		return streamView{}, c.err
	}
	stream, err := c.client.Stream(ctx, key)
	if err != nil {
		return streamView{}, err
	}
	extent, err := c.client.Extent(ctx, key)
	return streamView{rowOf(stream), extent, pageOf(stream.Groups, from)}, err
}

type entryView struct {
	ID admin.ID `json:"id"`
	content
}

// browse reads a page of a stream from an ID onwards, or backwards. It asks for
// a few entries at a time and ends the page early if they are large, so that
// neither it nor the server holds fifty huge ones at once.
func browse[T any](ctx context.Context, client *admin.Client, key string, from admin.ID, forwards bool, view func(admin.Entry) T) (list[T], error) {
	const step, maxBytes = 5, 8 << 20
	var page list[T]
	for size := 0; ; {
		var entries []admin.Entry
		var err error
		if forwards {
			entries, err = client.Entries(ctx, key, from, admin.MaxID, step+1)
		} else {
			entries, err = client.EntriesBefore(ctx, key, from, step+1)
		}
		for _, e := range entries[:min(step, len(entries))] {
			page.Items = append(page.Items, view(e))
			for _, f := range e.Fields {
				size += len(f.Name) + len(f.Value)
			}
		}
		if len(entries) <= step {
			return page, err
		}
		if from = entries[step].ID; len(page.Items) >= pageSize || size > maxBytes {
			page.Next = from.String()
			return page, nil
		}
	}
}

func listEntries(ctx context.Context, c *call) (list[entryView], error) {
	forwards, start := c.text("order") == "oldest", admin.MaxID
	if forwards {
		start = admin.ID{}
	}
	key, from := c.name("key"), c.position("from", start)
	if c.err != nil {
		return list[entryView]{}, c.err
	}
	return browse(ctx, c.client, key, from, forwards, func(e admin.Entry) entryView {
		return entryView{e.ID, contentOf(e.Fields, listedBytes)}
	})
}

func readEntry(ctx context.Context, c *call) (content, error) {
	key, ids := c.name("key"), c.ids()
	if c.err != nil {
		return content{}, c.err
	}
	entries, err := c.client.Entries(ctx, key, ids[0], ids[0], 1)
	if err != nil {
		return content{}, err
	}
	if len(entries) == 0 {
		return content{}, fmt.Errorf("entry %v: %w", ids[0], admin.ErrNotFound)
	}
	return contentOf(entries[0].Fields, singleBytes), nil
}

type addedView struct {
	ID    admin.ID `json:"id,omitzero"`
	Token string   `json:"token,omitempty"`
}

func addEntry(ctx context.Context, c *call) (added addedView, err error) {
	key, fields, delay := c.name("key"), c.fields(), c.duration("delay")
	switch {
	case c.err != nil:
		err = c.err
	case delay > 0:
		added.Token, err = c.client.Schedule(ctx, key, delay, fields)
	default:
		added.ID, err = c.client.Add(ctx, key, fields)
	}
	return added, err
}

func deleteEntries(ctx context.Context, c *call) (done, error) {
	key, ids := c.name("key"), c.ids()
	if c.err != nil {
		return done{}, c.err
	}
	return counted(c.client.DeleteEntries(ctx, key, ids...))
}

func setRetention(ctx context.Context, c *call) (done, error) {
	key := c.name("key")
	retention := admin.Retention{MaxAge: c.duration("max_age"), MaxBytes: c.number("max_bytes"), MaxLen: c.number("max_len")}
	if c.err != nil {
		return done{}, c.err
	}
	return done{}, c.client.SetRetention(ctx, key, retention)
}

type scheduledView struct {
	Token string `json:"token"`
	DueMs int64  `json:"due_ms"`
	content
}

func listScheduled(ctx context.Context, c *call) (page list[scheduledView], err error) {
	key := c.name("key")
	if c.err != nil {
		return page, c.err
	}
	entries, err := c.client.Scheduled(ctx, key, c.text("from"), pageSize+1)
	if len(entries) > pageSize {
		entries = entries[:pageSize]
		page.Next = entries[pageSize-1].Token
	}
	for _, s := range entries {
		page.Items = append(page.Items, scheduledView{s.Token, s.Due.UnixMilli(), contentOf(s.Fields, listedBytes)})
	}
	return page, err
}

func unschedule(ctx context.Context, c *call) (result done, err error) {
	key, token := c.name("key"), c.name("token")
	if c.err != nil {
		return result, c.err
	}
	waited, err := c.client.Unschedule(ctx, key, token)
	if waited {
		result.Count = 1
	}
	return result, err
}

package dashboard

import (
	"context"

	"github.com/weir/weir/internal/admin"
)

func listGroupsWithDeadLetters(ctx context.Context, c *call) (list[*admin.Group], error) {
	return rankGroups(ctx, c, func(g *admin.Group) int64 { return min(g.DeadLetters, 1) - 1 })
}

type letterView struct {
	ID         admin.ID `json:"id"`
	Source     string   `json:"source"`
	SourceID   admin.ID `json:"source_id"`
	Group      string   `json:"group"`
	Deliveries int64    `json:"deliveries"`
	Reason     string   `json:"reason"`
	content
}

func listDeadLetters(ctx context.Context, c *call) (list[letterView], error) {
	key, from := c.name("key"), c.position("from", admin.ID{})
	if c.err != nil {
		return list[letterView]{}, c.err
	}
	extent, err := c.client.Extent(ctx, key)
	if err != nil {
		return list[letterView]{}, err
	}
	page, err := browse(ctx, c.client, key, from, true, func(e admin.Entry) letterView {
		d := admin.AsDeadLetter(e)
		return letterView{d.ID, d.Source, d.SourceID, d.Group, d.Deliveries, excerptOf(d.Reason, 500).Text, contentOf(d.Fields, listedBytes)}
	})
	page.Total = extent.Length
	return page, err
}

// redrive gives back the letters named, or all of the group's if none are.
func redrive(ctx context.Context, c *call) (done, error) {
	key, group := c.name("key"), c.name("group")
	var ids []admin.ID
	if c.values.Has("id") {
		ids = c.ids()
	}
	if c.err != nil {
		return done{}, c.err
	}
	return counted(c.client.Redrive(ctx, key, group, ids...))
}

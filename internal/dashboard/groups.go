package dashboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/glob"
)

// rankGroups lists the surveyed groups that match the search, highest rank
// first. It leaves out those with a negative rank.
func rankGroups(ctx context.Context, c *call, rank func(*admin.Group) int64) (list[*admin.Group], error) {
	from, pattern := c.number("from"), c.search()
	if c.err != nil {
		return list[*admin.Group]{}, c.err
	}
	report, err := c.latestReport(ctx)
	if report == nil {
		return list[*admin.Group]{Surveying: true}, err
	}
	var groups []*admin.Group
	for i := range report.Groups {
		if g := &report.Groups[i]; rank(g) >= 0 && (glob.Match(pattern, g.Name) || glob.Match(pattern, g.Stream)) {
			groups = append(groups, g)
		}
	}
	slices.SortStableFunc(groups, func(a, b *admin.Group) int { return cmp.Compare(rank(b), rank(a)) })
	return pageOf(groups, from), nil
}

func listGroups(ctx context.Context, c *call) (list[*admin.Group], error) {
	// Ranking by order of magnitude keeps rows from swapping places at every refresh.
	return rankGroups(ctx, c, func(g *admin.Group) (digits int64) {
		for backlog := (max(0, g.Lag) + g.Pending) / 100; backlog > 0; backlog /= 10 {
			digits++
		}
		return digits
	})
}

type groupView struct {
	Group     admin.Group          `json:"group"`
	Consumers list[admin.Consumer] `json:"consumers"`
}

func describeGroup(ctx context.Context, c *call) (groupView, error) {
	key, name, from := c.name("key"), c.name("group"), c.number("from")
	if c.err != nil {
		return groupView{}, c.err
	}
	group, err := c.client.Group(ctx, key, name)
	if err != nil {
		return groupView{}, err
	}
	consumers, err := c.client.Consumers(ctx, key, name)
	return groupView{group, pageOf(consumers, from)}, err
}

func listPending(ctx context.Context, c *call) (page list[admin.Pending], err error) {
	key, group := c.name("key"), c.name("group")
	query := admin.PendingQuery{From: c.position("from", admin.ID{}), Consumer: c.text("consumer"), Count: pageSize + 1}
	if c.err != nil {
		return page, c.err
	}
	if page.Items, err = c.client.Pending(ctx, key, group, query); len(page.Items) > pageSize {
		page.Items, page.Next = page.Items[:pageSize], page.Items[pageSize].ID.String()
	}
	return page, err
}

func setPolicy(ctx context.Context, c *call) (done, error) {
	key, group := c.name("key"), c.name("group")
	policy := admin.Policy{
		AckWait:       c.duration("ack_wait"),
		BackoffBase:   c.duration("backoff_base"),
		BackoffMax:    c.duration("backoff_max"),
		MaxDeliveries: c.number("max_deliveries"),
		DeadLetter:    c.text("dead_letter"),
		OrderBy:       c.text("order_by"),
		MaxPending:    c.number("max_pending"),
		ConsumerTTL:   c.duration("consumer_ttl"),
	}
	if c.err != nil {
		return done{}, c.err
	}
	return done{}, c.client.SetPolicy(ctx, key, group, policy)
}

func setPaused(paused bool) func(context.Context, *call) (done, error) {
	return func(ctx context.Context, c *call) (done, error) {
		key, group := c.name("key"), c.name("group")
		if c.err != nil {
			return done{}, c.err
		}
		return done{}, c.client.SetPaused(ctx, key, group, paused)
	}
}

func rewind(ctx context.Context, c *call) (done, error) {
	key, group, from := c.name("key"), c.name("group"), c.position("from", admin.ID{})
	// Taking a blank for the start would deliver the whole stream again.
	if strings.TrimSpace(c.text("from")) == "" {
		c.fail("from", errors.New("give a position"))
	}
	if c.err != nil {
		return done{}, c.err
	}
	return done{}, c.client.Rewind(ctx, key, group, from)
}

func claim(ctx context.Context, c *call) (done, error) {
	key, group, consumer, ids := c.name("key"), c.name("group"), c.name("consumer"), c.ids()
	if c.err != nil {
		return done{}, c.err
	}
	return counted(c.client.Claim(ctx, key, group, consumer, ids...))
}

func acknowledge(ctx context.Context, c *call) (done, error) {
	key, group, ids := c.name("key"), c.name("group"), c.ids()
	if c.err != nil {
		return done{}, c.err
	}
	return counted(c.client.Ack(ctx, key, group, ids...))
}

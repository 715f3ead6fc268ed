package dashboard

import (
	"context"

	"github.com/weir/weir/internal/admin"
)

func listChannels(ctx context.Context, c *call) (list[admin.Channel], error) {
	from := c.number("from")
	if c.err != nil {
		return list[admin.Channel]{}, c.err
	}
	channels, err := c.client.Channels(ctx, c.search())
	return pageOf(channels, from), err
}

func publish(ctx context.Context, c *call) (done, error) {
	channel, message := c.name("channel"), c.name("message")
	if c.err != nil {
		return done{}, c.err
	}
	return counted(c.client.Publish(ctx, channel, message))
}

func listCaptures(ctx context.Context, c *call) (list[admin.Capture], error) {
	from := c.number("from")
	if c.err != nil {
		return list[admin.Capture]{}, c.err
	}
	captures, err := c.client.Captures(ctx)
	return pageOf(captures, from), err
}

func addCapture(ctx context.Context, c *call) (done, error) {
	return changeCapture(ctx, c, c.client.AddCapture)
}

func deleteCapture(ctx context.Context, c *call) (done, error) {
	return changeCapture(ctx, c, c.client.DeleteCapture)
}

func changeCapture(ctx context.Context, c *call, change func(context.Context, admin.Capture) error) (done, error) {
	capture := admin.Capture{Pattern: c.name("pattern"), Key: c.name("key")}
	if c.err != nil {
		return done{}, c.err
	}
	return done{}, change(ctx, capture)
}

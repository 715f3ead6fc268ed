package command

import (
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/resp"
)

const (
	subscription = pubSub | noScript | subscribed
	publishing   = pubSub | fast | streak | engine.Publishes
)

var (
	oneChannel  = engine.ChannelSpec{First: 1, Last: 1}
	allChannels = engine.ChannelSpec{First: 1, Last: -1}
	allPatterns = engine.ChannelSpec{First: 1, Last: -1, Patterns: true}
)

var pubsubCommands = []*engine.Command{
	{Name: "psubscribe", Arity: -2, Flags: subscription, Channels: allPatterns, Handler: subscribe(engine.Pattern),
		Summary: "Listens to the channels that match patterns."},
	{Name: "publish", Arity: 3, Flags: publishing, Channels: oneChannel, Handler: publish(engine.Channel),
		Summary: "Sends a message to a channel."},
	{Name: "pubsub", Arity: -2, Summary: "Describes subscriptions.", Subcommands: []*engine.Command{
		{Name: "channels", Arity: -2, Flags: pubSub, Handler: listChannels(engine.Channel),
			Summary: "Lists the channels that have subscribers."},
		{Name: "numpat", Arity: 2, Flags: pubSub, Handler: countPatterns,
			Summary: "Counts the patterns that have subscribers."},
		{Name: "numsub", Arity: -2, Flags: pubSub, Handler: countSubscribers(engine.Channel),
			Summary: "Counts the subscribers of channels."},
		{Name: "shardchannels", Arity: -2, Flags: pubSub, Handler: listChannels(engine.Shard),
			Summary: "Lists the shard channels that have subscribers."},
		{Name: "shardnumsub", Arity: -2, Flags: pubSub, Handler: countSubscribers(engine.Shard),
			Summary: "Counts the subscribers of shard channels."},
	}},
	{Name: "punsubscribe", Arity: -1, Flags: subscription, Handler: unsubscribe(engine.Pattern),
		Summary: "Stops listening to patterns."},
	{Name: "spublish", Arity: 3, Flags: publishing, Channels: oneChannel, Handler: publish(engine.Shard),
		Summary: "Sends a message to a shard channel."},
	{Name: "ssubscribe", Arity: -2, Flags: subscription, Channels: allChannels, Handler: subscribe(engine.Shard),
		Summary: "Listens to shard channels."},
	{Name: "subscribe", Arity: -2, Flags: subscription, Channels: allChannels, Handler: subscribe(engine.Channel),
		Summary: "Listens to channels."},
	{Name: "sunsubscribe", Arity: -1, Flags: subscription, Handler: unsubscribe(engine.Shard),
		Summary: "Stops listening to shard channels."},
	{Name: "unsubscribe", Arity: -1, Flags: subscription, Handler: unsubscribe(engine.Channel),
		Summary: "Stops listening to channels."},
}

func publish(kind engine.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		receivers, err := c.Publish(kind, c.Args[1], c.Args[2])
		c.Int(receivers)
		return err
	}
}

func subscribe(kind engine.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		for i, name := range c.Args[1:] {
			c.Subscribe(kind, string(name))
			confirm(c, kind, name, i)
		}
		return nil
	}
}

func unsubscribe(kind engine.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		names := c.Args[1:]
		if len(names) == 0 {
			names = nil
			for _, name := range c.Client.Topics(kind) {
				names = append(names, []byte(name))
			}
		}
		if len(names) == 0 {
			confirm(c, kind, nil, 0)
		}
		for i, name := range names {
			c.Unsubscribe(kind, string(name))
			confirm(c, kind, name, i)
		}
		return nil
	}
}

// confirm writes the i-th confirmation of a command. EXEC's reply has room for
// one, as an ordinary array; the others follow that reply.
func confirm(c *engine.Call, kind engine.Kind, name []byte, i int) {
	w, later := c.Writer, c.Atomic() && i > 0
	if later {
		w = &resp.Writer{Proto: c.Proto}
	}
	if c.Atomic() && i == 0 {
		w.Array(3)
	} else {
		w.Push(3)
	}
	w.String(c.Command.Name)
	if name == nil {
		w.Null()
	} else {
		w.Bulk(name)
	}
	if kind == engine.Shard {
		w.Int(c.Client.Subscriptions(engine.Shard))
	} else {
		w.Int(c.Client.Subscriptions(engine.Channel) + c.Client.Subscriptions(engine.Pattern))
	}
	if later {
		c.PushLater(c.Client, w.Buf)
	}
}

func listChannels(kind engine.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if len(c.Args) > 3 {
			return errSubcommand(c)
		}
		names := slices.Collect(c.Topics(kind))
		if len(c.Args) == 3 {
			pattern := string(c.Args[2])
			names = slices.DeleteFunc(names, func(name string) bool { return !glob.Match(pattern, name) })
		}
		c.Strings(names...)
		return nil
	}
}

func countSubscribers(kind engine.Kind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		c.Array(2 * len(c.Args[2:]))
		for _, name := range c.Args[2:] {
			c.Bulk(name)
			c.Int(c.Subscribers(kind, name))
		}
		return nil
	}
}

func countPatterns(c *engine.Call) error {
	c.Int(c.TopicCount(engine.Pattern))
	return nil
}

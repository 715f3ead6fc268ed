package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/valkey-io/valkey-go"
)

// Channel is a Pub/Sub channel that has subscribers.
type Channel struct {
	Name        string `json:"name"`
	Sharded     bool   `json:"sharded"`
	Subscribers int64  `json:"subscribers"`
}

// Channels lists the channels that match a glob pattern, or all if it is
// empty, by name. Subscribers to patterns are counted in Stats.
func (c *Client) Channels(ctx context.Context, pattern string) ([]Channel, error) {
	subscribers := map[Channel]int64{}
	// A subscriber can be on any node of a cluster, replicas included.
	for _, node := range c.conn.Nodes() {
		for _, sharded := range []bool{false, true} {
			if err := countSubscribers(ctx, node, cmp.Or(pattern, "*"), sharded, subscribers); err != nil {
				return nil, fmt.Errorf("PUBSUB: %w", err)
			}
		}
	}
	channels := make([]Channel, 0, len(subscribers))
	for channel, n := range subscribers {
		channel.Subscribers = n
		channels = append(channels, channel)
	}
	slices.SortFunc(channels, func(a, b Channel) int { return cmp.Compare(a.Name, b.Name) })
	return channels, nil
}

func countSubscribers(ctx context.Context, node valkey.Client, pattern string, sharded bool, into map[Channel]int64) error {
	prefix := ""
	if sharded {
		prefix = "SHARD"
	}
	names, err := node.Do(ctx, node.B().Arbitrary("PUBSUB", prefix+"CHANNELS", pattern).Build()).AsStrSlice()
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(names, 1000) {
		counts, err := node.Do(ctx, node.B().Arbitrary("PUBSUB", prefix+"NUMSUB").Args(chunk...).Build()).AsIntMap()
		if err != nil {
			return err
		}
		for name, n := range counts {
			into[Channel{Name: name, Sharded: sharded}] += n
		}
	}
	return nil
}

// Publish sends a message, and returns how many subscribers got it. A cluster
// counts only those on the node that took the message.
func (c *Client) Publish(ctx context.Context, channel, message string) (int64, error) {
	return c.conn.Do(ctx, c.conn.B().Publish().Channel(channel).Message(message).Build()).AsInt64()
}

// Capture appends the messages of every channel that matches Pattern to the
// stream Key.
type Capture struct {
	Pattern string `json:"pattern"`
	Key     string `json:"key"`
}

// Captures lists the server's captures. Only Weir has any.
func (c *Client) Captures(ctx context.Context) ([]Capture, error) {
	if !c.weir {
		return nil, nil
	}
	items, err := c.conn.Do(ctx, c.conn.B().Arbitrary("WEIR.CAPTURE", "LIST").Build()).ToArray()
	var captures []Capture
	for _, item := range items {
		pair := asTuple(item, 2)
		captures = append(captures, Capture{asText(pair[0]), asText(pair[1])})
	}
	return captures, err
}

// AddCapture starts a capture, unless it exists.
func (c *Client) AddCapture(ctx context.Context, capture Capture) error {
	return c.changeCapture(ctx, "ADD", capture)
}

// DeleteCapture ends a capture, if it exists. Its stream stays.
func (c *Client) DeleteCapture(ctx context.Context, capture Capture) error {
	return c.changeCapture(ctx, "DEL", capture)
}

func (c *Client) changeCapture(ctx context.Context, verb string, capture Capture) error {
	if !c.weir {
		return fmt.Errorf("WEIR.CAPTURE: %w", ErrNeedsWeir)
	}
	return c.conn.Do(ctx, c.conn.B().Arbitrary("WEIR.CAPTURE", verb, capture.Pattern).Keys(capture.Key).Build()).Error()
}

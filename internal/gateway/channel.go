package gateway

import (
	"context"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/follow"
)

// channel is one subscription, shared by its followers. Each message is a chunk.
type channel struct {
	window
	topic     follow.Topic
	followers int // guarded by hub.channelMu
}

func (c *channel) receive(e follow.Event) {
	if e.Err != nil {
		c.fail(e.Err)
		return
	}
	next := &chunk{gap: gapDisconnected}
	if !e.Gap {
		next = encodeMessage(e.Channel, e.Message)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.pushLocked(next)
	}
}

// channelFollower is a place in a channel's window.
type channelFollower struct {
	hub     *hub
	channel *channel
	next    int
}

// followChannel returns once every later message will reach the follower.
func (hs *hubs) followChannel(client valkey.Client, topic follow.Topic) (source, error) {
	h, err := hs.enter(client)
	if err != nil {
		return nil, err
	}
	f := &channelFollower{hub: h}
	if err := f.join(topic); err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *channelFollower) join(topic follow.Topic) error {
	h := f.hub
	h.channelMu.Lock()
	defer h.channelMu.Unlock()
	if c := h.channels[topic]; c != nil && !c.failed() {
		c.followers++
		c.mu.RLock()
		defer c.mu.RUnlock()
		f.channel, f.next = c, c.endLocked()
		return nil
	}
	f.channel = &channel{topic: topic, followers: 1}
	f.channel.init(&h.windowBytes)
	h.channels[topic] = f.channel
	if h.subscriber == nil {
		h.subscriber = follow.NewSubscriber(h.client)
	}
	err := h.subscriber.Subscribe(topic, f.channel.receive)
	if err != nil {
		f.channel.fail(err)
	}
	return err
}

func (f *channelFollower) cursor() string { return "" }

func (f *channelFollower) close() {
	h, c := f.hub, f.channel
	defer h.leave()
	h.channelMu.Lock()
	defer h.channelMu.Unlock()
	if c.followers--; c.followers > 0 || h.channels[c.topic] != c {
		return
	}
	c.fail(errUnused)
	if delete(h.channels, c.topic); len(h.channels) > 0 {
		h.subscriber.Unsubscribe(c.topic)
		return
	}
	h.subscriber.Close()
	h.subscriber = nil
}

func (f *channelFollower) poll(_ context.Context, d *delivery, limit int) (<-chan struct{}, error) {
	c := f.channel
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.err != nil {
		return nil, c.err
	}
	if f.next < c.first {
		d.gap, d.missed = gapSlow, c.first-f.next
		f.next = c.first
	}
	for _, next := range c.chunks[f.next-c.first:] {
		if d.full(limit) || next.gap != "" && !d.empty() {
			break
		}
		if next.gap != "" {
			d.gap = next.gap
		}
		d.add(span{next, 0, next.len()})
		f.next++
	}
	return c.changed, nil
}

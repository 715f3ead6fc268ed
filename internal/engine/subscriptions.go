package engine

import (
	"iter"
	"maps"
	"slices"

	"github.com/weir/weir/internal/pubsub"
)

// Kind is a kind of subscription.
type Kind uint8

// The kinds.
const (
	Channel Kind = iota
	Pattern
	Shard
	kinds
)

// broker is the Pub/Sub state of the server.
type broker struct {
	topics    [kinds]map[string]*topic
	patterns  pubsub.Patterns[*topic]
	lastTopic *topic // published to; it has no subscribers once it is dropped
	matches   []*topic

	sharing  []*topic // those with shared messages in this turn
	pushes   []push   // to be delivered when the current command ends
	captured []captured
}

// topic is a channel or a pattern that has subscribers.
type topic struct {
	name        string
	kind        Kind
	subscribers []*Client
	heads       [2][]byte // for each version of the protocol, once needed

	// This turn's messages, for each version of the protocol.
	shared      [2][]byte
	sharedBytes int
	expectBytes int
}

// subscriber is the Pub/Sub state of a client.
type subscriber struct {
	places         [kinds]map[string]int // its index among each topic's subscribers
	subscriptions  int
	publishedBytes int64 // sent its way in this turn
	missed         bool  // it has lost a message, and must be disconnected
	overSoftMs     int64 // since when its output has been over the soft limit
}

// Subscriptions returns how many subscriptions of a kind the client has.
func (c *Client) Subscriptions(kind Kind) int { return len(c.places[kind]) }

// Subscribed reports whether the client has any subscription.
func (c *Client) Subscribed() bool { return c.subscriptions > 0 }

// Topics returns the client's subscriptions of a kind, in order.
func (c *Client) Topics(kind Kind) []string { return slices.Sorted(maps.Keys(c.places[kind])) }

// Subscribe adds a subscription, unless the caller has it.
func (c *Call) Subscribe(kind Kind, name string) {
	e, client := c.engine, c.Client
	if _, has := client.places[kind][name]; has {
		return
	}
	t := e.topics[kind][name]
	if t == nil {
		if e.topics[kind] == nil {
			e.topics[kind] = map[string]*topic{}
		}
		t = &topic{name: name, kind: kind}
		if e.topics[kind][name] = t; kind == Pattern {
			e.patterns.Set(name, t)
		}
	}
	if client.places[kind] == nil {
		client.places[kind] = map[string]int{}
	}
	client.places[kind][t.name], t.subscribers = len(t.subscribers), append(t.subscribers, client)
	client.subscriptions++
}

// Unsubscribe removes a subscription, if the caller has it.
func (c *Call) Unsubscribe(kind Kind, name string) { c.engine.unsubscribe(c.Client, kind, name) }

func (e *Engine) unsubscribe(c *Client, kind Kind, name string) {
	i, has := c.places[kind][name]
	if !has {
		return
	}
	t := e.topics[kind][name]
	last := len(t.subscribers) - 1
	moved := t.subscribers[last]
	t.subscribers[i], moved.places[kind][name] = moved, i
	t.subscribers = slices.Delete(t.subscribers, last, last+1)
	delete(c.places[kind], name)
	c.subscriptions--
	if last == 0 {
		if delete(e.topics[kind], name); kind == Pattern {
			e.patterns.Delete(name)
		}
	}
}

func (e *Engine) unsubscribeAll(c *Client) {
	for kind := range kinds {
		for name := range c.places[kind] {
			e.unsubscribe(c, kind, name)
		}
	}
}

// Topics iterates over the topics of a kind that have subscribers.
func (c *Call) Topics(kind Kind) iter.Seq[string] { return maps.Keys(c.engine.topics[kind]) }

// TopicCount returns how many topics of a kind have subscribers.
func (c *Call) TopicCount(kind Kind) int { return len(c.engine.topics[kind]) }

// Subscribers returns how many clients subscribe to a topic.
func (c *Call) Subscribers(kind Kind, name []byte) int {
	if t := c.engine.topics[kind][string(name)]; t != nil {
		return len(t.subscribers)
	}
	return 0
}

// limitSubscriber disconnects a subscriber that has fallen too far behind.
// Publishers are never slowed for one.
func (e *Engine) limitSubscriber(c *Client) {
	limit, unsent := &e.config.PubSubLimit, c.unsent.Load()
	if !c.listens() && !c.missed {
		// Only invalidations count: a client that is behind on replies is paused.
		c.invalidationBytes = min(c.invalidationBytes, unsent)
		if unsent = c.invalidationBytes; unsent == 0 {
			c.overSoftMs = 0
			return
		}
	}
	switch {
	case limit.SoftBytes == 0 || unsent < limit.SoftBytes:
		c.overSoftMs = 0
	case c.overSoftMs == 0:
		c.overSoftMs = e.keys.NowMs
	}
	if c.missed || limit.HardBytes > 0 && unsent >= limit.HardBytes ||
		c.overSoftMs != 0 && e.keys.NowMs-c.overSoftMs > 1000*int64(limit.SoftSeconds) {
		c.missed = false
		e.stats.DroppedSubscribers++
		e.logger.Warn("disconnected a slow subscriber: see client-output-buffer-limit",
			"client", c.Addr, "name", c.Name, "unsent_bytes", unsent)
		e.abort(c)
	}
}

package engine

import (
	"github.com/weir/weir/internal/resp"
)

const (
	// For this few subscribers, encoding a message for each beats sharing it.
	maxUnshared = 2

	maxSharedBytes = 64 << 10
)

// push is an out-of-band message for one client.
type push struct {
	to   *Client
	data []byte
}

// Publish sends a message to a channel's subscribers and returns how many there
// are. Like a reply, it waits for whatever the publisher has written or seen.
func (c *Call) Publish(kind Kind, channel, message []byte) (int, error) {
	e := c.engine
	if e.keys.Capturing() {
		if err := e.capture(channel, message); err != nil {
			return 0, err
		}
	}
	e.stats.MessagesPublished++
	e.keys.DependsOn = max(e.keys.DependsOn, c.Client.out.dependsOn)
	if c.Atomic() {
		return e.publish(kind, channel, message, nil), nil
	}
	return e.publish(kind, channel, message, c.Client), nil
}

// publish delivers at once only for a plain PUBLISH, whose client is given.
// Anything else may be in the middle of a reply, or have more to write.
func (e *Engine) publish(kind Kind, channel, message []byte, publisher *Client) (receivers int) {
	e.matches = e.matches[:0]
	if t := e.lastTopic; t == nil || len(t.subscribers) == 0 || t.kind != kind || t.name != string(channel) {
		e.lastTopic = e.topics[kind][string(channel)]
	}
	if e.lastTopic != nil {
		e.matches = append(e.matches, e.lastTopic)
	}
	if kind == Channel && e.patterns.Len() > 0 {
		e.matches = e.patterns.Match(channel, e.matches)
	}
	limit := e.config.PubSubLimit.HardBytes
	for _, t := range e.matches {
		receivers += len(t.subscribers)
		var encoded [2][]byte
		size := int64(max(len(t.name), len(channel)) + len(message))
		for _, c := range t.subscribers {
			// One turn can send a client a message many times, once for each of its patterns.
			if c.publishedBytes > limit && limit > 0 {
				c.missed = true
				continue
			}
			c.publishedBytes += size
			now := publisher != nil && c != publisher
			if now && len(t.subscribers) <= maxUnshared {
				t.encode(e.writer(c), channel, message)
				c.out.dependsOn = max(c.out.dependsOn, e.keys.DependsOn)
				continue
			}
			data := &encoded[c.out.Proto-2]
			if *data == nil {
				*data = e.encodeShared(t, c.out.Proto, channel, message)
			}
			if now {
				e.deliver(c, *data)
			} else {
				e.pushes = append(e.pushes, push{c, *data})
			}
		}
	}
	clear(e.matches)
	return receivers
}

func (t *topic) encode(w *resp.Writer, channel, message []byte) {
	head := &t.heads[w.Proto-2]
	if *head == nil {
		*head = t.head(w.Proto)
	}
	if w.Buf = append(w.Buf, *head...); t.kind == Pattern {
		w.Bulk(channel)
	}
	w.Bulk(message)
}

// head returns what all of a topic's messages begin with.
func (t *topic) head(proto int) []byte {
	w := resp.Writer{Proto: proto}
	switch t.kind {
	case Pattern:
		w.Push(4)
		w.String("pmessage")
	case Shard:
		w.Push(3)
		w.String("smessage")
	default:
		w.Push(3)
		w.String("message")
	}
	w.String(t.name)
	return w.Buf
}

// encodeShared encodes a message right after the topic's last, so that a run of
// them is one part of each subscriber's output. The memory is the topic's own,
// so a slow subscriber keeps alive only what it is being sent.
func (e *Engine) encodeShared(t *topic, proto int, channel, message []byte) []byte {
	const framingBytes = 72
	need := framingBytes + len(t.name) + len(channel) + len(message)
	w := resp.Writer{Buf: t.shared[proto-2], Proto: proto}
	if t.sharedBytes == 0 {
		e.sharing = append(e.sharing, t)
	}
	if cap(w.Buf)-len(w.Buf) < need {
		w.Buf = make([]byte, 0, need+min(max(t.sharedBytes, t.expectBytes), maxSharedBytes))
	}
	start := len(w.Buf)
	t.encode(&w, channel, message)
	t.shared[proto-2] = w.Buf
	t.sharedBytes += len(w.Buf) - start
	return w.Buf[start:]
}

func (e *Engine) forgetSharedMessages() {
	for _, t := range e.sharing {
		t.shared, t.expectBytes, t.sharedBytes = [2][]byte{}, t.sharedBytes, 0
	}
	clear(e.sharing)
	e.sharing = e.sharing[:0]
}

func (e *Engine) deliver(c *Client, data []byte) {
	e.markDirty(c)
	c.out.share(data)
	c.out.dependsOn = max(c.out.dependsOn, e.keys.DependsOn)
}

// PushLater sends a client an encoded message once the current command's reply
// is complete. The data must not change afterwards.
func (c *Call) PushLater(to *Client, data []byte) { c.engine.pushLater(to, data) }

func (e *Engine) pushLater(to *Client, data []byte) { e.pushes = append(e.pushes, push{to, data}) }

func (e *Engine) deliverPushes() {
	if len(e.pushes) == 0 {
		return
	}
	for _, p := range e.pushes {
		if !p.to.closed {
			e.deliver(p.to, p.data)
		}
	}
	clear(e.pushes)
	e.pushes = e.pushes[:0]
}

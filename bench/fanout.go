//go:build linux

package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"
)

// audience counts the messages that each receiver has read.
type audience []atomic.Int64

func (a audience) slowest() int {
	least := int64(forever)
	for i := range a {
		least = min(least, a[i].Load())
	}
	return int(least)
}

// maxLead is how far a producer may run ahead of its slowest receiver. It keeps
// subscribers under every server's output limit, and followers near the tail.
const maxLead = 8192

// fanOut times one producer and counts deliveries, up to the last one.
func (t *trial) fanOut(p pipeline, a audience) sample {
	if len(a) > 1 {
		t.useThreads(2)
	}
	c, sent := t.dial(), 0
	s := t.timed(func(deadline time.Time) int {
		for time.Until(deadline) > 0 {
			sent += p.round(c)
			t.await(50*time.Microsecond, func() bool { return sent-a.slowest() <= maxLead })
		}
		t.await(50*time.Microsecond, func() bool { return a.slowest() >= sent })
		return sent * len(a)
	})
	for i := range a {
		verify("messages received", int(a[i].Load()), sent)
	}
	return s
}

// listen counts pushed messages, each of which must start with the given strings.
func (t *trial) listen(c *conn, received *atomic.Int64, start ...string) {
	prefix := string(appendHeader(appendOpen(nil, 1, start...), '$', payloadBytes))
	size := len(prefix) + payloadBytes + 2
	t.spawn(func() {
		for {
			c.need(size)
			n := (c.w - c.r) / size
			// Messages have one size, so a wrong one would misalign the last.
			if last := c.take(n * size)[(n-1)*size:]; string(last[:len(prefix)]) != prefix {
				failf("unexpected message %q", last)
			}
			received.Add(int64(n))
		}
	})
}

func (t *trial) publish(channel string, depth int, a audience) sample {
	reply := func(c *conn) { verify("PUBLISH", c.integer(), len(a)) }
	return t.fanOut(pipeline{repeat(payloadBytes, "PUBLISH", channel), 1, depth, forever, reply}, a)
}

func publishTo(subscribers, depth int) workload {
	return func(t *trial) sample {
		audience := make(audience, subscribers)
		for i, c := range t.dialMany(subscribers) {
			c.do("SUBSCRIBE", "orders")
			t.listen(c, &audience[i], "message", "orders")
		}
		return t.publish("orders", depth, audience)
	}
}

// publishToPatterns numbers the patterns through format, and publishes to the channel that the middle one matches.
func publishToPatterns(format string) workload {
	return func(t *trial) sample {
		c, patterns := t.dial(), t.sized(10_000)
		for i := range patterns {
			c.do("PSUBSCRIBE", fmt.Sprintf(format, i))
		}
		audience := make(audience, 1)
		pattern := fmt.Sprintf(format, patterns/2)
		channel := strings.ReplaceAll(pattern, "*", "orders")
		t.listen(c, &audience[0], "pmessage", pattern, channel)
		return t.publish(channel, 256, audience)
	}
}

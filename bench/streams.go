//go:build linux

package main

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"time"
)

func readID(c *conn) { c.bulk() }

func produce(conns, depth, payloadSize int) workload {
	return func(t *trial) sample { return t.produceOn(t.dialMany(conns), depth, xadd("s", payloadSize)) }
}

// produceOn measures commands that each add one entry to the stream s.
func (t *trial) produceOn(conns []*conn, depth int, commands *script) sample {
	s, n := t.measureOn(conns, pipeline{script: commands, depth: depth, limit: forever, reply: readID})
	verify("XLEN", t.admin.do("XLEN", "s"), n)
	return s
}

func produceAcross(streams int) workload {
	return func(t *trial) sample {
		s, n := t.measure(pipeline{xaddAcross(streams, 2*streams), 16, 64, forever, readID})
		verify("sum of XLEN", t.totalLength(streams), n)
		return s
	}
}

func (t *trial) totalLength(streams int) (total int) {
	lengths := newScript(streams, 0, func(i int, _ string) []string { return []string{"XLEN", "s:" + strconv.Itoa(i)} })
	p := pipeline{script: lengths, depth: 1024, limit: streams, reply: func(c *conn) { total += c.integer() }}
	t.pump([]*conn{t.admin}, p, time.Time{})
	return total
}

// consumers drain a backlog through a group. Each reads a batch, acknowledges
// it, and waits for that reply before it reads again.
type consumers struct {
	count       int
	ackEach     bool     // one pipelined XACK per entry, not one per batch
	backlogRate int      // entries to prepare for each second of the sample
	keys        int      // distinct values of the type field, if more than one
	policy      []string // options of WEIR.GROUP SET
}

func (w consumers) run(t *trial) sample {
	backlog := t.scaled(w.backlogRate)
	t.admin.do("XGROUP", "CREATE", "s", "g", "0", "MKSTREAM")
	if w.policy != nil {
		t.admin.do(append([]string{"WEIR.GROUP", "SET", "s", "g"}, w.policy...)...)
	}
	t.load(w.script(), backlog)
	conns := t.dialMany(8)
	var acked atomic.Int64
	s := t.timed(func(deadline time.Time) int {
		return t.each(conns, func(i int, c *conn) (total int) {
			read := appendCommand(nil, "XREADGROUP", "GROUP", "g", "c"+strconv.Itoa(i), "COUNT", strconv.Itoa(w.count), "STREAMS", "s", ">")
			ack := make([]byte, 0, 64*w.count)
			for int(acked.Load()) < backlog && time.Until(deadline) > 0 {
				c.send(read)
				n := w.acknowledge(c, ack)
				acked.Add(int64(n))
				total += n
			}
			return total
		})
	})
	verify("entries left pending", t.admin.do("XPENDING", "s", "g", "-", "+", "1"), 0)
	if n := int(acked.Load()); n > backlog {
		failf("%d entries acknowledged out of %d", n, backlog)
	}
	return s
}

func (w consumers) script() *script {
	if w.keys == 0 {
		return xadd("s", payloadBytes)
	}
	return newScript(20*w.keys, payloadBytes, func(i int, payload string) []string {
		// A multiplicative hash scatters the keys, so that some repeat within a batch.
		key := uint64(i) * 0x9e3779b97f4a7c15
		key = (key ^ key>>31) * 0x9e3779b97f4a7c15 >> 32 % uint64(w.keys)
		return []string{"XADD", "s", "*", "type", fmt.Sprintf("order.%07d", key), "payload", payload}
	})
}

var xackOne = appendOpen(nil, 1, "XACK", "s", "g")

// acknowledge reads one XREADGROUP reply and acknowledges its entries.
func (w consumers) acknowledge(c *conn, request []byte) int {
	n := c.entries()
	if n == 0 {
		return 0
	}
	if !w.ackEach {
		request = appendOpen(request, n, "XACK", "s", "g")
	}
	for range n {
		if w.ackEach {
			request = append(request, xackOne...)
		}
		id, _ := c.entry()
		request = appendBulk(request, id)
	}
	c.send(request)
	acked := c.integer()
	for i := 1; w.ackEach && i < n; i++ {
		acked += c.integer()
	}
	verify("XACK", acked, n)
	return n
}

// reader follows one stream with XREAD.
type reader struct {
	*conn
	start, request, last []byte
}

func newReader(c *conn, key string, block bool) *reader {
	args := []string{"XREAD", "COUNT", "1000"}
	if block {
		args = append(args, "BLOCK", "0")
	}
	return &reader{conn: c, start: appendOpen(nil, 1, append(args, "STREAMS", key)...), last: []byte("0")}
}

// next reads one batch, shows each payload to visit if there is one, and returns the batch's size.
func (r *reader) next(visit func(payload []byte)) int {
	r.request = appendBulk(append(r.request[:0], r.start...), r.last)
	r.send(r.request)
	n := r.entries()
	for i := range n {
		id, payload := r.entry()
		if visit != nil {
			visit(payload)
		}
		if i == n-1 {
			r.last = append(r.last[:0], id...)
		}
	}
	return n
}

func replayAll(c *conn, key string, want int) {
	r, total := newReader(c, key, false), 0
	for n := r.next(nil); n > 0; n = r.next(nil) {
		total += n
	}
	verify("entries replayed", total, want)
}

func replay(t *trial) sample {
	const entries = 1_000_000
	t.load(xadd("s", payloadBytes), entries)
	t.useThreads(2)
	conns := t.dialMany(4)
	return t.timed(func(time.Time) int {
		return t.each(conns, func(_ int, c *conn) int {
			replayAll(c, "s", entries)
			return entries
		})
	})
}

func follow(t *trial) sample {
	audience := make(audience, 100)
	for i := range audience {
		r := newReader(t.dial(), "s", true)
		t.spawn(func() {
			for {
				audience[i].Add(int64(r.next(nil)))
			}
		})
	}
	return t.feed(audience)
}

// feed produces for an audience of readers, once they are all blocked.
func (t *trial) feed(a audience) sample {
	t.awaitBlocked(len(a))
	return t.fanOut(pipeline{xadd("s", payloadBytes), 1, 64, forever, readID}, a)
}

func (t *trial) awaitBlocked(clients int) {
	t.await(time.Millisecond, func() bool { return t.admin.info("blocked_clients") == clients })
}

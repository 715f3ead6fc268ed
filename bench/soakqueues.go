//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// queue is a stream that a group drains through consumers that crash.
type queue struct {
	key, add           string // add is the command that adds an entry, up to its fields
	perTick            int
	retention, options string // of WEIR.STREAM SET and WEIR.GROUP SET
}

var soakQueues = []queue{
	{key: "orders", add: "XADD orders *", perTick: 150, retention: "MAXAGE 60000"},
	{key: "payments", add: "XADD payments *", perTick: 30, retention: "MAXLEN 100000", options: "ORDERBY type"},
	{key: "reminders", add: "WEIR.SCHEDULE reminders IN 1500", perTick: 10, retention: "MAXBYTES 4000000"},
}

const (
	queuePolicy    = "ACKWAIT 500 BACKOFF 20 200 MAXDELIVERIES 3 CONSUMERTTL 2000"
	queueConsumers = 3
	// One entry in poisonEvery fails at each delivery, and so becomes a dead letter.
	poisonEvery = 500
)

// ledger records which entries have been acknowledged or seen as dead letters.
// An entry's payload starts with its number.
type ledger struct {
	mu      sync.Mutex
	settled []uint64
	count   atomic.Int64
}

func (l *ledger) settle(numbers ...uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, n := range numbers {
		if word, bit := &l.settled[n/64], uint64(1)<<(n%64); *word&bit == 0 {
			*word |= bit
			l.count.Add(1)
		}
	}
}

func (q queue) start(s *soak) {
	do := func(format string, args ...any) { s.admin.do(strings.Fields(fmt.Sprintf(format, args...))...) }
	do("XGROUP CREATE %s g 0 MKSTREAM", q.key)
	do("WEIR.STREAM SET %s %s", q.key, q.retention)
	do("WEIR.GROUP SET %s g %s %s", q.key, queuePolicy, q.options)
	do("WEIR.STREAM SET %s:dead MAXAGE 60000", q.key)

	entries := s.pace(s.dial(), q.perTick, q.batches())
	l := &ledger{settled: make([]uint64, entries/64+1)}
	var lives atomic.Int64
	for range queueConsumers {
		s.spawn(func() {
			for {
				s.visit(func(c *conn) { q.consume(c, "c"+strconv.FormatInt(lives.Add(1), 10), l) })
				s.crashes.Add(1)
			}
		})
	}
	dead := s.dial()
	s.spawn(func() { q.readDeadLetters(dead, l, &s.deadLetters) })

	s.expect(q.key+" acknowledged or read as dead letters", entries, func() int { return int(l.count.Load()) })
	s.expect(q.key+" that the server counts as finished", entries, func() int {
		s.admin.send(appendCommand(nil, "WEIR.STREAM", "INFO", q.key))
		counts := s.admin.integerFields()
		return counts["acked"] + counts["dead-lettered"]
	})
	s.expect("consumers of "+q.key, queueConsumers, func() int { return s.admin.do("XINFO", "CONSUMERS", q.key, "g") })
}

// batches returns a function that encodes one tick's entries, over 10,000 order keys.
func (q queue) batches() func(first int) *script {
	add, random, payload := strings.Fields(q.add), rand.NewChaCha8([32]byte{}), make([]byte, payloadBytes)
	return func(first int) *script {
		return newScript(q.perTick, 0, func(i int, _ string) []string {
			_, _ = random.Read(payload)
			binary.LittleEndian.PutUint64(payload, uint64(first+i))
			return append(add[:len(add):len(add)], "type", "order."+strconv.Itoa(1_000_000+rand.N(10_000)), "payload", string(payload))
		})
	}
}

// consume handles some batches, then reads one more and returns with it pending.
func (q queue) consume(c *conn, name string, l *ledger) {
	read := appendCommand(nil, "XREADGROUP", "GROUP", "g", name, "COUNT", "100", "BLOCK", "0", "STREAMS", q.key, ">")
	for range rand.N(300) {
		c.send(read)
		ack, numbers := []string{"XACK", q.key, "g"}, []uint64(nil)
		var failed []string
		for range c.entries() {
			id, payload := c.entry()
			if n := binary.LittleEndian.Uint64(payload); n%poisonEvery == 0 {
				failed = append(failed, string(id))
			} else {
				ack, numbers = append(ack, string(id)), append(numbers, n)
			}
		}
		if numbers != nil {
			c.do(ack...)
			l.settle(numbers...)
		}
		for _, id := range failed {
			c.do("XNACK", q.key, "g", "FAIL", "IDS", "1", id)
		}
	}
	c.send(read)
	c.skip()
}

func (q queue) readDeadLetters(c *conn, l *ledger, count *atomic.Int64) {
	for last := "0"; ; {
		c.send(appendCommand(nil, "XREAD", "BLOCK", "0", "STREAMS", q.key+":dead", last))
		for range c.entries() {
			c.expect('*')
			last = string(c.bulk())
			for range c.expect('*') / 2 {
				name := string(c.bulk())
				if value := c.bulk(); name == "payload" {
					l.settle(binary.LittleEndian.Uint64(value))
				}
			}
			count.Add(1)
		}
	}
}

// integerFields reads a reply, and returns each integer in it, at any depth, under the string before it.
func (c *conn) integerFields() map[string]int {
	fields, name := map[string]int{}, ""
	for left := 1; left > 0; left-- {
		switch kind, n := c.header(); {
		case kind == '*':
			left += max(n, 0)
		case kind == '$' && n >= 0:
			name = string(c.take(n + 2)[:n])
		case kind == ':':
			fields[name] = n
		}
	}
	return fields
}

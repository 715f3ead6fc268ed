//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
	"time"
)

// shapeRows are uses of streams other than the headline ones. None should be
// slower than the peer.
var shapeRows = []row{
	{name: "shape-1-byte", must: 1, title: "XADD of one 1-byte field", run: commands(16, 64, func() *script { return repeat(1, "XADD", "s", "*", "f") })},
	{name: "shape-1-mb", must: 1, title: "XADD of 1 MB, 4 × 1", run: commands(4, 1, func() *script { return fields(32, 1, 1<<20, false) })},
	{name: "shape-200-fields", must: 1, title: "XADD of 200 fields, 8 × 16", run: commands(8, 16, func() *script { return fields(4096, 200, 10, false) })},
	{name: "shape-new-names", must: 1, title: "XADD with new field names each time", run: commands(16, 64, func() *script { return fields(65536, 3, 30, true) })},
	{name: "shape-maxlen-approx", must: 1, title: "XADD MAXLEN ~ on a full stream of 1M", run: onHistory(capped("~"))},
	{name: "shape-maxlen-exact", must: 1, title: "XADD MAXLEN = on a full stream of 1M", run: onHistory(capped("="))},
	{name: "shape-xrevrange", must: 1, title: "XREVRANGE + - COUNT 10", run: onHistory(commands(16, 16, func() *script { return repeat(0, "XREVRANGE", "s", "+", "-", "COUNT", "10") }))},
	{name: "shape-random-xrange", must: 1, title: "XRANGE of one entry at random among 1M", run: onHistory(scattered(func(id string) []string { return []string{"XRANGE", "s", id, id} }))},
	{name: "shape-scattered-xdel", must: 1, title: "XDEL at random among 1M", run: onHistory(scattered(func(id string) []string { return []string{"XDEL", "s", id} }))},
	{name: "shape-xpending", must: 1, title: "XPENDING, 10 at random among 5M pending", run: onPending(func(id string) []string { return []string{"XPENDING", "s", "g", id, "+", "10"} })},
	{name: "shape-xautoclaim", must: 1, title: "XAUTOCLAIM, 10 at random among 5M pending", run: onPending(func(id string) []string {
		return []string{"XAUTOCLAIM", "s", "g", "other", "0", id, "COUNT", "10"}
	})},
	{name: "shape-groups", must: 1, title: "XADD MAXLEN = with 1,000 groups", run: withGroups},
	{name: "shape-xread-keys", must: 1, title: "XREAD over 1,000 keys, 4 × 4", run: readManyKeys},
	{name: "shape-blocked", must: 1, title: "XADD, 50 × 1, beside 5,000 blocked connections", run: besideBlocked},
}

const shapeEntries, shapePending = 1_000_000, 5_000_000

// commands measures a script, for which any reply but an error will do.
func commands(conns, depth int, build func() *script) workload {
	return func(t *trial) sample {
		s, _ := t.measure(pipeline{build(), conns, depth, forever, func(c *conn) { c.skip() }})
		return s
	}
}

func fields(n, pairs, valueBytes int, newNames bool) *script {
	return newScript(n, pairs*valueBytes, func(i int, payload string) []string {
		args := []string{"XADD", "s", "*"}
		for f := range pairs {
			if newNames {
				f += i * pairs
			}
			args, payload = append(args, "field"+strconv.Itoa(f), payload[:valueBytes]), payload[valueBytes:]
		}
		return args
	})
}

func capped(kind string) workload {
	return commands(16, 64, func() *script {
		return repeat(payloadBytes, "XADD", "s", "MAXLEN", kind, strconv.Itoa(shapeEntries), "*", "type", "order.shipped", "payload")
	})
}

// numbered fills the stream with entries whose IDs are 1-0, 1-1 and so on.
func (t *trial) numbered(n, payloadSize int) {
	t.load(repeat(payloadSize, "XADD", "s", "1-*", "type", "order.shipped", "payload"), n)
}

func onHistory(then workload) workload {
	return func(t *trial) sample {
		t.numbered(shapeEntries, payloadBytes)
		return then(t)
	}
}

func atRandom(among int, command func(id string) []string) workload {
	return commands(16, 16, func() *script {
		random := rand.New(rand.NewPCG(1, 2))
		return newScript(1<<19, 0, func(int, string) []string { return command("1-" + strconv.Itoa(random.IntN(among))) })
	})
}

func scattered(command func(id string) []string) workload { return atRandom(shapeEntries, command) }

func onPending(command func(id string) []string) workload {
	return func(t *trial) sample {
		t.numbered(shapePending, 8)
		t.admin.do("XGROUP", "CREATE", "s", "g", "0")
		read := repeat(0, "XREADGROUP", "GROUP", "g", "c", "COUNT", "1000", "STREAMS", "s", ">")
		t.pump(t.dialMany(2), pipeline{script: read, depth: 8, limit: shapePending / 1000, reply: func(c *conn) { c.skip() }}, time.Time{})
		verify("entries left unread", t.admin.do("XREADGROUP", "GROUP", "g", "c", "STREAMS", "s", ">"), -1)
		return atRandom(shapePending, command)(t)
	}
}

func withGroups(t *trial) sample {
	t.load(newScript(1000, 0, func(i int, _ string) []string {
		return []string{"XGROUP", "CREATE", "s", "g" + strconv.Itoa(i), "0", "MKSTREAM"}
	}), 1000)
	return commands(16, 64, func() *script { return repeat(payloadBytes, "XADD", "s", "MAXLEN", "=", "1000", "*", "payload") })(t)
}

func readManyKeys(t *trial) sample {
	const keys = 1000
	t.load(xaddAcross(keys, keys), keys)
	args := make([]string, 2+2*keys)
	args[0], args[1] = "XREAD", "STREAMS"
	for i := range keys {
		args[2+i], args[2+keys+i] = "s:"+strconv.Itoa(i), "99999999999999-0"
	}
	return commands(4, 4, func() *script { return newScript(4, 0, func(int, string) []string { return args }) })(t)
}

func besideBlocked(t *trial) sample {
	const blocked = 5000
	for i := range blocked {
		t.dial().write(appendCommand(nil, "XREAD", "BLOCK", "0", "STREAMS", "idle:"+strconv.Itoa(i), "$"))
	}
	t.await(time.Millisecond, func() bool { return t.admin.info("blocked_clients") == blocked })
	return unpipelined.run(t)
}

//go:build linux

package main

import (
	"strconv"
	"time"
)

// shapeRows are uses of streams and Pub/Sub other than the headline ones. None
// should be slower than the peer.
var shapeRows = []row{
	shape("1-byte", "XADD of one 1-byte field", 0, addOneByte),
	shape("1-mb", "XADD of 1 MB, 4 × 1", linear, addLarge),
	shape("1-mb-read", "XREVRANGE of one such entry, 4 × 1", linear, readLarge),
	shape("200-fields", "XADD of 200 fields, 8 × 16", linear, addWide),
	shape("new-names", "XADD with new field names each time", 0, addNewNames),
	shape("maxlen-approx", "XADD MAXLEN ~ on a full stream of 1M", constant, capped("~")),
	shape("maxlen-exact", "XADD MAXLEN = on a full stream of 1M", constant, capped("=")),
	shape("xrevrange", "XREVRANGE + - COUNT 10", constant, readNewest),
	shape("random-xrange", "XRANGE of one entry at random among 1M", constant, readScattered),
	shape("cold-xrange", "XRANGE of 10 at random among 1M, from an empty page cache", constant, readCold),
	shape("packed-xrange", "XRANGE of one at random among 500,000 JSON events, once compressed", constant, readPacked),
	shape("scattered-xdel", "XDEL at random among 1M", constant, deleteScattered),
	shape("xpending", "XPENDING, 10 at random among 5M pending", constant, onPending("XPENDING s g 1-{n} + 10")),
	shape("xautoclaim", "XAUTOCLAIM, 10 at random among 5M pending", constant, onPending("XAUTOCLAIM s g other 0 1-{n} COUNT 10")),
	shape("groups", "XADD MAXLEN = with 1,000 groups", constant, trimWithGroups),
	shape("groups-read", "XREADGROUP COUNT 10 by 1,000 groups at random, 16 × 16", constant, readAsGroups),
	shape("groups-follow", "1,000 groups, each with a blocked NOACK consumer, 1 producer (deliveries)", 0, followAsGroups),
	shape("xread-keys", "XREAD over 1,000 keys, 4 × 4", linear, readManyKeys),
	shape("idle-clients", "XADD, 50 × 1, beside 10,000 idle connections", 0, besideIdle),
	shape("blocked", "XADD, 50 × 1, beside 10,000 blocked connections", 0, besideBlocked),
	shape("star-suffix", "PUBLISH against 10,000 patterns like `*.tenant.7`", constant, publishToPatterns("*.tenant.%d")),
	shape("star-middle", "PUBLISH against 10,000 patterns like `*.tenant.7.*`", constant, publishToPatterns("*.tenant.%d.*")),
}

func shape(name, title string, g growth, run workload) row {
	return row{name: "shape-" + name, title: title, run: run, must: 1, growth: g}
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

func addOneByte(t *trial) sample {
	return t.produceOn(t.dialMany(16), 64, repeat(1, "XADD", "s", "*", "f"))
}

func addLarge(t *trial) sample {
	return t.produceOn(t.dialMany(4), 1, fields(32, 1, t.sized(1<<20), false))
}

func readLarge(t *trial) sample {
	t.load(fields(1, 1, t.sized(1<<20), false), 1)
	return t.repeatedly(repeat(0, "XREVRANGE", "s", "+", "-", "COUNT", "1"), 4, 1, readFound)
}

func addWide(t *trial) sample {
	return t.produceOn(t.dialMany(8), 16, fields(4096, t.sized(200), 10, false))
}

func addNewNames(t *trial) sample {
	return t.produceOn(t.dialMany(16), 64, fields(65536, 3, 30, true))
}

// numbered fills the stream with entries whose IDs are 1-0, 1-1 and so on, and returns how many.
func (t *trial) numbered(n, payloadSize int) int {
	t.load(repeat(payloadSize, "XADD", "s", "1-*", "type", "order.shipped", "payload"), n)
	return n
}

func capped(kind string) workload {
	return func(t *trial) sample {
		length := t.numbered(t.sized(1_000_000), payloadBytes)
		return t.repeatedly(repeat(payloadBytes, "XADD", "s", "MAXLEN", kind, strconv.Itoa(length), "*", "type", "order.shipped", "payload"), 16, 64, readID)
	}
}

func onPending(template string) workload {
	return func(t *trial) sample {
		pending := t.numbered(t.sized(5_000_000), 8)
		t.admin.do("XGROUP", "CREATE", "s", "g", "0")
		read := repeat(0, "XREADGROUP", "GROUP", "g", "c", "COUNT", "1000", "STREAMS", "s", ">")
		t.pump(t.dialMany(2), pipeline{script: read, depth: 8, limit: pending/1000 + 1, reply: readAny}, time.Time{})
		verify("entries left unread", t.admin.do("XREADGROUP", "GROUP", "g", "c", "STREAMS", "s", ">"), -1)
		t.awaitCheckpoint()
		t.lengthen()
		return t.repeatedly(atRandom(template, pending), 16, 16, readFound)
	}
}

// groups creates the groups g0, g1 and so on, and returns how many.
func (t *trial) groups() int {
	n := t.sized(1000)
	t.load(expand("XGROUP CREATE s g{n} 0 MKSTREAM", n, func(i int) int { return i }), n)
	return n
}

func trimWithGroups(t *trial) sample {
	t.groups()
	return t.repeatedly(repeat(payloadBytes, "XADD", "s", "MAXLEN", "=", "1000", "*", "payload"), 16, 64, readID)
}

func readAsGroups(t *trial) sample {
	t.numbered(t.scaled(100_000), payloadBytes)
	return t.repeatedly(atRandom("XREADGROUP GROUP g{n} c COUNT 10 STREAMS s >", t.groups()), 16, 16, readFound)
}

func followAsGroups(t *trial) sample {
	audience := make(audience, t.groups())
	for i, c := range t.dialMany(len(audience)) {
		read := appendCommand(nil, "XREADGROUP", "GROUP", "g"+strconv.Itoa(i), "c", "COUNT", "1000", "BLOCK", "0", "NOACK", "STREAMS", "s", ">")
		t.spawn(func() {
			for {
				c.send(read)
				n := c.entries()
				for range n {
					c.entry()
				}
				audience[i].Add(int64(n))
			}
		})
	}
	return t.feed(audience)
}

func readManyKeys(t *trial) sample {
	keys := t.sized(1000)
	t.load(xaddAcross(keys, keys), keys)
	args := make([]string, 2+2*keys)
	args[0], args[1] = "XREAD", "STREAMS"
	for i := range keys {
		args[2+i], args[2+keys+i] = "s:"+strconv.Itoa(i), "99999999999999-0"
	}
	return t.repeatedly(newScript(4, 0, func(int, string) []string { return args }), 4, 4, readAny)
}

// crowd opens 10,000 connections. Each server, like this program, raises its
// own limit on open files as far as the hard limit lets it.
func (t *trial) crowd() []*conn {
	conns := make([]*conn, 10_000)
	t.admin.do("CONFIG", "SET", "maxclients", strconv.Itoa(len(conns)+1000))
	for i := range conns {
		conns[i] = t.own(dialBuffered(t.server.addr, 256))
		conns[i].do("PING")
	}
	return conns
}

func besideIdle(t *trial) sample {
	t.crowd()
	return unpipelined.run(t)
}

func besideBlocked(t *trial) sample {
	conns := t.crowd()
	for i, c := range conns {
		c.write(appendCommand(nil, "XREAD", "BLOCK", "0", "STREAMS", "idle:"+strconv.Itoa(i), "$"))
	}
	t.awaitBlocked(len(conns))
	return unpipelined.run(t)
}

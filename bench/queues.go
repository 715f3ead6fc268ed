//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
)

func lpush() *script { return repeat(payloadBytes, "LPUSH", "q") }

// zadd returns n distinct job IDs with due times scattered over an hour.
func zadd(n int) *script {
	random := rand.New(rand.NewPCG(1, 2))
	return newScript(n, 0, func(i int, _ string) []string {
		return []string{"ZADD", "q", strconv.Itoa(1_800_000_000_000 + random.IntN(3_600_000)), "job:" + strconv.Itoa(i)}
	})
}

func readPair(c *conn) { verify("items in a popped reply", c.skip(), 2) }

func listPush(t *trial) sample {
	s, n := t.measure(pipeline{lpush(), 16, 64, forever, func(c *conn) { c.integer() }})
	verify("LLEN", t.admin.do("LLEN", "q"), n)
	return s
}

func listPop(t *trial) sample {
	backlog := t.scaled(1_000_000)
	t.load(lpush(), backlog)
	s, n := t.measure(pipeline{repeat(0, "BRPOP", "q", "0"), 16, 64, backlog, readPair})
	verify("LLEN", t.admin.do("LLEN", "q"), backlog-n)
	return s
}

// sortedAdd has a fixed size, so that every server builds a set of the same depth.
func sortedAdd(t *trial) sample {
	members := t.scaled(400_000)
	s, n := t.measure(pipeline{zadd(members), 16, 64, members, func(c *conn) { verify("ZADD", c.integer(), 1) }})
	verify("ZCARD", t.admin.do("ZCARD", "q"), n)
	return s
}

func sortedPop(t *trial) sample {
	backlog := t.scaled(400_000)
	t.load(zadd(backlog), backlog)
	s, n := t.measure(pipeline{repeat(0, "ZPOPMIN", "q"), 16, 64, backlog, readPair})
	verify("ZCARD", t.admin.do("ZCARD", "q"), backlog-n)
	return s
}

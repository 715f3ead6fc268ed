//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// familyRows are reads and writes of each family of commands other than streams.
var familyRows = []row{
	someStrings.row("set", "SET key:{n} {value}", readAny),
	someStrings.row("get", "GET key:{n}", readFound),
	counters.row("incr", "INCR key:{n}", readFound),
	hashes.row("hset", "HSET job:{n} data {value}", readAny),
	hashes.row("hgetall", "HGETALL job:{n}", readFound),
	aSet.row("sadd", "SREM ids id:{n}; SADD ids id:{n}", readAny),
	aSet.row("sismember", "SISMEMBER ids id:{n}", readFound),
	aList.row("lmove", "LMOVE q q LEFT RIGHT", readFound),
	aList.row("lrange", "LRANGE q 0 9", readFound),
	aSortedSet.row("zincrby", "ZINCRBY due 1000 job:{n}", readFound),
	aSortedSet.row("zrange", "ZRANGE due {n} +inf BYSCORE LIMIT 0 10", readFound),
	someStrings.row("del", "DEL key:{n}; SET key:{n} {value}", readAny),
	someStrings.row("exists", "EXISTS key:{n}", readFound),
	expiring.row("expire", "EXPIRE key:{n} 1{n}000", readFound),
	expiring.row("ttl", "TTL key:{n}", readFound),
	{name: "family-scan", title: "SCAN COUNT 100 through 100,000 strings, 16 × 1 (keys)", run: scanKeys, must: 1, growth: constant},
	numbers.row("sort", "SORT q LIMIT 0 10", readFound),
	numbers.row("sort-store", "SORT q STORE sorted", readFound),
	aLongString.row("get-long", "GET text", readFound),
	aLargeHash.row("hgetall-large", "HGETALL jobs", readFound),
	twoSets.row("smembers", "SMEMBERS a", readFound),
	twoSets.row("sinter", "SINTER a b", readFound),
	twoSets.row("sunionstore", "SUNIONSTORE c a b", readFound),
	twoSortedSets.row("zunionstore", "ZUNIONSTORE c 2 a b", readFound),
	twoSortedSets.row("zremrange", "ZRANGESTORE c a 0 -1; ZREMRANGEBYRANK c 1 -2", readAny),
}

// dataset is what a family's command runs on. Both are templates for expand.
type dataset struct {
	title, fill string
	size, depth int
	growth      growth
}

var (
	someStrings   = dataset{"100,000 strings", "SET key:{n} {value}", 100_000, 64, constant}
	counters      = dataset{"100,000 counters", "SET key:{n} {n}", 100_000, 64, constant}
	expiring      = dataset{"100,000 keys that expire", "SET key:{n} {value} EX 3600", 100_000, 64, constant}
	hashes        = dataset{"100,000 hashes of 4 fields", "HSET job:{n} id {n} name mail attempts 0 data {value}", 100_000, 64, constant}
	aSet          = dataset{"a set of 100,000", "SADD ids id:{n}", 100_000, 64, constant}
	aList         = dataset{"a list of 100,000", "RPUSH q {value}", 100_000, 64, constant}
	aSortedSet    = dataset{"a sorted set of 100,000", "ZADD due {n} job:{n}", 100_000, 64, constant}
	numbers       = dataset{"a list of 1,000 numbers", "RPUSH q {n}", 1000, 1, linear}
	aLongString   = dataset{"a string of 10 kB", "APPEND text {value}", 100, 64, linear}
	aLargeHash    = dataset{"a hash of 20,000 fields", "HSET jobs {n} {value}", 20_000, 1, linear}
	twoSets       = dataset{"two sets of 1,000", "SADD a id:{n}; SADD b id:{n}0", 1000, 1, linear}
	twoSortedSets = dataset{"two sorted sets of 1,000", "ZADD a {n} id:{n}; ZADD b {n} id:{n}0", 1000, 2, linear}
)

func (d dataset) row(name, template string, reply func(*conn)) row {
	title := "`" + template + "` on " + d.title + ", 16 × " + strconv.Itoa(d.depth)
	return row{name: "family-" + name, title: title, must: 1, growth: d.growth, run: func(t *trial) sample {
		return t.repeatedly(atRandom(template, d.load(t)), 16, d.depth, reply)
	}}
}

// load fills the server in a scattered order, and returns the size.
func (d dataset) load(t *trial) int {
	order := rand.New(rand.NewPCG(1, 2)).Perm(t.sized(d.size))
	t.load(expand(d.fill, len(order), func(i int) int { return order[i] }), len(order)*(1+strings.Count(d.fill, ";")))
	return len(order)
}

func scanKeys(t *trial) sample {
	someStrings.load(t)
	conns := t.dialMany(16)
	return t.timed(func(deadline time.Time) int {
		return t.each(conns, func(_ int, c *conn) (keys int) {
			for cursor := "0"; time.Until(deadline) > 0; {
				c.send(appendCommand(nil, "SCAN", cursor, "COUNT", "100"))
				c.expect('*')
				cursor = string(c.bulk())
				keys += c.skip()
			}
			return keys
		})
	})
}

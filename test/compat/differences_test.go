//go:build integration

package compat

// This file is every allowance that the differential test makes. Where it
// can, it has Redis work out what Weir must say.

import (
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/resptest"
)

// repeatable is false for a spoiled command whose outcome depends on timing,
// or that takes a key outside what its family compares.
func repeatable(args []string) bool {
	after := func(word string) string {
		if i := slices.Index(args, word); i >= 0 && i+1 < len(args) {
			return args[i+1]
		}
		return ""
	}
	switch args[0] {
	case "XCLAIM", "XAUTOCLAIM":
		idleMs, _ := strconv.Atoi(args[4])
		return (idleMs <= 0 || idleMs == 500000) && after("TIME") != "0"
	case "XPENDING":
		idleMs, _ := strconv.Atoi(after("IDLE"))
		return idleMs <= 0 || idleMs == 500000
	case "ZADD":
		return args[1] != "names" || slices.Index(args, "0") == len(args)-2
	}
	return true
}

// nodeEntries is the stream-node-max-entries of both servers.
const nodeEntries = 4

// isLooseTrim finds the trims whose end depends on how entries lie in Redis's
// nodes: those with ~, and MAXLEN with ACKED.
func isLooseTrim(args []string) bool {
	from, to := trimClause(args)
	return from >= 0 && to <= len(args) && (args[from+1] == "~" || args[from] == "MAXLEN" && slices.Contains(args, "ACKED"))
}

// trimClause locates MAXLEN or MINID, with its threshold and LIMIT.
func trimClause(args []string) (from, to int) {
	from = max(slices.Index(args, "MAXLEN"), slices.Index(args, "MINID"))
	if args[0] != "XADD" && args[0] != "XTRIM" || from+1 >= len(args) {
		return -1, 0
	}
	to = from + 2
	if args[from+1] == "~" || args[from+1] == "=" {
		to++
	}
	if to < len(args) && args[to] == "LIMIT" {
		to += 2
	}
	return from, to
}

// looseTrim lets Weir choose where to stop: never past an exact trim, and less
// than a node from Redis unless groups hold entries back. Redis then trims to
// the same ID, with ACKED standing for Weir's default, and must lose the same entries.
func (c *comparison) looseTrim(args []string) {
	key, has := args[1], func(word string) bool { return slices.Contains(args, word) }
	before := c.redis.Do("XRANGE", key, "-", "+")
	redisLen, accepted := lengthAfter(c.redis.Conn, args)
	got := c.weir.Do(args...)
	if !accepted || got.Kind == resptest.Error {
		c.agree(c.redis.Do(args...), got)
		return
	}
	if got.Kind == resptest.Bulk {
		before.Items = append(before.Items, resptest.Value{Items: []resptest.Value{got}})
	}
	after := c.weir.Do("XRANGE", key, "-", "+")
	weirLen := len(after.Items)

	from, to := trimClause(args)
	threshold := args[from+1]
	if threshold == "~" || threshold == "=" {
		threshold = args[from+2]
	}
	exact := slices.Concat(args[:from], []string{args[from], threshold}, args[to:])
	exactLen, _ := lengthAfter(c.redis.Conn, slices.DeleteFunc(exact, func(word string) bool { return word == "ACKED" }))
	protects := !has("KEEPREF") && !has("DELREF") && len(c.redis.Do("XINFO", "GROUPS", key).Items) > 0
	if weirLen < exactLen || !has("~") && weirLen > redisLen || !protects && max(weirLen-redisLen, redisLen-weirLen) >= nodeEntries {
		c.fail("Weir left %d entries, Redis %d, and an exact trim %d", weirLen, redisLen, exactLen)
	}

	same := []string{"MINID", pastRemoved(before, after)}
	if protects && !has("ACKED") {
		same = append(same, "ACKED")
	}
	c.agree(c.redis.Do(slices.Concat(args[:from], same, args[to:])...), got)
	c.agree(c.redis.Do("XRANGE", key, "-", "+"), after)
}

// pastRemoved returns the ID that follows the last entry to have gone.
func pastRemoved(before, after resptest.Value) string {
	for _, entry := range slices.Backward(before.Items) {
		id := entry.Items[0].Text
		if !slices.ContainsFunc(after.Items, func(kept resptest.Value) bool { return kept.Items[0].Text == id }) {
			ms, seq, _ := strings.Cut(id, "-")
			n, _ := strconv.Atoi(seq)
			return ms + "-" + strconv.Itoa(n+1)
		}
	}
	return "0"
}

// lengthAfter tries a command on a copy of its stream, in another database.
func lengthAfter(redis *resptest.Conn, args []string) (length int, accepted bool) {
	redis.Do("COPY", args[1], args[1], "DB", "1")
	redis.Do("SELECT", "1")
	accepted = redis.Do(args...).Kind != resptest.Error
	length, _ = strconv.Atoi(redis.Do("XLEN", args[1]).Text)
	redis.Do("FLUSHDB")
	redis.Do("SELECT", "0")
	return length, accepted
}

func isDelConsumer(args []string) bool {
	return len(args) == 5 && args[0] == "XGROUP" && args[1] == "DELCONSUMER"
}

// differsOnPurpose reports whether the comparison needs more than the command
// itself, which rules it out of a transaction.
func differsOnPurpose(args []string) bool {
	return args[0] == "XINFO" || isDelConsumer(args) || isLooseTrim(args)
}

// expectedReply gives a command the effect on Redis that it has on Weir.
func expectedReply(redis *resptest.Conn, args []string) resptest.Value {
	if isDelConsumer(args) {
		return releaseThenDelete(redis, args)
	}
	reply := redis.Do(args...)
	if args[0] == "XINFO" && len(args) > 2 {
		amendInfo(redis, args[2], reply)
	}
	return reply
}

func releaseThenDelete(redis *resptest.Conn, args []string) resptest.Value {
	key, group, consumer := args[2], args[3], args[4]
	pending := redis.Do("XPENDING", key, group, "-", "+", "1000000", consumer).Items
	for _, row := range pending {
		redis.Do("XNACK", key, group, "FAIL", "IDS", "1", row.Items[0].Text)
	}
	reply := redis.Do(args...)
	if reply.Kind == resptest.Int {
		reply.Text = strconv.Itoa(len(pending))
	}
	return reply
}

// amendInfo replaces each lag in v by the number of entries that the group has
// yet to read, and masks the one statistic that Weir does not log.
func amendInfo(redis *resptest.Conn, key string, v resptest.Value) {
	for i, item := range v.Items {
		amendInfo(redis, key, item)
		if i%2 == 1 && v.Items[i-1].Text == "iids-duplicates" {
			v.Items[i] = resptest.Value{Kind: resptest.AnyInt}
		}
		if i%2 == 1 && v.Items[i-1].Text == "lag" {
			unread := redis.Do("XRANGE", key, "("+v.Field("last-delivered-id").Text, "+")
			v.Items[i] = resptest.Value{Kind: resptest.Int, Text: strconv.Itoa(len(unread.Items))}
		}
	}
}

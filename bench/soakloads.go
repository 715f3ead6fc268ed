//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"
)

// tick is how often a paced load sends a batch.
const tick = 10 * time.Millisecond

// startLoads returns a channel that gets the delays of each period.
func (s *soak) startLoads() <-chan lateness {
	for _, q := range soakQueues {
		q.start(s)
	}
	s.startPubSub()
	s.startListQueue()
	s.startShortLived()
	return s.startLive()
}

// pace sends a batch of commands each tick until the soak ends. It returns
// how many commands there will be.
func (s *soak) pace(c *conn, perTick int, batch func(first int) *script) (commands int) {
	ticks := max(1, int(s.soak/tick))
	s.spawn(func() {
		for i := range ticks {
			s.sleep(time.Until(s.start.Add(time.Duration(i) * tick)))
			pipeline{script: batch(i * perTick), depth: perTick, limit: forever, reply: readAny}.round(c)
		}
	})
	return ticks * perTick
}

// visit runs f on a connection that lasts no longer than f does.
func (s *soak) visit(f func(c *conn)) {
	c := dial(s.server.addr)
	defer c.close()
	defer context.AfterFunc(s.ctx, c.close)()
	f(c)
}

// startPubSub publishes 2 MB a second to one subscriber that keeps up, one that
// reads half as fast and one that reads nothing.
func (s *soak) startPubSub() {
	var received atomic.Int64
	c := s.dial()
	c.do("SUBSCRIBE", "news")
	s.listen(c, &received, "message", "news")
	for _, bytesPerTick := range []int64{10_000, 0} {
		s.spawn(func() {
			for {
				s.visit(func(c *conn) { s.lag(c, bytesPerTick) })
			}
		})
	}
	messages := repeat(payloadBytes, "PUBLISH", "news")
	s.expect("messages received by the prompt subscriber", s.pace(s.dial(), 128, func(int) *script { return messages }), func() int { return int(received.Load()) })
}

// lag subscribes and falls behind until the server drops it. A subscriber that
// reads nothing learns of that when a write fails.
func (s *soak) lag(c *conn, bytesPerTick int64) {
	c.do("PSUBSCRIBE", "n*")
	ping := appendCommand(nil, "PING")
	for err := error(nil); err == nil; {
		s.sleep(10 * tick)
		if _, err = c.tcp.Write(ping); err == nil {
			_, err = io.CopyN(io.Discard, c.tcp, 10*bytesPerTick)
		}
	}
	s.drops.Add(1)
}

// startListQueue has workers take jobs from a list and finish each in a script.
func (s *soak) startListQueue() {
	finish := s.admin.loadScript(`return redis.call('INCRBY', KEYS[2], redis.call('LREM', KEYS[1], 1, ARGV[1]))`)
	for _, c := range s.dialMany(2) {
		s.spawn(func() {
			for take := appendCommand(nil, "BLMOVE", "jobs", "working", "RIGHT", "LEFT", "0"); ; {
				c.send(take)
				c.do("EVALSHA", finish, "2", "working", "done", string(c.bulk()))
			}
		})
	}
	jobs := repeat(payloadBytes, "LPUSH", "jobs")
	s.expect("list jobs done", s.pace(s.dial(), 4, func(int) *script { return jobs }), func() int { return s.admin.do("INCRBY", "done", "0") })
}

// startShortLived makes keys whose names never recur, in a database that must end empty.
func (s *soak) startShortLived() {
	const template = `XADD reply:{n} * body {value}; XGROUP CREATE reply:{n} g 0; XREADGROUP GROUP g c STREAMS reply:{n} >; PEXPIRE reply:{n} 2000;
		WEIR.SCHEDULE draft:{n} IN 60000 body {value}; WEIR.STREAM SET draft:{n} MAXAGE 1000; DEL draft:{n};
		SET lock:{n} {value} PX 1000; HSET session:{n} data {value}; PEXPIRE session:{n} 2000`
	const perRound = 10
	writer, counter := s.dial(), s.dial()
	writer.do("SELECT", "1")
	counter.do("SELECT", "1")
	s.pace(writer, perRound, func(first int) *script { return expand(template, 1, func(int) int { return first }) })
	s.expect("short-lived keys left", 0, func() int { return counter.do("DBSIZE") })
}

// startLive feeds a capped stream in an open loop, for one timed reader and for SSE followers.
func (s *soak) startLive() <-chan lateness {
	const rate, followers = 2000, 8
	perPeriod := max(1, int(rate*s.soak.Seconds()/soakPeriods))
	entries := soakPeriods * perPeriod
	s.stampOnTime(repeat(payloadBytes, "XADD", "live", "MAXLEN", "~", "100000", "*", "type", "order.shipped", "payload"), entries, rate)

	delays, r := make(chan lateness, soakPeriods), newReader(s.dial(), "live", true)
	s.spawn(func() {
		for late := make(lateness, 0, perPeriod); ; {
			r.next(func(payload []byte) {
				if late.record(payload); len(late) == perPeriod {
					delays <- late
					late = make(lateness, 0, perPeriod)
				}
			})
		}
	})
	for range followers {
		var received atomic.Int64
		s.expect("entries received by an SSE follower", entries, func() int { return int(received.Load()) })
		s.spawn(func() {
			for cursor := "0"; ; s.sleep(rand.N(time.Second)) {
				cursor = s.followEvents(cursor, &received)
			}
		})
	}
	return delays
}

// followEvents counts the entries after a cursor, hangs up within a few
// seconds, and returns the cursor to resume from.
func (s *soak) followEvents(cursor string, received *atomic.Int64) string {
	ctx, hangUp := context.WithCancel(s.ctx)
	defer hangUp()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.server.httpURL+"/v1/streams/live/events?after="+cursor, nil)
	check(err)
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	verify("HTTP status of an SSE request", response.StatusCode, http.StatusOK)
	s.visits.Add(1)
	defer time.AfterFunc(rand.N(5*time.Second), hangUp).Stop()

	var id, event string
	for lines := bufio.NewReaderSize(response.Body, 64<<10); ; {
		line, err := lines.ReadSlice('\n')
		if ctx.Err() != nil {
			return cursor
		}
		check(err)
		switch name, value, _ := bytes.Cut(line[:len(line)-1], []byte(": ")); {
		case string(name) == "id":
			id = string(value)
		case string(name) == "event":
			if event = string(value); event != "ready" {
				failf("an SSE follower got the event %q after %s", event, cursor)
			}
		case len(line) == 1:
			if id != "" && event == "" {
				cursor = id
				received.Add(1)
			}
			id, event = "", ""
		}
	}
}

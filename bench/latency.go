//go:build linux

package main

import (
	"encoding/binary"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// Positions in the sample of a latency row, in milliseconds.
const (
	p99 = iota
	p999
	worst
)

const historyEntries = 2_000_000

// lateness collects how long after its planned time each message arrived.
type lateness []time.Duration

// record takes a payload that starts with that time, in Unix nanoseconds.
func (l *lateness) record(payload []byte) {
	*l = append(*l, time.Duration(time.Now().UnixNano()-int64(binary.LittleEndian.Uint64(payload))))
}

func (l lateness) percentiles() sample {
	if slices.Sort(l); l[0] < 0 {
		failf("a message arrived %v early", -l[0])
	}
	at := func(q float64) float64 { return l[int(q*float64(len(l)-1))].Seconds() * 1000 }
	return sample{p99: at(0.99), p999: at(0.999), worst: at(1)}
}

// delays reads n entries from a stream as they arrive.
func delays(c *conn, key string, n int) sample {
	late := make(lateness, 0, n)
	for r := newReader(c, key, true); len(late) < n; {
		r.next(late.record)
	}
	verify("entries received", len(late), n)
	return late.percentiles()
}

// stamp writes a time into the payload that ends an encoded command.
func stamp(command []byte, at time.Time) {
	binary.LittleEndian.PutUint64(command[len(command)-payloadBytes-2:], uint64(at.UnixNano()))
}

// nap sleeps for d, and at least 50 µs. Go's own timers round an idle wait up to a millisecond.
func nap(d time.Duration) {
	wait := unix.NsecToTimespec(int64(max(d, 50*time.Microsecond)))
	_ = unix.Nanosleep(&wait, nil)
}

// stampOnTime sends n commands on a fixed timetable, whatever the server does,
// and stamps each with its planned time: a stall counts against every entry
// that it holds up. It returns when the timetable starts.
func (t *trial) stampOnTime(s *script, n, rate int) (start time.Time) {
	producer, interval := t.dial(), time.Second/time.Duration(rate)
	start = time.Now().Add(20 * time.Millisecond)
	planned := func(i int) time.Time { return start.Add(time.Duration(i+1) * interval) }
	t.spawn(func() {
		for sent := 0; sent < n; {
			nap(time.Until(planned(sent)))
			if due := int(time.Since(start) / interval); due > sent {
				request, k := s.take(due-sent, n)
				for command := range slices.Chunk(request, len(request)/k) {
					stamp(command, planned(sent))
					sent++
				}
				producer.write(request)
			}
		}
	})
	t.spawn(func() {
		for range n {
			producer.bulk()
		}
	})
	return start
}

// openLoop measures from each entry's planned time to its arrival at a reader.
// It runs beside on a connection of its own, from a fifth of the way in.
func (t *trial) openLoop(beside func(*conn)) sample {
	t.useThreads(3)
	n, consumer, other := t.scaled(t.rate), t.dial(), t.dial()
	start := t.stampOnTime(xadd("live", payloadBytes), n, t.rate)
	t.spawn(func() {
		time.Sleep(time.Until(start) + t.duration/5)
		beside(other)
	})
	return delays(consumer, "live", n)
}

func latencyAlone(t *trial) sample { return t.openLoop(func(*conn) {}) }

func (t *trial) latencyInCheckpoint() sample {
	t.awaitCheckpoint()
	var started atomic.Bool
	s := t.openLoop(func(c *conn) {
		c.do("BGREWRITEAOF")
		started.Store(true)
	})
	t.await(time.Millisecond, started.Load)
	return s
}

func (t *trial) checkpoint() {
	t.awaitCheckpoint()
	t.admin.do("BGREWRITEAOF")
	t.awaitCheckpoint()
}

func (t *trial) awaitCheckpoint() {
	t.await(20*time.Millisecond, func() bool {
		return t.admin.info("aof_rewrite_in_progress")+t.admin.info("aof_rewrite_scheduled") == 0
	})
}

func latencyInStreamCheckpoint(t *trial) sample {
	t.load(xadd("history", payloadBytes), historyEntries)
	return t.latencyInCheckpoint()
}

func latencyInListCheckpoint(t *trial) sample {
	const perCommand = 10
	commands := (t.listItems + perCommand - 1) / perCommand
	t.load(newScript(scriptBytes/(perCommand*payloadBytes), perCommand*payloadBytes, func(_ int, payload string) []string {
		args := []string{"LPUSH", "q"}
		for ; payload != ""; payload = payload[payloadBytes:] {
			args = append(args, payload[:payloadBytes])
		}
		return args
	}), commands)
	verify("LLEN", t.admin.do("LLEN", "q"), commands*perCommand)
	return t.latencyInCheckpoint()
}

func latencyBesideReplay(t *trial) sample {
	t.load(xadd("history", payloadBytes), historyEntries)
	t.awaitCheckpoint()
	t.server.dropPageCache()
	return t.openLoop(func(c *conn) {
		for {
			replayAll(c, "history", historyEntries)
			t.server.dropPageCache()
		}
	})
}

// loadTimers sends commands that each set a timer, all before the first is due.
// They fall due at 100 a millisecond. A command's payload starts with its time.
func (t *trial) loadTimers(command func(dueMs, payload string) []string) {
	first := time.Now().Add(time.Second + time.Duration(t.timers)*8*time.Microsecond).Truncate(time.Millisecond)
	t.load(newScript(t.timers, payloadBytes-8, func(i int, random string) []string {
		due := first.Add(time.Duration(i/100) * time.Millisecond)
		return command(strconv.FormatInt(due.UnixMilli(), 10), string(binary.LittleEndian.AppendUint64(nil, uint64(due.UnixNano())))+random)
	}), t.timers)
	if over := time.Since(first); over > 0 {
		failf("setting the timers ran %v past the first one", over)
	}
}

func scheduleLateness(t *trial) sample {
	t.loadTimers(func(dueMs, payload string) []string {
		return []string{"WEIR.SCHEDULE", "s", "AT", dueMs, "type", "order.shipped", "payload", payload}
	})
	result := delays(t.dial(), "s", t.timers)
	verify("XLEN", t.admin.do("XLEN", "s"), t.timers)
	return result
}

func expiryLateness(t *trial) sample {
	c := t.dial()
	c.do("CONFIG", "SET", "notify-keyspace-events", "Ex")
	c.do("SUBSCRIBE", "__keyevent@0__:expired")
	t.loadTimers(func(dueMs, payload string) []string { return []string{"SET", payload[:24], "v", "PXAT", dueMs} })
	late := make(lateness, 0, t.timers)
	for range t.timers {
		c.expect('*')
		c.bulk()
		c.bulk()
		late.record(c.bulk())
	}
	verify("DBSIZE", t.admin.do("DBSIZE"), 0)
	return late.percentiles()
}

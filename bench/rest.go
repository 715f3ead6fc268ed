//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"syscall"
	"time"
)

// Positions in the sample of an at-rest row.
const (
	peakMB = iota
	readyMs
	readyWithoutLogMs
	diskMB
)

func megabytes(bytes int) float64 { return float64(bytes) / 1e6 }

// loggedEntries come between a checkpoint and a kill. They make about half of
// Weir's interval between checkpoints, which is what a crash finds on average.
const loggedEntries = 100_000

// atRest loads n commands, lets the server's files settle, and then kills and
// restarts it several times. Peak memory is that of the load.
func (t *trial) atRest(s *script, n int, count func() int) (result sample) {
	t.load(s, n)
	t.awaitCheckpoint()
	result[peakMB] = megabytes(t.server.peakBytes())
	t.checkpoint()
	result[diskMB] = megabytes(t.settledDiskBytes())

	restart := func() float64 {
		t.server.stop(syscall.SIGKILL)
		runtime.GC() // so that none runs on the clock
		start := time.Now()
		check(t.server.start())
		ms := time.Since(start).Seconds() * 1000
		t.admin = t.dial()
		verify("entries after the restart", count(), n)
		return ms
	}
	var with, without []float64
	for more := min(loggedEntries, n); len(with) < t.restarts; t.checkpoint() {
		without = append(without, restart())
		s.next.Store(0)
		t.load(s, more)
		n += more
		with = append(with, restart())
	}
	result[readyMs], result[readyWithoutLogMs] = middle(with), middle(without)
	return result
}

// settledDiskBytes waits until the size of the server's files stops changing.
func (t *trial) settledDiskBytes() int {
	size := -1
	t.await(2*time.Second, func() bool {
		before := size
		size = t.server.diskBytes()
		return size == before
	})
	return size
}

func (t *trial) oneStreamAtRest(s *script, n int) sample {
	return t.atRest(s, n, func() int { return t.admin.do("XLEN", "s") })
}

func restOneStream(t *trial) sample {
	return t.oneStreamAtRest(xadd("s", payloadBytes), t.entries)
}

func restLargeStream(t *trial) sample {
	return t.oneStreamAtRest(xadd("s", payloadBytes), t.largeEntries)
}

func restWholeRange(t *trial) sample {
	t.load(xadd("s", payloadBytes), t.entries)
	verify("entries in the reply", t.admin.do("XRANGE", "s", "-", "+"), t.entries)
	return sample{megabytes(t.server.peakBytes()), missing, missing, missing}
}

func restManyStreams(t *trial) sample {
	return t.atRest(xaddAcross(t.streams, t.streams), 10*t.streams, func() int { return t.totalLength(t.streams) })
}

func restJSON(t *trial) sample {
	event := orderEvents()
	return t.oneStreamAtRest(newScript(200_000, eventIDBytes, func(_ int, id string) []string {
		return append([]string{"XADD", "s", "*"}, event(id)...)
	}), t.jsonEntries)
}

const eventIDBytes = 16

// orderEvents makes the fields of JSON events with random amounts and times.
func orderEvents() func(id string) []string {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return func(id string) []string {
		at = at.Add(time.Duration(r.IntN(50)) * time.Millisecond)
		kind := pick("order.created", "order.paid", "order.shipped", "order.delivered", "order.refunded")
		event := fmt.Sprintf(`{"id":"%x-%x-%x-%x-%x","type":%q,"time":%q,"order":{"id":%d,"customer":"cus_%06d",`+
			`"currency":%q,"total":%d,"items":[{"sku":"SKU-%05d","quantity":%d}],"shipping":{"country":%q,"carrier":%q}}}`,
			id[:4], id[4:6], id[6:8], id[8:10], id[10:], kind, at.Format(time.RFC3339Nano), 10_000_000+r.IntN(1_000_000), r.IntN(200_000),
			pick("EUR", "USD", "GBP"), r.IntN(50_000), r.IntN(20_000), 1+r.IntN(4), pick("DE", "FR", "US", "GB", "NL", "ES"), pick("dhl", "ups", "fedex"))
		return []string{"type", kind, "payload", event}
	}
}

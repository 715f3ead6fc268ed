//go:build linux

package main

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// history is the IDs of a stream that was written in bursts and lulls, as real
// ones are. Evenly spaced IDs would be easier to search.
type history []entryID

type entryID struct{ ms, seq uint32 }

func (id entryID) String() string {
	const epochMs = 1_767_225_600_000
	return strconv.Itoa(epochMs+int(id.ms)) + "-" + strconv.Itoa(int(id.seq))
}

// writeHistory fills the stream. The rate changes every few hundred entries,
// between about a hundred and a hundred thousand a second.
func (t *trial) writeHistory(n, payloadSize int, fields func(payload string) []string) history {
	const chunk = 200_000
	h, random := make(history, n), rand.New(rand.NewPCG(1, 2))
	for i, ms, gapMs := 1, 0.0, 1.0; i < n; i++ {
		if random.IntN(500) == 0 {
			gapMs = 10 / float64(int(1)<<random.IntN(11))
		}
		if ms += gapMs * random.ExpFloat64(); uint32(ms) == h[i-1].ms {
			h[i].seq = h[i-1].seq + 1
		}
		h[i].ms = uint32(ms)
	}
	for from := 0; from < n; from += chunk {
		size := min(chunk, n-from)
		adds := newScript(size, payloadSize, func(i int, payload string) []string {
			return append([]string{"XADD", "s", h[from+i].String()}, fields(payload)...)
		})
		t.pump(t.dialMany(1), pipeline{script: adds, depth: 4096, limit: size, reply: readID}, time.Time{})
	}
	return h
}

func (t *trial) history() history {
	return t.writeHistory(t.sized(1_000_000), payloadBytes, func(payload string) []string {
		return []string{"type", "order.shipped", "payload", payload}
	})
}

// scatter measures commands, in which {id} stands for each entry's ID in a random
// order.
func (t *trial) scatter(h history, template string, limit int, reply func(*conn)) sample {
	order := rand.New(rand.NewPCG(3, 4)).Perm(len(h))
	commands := newScript(len(h), 0, func(i int, _ string) []string {
		return strings.Fields(strings.ReplaceAll(template, "{id}", h[order[i]].String()))
	})
	t.lengthen()
	s, _ := t.measure(pipeline{commands, 16, 16, limit, reply})
	return s
}

func readNewest(t *trial) sample {
	t.history()
	return t.repeatedly(repeat(0, "XREVRANGE", "s", "+", "-", "COUNT", "10"), 16, 16, readFound)
}

func readScattered(t *trial) sample {
	return t.scatter(t.history(), "XRANGE s {id} {id}", forever, readFound)
}

func readCold(t *trial) sample {
	h := t.history()
	t.checkpoint()
	t.server.dropPageCache()
	return t.scatter(h, "XRANGE s {id} + COUNT 10", forever, readFound)
}

func readPacked(t *trial) sample {
	h := t.writeHistory(t.sized(500_000), eventIDBytes, orderEvents())
	t.checkpoint()
	t.settledDiskBytes()
	return t.scatter(h, "XRANGE s {id} {id}", forever, readFound)
}

func deleteScattered(t *trial) sample {
	h := t.history()
	return t.scatter(h, "XDEL s {id}", len(h), readFound)
}

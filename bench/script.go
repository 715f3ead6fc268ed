//go:build linux

package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	payloadBytes = 100
	// scriptBytes of requests are sent before a payload repeats: far beyond
	// the window of a compressor, which therefore gains nothing from repeats.
	scriptBytes = 32 << 20
	forever     = math.MaxInt
)

func appendHeader(b []byte, kind byte, n int) []byte {
	return append(strconv.AppendInt(append(b, kind), int64(n), 10), '\r', '\n')
}

func appendBulk[T string | []byte](b []byte, s T) []byte {
	return append(append(appendHeader(b, '$', len(s)), s...), '\r', '\n')
}

func appendCommand(b []byte, args ...string) []byte {
	return appendOpen(b, 0, args...)
}

// appendOpen starts a command to which the caller adds more arguments.
func appendOpen(b []byte, more int, args ...string) []byte {
	b = appendHeader(b, '*', len(args)+more)
	for _, arg := range args {
		b = appendBulk(b, arg)
	}
	return b
}

// script is a ring of encoded commands that connections take turns to send.
type script struct {
	data   []byte
	starts []int // of each command, then len(data)
	next   atomic.Int64
}

// newScript encodes n commands. It hands each a fresh random payload, which
// is the same for every server.
func newScript(n, payloadSize int, command func(i int, payload string) []string) *script {
	s := &script{starts: make([]int, 1, n+1)}
	random, payload := rand.NewChaCha8([32]byte{}), make([]byte, payloadSize)
	for i := range n {
		_, _ = random.Read(payload)
		s.data = appendCommand(s.data, command(i, string(payload))...)
		if i == 0 {
			s.data = append(make([]byte, 0, n*len(s.data)), s.data...)
		}
		s.starts = append(s.starts, len(s.data))
	}
	return s
}

// repeat returns a script of one command, with a random last argument if payloadSize is not 0.
func repeat(payloadSize int, args ...string) *script {
	if payloadSize == 0 {
		return newScript(4096, 0, func(int, string) []string { return args })
	}
	args = append(args, "")
	// A multiple of 256 commands, so that no pipeline straddles the ring's end.
	return newScript(scriptBytes/(payloadSize+64)&^255, payloadSize, func(_ int, payload string) []string {
		args[len(args)-1] = payload
		return args
	})
}

func xadd(key string, payloadSize int) *script {
	return repeat(payloadSize, "XADD", key, "*", "type", "order.shipped", "payload")
}

// xaddAcross returns n XADDs that visit the given number of streams in a scattered order.
func xaddAcross(streams, n int) *script {
	order := rand.New(rand.NewPCG(1, 2)).Perm(streams)
	return newScript(n, payloadBytes, func(i int, payload string) []string {
		return []string{"XADD", "s:" + strconv.Itoa(order[i%streams]), "*", "type", "order.shipped", "payload", payload}
	})
}

// expand encodes a template the given number of times. In it {n} stands for a
// number, {value} stands for a payload, and ";" separates commands.
func expand(template string, times int, number func(i int) int) *script {
	commands, n := strings.Split(template, ";"), ""
	return newScript(times*len(commands), payloadBytes, func(i int, payload string) []string {
		if i%len(commands) == 0 {
			n = strconv.Itoa(number(i / len(commands)))
		}
		args := strings.Fields(strings.ReplaceAll(commands[i%len(commands)], "{n}", n))
		if at := slices.Index(args, "{value}"); at >= 0 {
			args[at] = payload
		}
		return args
	})
}

// atRandom expands a template with numbers picked below among.
func atRandom(template string, among int) *script {
	random := rand.New(rand.NewPCG(1, 2))
	return expand(template, 1<<19, func(int) int { return random.IntN(among) })
}

// take claims up to depth commands, stopping once limit have been claimed in all.
func (s *script) take(depth, limit int) (request []byte, n int) {
	size := len(s.starts) - 1
	for {
		taken := int(s.next.Load())
		at := taken % size
		n = min(depth, limit-taken, size-at)
		if s.next.CompareAndSwap(int64(taken), int64(taken+n)) {
			return s.data[s.starts[at]:s.starts[at+n]], n
		}
	}
}

// pipeline describes closed-loop load: each connection sends depth commands
// and reads every reply before it sends again.
type pipeline struct {
	script       *script
	conns, depth int
	limit        int
	reply        func(*conn)
}

// pump runs p until its limit, or the deadline if there is one, and returns the number of replies.
func (t *trial) pump(conns []*conn, p pipeline, deadline time.Time) int {
	return t.each(conns, func(_ int, c *conn) (total int) {
		for deadline.IsZero() || time.Until(deadline) > 0 {
			n := p.round(c)
			if n == 0 {
				break
			}
			total += n
		}
		return total
	})
}

func (p pipeline) round(c *conn) int {
	request, n := p.script.take(p.depth, p.limit)
	c.send(request)
	for range n {
		p.reply(c)
	}
	return n
}

// measure times p and returns the number of replies too.
func (t *trial) measure(p pipeline) (s sample, n int) { return t.measureOn(t.dialMany(p.conns), p) }

func (t *trial) measureOn(conns []*conn, p pipeline) (s sample, n int) {
	s = t.timed(func(deadline time.Time) int {
		n = t.pump(conns, p, deadline)
		return n
	})
	return s, n
}

// repeatedly measures a script that has no end.
func (t *trial) repeatedly(commands *script, conns, depth int, reply func(*conn)) sample {
	s, _ := t.measure(pipeline{commands, conns, depth, forever, reply})
	return s
}

// measureBatches has each connection call batch, which counts its messages, until the time is up.
func (t *trial) measureBatches(conns []*conn, batch func(c *conn, buf []byte) int) (s sample, n int) {
	s = t.timed(func(deadline time.Time) int {
		n = t.each(conns, func(_ int, c *conn) (total int) {
			for buf := make([]byte, 0, 64<<10); time.Until(deadline) > 0; {
				total += batch(c, buf)
			}
			return total
		})
		return n
	})
	return s, n
}

// load sends n commands as fast as it can, off the clock.
func (t *trial) load(s *script, n int) {
	p := pipeline{script: s, depth: 1024, limit: n, reply: readAny}
	verify("commands loaded", t.pump(t.dialMany(4), p, time.Time{}), n)
}

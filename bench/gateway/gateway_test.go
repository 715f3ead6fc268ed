//go:build integration

// Package gateway measures the HTTP API beside a hand-written bridge to Redis.
// Every server is a process of its own and syncs each write, and every
// follower checks its count. Run each benchmark once, with -benchtime 1x.
package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/testenv"
)

const (
	readRounds = 3
	// Appends differ by a few percent, and a disk's speed drifts by more than that
	// within a second, so their rounds are many and short.
	postRounds = 41
)

// The payload is the only place where # occurs, so followers count entries cheaply.
var payload = "#" + strings.Repeat("0123456789a", 9)

// stack is an HTTP server and the store behind it.
type stack struct {
	http, store string // addresses
	pid         int    // of the HTTP server
}

type contender struct {
	name  string
	start func(b *testing.B, port string) stack
}

var contenders = []contender{
	{"baseline", func(b *testing.B, port string) stack {
		store := syncedRedis(b)
		return stack{store: store, pid: spawn(b, os.Args[0], "baseline", store, "127.0.0.1:"+port)}
	}},
	{"gateway+redis", func(b *testing.B, port string) stack {
		store := syncedRedis(b)
		return stack{store: store, pid: spawn(b, testenv.WeirProgram(b), "gateway", "--url", "redis://"+store, "--http-port", port)}
	}},
	{"weir", func(b *testing.B, port string) stack {
		server := testenv.Weir(b, "--http-port", port)
		return stack{store: server.Addr(), pid: server.Pid()}
	}},
}

func syncedRedis(b *testing.B) string {
	return testenv.Redis(b, "--appendonly", "yes", "--appendfsync", "always").Addr()
}

func spawn(b *testing.B, program string, args ...string) (pid int) {
	cmd := exec.CommandContext(b.Context(), program, args...)
	check(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	return cmd.Process.Pid
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (c contender) ready(b *testing.B) stack {
	port := strconv.Itoa(testenv.FreePort(b))
	s := c.start(b, port)
	s.http = "127.0.0.1:" + port
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		resp, err := http.Get("http://" + s.http + "/readyz")
		if err == nil {
			resp.Body.Close()
			return s
		}
		if time.Now().After(deadline) {
			b.Fatal(err)
		}
	}
}

// compare runs the contenders in turn, on a new stream each time, and reports
// their median rates and ratios to the baseline.
func compare(b *testing.B, rounds int, measure func(s stack, key string) (perSecond float64)) {
	var stacks []stack
	for _, c := range contenders {
		stacks = append(stacks, c.ready(b))
	}
	rates := make([][]float64, len(stacks))
	for round := range rounds {
		for i, s := range stacks {
			rates[i] = append(rates[i], measure(s, fmt.Sprint("s", round)))
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		slices.Sort(rates[i])
		b.ReportMetric(rates[i][rounds/2]/1000, c.name+"-k/s")
		if i > 0 {
			b.ReportMetric(rates[i][rounds/2]/rates[0][rounds/2], c.name+"-ratio")
		}
	}
}

// client is a bare HTTP/1.1 connection: the load shares the CPU with the servers.
type client struct {
	net.Conn
	in *bufio.Reader
}

func connect(b *testing.B, s stack, n int) []client {
	clients := make([]client, n)
	for i := range clients {
		conn, err := net.Dial("tcp", s.http)
		check(b, err)
		check(b, conn.SetDeadline(time.Now().Add(2*time.Minute)))
		clients[i] = client{conn, bufio.NewReader(conn)}
	}
	return clients
}

func (c client) request(method, path, body string) (io.Reader, error) {
	if _, err := fmt.Fprintf(c, "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body); err != nil {
		return nil, err
	}
	resp, err := http.ReadResponse(c.in, nil)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode >= 300 {
		return nil, errors.New(resp.Status)
	}
	return resp.Body, nil
}

// timeAll runs work on every client and produce beside them, and returns the seconds taken.
func timeAll(b *testing.B, clients []client, work func(i int, c client) error, produce func()) float64 {
	errs := make([]error, len(clients))
	var wg sync.WaitGroup
	began := time.Now()
	for i, c := range clients {
		wg.Go(func() { errs[i] = work(i, c) })
	}
	produce()
	wg.Wait()
	seconds := time.Since(began).Seconds()
	for _, c := range clients {
		c.Close()
	}
	check(b, errors.Join(errs...))
	return seconds
}

// addEntries appends to a stream, so many at a time.
func addEntries(b *testing.B, s stack, key string, entries, pipeline int, between func()) {
	store := redis.NewClient(&redis.Options{Addr: s.store, ReadTimeout: time.Minute})
	defer store.Close()
	for ; entries > 0; entries -= pipeline {
		pipe := store.Pipeline()
		for range min(pipeline, entries) {
			pipe.XAdd(b.Context(), &redis.XAddArgs{Stream: key, Values: []string{"type", "order.shipped", "payload", payload}})
		}
		_, err := pipe.Exec(b.Context())
		check(b, err)
		between()
	}
}

// follow opens an event stream on each client. It returns work that reads so many entries.
func follow(b *testing.B, clients []client, key string, entries, bufferBytes int) func(int, client) error {
	bodies, buffers := make([]io.Reader, len(clients)), make([][]byte, len(clients))
	for i, c := range clients {
		var err error
		bodies[i], err = c.request("GET", "/v1/streams/"+key+"/events", "")
		check(b, err)
		buffers[i] = bytes.Repeat([]byte{0}, bufferBytes)
	}
	return func(i int, _ client) error {
		seen := 0
		for seen < entries {
			n, err := bodies[i].Read(buffers[i])
			if err != nil {
				return err
			}
			seen += bytes.Count(buffers[i][:n], []byte("#"))
		}
		return wantCount(seen, entries)
	}
}

func wantCount(got, want int) error {
	if got != want {
		return fmt.Errorf("counted %d entries, want %d", got, want)
	}
	return nil
}

// BenchmarkSSE counts deliveries to followers of one stream.
func BenchmarkSSE(b *testing.B) {
	for _, c := range []struct{ followers, entries, pipeline int }{{1000, 1000, 64}, {1000, 100, 1}, {100, 10_000, 64}} {
		b.Run(fmt.Sprintf("followers=%d/pipeline=%d", c.followers, c.pipeline), func(b *testing.B) {
			compare(b, readRounds, func(s stack, key string) float64 {
				clients := connect(b, s, c.followers)
				work := follow(b, clients, key, c.entries, 32<<10)
				return float64(c.followers*c.entries) / timeAll(b, clients, work, func() { addEntries(b, s, key, c.entries, c.pipeline, func() {}) })
			})
		})
	}
}

// BenchmarkLongPoll counts replies to pollers of one stream. An entry is added
// only when all have the one before, so that each reply holds exactly one.
func BenchmarkLongPoll(b *testing.B) {
	const pollers, entries = 200, 100
	compare(b, readRounds, func(s stack, key string) float64 {
		answered := make(chan struct{}, pollers*entries)
		poll := func(_ int, c client) error {
			var reply bytes.Buffer
			var err error
			cursor := "0-0"
			for range entries {
				if err == nil {
					cursor, err = pollOnce(c, key, cursor, &reply)
				}
				answered <- struct{}{}
			}
			return err
		}
		return pollers * entries / timeAll(b, connect(b, s, pollers), poll, func() {
			addEntries(b, s, key, entries, 1, func() {
				for range pollers {
					<-answered
				}
			})
		})
	})
}

func pollOnce(c client, key, cursor string, reply *bytes.Buffer) (next string, err error) {
	body, err := c.request("GET", "/v1/streams/"+key+"?wait=30s&after="+cursor, "")
	if err != nil {
		return "", err
	}
	reply.Reset()
	if _, err := reply.ReadFrom(body); err != nil {
		return "", err
	}
	text := bytes.TrimRight(reply.Bytes(), "\"}\n")
	return string(text[bytes.LastIndexByte(text, '"')+1:]), wantCount(bytes.Count(text, []byte("#")), 1)
}

// BenchmarkPost counts durable appends of one entry a request. A burst comes
// before each round of the last case, and is not timed.
func BenchmarkPost(b *testing.B) {
	for _, c := range []struct{ connections, each, burst int }{{50, 50, 0}, {1, 200, 0}, {1, 200, 10}} {
		b.Run(fmt.Sprintf("connections=%d/burst=%d", c.connections, c.burst), func(b *testing.B) {
			compare(b, postRounds, func(s stack, key string) float64 {
				post(b, s, "burst-"+key, c.burst, 5)
				return float64(c.connections*c.each) / post(b, s, key, c.connections, c.each)
			})
		})
	}
}

// post appends so many entries from each connection, and returns the seconds taken.
func post(b *testing.B, s stack, key string, connections, each int) float64 {
	entry := `{"type":"order.shipped","payload":"` + payload + `"}`
	seconds := timeAll(b, connect(b, s, connections), func(_ int, c client) error {
		for range each {
			body, err := c.request("POST", "/v1/streams/"+key, entry)
			if err != nil {
				return err
			}
			if _, err := io.Copy(io.Discard, body); err != nil {
				return err
			}
		}
		return nil
	}, func() {})
	store := redis.NewClient(&redis.Options{Addr: s.store})
	defer store.Close()
	check(b, wantCount(int(store.XLen(b.Context(), key).Val()), connections*each))
	return seconds
}

// BenchmarkMemory divides the growth of the HTTP server's peak resident memory
// among 10,000 followers that each receive 200 entries. It needs Linux.
func BenchmarkMemory(b *testing.B) {
	const followers, entries = 10_000, 200
	b.ReportMetric(0, "ns/op")
	for _, c := range contenders[1:] {
		s := c.ready(b)
		before := statusKB(b, s.pid, "VmRSS")
		clients := connect(b, s, followers)
		timeAll(b, clients, follow(b, clients, "s", entries, 4<<10), func() { addEntries(b, s, "s", entries, 1, func() {}) })
		b.ReportMetric((statusKB(b, s.pid, "VmHWM")-before)*1.024/followers, c.name+"-kB/follower")
	}
}

func statusKB(b *testing.B, pid int, field string) (kib float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(b, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	_, err = fmt.Sscan(rest, &kib)
	check(b, err)
	return kib
}

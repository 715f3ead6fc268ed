//go:build integration

package cluster

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/testenv"
)

var kills = flag.Int("kills", 10, "how many times to kill the leader")

func TestIntegrationLeaderKills(t *testing.T) {
	l := startLoad(t)
	for range *kills {
		leader := l.cluster.Leader()
		l.awaitProgress(l.writers)
		leader.Kill()
		// Clients that know one address only must wait for that node.
		l.awaitProgress(slices.DeleteFunc(slices.Clone(l.writers), func(w *writer) bool { return w.only == leader }))
		leader.Start()
	}
	l.finish()
}

func TestIntegrationRollingRestart(t *testing.T) {
	l := startLoad(t)
	for range 2 {
		for _, node := range l.cluster.Nodes {
			l.cluster.Leader()
			l.awaitProgress(l.writers)
			node.Stop()
			node.Start()
		}
	}
	l.finish()
}

// load is stock clients, each appending numbered entries to a stream of its own.
type load struct {
	t       *testing.T
	cluster *testenv.Members
	writers []*writer
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

type writer struct {
	name string
	only *testenv.Server // the one node that it connects to, unless it uses Sentinel

	mu        sync.Mutex
	confirmed []confirmation
}

type confirmation struct {
	n, id string
	at    time.Time
}

func (w *writer) confirm(n, id string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.confirmed = append(w.confirmed, confirmation{n, id, time.Now()})
}

func (w *writer) count() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.confirmed)
}

// startLoad turns the clients' own retries off, so that no entry is sent twice.
func startLoad(t *testing.T) *load {
	l := &load{t: t, cluster: testenv.WeirCluster(t, "--checkpoint-size", "4mb")}
	l.ctx, l.stop = context.WithCancel(t.Context())
	t.Cleanup(l.running.Wait)
	goRedis := func(w *writer, client *redis.Client) {
		t.Cleanup(func() { client.Close() })
		l.write(w, func(n string) (string, error) {
			return client.XAdd(l.ctx, &redis.XAddArgs{Stream: w.name, Values: []string{"n", n}}).Result()
		})
	}
	redis.SetLogger(quiet{})
	goRedis(&writer{name: "go-redis Sentinel"}, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: l.cluster.Addrs(), MaxRetries: -1}))
	for i, node := range l.cluster.Nodes {
		goRedis(&writer{name: fmt.Sprint("go-redis on node ", i+1), only: node}, redis.NewClient(&redis.Options{Addr: node.Addr(), MaxRetries: -1}))
	}

	client, err := dial.Open(l.cluster.SentinelURL())
	must(t, err)
	t.Cleanup(client.Close)
	w := &writer{name: "valkey-go Sentinel"}
	l.write(w, func(n string) (string, error) {
		return client.Do(l.ctx, client.B().Xadd().Key(w.name).Id("*").FieldValue().FieldValue("n", n).Build()).ToString()
	})
	l.writeFromPython(&writer{name: "redis-py Sentinel"})
	return l
}

type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}

func (l *load) write(w *writer, add func(n string) (id string, err error)) {
	l.writers = append(l.writers, w)
	l.running.Go(func() {
		for n := 1; l.ctx.Err() == nil; n++ {
			if id, err := add(strconv.Itoa(n)); err == nil {
				w.confirm(strconv.Itoa(n), id)
			} else {
				time.Sleep(10 * time.Millisecond)
			}
		}
	})
}

func (l *load) writeFromPython(w *writer) {
	l.writers = append(l.writers, w)
	cmd := exec.Command(testenv.Tool(l.t, "python", "python"), append([]string{"testdata/sentinel.py", w.name}, l.cluster.Addrs()...)...)
	cmd.Stderr = l.t.Output()
	in, err := cmd.StdinPipe()
	must(l.t, err)
	out, err := cmd.StdoutPipe()
	must(l.t, err)
	must(l.t, cmd.Start())
	context.AfterFunc(l.ctx, func() { in.Close() })
	l.running.Go(func() {
		for lines := bufio.NewScanner(out); lines.Scan(); {
			n, id, _ := strings.Cut(lines.Text(), " ")
			w.confirm(n, id)
		}
		if err := cmd.Wait(); err != nil {
			l.t.Errorf("%s: %v", w.name, err)
		}
	})
}

// awaitProgress waits for more confirmations than could have been on their way.
func (l *load) awaitProgress(writers []*writer) {
	l.t.Helper()
	for _, w := range writers {
		target := w.count() + 50
		eventually(l.t, w.name+" writes again", func() bool { return w.count() >= target })
	}
}

// finish stops the load, checks every member's copy, and reports the pauses.
func (l *load) finish() {
	l.cluster.Leader()
	l.awaitProgress(l.writers)
	l.stop()
	l.running.Wait()
	for i, node := range l.cluster.Nodes {
		eventually(l.t, "the lead has moved", func() bool {
			if l.cluster.Leader() == node {
				return true
			}
			out, err := exec.Command(testenv.WeirProgram(l.t), "cluster", "transfer", strconv.Itoa(i+1), "--url", node.URL()).CombinedOutput()
			if err != nil {
				l.t.Logf("%s", out)
			}
			return false
		})
		client := redis.NewClient(&redis.Options{Addr: node.Addr(), ReadTimeout: time.Minute})
		for _, w := range l.writers {
			entries, err := client.XRange(l.t.Context(), w.name, "-", "+").Result()
			must(l.t, err)
			w.check(l.t, entries)
		}
		client.Close()
	}
	for _, w := range l.writers {
		if w.only == nil {
			l.t.Logf("%s: %d writes confirmed; longest gaps %v", w.name, len(w.confirmed), w.longestGaps(5))
		} else {
			l.t.Logf("%s: %d writes confirmed", w.name, len(w.confirmed))
		}
	}
}

// check wants every confirmed entry under its ID, and no entry repeated or out of order.
func (w *writer) check(t *testing.T, entries []redis.XMessage) {
	missing, last := w.confirmed, 0
	for _, e := range entries {
		n, _ := strconv.Atoi(fmt.Sprint(e.Values["n"]))
		if n <= last {
			t.Fatalf("%s: entry %d follows %d", w.name, n, last)
		}
		if last = n; len(missing) > 0 && missing[0].id == e.ID && missing[0].n == e.Values["n"] {
			missing = missing[1:]
		}
	}
	if len(missing) > 0 {
		t.Fatalf("%s: entry %s, confirmed as %s, is lost", w.name, missing[0].n, missing[0].id)
	}
}

func (w *writer) longestGaps(n int) (gaps []time.Duration) {
	for i := 1; i < len(w.confirmed); i++ {
		gaps = append(gaps, w.confirmed[i].at.Sub(w.confirmed[i-1].at).Round(time.Millisecond))
	}
	slices.Sort(gaps)
	slices.Reverse(gaps)
	return gaps[:min(n, len(gaps))]
}

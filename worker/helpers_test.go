package worker_test

import (
	"context"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/produce"
	"github.com/weir/weir/worker"
)

// patience is far more than any wait needs, even on a loaded machine.
const patience = time.Minute

// env is one test's view of a server that other tests share.
type env struct {
	*testing.T
	url    string
	name   string // a topic name that is this test's alone
	client *worker.Client
	raw    valkey.Client
}

func newEnv(t *testing.T, url string) *env {
	t.Helper()
	raw, err := dial.Open(url)
	must(t, err)
	t.Cleanup(raw.Close)
	return &env{T: t, url: url, name: t.Name(), client: open(t, url), raw: raw}
}

func open(t testing.TB, url string) *worker.Client {
	t.Helper()
	c, err := worker.Open(url, worker.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

// do runs a command, given as its name, its key and the rest.
func (e *env) do(command, key string, args ...string) valkey.ValkeyMessage {
	e.Helper()
	reply, err := e.raw.Do(e.Context(), e.raw.B().Arbitrary(strings.Fields(command)...).Keys(key).Args(args...).Build()).ToMessage()
	if !valkey.IsValkeyNil(err) {
		must(e, err)
	}
	return reply
}

func (e *env) count(command, key string, args ...string) int {
	e.Helper()
	reply := e.do(command, key, args...)
	if list, err := reply.ToArray(); err == nil {
		return len(list)
	}
	n, err := reply.ToInt64()
	must(e, err)
	return int(n)
}

func (e *env) beside(suffix string) string { return produce.Beside(e.raw, e.name, suffix) }

func (e *env) topic() worker.Topic[int] { return worker.Topic[int]{Name: e.name} }

func (e *env) publish(topic worker.Topic[int], value int, options ...worker.PublishOption) string {
	e.Helper()
	id, err := topic.Publish(e.Context(), e.client, value, options...)
	must(e, err)
	return id
}

// publishRange publishes the values from first up to end, under the keys that keyOf gives.
func (e *env) publishRange(topic worker.Topic[int], first, end int, keyOf func(int) string) {
	e.Helper()
	var records []worker.Record
	for n := first; n < end; n++ {
		record, err := topic.Record(n, worker.Key(keyOf(n)))
		must(e, err)
		records = append(records, record)
	}
	_, err := e.client.PublishBatch(e.Context(), records)
	must(e, err)
}

func noKey(int) string { return "" }

// consume runs a worker of group "g" until stop is called, or the test ends.
func consume[T any](t testing.TB, c *worker.Client, topic worker.Topic[T], config worker.Config, handler worker.Handler[T]) (stop func()) {
	if config.Group == "" {
		config.Group = "g"
	}
	if config.Backoff == nil {
		config.Backoff = func(int) time.Duration { return time.Millisecond }
	}
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := topic.Consume(ctx, c, config, handler); err != nil {
			t.Error(err)
		}
	})
	stop = func() {
		cancel()
		wg.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// collect is consume with a handler that accepts every message.
func (e *env) collect(topic worker.Topic[int], config worker.Config) <-chan *worker.Message[int] {
	messages := make(chan *worker.Message[int], 10_000)
	consume(e, e.client, topic, config, func(_ context.Context, m *worker.Message[int]) error {
		messages <- m
		return nil
	})
	return messages
}

func receive[T any](t testing.TB, ch <-chan T) T {
	t.Helper()
	select {
	case value := <-ch:
		return value
	case <-time.After(patience):
		t.Fatal("nothing arrived")
		panic("unreachable")
	}
}

func eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never happened: %s", what)
		}
	}
}

func (e *env) backlog(topic worker.Topic[int], group string) worker.Backlog {
	e.Helper()
	backlog, err := topic.Backlog(e.Context(), e.client, group)
	must(e, err)
	return backlog
}

// drained waits until group "g" has nothing left to do.
func (e *env) drained(topic worker.Topic[int]) {
	e.Helper()
	eventually(e, "the backlog is empty", func() bool {
		backlog, err := topic.Backlog(e.Context(), e.client, "g")
		return err == nil && backlog == worker.Backlog{}
	})
}

func (e *env) deadLetters(topic worker.Topic[int], group string) (letters []worker.DeadLetter) {
	e.Helper()
	for letter, err := range topic.DeadLetters(e.Context(), e.client, group) {
		must(e, err)
		letters = append(letters, letter)
	}
	return letters
}

// link is a TCP relay to one server that a test can break.
type link struct {
	url string
	// dropReplyTo cuts the connection in place of the next reply to a request with this text.
	dropReplyTo atomic.Pointer[string]
	// frozen holds up all traffic while it is write-locked.
	frozen sync.RWMutex
	conns  sync.Map
}

func newLink(t testing.TB, serverURL string) *link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	l := &link{url: "redis://" + listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", strings.TrimPrefix(serverURL, "redis://"))
			if err != nil {
				client.Close()
				continue
			}
			l.conns.Store(client, true)
			var doomed atomic.Bool
			go l.relay(client, server, func(request string) bool {
				if text := l.dropReplyTo.Load(); text != nil && strings.Contains(request, *text) && l.dropReplyTo.CompareAndSwap(text, nil) {
					doomed.Store(true)
				}
				return true
			})
			go l.relay(server, client, func(string) bool { return !doomed.Load() })
		}
	}()
	return l
}

func (l *link) relay(from, to net.Conn, pass func(string) bool) {
	defer from.Close()
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		l.frozen.RLock()
		ok := err == nil && pass(string(buffer[:n]))
		l.frozen.RUnlock()
		if !ok {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut closes every connection made so far.
func (l *link) cut() {
	for conn := range l.conns.Range {
		conn.(net.Conn).Close()
	}
}

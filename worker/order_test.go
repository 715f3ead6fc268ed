package worker_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/worker"
)

const orderKeys = 20

func keyOf(n int) string { return strconv.Itoa(n % orderKeys) }

// ledger is a handler that fails now and then, and checks that each key's
// values come one at a time and in order.
type ledger struct {
	t testing.TB
	// replays allows what a crash allows: going back, and then on in order.
	replays bool

	mu      sync.Mutex
	done    [orderKeys]int
	busy    [orderKeys]bool
	handled int
}

func (l *ledger) handle(_ context.Context, m *message) error {
	key, place := m.Value%orderKeys, m.Value/orderKeys
	l.mu.Lock()
	if place > l.done[key] || !l.replays && (l.busy[key] || place < l.done[key]) {
		l.t.Errorf("key %d: got place %d after %d were done; busy: %v", key, place, l.done[key], l.busy[key])
	}
	l.busy[key] = true
	l.mu.Unlock()

	time.Sleep(50 * time.Microsecond) // gives a rival the chance to overlap

	l.mu.Lock()
	defer l.mu.Unlock()
	l.busy[key] = false
	if m.Value%97 == 0 && m.Attempt == 1 {
		return errTest
	}
	if place == l.done[key] {
		l.done[key]++
		l.handled++
	}
	return nil
}

func (l *ledger) reached(n int) {
	l.t.Helper()
	eventually(l.t, strconv.Itoa(n)+" are handled", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.handled >= n
	})
}

func testOrderInProcess(e *env) {
	e.publishRange(e.topic(), 0, 2000, keyOf)
	l := &ledger{t: e}
	consume(e, e.client, e.topic(), worker.Config{}, l.handle)
	l.reached(2000)
}

func testOrderAcrossWorkers(e *env) {
	topic := worker.Topic[int]{Name: e.name, Partitions: 6}
	l := &ledger{t: e}
	published := 0
	// Work flows all the while, so that partitions change hands with entries in flight.
	feedUntil := func(what string, done func() bool) {
		eventually(e, what, func() bool {
			l.reached(published - 400)
			e.publishRange(topic, published, published+orderKeys, keyOf)
			published += orderKeys
			return done()
		})
	}
	var stops []func()
	for range 3 {
		var streams sync.Map
		stops = append(stops, consume(e, e.client, topic, worker.Config{}, func(ctx context.Context, m *message) error {
			streams.Store(m.Stream, true)
			return l.handle(ctx, m)
		}))
		feedUntil("the newcomer gets its share", func() bool {
			n := 0
			for range streams.Range {
				n++
			}
			return n >= 2
		})
	}
	stops[0]()
	stops[1]()
	e.publishRange(topic, published, published+400, keyOf)
	l.reached(published + 400)
	e.drained(topic)
}

func testTakeoverKeepsOrder(e *env) {
	topic := worker.Topic[int]{Name: e.name, Partitions: 1}
	e.do("XGROUP CREATE", e.name, "g", "0", "MKSTREAM")
	e.publishRange(topic, 0, 400, keyOf)
	for _, consumer := range []string{"z", "a", "z", "m"} {
		e.abandon(consumer, 70)
	}
	l := &ledger{t: e}
	consume(e, e.client, topic, worker.Config{Prefetch: 32}, l.handle)
	l.reached(400)
}

func testBackoffSurvivesHandoff(e *env) {
	const wait = 500 * time.Millisecond
	topic := worker.Topic[int]{Name: e.name, Partitions: 1}
	e.publishRange(topic, 0, 2, func(int) string { return "k" })
	failed := make(chan time.Time, 1)
	ctx, cancel := context.WithCancel(e.Context())
	defer cancel()
	must(e, topic.Consume(ctx, e.client, worker.Config{Group: "g"}, func(context.Context, *message) error {
		failed <- time.Now()
		cancel()
		return worker.RetryAfter(errTest, wait)
	}))
	messages := e.collect(topic, worker.Config{})
	if m, waited := receive(e, messages), time.Since(<-failed); m.Value != 0 || m.Attempt != 2 || waited < wait-time.Millisecond {
		e.Errorf("got %+v after %v", m, waited)
	}
	if m := receive(e, messages); m.Value != 1 || m.Attempt != 1 {
		e.Errorf("got %+v", m)
	}
}

package worker_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"

	"github.com/weir/weir/worker"
)

// pull turns a loop into a function that returns its next step.
func pull[T any](t testing.TB, loop func(context.Context) iter.Seq2[T, error]) func() (T, error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	next, stop := iter.Pull2(loop(ctx))
	t.Cleanup(stop)
	t.Cleanup(cancel)
	return func() (T, error) {
		t.Helper()
		value, err, ok := next()
		if !ok {
			t.Fatal("the loop ended")
		}
		return value, err
	}
}

// follow returns a function that checks the next steps: a value, "gap" or "error".
func (e *env) follow(cursor string) func(want ...string) {
	next := pull(e, func(ctx context.Context) iter.Seq2[worker.Event[int], error] {
		return e.topic().Follow(ctx, e.client, cursor)
	})
	return func(steps ...string) {
		e.Helper()
		for _, want := range steps {
			event, err := next()
			got := fmt.Sprint(event.Value)
			if errors.Is(err, worker.ErrGap) {
				got = "gap"
			} else if err != nil {
				got = "error"
			}
			if got != want {
				e.Fatalf("got %+v, %v; want %s", event, err, want)
			}
		}
	}
}

func testFollow(e *env) {
	first := e.publish(e.topic(), 1)
	e.do("XADD", e.name, "*", "payload", "{")
	e.publish(e.topic(), 2)
	e.follow(worker.FromStart)("1", "error", "2")
	e.follow(first)("error", "2")
	e.follow("yesterday")("error")

	// Nothing tells when "now" was, so values are published until some are seen.
	ctx, cancel := context.WithTimeout(e.Context(), patience)
	published := make(chan struct{})
	go func() {
		defer close(published)
		for n := 3; ctx.Err() == nil; n++ {
			_, _ = e.topic().Publish(ctx, e.client, n) // a failure shows as a skipped value
		}
	}()
	var got []int
	for event, err := range e.topic().Follow(ctx, e.client, worker.FromNow) {
		if got = append(got, event.Value); err != nil || len(got) == 50 {
			break
		}
	}
	cancel()
	<-published
	if len(got) != 50 || got[0] < 3 || got[49] != got[0]+49 {
		e.Errorf("from now: %v", got)
	}
}

func testFollowGaps(e *env) {
	first := e.publish(e.topic(), 1)
	expect := e.follow(worker.FromStart)
	expect("1")
	e.publish(e.topic(), 2)
	e.do("XTRIM", e.name, "MAXLEN", "1")
	expect("2")

	e.publishRange(e.topic(), 3, 6, noKey)
	e.do("XTRIM", e.name, "MAXLEN", "1")
	expect("gap", "5")
	e.follow(first)("gap", "5")
	e.follow(worker.FromStart)("5")

	e.do("DEL", e.name)
	e.publish(e.topic(), 6)
	expect("gap", "6")
}

func expectSignal(t testing.TB, next func() (worker.Signal, error), want worker.Signal) {
	t.Helper()
	if got, err := next(); got != want || err != nil {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
}

func testSignals(e *env) {
	for _, loop := range []func(context.Context) iter.Seq2[worker.Signal, error]{
		func(ctx context.Context) iter.Seq2[worker.Signal, error] {
			return e.client.Subscribe(ctx, e.name+".a", e.name+".b")
		},
		func(ctx context.Context) iter.Seq2[worker.Signal, error] {
			return e.client.SubscribePatterns(ctx, e.name+".*")
		},
	} {
		next := pull(e, loop)
		expectSignal(e, next, worker.Signal{Missed: true})
		for _, channel := range []string{e.name + ".a", e.name + ".b"} {
			must(e, e.client.Signal(e.Context(), channel, "hello"))
			expectSignal(e, next, worker.Signal{Channel: channel, Payload: "hello"})
		}
	}
}

func testResubscribe(e *env) {
	link := newLink(e, e.url)
	c := open(e, link.url)
	next := pull(e, func(ctx context.Context) iter.Seq2[worker.Signal, error] { return c.Subscribe(ctx, e.name) })
	expectSignal(e, next, worker.Signal{Missed: true})
	link.cut()
	expectSignal(e, next, worker.Signal{Missed: true})
	must(e, e.client.Signal(e.Context(), e.name, "again"))
	expectSignal(e, next, worker.Signal{Channel: e.name, Payload: "again"})
}

package worker_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weir/weir/worker"
)

type message = worker.Message[int]

var errTest = errors.New("made to fail")

func accept(context.Context, *message) error { return nil }

func testSkipExisting(e *env) {
	e.publish(e.topic(), 1)
	messages := e.collect(e.topic(), worker.Config{SkipExisting: true})
	e.drained(e.topic())
	e.publish(e.topic(), 2)
	if m := receive(e, messages); m.Value != 2 {
		e.Errorf("got %d, want 2", m.Value)
	}
}

func testBounds(e *env) {
	e.publishRange(e.topic(), 0, 300, noKey)
	var running atomic.Int32
	gate := make(chan struct{})
	consume(e, e.client, e.topic(), worker.Config{Concurrency: 3, Prefetch: 10}, func(context.Context, *message) error {
		defer running.Add(-1)
		if n := running.Add(1); n > 3 {
			e.Errorf("%d handlers at once", n)
		}
		<-gate
		return nil
	})
	eventually(e, "three handlers run", func() bool { return running.Load() == 3 })
	if n := e.backlog(e.topic(), "g").Pending; n != 3 {
		e.Errorf("three slow handlers hold %d entries", n)
	}
	close(gate)
	eventually(e, "all is done", func() bool {
		backlog := e.backlog(e.topic(), "g")
		if backlog.Pending > 10 {
			e.Errorf("%d entries are held", backlog.Pending)
		}
		return backlog == worker.Backlog{}
	})
}

func testFailures(e *env) {
	const recovers, always, permanent, panics, hangs, exits = 0, 1, 2, 3, 4, 5
	e.publishRange(e.topic(), 0, 6, noKey)
	e.do("XADD", e.name, "*", "payload", "{")
	var calls [6]atomic.Int32
	consume(e, e.client, e.topic(), worker.Config{MaxAttempts: 3, Timeout: 20 * time.Millisecond}, func(ctx context.Context, m *message) error {
		if n := calls[m.Value].Add(1); int(n) != m.Attempt {
			e.Errorf("call %d for %d has Attempt %d", n, m.Value, m.Attempt)
		}
		switch {
		case m.Value == permanent:
			return fmt.Errorf("wrapped: %w", worker.Permanent(errTest))
		case m.Value == panics:
			panic("boom")
		case m.Value == exits:
			runtime.Goexit()
		case m.Value == hangs:
			<-ctx.Done()
			return ctx.Err()
		case m.Value == always, m.Value == recovers && m.Attempt < 3:
			return errTest
		}
		return nil
	})
	e.drained(e.topic())
	var got []string
	for _, letter := range e.deadLetters(e.topic(), "g") {
		got = append(got, fmt.Sprintf("%s after %d: %s", letter.Fields.Get("payload"), letter.Deliveries, letter.Reason))
	}
	slices.Sort(got)
	want := []string{
		"1 after 3: made to fail",
		"2 after 1: wrapped: made to fail",
		"3 after 3: panic: boom",
		"4 after 3: context deadline exceeded",
		"5 after 3: the handler ended its goroutine, as testing.T.Fatal does",
		"{ after 1: undecodable: unexpected end of JSON input",
	}
	if !slices.Equal(got, want) {
		e.Errorf("dead letters:\n%q\nwant:\n%q", got, want)
	}
}

func testRetryAfter(e *env) {
	const wait = 200 * time.Millisecond
	for _, key := range []string{"", "k"} {
		topic := worker.Topic[int]{Name: e.name + key}
		e.publish(topic, 1, worker.Key(key))
		times := make(chan time.Time, 2)
		consume(e, e.client, topic, worker.Config{}, func(_ context.Context, m *message) error {
			if times <- time.Now(); m.Attempt == 1 {
				return worker.RetryAfter(errTest, wait)
			}
			return nil
		})
		if first, second := receive(e, times), receive(e, times); second.Sub(first) < wait-time.Millisecond {
			e.Errorf("key %q: retried after %v", key, second.Sub(first))
		}
	}
}

func testWaitingTakesNoRoom(e *env) {
	e.publishRange(e.topic(), 0, 21, noKey)
	last := make(chan int, 1)
	consume(e, e.client, e.topic(), worker.Config{Prefetch: 2}, func(_ context.Context, m *message) error {
		if m.Value < 20 {
			return worker.RetryAfter(errTest, time.Hour)
		}
		last <- m.Value
		return nil
	})
	receive(e, last)
}

func testMiddleware(e *env) {
	steps := make(chan string, 5)
	named := func(name string) worker.Middleware {
		return func(ctx context.Context, d *worker.Delivery, next func(context.Context) error) error {
			steps <- name + " " + d.Key
			defer func() { steps <- "end " + name }()
			return next(ctx)
		}
	}
	e.publish(e.topic(), 1, worker.Key("k"))
	consume(e, e.client, e.topic(), worker.Config{Middleware: []worker.Middleware{named("a"), named("b")}}, func(context.Context, *message) error {
		steps <- "handler"
		return nil
	})
	for _, want := range []string{"a k", "b k", "handler", "end b", "end a"} {
		if got := receive(e, steps); got != want {
			e.Errorf("got %q, want %q", got, want)
		}
	}
}

func testDrain(e *env) {
	e.publishRange(e.topic(), 0, 3, func(int) string { return "k" })
	ctx, cancel := context.WithCancel(e.Context())
	defer cancel()
	must(e, e.topic().Consume(ctx, e.client, worker.Config{Group: "g"}, func(ctx context.Context, m *message) error {
		if cancel(); m.Value != 0 {
			e.Errorf("%d started during the drain", m.Value)
		}
		return ctx.Err()
	}))
	if got := e.backlog(e.topic(), "g"); got != (worker.Backlog{Pending: 2}) {
		e.Errorf("after the drain: %+v", got)
	}
	// What was given back needs no lease to end, and has used no attempt.
	messages := e.collect(e.topic(), worker.Config{MaxAttempts: 1})
	for _, want := range []int{1, 2} {
		if m := receive(e, messages); m.Value != want || m.Attempt != 1 {
			e.Errorf("got %+v, want the first attempt at %d", m, want)
		}
	}
}

func testDrainTimeout(e *env) {
	e.publish(e.topic(), 1)
	started := make(chan struct{})
	stop := consume(e, e.client, e.topic(), worker.Config{DrainTimeout: time.Millisecond, Timeout: -1}, func(ctx context.Context, _ *message) error {
		close(started)
		<-ctx.Done()
		return ctx.Err()
	})
	receive(e, started)
	stop()
	if m := receive(e, e.collect(e.topic(), worker.Config{})); m.Attempt != 1 {
		e.Errorf("the interrupted attempt was counted: %+v", m)
	}
}

func testRefusals(e *env) {
	for want, config := range map[string]worker.Config{
		"no Group":        {},
		"Prefetch":        {Group: "g", Concurrency: 8, Prefetch: 4},
		"negative":        {Group: "g", MaxAttempts: -1},
		"a Timeout":       {Group: "g", Timeout: 30},
		"DrainTimeout of": {Group: "g", DrainTimeout: 30},
		"Lease":           {Group: "g", Lease: 30},
		"reserved":        {Group: "g", Name: "weir.waiting"},
	} {
		wantError(e, e.topic().Consume(e.Context(), e.client, config, accept), want)
	}
	e.publish(e.topic(), 1)
	wantError(e, e.topic().Consume(e.Context(), e.client, worker.Config{Group: "g"}, func(context.Context, *message) error {
		e.do("SET", e.name, "x")
		return nil
	}), "WRONGTYPE")

	c := open(e, e.url)
	other := worker.Topic[int]{Name: e.name + "-closed"}
	e.publish(other, 1)
	if err := other.Consume(e.Context(), c, worker.Config{Group: "g"}, func(context.Context, *message) error {
		c.Close()
		return nil
	}); !errors.Is(err, worker.ErrClosed) {
		e.Errorf("got %v, want ErrClosed", err)
	}
}

func testStreamDeleted(e *env) {
	for _, topic := range []worker.Topic[int]{e.topic(), {Name: e.name + "-ordered", Partitions: 1}} {
		messages := e.collect(topic, worker.Config{})
		for n := range 2 {
			e.publish(topic, n)
			if m := receive(e, messages); m.Value != n {
				e.Errorf("got %d, want %d", m.Value, n)
			}
			e.drained(topic)
			e.do("DEL", topic.Name)
		}
	}
}

func testRedrive(e *env) {
	kept, trimmed := e.publish(e.topic(), 1), e.publish(e.topic(), 2)
	e.publish(e.topic(), 3)
	var cured atomic.Bool
	redriven := make(chan *message, 10)
	consume(e, e.client, e.topic(), worker.Config{Concurrency: 1}, func(_ context.Context, m *message) error {
		if !cured.Load() {
			return worker.Permanent(errTest)
		}
		redriven <- m
		return nil
	})
	others := e.collect(e.topic(), worker.Config{Group: "other", Concurrency: 1})
	for range 3 {
		receive(e, others)
	}
	e.drained(e.topic())
	letters := e.deadLetters(e.topic(), "g")
	if len(letters) != 3 || len(e.deadLetters(e.topic(), "other")) != 0 {
		e.Fatalf("dead letters: %+v", letters)
	}
	raw := e.do("XRANGE", e.beside("dead"), "-", "+", "COUNT", "1")
	entries, err := raw.AsXRangeSlices()
	must(e, err)
	if got, want := fmt.Sprint(entries[0].FieldValues), fmt.Sprintf(
		"[{payload 1} {weir.source %s} {weir.id %s} {weir.group g} {weir.deliveries 1} {weir.reason made to fail}]", e.name, kept); got != want {
		e.Errorf("got %s, want %s", got, want)
	}

	cured.Store(true)
	e.do("XDEL", e.name, trimmed)
	if n, err := e.client.Discard(e.Context(), letters[2]); n != 1 || err != nil {
		e.Errorf("Discard = %d, %v", n, err)
	}
	for _, want := range []int{2, 0} {
		if n, err := e.client.Redrive(e.Context(), letters...); n != want || err != nil {
			e.Errorf("Redrive = %d, %v; want %d", n, err, want)
		}
	}
	for range 2 {
		if m := receive(e, redriven); m.Attempt != 1 || len(m.Fields) != 1 || (m.ID == kept) != (m.Value == 1) {
			e.Errorf("redriven as %+v", m)
		}
	}
	e.publish(e.topic(), 4)
	if m := receive(e, others); m.Value != 4 {
		e.Errorf("another group saw %d again", m.Value)
	}
}

func testDeadLetterBlocked(e *env) {
	e.do("SET", e.beside("dead"), "in the way")
	e.publishRange(e.topic(), 0, 2, noKey)
	good := make(chan int, 10)
	consume(e, e.client, e.topic(), worker.Config{Concurrency: 1}, func(_ context.Context, m *message) error {
		if m.Value == 0 {
			return worker.Permanent(errTest)
		}
		good <- m.Value
		return nil
	})
	receive(e, good)
	eventually(e, "only the failed entry is pending", func() bool { return e.backlog(e.topic(), "g") == worker.Backlog{Pending: 1} })
	e.do("DEL", e.beside("dead"))
	e.drained(e.topic())
	if letters := e.deadLetters(e.topic(), "g"); len(letters) != 1 {
		e.Errorf("dead letters: %+v", letters)
	}
}

func testAccessRules(e *env) {
	login := func(user string, rules ...string) *worker.Client {
		e.do("ACL SETUSER", user, append([]string{"on", ">secret", "+@connection"}, rules...)...)
		return open(e, strings.Replace(e.url, "//", "//"+user+":secret@", 1))
	}
	publisher := login("publisher", "~"+e.name, "+xadd", "+cluster")
	_, err := e.topic().Publish(e.Context(), publisher, 1)
	must(e, err)
	wantError(e, e.topic().Consume(e.Context(), publisher, worker.Config{Group: "g"}, accept), "NOPERM")

	rules := []string{"~" + e.name, "~" + e.name + ":*", "+cluster", "+@stream", "+@scripting", "+@hash", "+@sortedset", "+get", "+set", "+exists", "+pexpireat", "+time"}
	limited := login("limited", append(rules, "-time")...)
	wantError(e, e.topic().Consume(e.Context(), limited, worker.Config{Group: "g"}, accept), "script")

	c, topic := login("worker", rules...), worker.Topic[int]{Name: e.name, Partitions: 2, MaxLen: 10}
	e.do("DEL", e.name)
	_, err = topic.Publish(e.Context(), c, 2, worker.IdempotencyKey("a"), worker.Delay(time.Millisecond))
	must(e, err)
	consume(e, c, topic, worker.Config{MaxAttempts: 2}, func(context.Context, *message) error { return errTest })
	e.drained(topic)
}

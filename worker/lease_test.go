package worker_test

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/produce"
	"github.com/weir/weir/worker"
)

// shortLease ends soon enough for a test to wait for it.
const shortLease = time.Second

// abandon has a consumer of group "g" read the stream and then fall silent.
func (e *env) abandon(consumer string, count int) {
	e.Helper()
	must(e, e.raw.Do(e.Context(), e.raw.B().Xreadgroup().Group("g", consumer).Count(int64(count)).Streams().Key(e.name).Id(">").Build()).Error())
}

func (e *env) pendingWith(consumer string) int {
	e.Helper()
	return e.count("XPENDING", e.name, "g", "-", "+", "1000", consumer)
}

func testResumeOwn(e *env) {
	e.do("XGROUP CREATE", e.name, "g", "0", "MKSTREAM")
	e.publishRange(e.topic(), 0, 3, noKey)
	e.abandon("me", 1)
	e.abandon("alive", 1)
	messages := e.collect(e.topic(), worker.Config{Name: "me", Concurrency: 1, Lease: time.Hour})
	if a, b := receive(e, messages), receive(e, messages); a.Value != 0 || a.Attempt != 2 || b.Value != 2 || e.pendingWith("alive") != 1 {
		e.Errorf("got %+v, then %+v", a, b)
	}
}

func testReclaimDead(e *env) {
	e.do("XGROUP CREATE", e.name, "g", "0", "MKSTREAM")
	killer := e.publish(e.topic(), 0)
	e.publishRange(e.topic(), 1, 50, noKey)
	e.abandon("dead", 50)
	e.do("XCLAIM", e.name, "g", "dead", "0", killer, "RETRYCOUNT", "5")
	messages := e.collect(e.topic(), worker.Config{Lease: shortLease / 5, MaxAttempts: 5})
	seen := map[int]bool{}
	for len(seen) < 49 {
		m := receive(e, messages)
		if seen[m.Value] = true; m.Value == 0 || m.Attempt < 2 {
			e.Errorf("got %+v", m)
		}
	}
	e.drained(e.topic())
	if letters := e.deadLetters(e.topic(), "g"); len(letters) != 1 || letters[0].SourceID != killer || letters[0].Deliveries != 5 {
		e.Errorf("dead letters: %+v", letters)
	}
	eventually(e, "the dead consumer is removed", func() bool { return e.count("XINFO CONSUMERS", e.name, "g") <= 1 })
}

func testLastAttemptsRunApart(e *env) {
	e.do("XGROUP CREATE", e.name, "g", "0", "MKSTREAM")
	e.publishRange(e.topic(), 0, 5, noKey)
	e.abandon("me", 5)
	var started atomic.Int64
	consume(e, e.client, e.topic(), worker.Config{Name: "me", MaxAttempts: 2}, func(context.Context, *message) error {
		n := started.Add(1)
		if backlog, err := e.topic().Backlog(e.Context(), e.client, "g"); err != nil || backlog.Pending != 6-n || started.Load() != n {
			e.Errorf("a crash in attempt %d would take others with it: %+v, %v", n, backlog, err)
		}
		return nil
	})
	e.drained(e.topic())
}

// Only an attempt that outlasts the lease succeeds. On a starved machine one may
// rightly be given up, but never may a second start while the first is live.
func testRenewalKeepsWork(e *env) {
	const lease = 2 * shortLease
	e.publish(e.topic(), 1)
	var latest atomic.Pointer[context.Context]
	for range 2 {
		consume(e, e.client, e.topic(), worker.Config{Lease: lease, MaxAttempts: 100}, func(ctx context.Context, _ *message) error {
			if earlier := latest.Swap(&ctx); earlier != nil && (*earlier).Err() == nil {
				e.Error("running work was delivered again")
			}
			select {
			case <-ctx.Done():
			case <-time.After(lease + lease/2):
			}
			return ctx.Err()
		})
	}
	e.drained(e.topic())
}

func testRenewalDoesNotSteal(e *env) {
	id := e.publish(e.topic(), 1)
	causes := make(chan error, 10)
	stop := consume(e, e.client, e.topic(), worker.Config{Lease: 4 * shortLease}, func(ctx context.Context, _ *message) error {
		// Keeps the entry fresh for its new owner, as a live worker would.
		for ctx.Err() == nil {
			e.do("XCLAIM", e.name, "g", "rival", "0", id, "JUSTID")
			time.Sleep(shortLease / 10)
		}
		causes <- context.Cause(ctx)
		return ctx.Err()
	})
	if cause := receive(e, causes); !errors.Is(cause, worker.ErrLeaseLost) {
		e.Errorf("the cause is %v", cause)
	}
	stop()
	if e.pendingWith("rival") != 1 {
		e.Error("the entry was taken back")
	}
}

func testTrimmedWhilePending(e *env) {
	e.do("XGROUP CREATE", e.name, "g", "0", "MKSTREAM")
	e.publishRange(e.topic(), 0, 3, noKey)
	e.abandon("me", 3)
	e.do("XTRIM", e.name, "MAXLEN", "1")
	if m := receive(e, e.collect(e.topic(), worker.Config{Name: "me"})); m.Value != 2 {
		e.Errorf("got %+v", m)
	}
	e.drained(e.topic())
}

func testTrimmedWhileRunning(e *env) {
	e.publish(e.topic(), 1)
	consume(e, e.client, e.topic(), worker.Config{MaxAttempts: 3}, func(context.Context, *message) error {
		e.do("XTRIM", e.name, "MAXLEN", "0")
		return errTest
	})
	eventually(e, "the only copy becomes a dead letter", func() bool {
		letters := e.deadLetters(e.topic(), "g")
		return len(letters) == 1 && letters[0].Deliveries == 3 && letters[0].Fields.Get("payload") == "1"
	})
}

func testLostReadReply(e *env) {
	for partitions, request := range []string{"XREADGROUP", "EVALSHA"} {
		topic := worker.Topic[int]{Name: e.name + strconv.Itoa(partitions), Partitions: partitions}
		e.publishRange(topic, 0, 300, func(int) string { return "k" })
		link := newLink(e, e.url)
		next := 0
		stop := consume(e, open(e, link.url), topic, worker.Config{Prefetch: 10, Lease: time.Hour}, func(_ context.Context, m *message) error {
			if m.Value != next {
				e.Errorf("%s: got %d, want %d", topic.Name, m.Value, next)
			}
			if next = m.Value + 1; next%25 == 0 && next < 300 {
				link.dropReplyTo.Store(&request)
			}
			return nil
		})
		e.drained(topic)
		stop()
		if next != 300 {
			e.Errorf("%s: stopped at %d", topic.Name, next)
		}
	}
}

// The worker's own clock says that its lease is good, so only the server can stop it.
func testFormerOwnerIsRefused(e *env) {
	for i, outcome := range []error{nil, worker.Permanent(errTest)} {
		topic := worker.Topic[int]{Name: e.name + strconv.Itoa(i), Partitions: 1}
		e.publish(topic, 0)
		deposed := make(chan struct{})
		stop := consume(e, e.client, topic, worker.Config{Lease: time.Hour}, func(ctx context.Context, m *message) error {
			e.do("HSET", produce.Beside(e.raw, topic.Name, "lease:g"), "owner", "rival", "fence", strconv.FormatInt(m.Fence+1, 10))
			e.publish(topic, 1)
			<-ctx.Done()
			close(deposed)
			return outcome
		})
		receive(e, deposed)
		stop()
		if got := e.backlog(topic, "g"); got != (worker.Backlog{Unread: 1, Pending: 1}) {
			e.Errorf("after a former owner returned %v: %+v", outcome, got)
		}
	}
}

func testCutOffOwnerIsFenced(e *env) {
	topic := worker.Topic[int]{Name: e.name, Partitions: 1}
	e.publishRange(topic, 0, 5, func(int) string { return "k" })
	link := newLink(e, e.url)
	started, causes := make(chan *message, 10), make(chan error, 10)
	stop := consume(e, open(e, link.url), topic, worker.Config{Lease: shortLease, DrainTimeout: time.Millisecond}, func(ctx context.Context, m *message) error {
		started <- m
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return worker.Permanent(ctx.Err())
	})
	first := receive(e, started)
	link.frozen.Lock()
	if cause := receive(e, causes); !errors.Is(cause, worker.ErrLeaseLost) {
		e.Errorf("the cause is %v", cause)
	}

	messages := e.collect(topic, worker.Config{Lease: shortLease})
	next := 0
	expectUpTo := func(end int) {
		for next < end {
			m := receive(e, messages)
			if m.Value > next || m.Fence <= first.Fence {
				e.Errorf("got %+v, want %d and a fence above %d", m, next, first.Fence)
			}
			next = m.Value + 1
		}
	}
	expectUpTo(5)
	// Whatever the old owner had sent arrives now, with new entries there to take.
	e.publishRange(topic, 5, 10, func(int) string { return "k" })
	link.frozen.Unlock()
	stop()
	expectUpTo(10)
	e.drained(topic)
	if letters := e.deadLetters(topic, "g"); len(letters) != 0 {
		e.Errorf("the old owner wrote %+v", letters)
	}
}

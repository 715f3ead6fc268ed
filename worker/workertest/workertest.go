// Package workertest helps to test publishers and handlers against a real
// broker that runs inside the test.
package workertest

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/weir/weir/weirtest"
	"github.com/weir/weir/worker"
)

const patience = time.Minute

// Client returns a client of a new, empty broker. Both end with the test, and
// the client logs to it.
func Client(t testing.TB) *worker.Client {
	t.Helper()
	client, err := worker.Open(weirtest.Start(t).URL(), worker.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// Drain consumes the topic until the group has acknowledged or dead-lettered
// every message, and returns its dead letters. It does not wait for delayed
// messages. Unless config has a Backoff, retries come at once. After a minute it
// fails the test.
func Drain[T any](t testing.TB, client *worker.Client, topic worker.Topic[T], config worker.Config, handler worker.Handler[T]) []worker.DeadLetter {
	t.Helper()
	if config.Backoff == nil {
		config.Backoff = func(int) time.Duration { return 0 }
	}
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	idle := make(chan bool, 1)
	go func() {
		defer stop()
		idle <- awaitIdle(ctx, client, topic, config.Group)
	}()
	err := topic.Consume(ctx, client, config, handler)
	stop()
	if drained := <-idle; err == nil && !drained {
		t.Fatalf("group %q still has work on topic %q after %v", config.Group, topic.Name, patience)
	}
	check(t, err)
	var letters []worker.DeadLetter
	for letter, err := range topic.DeadLetters(t.Context(), client, config.Group) {
		check(t, err)
		letters = append(letters, letter)
	}
	return letters
}

func awaitIdle[T any](ctx context.Context, client *worker.Client, topic worker.Topic[T], group string) bool {
	for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
		if backlog, err := topic.Backlog(ctx, client, group); err == nil && backlog.Unread+backlog.Pending == 0 {
			return true
		}
	}
	return false
}

// Published returns the values in the topic, partition by partition, oldest first.
func Published[T any](t testing.TB, client *worker.Client, topic worker.Topic[T]) []T {
	t.Helper()
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	var values []T
	for _, stream := range topic.Streams() {
		partition := worker.Topic[T]{Name: stream, Codec: topic.Codec}
		// For a group that does not exist, every entry is unread.
		backlog, err := partition.Backlog(ctx, client, "")
		check(t, err)
		if backlog.Unread == 0 {
			continue
		}
		for event, err := range partition.Follow(ctx, client, worker.FromStart) {
			check(t, err)
			values = append(values, event.Value)
			if backlog.Unread--; backlog.Unread == 0 {
				break
			}
		}
		check(t, ctx.Err())
	}
	return values
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

//go:build integration

package worker_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/worker"
)

func TestIntegrationRedis(t *testing.T) {
	t.Parallel()
	runSuite(t, testenv.Redis(t).URL(), anyServer, singleServer)
}

func TestIntegrationValkey(t *testing.T) {
	t.Parallel()
	runSuite(t, testenv.Valkey(t).URL(), anyServer, singleServer)
}

func TestIntegrationRESP2(t *testing.T) {
	t.Parallel()
	runSuite(t, testenv.Redis(t).URL()+"?protocol=2", anyServer)
}

func TestIntegrationCluster(t *testing.T) {
	t.Parallel()
	cluster := testenv.ValkeyCluster(t)
	runSuite(t, cluster.URL(), anyServer)
	t.Run("BraceInName", func(t *testing.T) {
		_, err := worker.Topic[int]{Name: "a}b"}.Publish(t.Context(), open(t, cluster.URL()), 1)
		wantError(t, err, "hash tag")
	})
	t.Run("SlotMigration", func(t *testing.T) {
		e := newEnv(t, cluster.URL())
		rideOut(e, func(stream string, feed func()) {
			before, _ := cluster.Shard(stream)
			// A publish waits while its slot is split, so feed cannot be called in between.
			fed := make(chan struct{})
			go func() {
				defer close(fed)
				feed()
			}()
			cluster.MigrateSlot(stream, func() { time.Sleep(50 * time.Millisecond) })
			<-fed
			if after, _ := cluster.Shard(stream); after == before {
				t.Error("the slot did not move")
			}
		})
	})
	t.Run("Failover", func(t *testing.T) {
		e := newEnv(t, cluster.URL())
		rideOut(e, func(stream string, _ func()) {
			primary, _ := cluster.Shard(stream)
			cluster.FailOver(primary)
		})
	})
}

func TestIntegrationSentinel(t *testing.T) {
	t.Parallel()
	sentinel := testenv.ValkeySentinel(t)
	rideOut(newEnv(t, sentinel.URL()), func(string, func()) {
		sentinel.Primary.AwaitReplica()
		sentinel.Primary.Kill()
	})
}

// rideOut disturbs one stream's server while two workers are busy with it.
func rideOut(e *env, disturb func(stream string, feed func())) {
	const batch = 3000
	topic := worker.Topic[int]{Name: e.name, Partitions: 4}
	published := 0
	feed := func() {
		var records []worker.Record
		for range batch {
			record, _ := topic.Record(published, worker.Key(keyOf(published)), worker.IdempotencyKey(strconv.Itoa(published)))
			records, published = append(records, record), published+1
		}
		if _, err := e.client.PublishBatch(e.Context(), records); err != nil {
			e.Error(err)
		}
	}
	l := &ledger{t: e, replays: true}
	var disturbed atomic.Bool
	for range 2 {
		consume(e, open(e, e.url), topic, worker.Config{Lease: 2 * shortLease, Concurrency: 2}, func(ctx context.Context, m *message) error {
			if !disturbed.Load() {
				time.Sleep(10 * time.Millisecond) // so that work is left when the moment comes
			}
			return l.handle(ctx, m)
		})
	}
	feed()
	l.reached(batch / 100)
	disturb(topic.Streams()[0], feed)
	disturbed.Store(true)
	feed()
	l.reached(published)
	e.drained(topic)
}

// Retention can free memory only behind the workers, so they must go on.
func TestIntegrationOutOfMemory(t *testing.T) {
	t.Parallel()
	e := newEnv(t, testenv.Redis(t).URL())
	topic := worker.Topic[int]{Name: e.name, Partitions: 1}
	e.do("XGROUP CREATE", e.name, "g", "0", "MKSTREAM")
	e.publishRange(topic, 0, 200, keyOf)
	e.do("CONFIG SET", "maxmemory", "1")
	_, err := topic.Publish(t.Context(), e.client, 0)
	wantError(t, err, "OOM")
	l := &ledger{t: e}
	consume(e, e.client, topic, worker.Config{}, l.handle)
	l.reached(200)
	e.drained(topic)
}

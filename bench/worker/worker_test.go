//go:build integration

// Package worker_test compares package worker with other Go consumers of Redis Streams:
//
//	go test -tags integration ./bench/worker -bench . -benchtime 5x
//
// Each round runs every contender in turn on one server, on a fresh stream. All
// decode the same JSON and acknowledge every entry. The figures are medians.
package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/worker"
)

const stream, group = "orders", "billing"

type order struct {
	ID   int    `json:"id"`
	Note string `json:"note"`
}

// trial is one contender's turn.
type trial struct {
	*testing.B
	url      string
	redis    *redis.Client
	messages int
	note     string
	sum      atomic.Int64 // of the IDs handled
}

type contender struct {
	name string
	// fewer divides the number of messages, for a contender that would take too long.
	fewer int
	// run does the work, and returns how long it took.
	run func(*trial) time.Duration
}

func BenchmarkConsume(b *testing.B) {
	contenders := []contender{
		{"worker", 1, consumeWithWorker(0)},
		{"worker-ordered", 1, consumeWithWorker(1)},
		{"loop-1x100", 1, consumeWithLoops(1, 100)},
		{"loop-1x1000", 1, consumeWithLoops(1, 1000)},
		{"loop-4x250", 1, consumeWithLoops(4, 250)},
		{"watermill-1", 20, consumeWithWatermill(1)},
		{"watermill-16", 20, consumeWithWatermill(16)},
	}
	b.Run("100B", func(b *testing.B) { compare(b, testenv.Redis(b), 200_000, 100, contenders) })
	b.Run("4KiB", func(b *testing.B) { compare(b, testenv.Redis(b), 20_000, 4096, contenders) })
	b.Run("100B-on-Weir", func(b *testing.B) { compare(b, testenv.Weir(b), 200_000, 100, contenders[:5]) })
}

func BenchmarkPublish(b *testing.B) {
	compare(b, testenv.Redis(b), 200_000, 100, []contender{
		{"worker-batch", 1, publishBatches},
		{"loop-pipeline", 1, func(t *trial) time.Duration { return timed(func() { t.fill(plainFields) }) }},
		{"watermill-batch", 20, publishWithWatermill},
	})
}

func compare(b *testing.B, server *testenv.Server, messages, noteBytes int, contenders []contender) {
	client := redis.NewClient(&redis.Options{Addr: server.Addr(), PoolSize: 64})
	defer client.Close()
	rates := make([][]float64, len(contenders))
	for b.Loop() {
		for i, c := range contenders {
			t := &trial{B: b, url: server.URL(), redis: client, messages: messages / c.fewer, note: strings.Repeat("x", noteBytes)}
			t.check(client.FlushAll(b.Context()).Err())
			rates[i] = append(rates[i], float64(t.messages)/c.run(t).Seconds())
			if n := client.XLen(b.Context(), stream).Val(); n != int64(t.messages) {
				b.Fatalf("%s: %d entries, want %d", c.name, n, t.messages)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, c := range contenders {
		slices.Sort(rates[i])
		b.ReportMetric(rates[i][len(rates[i])/2], c.name+"/s")
	}
}

func (t *trial) check(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}

func (t *trial) payload(id int) []byte {
	data, err := json.Marshal(order{id, t.note})
	t.check(err)
	return data
}

func plainFields(_ int, payload []byte) any { return []any{"payload", payload} }

func (t *trial) fill(fields func(id int, payload []byte) any) {
	pipe := t.redis.Pipeline()
	for id := 1; id <= t.messages; id++ {
		pipe.XAdd(t.Context(), &redis.XAddArgs{Stream: stream, Values: fields(id, t.payload(id))})
		if id%1000 == 0 || id == t.messages {
			_, err := pipe.Exec(t.Context())
			t.check(err)
		}
	}
}

func (t *trial) handle(payload []byte) {
	var o order
	t.check(json.Unmarshal(payload, &o))
	t.sum.Add(int64(o.ID))
}

// consume times copies of run until every entry is handled and acknowledged.
func (t *trial) consume(copies int, run func(ctx context.Context, name string)) time.Duration {
	t.check(t.redis.XGroupCreate(t.Context(), stream, group, "0").Err())
	ctx, stop := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	want := int64(t.messages) * int64(t.messages+1) / 2
	took := timed(func() {
		for i := range copies {
			wg.Go(func() { run(ctx, strconv.Itoa(i)) })
		}
		for !t.Failed() && (t.sum.Load() < want || t.redis.XPending(ctx, stream, group).Val().Count > 0) {
			time.Sleep(time.Millisecond)
		}
	})
	stop()
	wg.Wait()
	if t.sum.Load() != want {
		t.Fatalf("the IDs handled add up to %d, want %d", t.sum.Load(), want)
	}
	return took
}

func (t *trial) open() *worker.Client {
	client, err := worker.Open(t.url)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// With partitions, the entries have 1000 keys.
func consumeWithWorker(partitions int) func(*trial) time.Duration {
	return func(t *trial) time.Duration {
		if partitions == 0 {
			t.fill(plainFields)
		} else {
			t.fill(func(id int, payload []byte) any { return []any{"payload", payload, "key", id % 1000} })
		}
		client := t.open()
		defer client.Close()
		topic := worker.Topic[order]{Name: stream, Partitions: partitions}
		return t.consume(1, func(ctx context.Context, _ string) {
			t.check(topic.Consume(ctx, client, worker.Config{Group: group}, func(_ context.Context, m *worker.Message[order]) error {
				t.sum.Add(int64(m.Value.ID))
				return nil
			}))
		})
	}
}

func consumeWithLoops(loops int, count int64) func(*trial) time.Duration {
	return func(t *trial) time.Duration {
		t.fill(plainFields)
		return t.consume(loops, func(ctx context.Context, name string) {
			read := &redis.XReadGroupArgs{Group: group, Consumer: name, Streams: []string{stream, ">"}, Count: count, Block: 10 * time.Millisecond}
			for ids := make([]string, 0, count); ctx.Err() == nil; ids = ids[:0] {
				streams, err := t.redis.XReadGroup(ctx, read).Result()
				if err != nil {
					if !errors.Is(err, redis.Nil) {
						t.check(err)
					}
					continue
				}
				for _, entry := range streams[0].Messages {
					t.handle([]byte(entry.Values["payload"].(string)))
					ids = append(ids, entry.ID)
				}
				t.check(t.redis.XAck(ctx, stream, group, ids...).Err())
			}
		})
	}
}

func consumeWithWatermill(subscribers int) func(*trial) time.Duration {
	return func(t *trial) time.Duration {
		t.fill(func(id int, payload []byte) any {
			fields, err := redisstream.DefaultMarshallerUnmarshaller{}.Marshal(stream, message.NewMessage(strconv.Itoa(id), payload))
			t.check(err)
			return fields
		})
		return t.consume(subscribers, func(ctx context.Context, name string) {
			// A subscriber closes the client that it is given.
			config := redisstream.SubscriberConfig{Client: redis.NewClient(&redis.Options{Addr: t.redis.Options().Addr}), ConsumerGroup: group, Consumer: name}
			subscriber, err := redisstream.NewSubscriber(config, watermill.NopLogger{})
			if t.check(err); err != nil {
				return
			}
			defer subscriber.Close()
			messages, err := subscriber.Subscribe(ctx, stream)
			if t.check(err); err != nil {
				return
			}
			for m := range messages {
				t.handle(m.Payload)
				m.Ack()
			}
		})
	}
}

func publishBatches(t *trial) time.Duration {
	client, topic := t.open(), worker.Topic[order]{Name: stream}
	defer client.Close()
	return timed(func() {
		var records []worker.Record
		for id := 1; id <= t.messages; id++ {
			record, err := topic.Record(order{id, t.note})
			t.check(err)
			if records = append(records, record); id%1000 == 0 {
				_, err = client.PublishBatch(t.Context(), records)
				t.check(err)
				records = records[:0]
			}
		}
	})
}

func publishWithWatermill(t *trial) time.Duration {
	publisher, err := redisstream.NewPublisher(redisstream.PublisherConfig{Client: t.redis}, watermill.NopLogger{})
	if err != nil {
		t.Fatal(err)
	}
	return timed(func() {
		var messages []*message.Message
		for id := 1; id <= t.messages; id++ {
			if messages = append(messages, message.NewMessage(strconv.Itoa(id), t.payload(id))); id%1000 == 0 {
				t.check(publisher.Publish(stream, messages...))
				messages = messages[:0]
			}
		}
	})
}

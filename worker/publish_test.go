package worker_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/worker"
)

func testRoundTrip(e *env) {
	id := e.publish(e.topic(), 7, worker.Key("k"), worker.Header("tenant", "acme"))
	got := receive(e, e.collect(e.topic(), worker.Config{}))
	want := &worker.Message[int]{Value: 7, Delivery: worker.Delivery{
		Topic: e.name, Stream: e.name, Group: "g", ID: id, Key: "k", Attempt: 1,
		Fields: worker.Fields{{Name: "payload", Value: "7"}, {Name: "tenant", Value: "acme"}, {Name: "key", Value: "k"}},
	}}
	if !reflect.DeepEqual(got, want) {
		e.Errorf("got %+v, want %+v", got, want)
	}
	e.drained(e.topic())
}

func testArbitraryFields(e *env) {
	e.do("XADD", e.name, "*", "user", "u1", "a", "\x00\xff", "a", "")
	messages := make(chan *worker.Message[worker.Fields], 1)
	consume(e, e.client, worker.Topic[worker.Fields]{Name: e.name, KeyField: "user", Partitions: 1}, worker.Config{},
		func(_ context.Context, m *worker.Message[worker.Fields]) error {
			messages <- m
			return nil
		})
	if m := receive(e, messages); m.Key != "u1" || !slices.Equal(m.Value, worker.Fields{{Name: "user", Value: "u1"}, {Name: "a", Value: "\x00\xff"}, {Name: "a", Value: ""}}) {
		e.Errorf("got %+v", m)
	}
}

func testBatchReceipts(e *env) {
	broken := worker.Topic[int]{Name: e.name + "-string"}
	e.do("SET", broken.Name, "x")
	var records []worker.Record
	for n := range 1200 {
		topic := e.topic()
		if n == 3 {
			topic = broken
		}
		record, err := topic.Record(n)
		must(e, err)
		records = append(records, record)
	}
	receipts, err := e.client.PublishBatch(e.Context(), records)
	wantError(e, err, "WRONGTYPE")
	if errors.Is(err, worker.ErrOutcomeUnknown) || receipts[3].Err == nil {
		e.Errorf("a refusal was reported as %+v", receipts[3])
	}
	n := 0
	for event, err := range e.topic().Follow(e.Context(), e.client, worker.FromStart) {
		must(e, err)
		if n == 3 {
			n++
		}
		if event.Value != n || receipts[n] != (worker.Receipt{ID: event.ID}) {
			e.Fatalf("entry %+v, where record %d has receipt %+v", event, n, receipts[n])
		}
		if n++; n == len(records) {
			break
		}
	}
}

func testIdempotencyKey(e *env) {
	topic := worker.Topic[int]{Name: e.name, Partitions: 8}
	first := e.publish(topic, 1, worker.IdempotencyKey("a"))
	record, err := topic.Record(2, worker.IdempotencyKey("a"))
	must(e, err)
	receipts, err := e.client.PublishBatch(e.Context(), []worker.Record{record})
	must(e, err)
	if want := (worker.Receipt{ID: first, Duplicate: true}); receipts[0] != want || e.backlog(topic, "g").Unread != 1 {
		e.Errorf("got %+v and %+v, want %+v and one entry", receipts[0], e.backlog(topic, "g"), want)
	}

	brief := worker.Topic[int]{Name: e.name + "-brief", DedupWindow: time.Second}
	first = e.publish(brief, 1, worker.IdempotencyKey("a"))
	eventually(e, "the key is forgotten", func() bool { return e.publish(brief, 1, worker.IdempotencyKey("a")) != first })
}

func testDelay(e *env) {
	due := time.Now().Add(300 * time.Millisecond)
	for n := range 3 {
		e.publish(e.topic(), n, worker.At(due), worker.Key("k"), worker.Header("odd", "3:\x00\xff"), worker.Header("", ""))
	}
	e.publish(e.topic(), 9, worker.Delay(time.Hour), worker.IdempotencyKey("later"))
	e.publish(e.topic(), 9, worker.Delay(time.Hour), worker.IdempotencyKey("later"))
	e.do("ZADD", e.beside("delayed"), "0", "not a member")
	messages := e.collect(e.topic(), worker.Config{})
	for n := range 3 {
		if m := receive(e, messages); m.Value != n || m.Fields.Get("odd") != "3:\x00\xff" || time.Now().Before(due) {
			e.Errorf("got %+v, %v before it was due", m, time.Until(due))
		}
	}
	eventually(e, "one message is left", func() bool { return e.backlog(e.topic(), "g") == worker.Backlog{Delayed: 1} })
	if letters := e.deadLetters(e.topic(), "g"); len(letters) != 1 {
		e.Errorf("the malformed member gave the dead letters %+v", letters)
	}
}

func testRetention(e *env) {
	for _, topic := range []worker.Topic[int]{{Name: e.name + "-len", MaxLen: 10}, {Name: e.name + "-age", MaxAge: time.Millisecond}} {
		e.do("XGROUP CREATE", topic.Name, "slow", "0", "MKSTREAM")
		e.do("XGROUP CREATE", topic.Name, "stuck", "0")
		var ids []string
		for n := 1; n <= 1000; n++ {
			ids = append(ids, strconv.Itoa(n)+"-0")
			e.do("XADD", topic.Name, ids[n-1], "payload", "0")
		}
		// A new client trims with its first publish.
		trimmedTo := func() int {
			_, err := topic.Publish(e.Context(), open(e, e.url), 0)
			must(e, err)
			return 1001 - e.count("XRANGE", topic.Name, "-", "1000")
		}
		e.do("XGROUP SETID", topic.Name, "slow", "750")
		e.do("XGROUP SETID", topic.Name, "stuck", "1000")
		e.do("XCLAIM", topic.Name, "stuck", "c", "0", "350-0", "FORCE")
		if first := trimmedTo(); first <= 1 || first > 350 {
			e.Errorf("%s starts at %d, with 350 pending", topic.Name, first)
		}
		e.do("XACK", topic.Name, "stuck", "350-0")
		if first := trimmedTo(); first <= 350 || first > 751 {
			e.Errorf("%s starts at %d, with 751 unread", topic.Name, first)
		}
		e.do("XGROUP SETID", topic.Name, "slow", "$")
		if first := trimmedTo(); first <= 751 || e.count("XLEN", topic.Name) < int(topic.MaxLen) {
			e.Errorf("%s starts at %d, with nothing needed", topic.Name, first)
		}
	}
}

func testPartitionMismatch(e *env) {
	e.publish(worker.Topic[int]{Name: e.name, Partitions: 4}, 1)
	for _, n := range []int{0, 8} {
		topic := worker.Topic[int]{Name: e.name, Partitions: n}
		_, err := topic.Publish(e.Context(), e.client, 1)
		wantError(e, err, "wrong number of partitions")
		wantError(e, topic.Consume(e.Context(), e.client, worker.Config{Group: "g"}, accept), "wrong number of partitions")
	}
	e.publish(worker.Topic[int]{Name: e.name + "-one", Partitions: 1}, 1)
	_, err := worker.Topic[int]{Name: e.name + "-one", Partitions: 8}.Publish(e.Context(), e.client, 1)
	wantError(e, err, "has one stream, not 8")
	e.do("HSET", e.name+"-hash", "f", "v")
	e.publish(worker.Topic[int]{Name: e.name + "-hash", Partitions: 8}, 1)
}

func testRefusedBatchLeavesNothing(e *env) {
	now, err := e.topic().Record(1)
	must(e, err)
	later, err := e.topic().Record(2, worker.Delay(time.Hour))
	must(e, err)
	for broken, records := range map[string][]worker.Record{e.beside("delayed"): {now, later}, e.name: {later, now}} {
		e.do("SET", broken, "x")
		_, err := e.client.PublishBatch(e.Context(), records)
		wantError(e, err, "WRONGTYPE")
		e.do("DEL", broken)
		if left := e.backlog(e.topic(), "g"); left != (worker.Backlog{}) {
			e.Errorf("with %s broken, the batch left %+v", broken, left)
		}
	}
}

func testLostPublishReply(e *env) {
	link := newLink(e, e.url)
	c := open(e, link.url)
	_, err := e.topic().Publish(e.Context(), c, 0, worker.IdempotencyKey("loads the script"))
	must(e, err)

	link.dropReplyTo.Store(new("XADD"))
	if _, err := e.topic().Publish(e.Context(), c, 1); !errors.Is(err, worker.ErrOutcomeUnknown) {
		e.Errorf("got %v, want ErrOutcomeUnknown", err)
	}
	link.dropReplyTo.Store(new("once"))
	id, err := e.topic().Publish(e.Context(), c, 2, worker.IdempotencyKey("once"))
	if n := e.count("XLEN", e.name); err != nil || id == "" || n != 3 || link.dropReplyTo.Load() != nil {
		e.Errorf("got %q, %v and %d entries; want an ID and 3 entries", id, err, n)
	}
}

func TestRecordRefuses(t *testing.T) {
	type options = []worker.PublishOption
	for want, c := range map[string]struct {
		topic   worker.Topic[string]
		options options
	}{
		"no Name":           {},
		"Partitions is 257": {topic: worker.Topic[string]{Name: "t", Partitions: 257}},
		"negative":          {topic: worker.Topic[string]{Name: "t", MaxLen: -1}},
		"MaxAge is":         {topic: worker.Topic[string]{Name: "t", MaxAge: 86400}},
		"DedupWindow":       {topic: worker.Topic[string]{Name: "t", DedupWindow: 5}},
		"set twice":         {worker.Topic[string]{Name: "t"}, options{worker.Header("payload", "x")}},
		"reserved":          {worker.Topic[string]{Name: "t"}, options{worker.Header("weir.only", "x")}},
		"want 1 to 1024":    {worker.Topic[string]{Name: "t"}, slices.Repeat(options{worker.Header("h", "x")}, 1024)},
		"the limit is":      {worker.Topic[string]{Name: "t"}, options{worker.Header("h", strings.Repeat("x", 32<<20))}},
	} {
		_, err := c.topic.Record("value", c.options...)
		wantError(t, err, want)
	}
}

// Programs in other languages must be able to pick the same partition.
func TestPartitionIsCRC32(t *testing.T) {
	record, err := worker.Topic[int]{Name: "t", Partitions: 100}.Record(0, worker.Key("123456789"))
	must(t, err)
	if want := "t:" + strconv.Itoa(0xCBF43926%100); record.Stream() != want {
		t.Errorf("got %s, want %s", record.Stream(), want)
	}
}

func FuzzStoredRecord(f *testing.F) {
	f.Add("t\xff", "\x00\xfe", []byte(`{"topic":"dA==","dedup_window_ns":1000000000,"fields":[["YQ==","Yg=="]]}`))
	f.Fuzz(func(t *testing.T, name, value string, stored []byte) {
		var back worker.Record
		if back.UnmarshalBinary(stored) == nil && back.Stream() == "" {
			t.Errorf("%s gave a record with no stream", stored)
		}
		record, err := worker.Topic[int]{Name: "t" + name, Partitions: 3, MaxLen: 5}.Record(1, worker.Key(value), worker.Delay(time.Hour))
		must(t, err)
		first, err := record.MarshalBinary()
		must(t, err)
		must(t, back.UnmarshalBinary(first))
		second, err := back.MarshalBinary()
		must(t, err)
		if back.Stream() != record.Stream() || string(first) != string(second) {
			t.Errorf("%s came back as %s", first, second)
		}
	})
}

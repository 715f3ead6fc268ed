package clients

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/weirtest"
)

func goRedis(t *testing.T) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: weirtest.Start(t).Addr(), ReadTimeout: time.Minute})
	t.Cleanup(func() { client.Close() })
	return client
}

// result returns a command's value, and fails the test if it has none.
func result[T any](t *testing.T, cmd interface{ Result() (T, error) }) T {
	t.Helper()
	value, err := cmd.Result()
	if err != nil {
		t.Fatal(cmd)
	}
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func TestGoRedisStreams(t *testing.T) {
	ctx, client := t.Context(), goRedis(t)
	result(t, client.XGroupCreateMkStream(ctx, "s", "g", "$"))
	id := result(t, client.XAdd(ctx, &redis.XAddArgs{Stream: "s", MaxLen: 1000, Approx: true, Values: []string{"f", "v"}}))
	want := []redis.XMessage{{ID: id, Values: map[string]any{"f": "v"}}}

	read := &redis.XReadGroupArgs{Group: "g", Consumer: "a", Streams: []string{"s", ">"}, Block: time.Millisecond}
	equal(t, result(t, client.XReadGroup(ctx, read)), []redis.XStream{{Stream: "s", Messages: want}})
	equal(t, errors.Is(client.XReadGroup(ctx, read).Err(), redis.Nil), true)
	claimed, _ := client.XAutoClaim(ctx, &redis.XAutoClaimArgs{Stream: "s", Group: "g", Consumer: "b", Start: "0"}).Val()
	equal(t, claimed, want)

	equal(t, result(t, client.XPending(ctx, "s", "g")).Consumers, map[string]int64{"b": 1})
	equal(t, result(t, client.XInfoStream(ctx, "s")).LastEntry, want[0])
	equal(t, result(t, client.XInfoStreamFull(ctx, "s", 10)).Groups[0].Pending[0].DeliveryCount, 2)
	equal(t, result(t, client.XInfoGroups(ctx, "s"))[0].LastDeliveredID, id)
	equal(t, len(result(t, client.XInfoConsumers(ctx, "s", "g"))), 2)

	tx := client.TxPipeline()
	acked, deleted := tx.XAck(ctx, "s", "g", id), tx.XDel(ctx, "s", id)
	_, err := tx.Exec(ctx)
	equal(t, err, nil)
	equal(t, acked.Val()+deleted.Val(), 2)
}

func TestGoRedisPubSub(t *testing.T) {
	ctx, client := t.Context(), goRedis(t)
	subscription := client.PSubscribe(ctx, "news.*")
	defer subscription.Close()
	_, err := subscription.Receive(ctx)
	equal(t, err, nil)
	equal(t, subscription.Ping(ctx), nil)
	equal(t, result(t, client.Publish(ctx, "news.tech", "hello")), 1)
	equal(t, <-subscription.Channel(), &redis.Message{Pattern: "news.*", Channel: "news.tech", Payload: "hello"})
}

// go-redis parses these replies strictly, and its cluster client depends on them.
func TestGoRedisIntrospection(t *testing.T) {
	ctx, client := t.Context(), goRedis(t)
	equal(t, result(t, client.Command(ctx))["xadd"].FirstKeyPos, 1)
	equal(t, result(t, client.ClientInfo(ctx)).Resp, 3)
}

//go:build integration

package libraries

import (
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/resptest"
)

func TestIntegrationValkeyGoCache(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{broker.Addr()}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	other := resptest.Dial(t, broker.Addr())

	// The cache outlasts the test, so only an invalidation can change what is read.
	awaitCached := func(want string) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			reply := client.DoCache(t.Context(), client.B().Get().Key("k").Cache(), time.Hour)
			got, err := reply.ToString()
			if err != nil && !valkey.IsValkeyNil(err) {
				t.Fatal(err)
			}
			if got == want && reply.IsCacheHit() {
				return
			}
			if time.Now().After(deadline) {
				t.Fatalf("read %q, cached: %v; want %q from the cache", got, reply.IsCacheHit(), want)
			}
		}
	}
	awaitCached("")
	other.Expect("SET k first", "+OK")
	awaitCached("first")
	other.Expect(`EVAL "return redis.call('SET', KEYS[1], 'second')" 1 k`, "+OK")
	awaitCached("second")
	other.Expect("PEXPIRE k 1", ":1")
	awaitCached("")

	script := valkey.NewLuaScript("return redis.call('SET', KEYS[1], ARGV[1])")
	if err := script.Exec(t.Context(), client, []string{"k"}, []string{"own"}).Error(); err != nil {
		t.Fatal(err)
	}
	awaitCached("own")
	other.Expect("FLUSHALL", "+OK")
	awaitCached("")
}

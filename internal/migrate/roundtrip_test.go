//go:build integration

package migrate_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func TestIntegrationRedisToWeir(t *testing.T) {
	suite(t, testenv.Redis(t).URL(), weirtest.Start(t).URL())
}

func TestIntegrationWeirToValkey(t *testing.T) {
	suite(t, weirtest.Start(t).URL(), testenv.Valkey(t).URL())
}

// A million entries move to Weir while their stream is in use, then back.
func TestIntegrationMillionEntriesThereAndBack(t *testing.T) {
	const entries = 1_000_000
	for name, start := range map[string]func(testing.TB, ...string) *testenv.Server{"redis": testenv.Redis, "valkey": testenv.Valkey} {
		t.Run(name, func(t *testing.T) {
			old, weir, back := open(t, start(t).URL()), open(t, weirtest.Start(t).URL()), open(t, start(t).URL())
			old.repeat(entries, "XADD k:orders #-0 type shipped order #")
			old.script(`
				XGROUP CREATE k:orders billing 0
				XGROUP CREATE k:orders audit 500000
				XREADGROUP GROUP audit ann COUNT 20000 STREAMS k:orders >
				XAUTOCLAIM k:orders audit bob 0 0 COUNT 5000`)

			stop := keepBusy(old)
			_, omissions := pair{t, old, weir, "k:*"}.migrate(false)
			stop()
			if omissions != "" {
				t.Error(omissions)
			}
			if totals, _ := (pair{t, old, weir, "k:*"}).migrate(false); totals.Entries >= entries {
				t.Errorf("catching up copied %d entries", totals.Entries)
			}
			pair{t, weir, back, "k:*"}.migrate(false)

			want := old.state("k:*")
			for name, s := range map[string]side{"Weir": weir, "the way back": back} {
				if got := s.state("k:*"); got != want {
					t.Errorf("%s has:\n%swant:\n%s", name, got, want)
				}
			}
			lag := func(s side) int64 { return must(s.Client.Group(t.Context(), "k:orders", "billing")).Lag }
			if lag(weir) != lag(old) || lag(back) != lag(old) {
				t.Errorf("lag went from %d to %d to %d", lag(old), lag(weir), lag(back))
			}
		})
	}
}

// keepBusy adds, reads and acknowledges entries until it is stopped.
func keepBusy(s side) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for i := 0; i == 0 || ctx.Err() == nil; i++ {
			must(s.Client.Add(s.t.Context(), "k:orders", admin.Fields{{Name: "live", Value: "1"}}))
			read := must(s.do("XREADGROUP", "GROUP", "billing", fmt.Sprint("c", i%3), "COUNT", "2", "STREAMS", "k:orders", ">").AsXRead())
			s.do("XACK", "k:orders", "billing", read["k:orders"][0].ID)
			time.Sleep(time.Millisecond)
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

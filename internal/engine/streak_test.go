package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

func TestWatchSeesEachCommandOfAStreak(t *testing.T) {
	w := enginetest.NewWorld(t, 1)
	w.MustStart(memfs.New())
	watcher, other := w.Connect(), w.Connect()
	other.Expect("SET k 1", "+OK")
	other.Expect("MOVE k 1", ":1")
	watcher.Expect("WATCH k", "+OK")
	other.SendRaw("SWAPDB 0 1\r\nSWAPDB 0 1\r\n")
	watcher.Expect("MULTI", "+OK")
	if reply := watcher.Do("EXEC"); reply.Kind == resptest.Array {
		t.Errorf("the transaction ran: %s", reply)
	}
}

// A fast command that takes long is alone, or has a large request, or is Lengthy.
func TestSlowlogNamesTheSlowCommandOfAStreak(t *testing.T) {
	small := func(name string) string { return strings.Repeat(resptest.Encode(name, "quick", "m"), 20) }
	for _, input := range []string{
		resptest.Encode("SREM", "slow", "m"),
		small("SREM") + resptest.Encode("SREM", "slow", "m"),
		resptest.Encode("SREM", "slow", "m") + small("SREM"),
		small("SREM") + resptest.Encode("SREM", "slow", strings.Repeat("m", 5000)) + small("SREM"),
		small("APPEND") + resptest.Encode("APPEND", "slow", "m") + small("APPEND"),
	} {
		w := enginetest.NewWorld(t, 1)
		o := w.Options(memfs.New(), "slowlog-log-slower-than", "1000", "checkpoint-size", "1mb")
		o.Now = nil // commands are timed by the real clock
		o.Table = enginetest.Table(func(handler func(*engine.Call) error) func(*engine.Call) error {
			return func(c *engine.Call) error {
				if len(c.Args) > 1 && string(c.Args[1]) == "slow" {
					time.Sleep(1100 * time.Microsecond)
				}
				return handler(c)
			}
		})
		if err := w.Start(o); err != nil {
			t.Fatal(err)
		}
		w.Connect().SendRaw(input)
		w.Settle()
		if log := w.Connect().Do("SLOWLOG", "GET", "-1").String(); !strings.Contains(log, " slow ") {
			t.Errorf("after %.200q the log has %.500s", input, log)
		}
		if err := w.Engine.Close(); err != nil {
			t.Fatal(err)
		}
	}
}

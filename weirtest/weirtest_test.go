package weirtest_test

import (
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/weirtest"
)

func TestEachBrokerHasItsOwnSettingsAndData(t *testing.T) {
	locked := resptest.Dial(t, weirtest.Start(t, "requirepass", "secret").Addr())
	locked.Expect("XADD s 1 f v", "-NOAUTH Authentication required.")
	locked.Expect("AUTH secret", "+OK")
	locked.Expect("XADD s 1 f v", "1-0")
	resptest.Dial(t, weirtest.Start(t).Addr()).Expect("DBSIZE", ":0")
}

func TestTheBrokerEndsWithItsTest(t *testing.T) {
	var b *weir.Broker
	t.Run("user", func(t *testing.T) { b = weirtest.Start(t) })
	select {
	case <-b.Done():
	default:
		t.Error("the broker outlived its test")
	}
}

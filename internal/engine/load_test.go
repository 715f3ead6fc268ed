package engine_test

import (
	"testing"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

func TestLargeValuesKeepTheirPlaceInAReply(t *testing.T) {
	w := enginetest.NewWorld(t, 1)
	w.MustStart(memfs.New())
	c, a, b := w.Connect(), noise(w, 200_000), noise(w, 300_000)
	c.Do("XADD", "s", "1", "a", a, "small", "x", "b", b)
	c.SendRaw(resptest.Encode("CLIENT", "REPLY", "SKIP") + resptest.Encode("XRANGE", "s", "-", "+") +
		"MULTI\r\nXREAD STREAMS s s 0 0\r\nXLEN s\r\n")
	c.Send("EXEC")
	w.Settle()
	var reply resptest.Value
	for range 4 {
		reply, _ = c.Receive()
	}
	if len(reply.Items) != 2 || len(reply.Items[0].Items) != 2 || reply.Items[1].String() != ":1" {
		t.Fatalf("got %.200s", reply)
	}
	for _, s := range reply.Items[0].Items {
		if f := s.Items[1].Items[0].Items[1]; f.Field("a").Text != a || f.Field("small").Text != "x" || f.Field("b").Text != b {
			t.Error("the entry differs")
		}
	}
}

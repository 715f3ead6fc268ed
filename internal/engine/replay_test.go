package engine_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs"
)

// The directory is a real one, so that read-ahead goes past the page cache.
func TestReadersInStepGetAColdStreamWhole(t *testing.T) {
	const entries, batch = 3000, 100
	dir, err := vfs.OpenDir(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer dir.Close()
	w := enginetest.NewWorld(t, 1)
	w.MustStart(dir, "disk-reserve", "0")
	c := w.Connect()
	var input strings.Builder
	values := make([]string, entries)
	for i := range values {
		values[i] = noise(w, 1000)
		input.WriteString(resptest.Encode("XADD", "s", strconv.Itoa(i+1), "f", values[i]))
	}
	c.SendRaw(input.String())
	w.Settle()
	w.Connect().Expect("SAVE", "+OK")
	if err := w.Engine.Close(); err != nil {
		t.Fatal(err)
	}

	w.MustStart(dir, "disk-reserve", "0")
	defer w.Engine.Close()
	w.Advance(time.Second)
	c = w.Connect()
	for from := 0; from < entries; from += batch {
		for range 3 {
			c.Send("XREAD", "COUNT", strconv.Itoa(batch), "STREAMS", "s", strconv.Itoa(from))
			reply, ready := c.Receive()
			if w.Settle(); !ready && from > 0 {
				t.Fatalf("the entries after %d were not read ahead", from)
			} else if !ready {
				reply, _ = c.Receive()
			}
			got := reply.Items[0].Items[1].Items
			for i, want := range values[from : from+batch] {
				if got[i].Items[1].Field("f").Text != want {
					t.Fatalf("entry %d differs", from+i+1)
				}
			}
		}
	}
}

package engine_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs/memfs"
)

// outlined returns a stream on disk whose blocks have all been read once, and are not cached.
func outlined(t *testing.T, value func(*enginetest.World) string) (w *enginetest.World, dir *memfs.FS, values []string) {
	w, dir = enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir, "cache-size", "60kb", "checkpoint-size", "1mb")
	var input strings.Builder
	for i := range 1500 {
		values = append(values, value(w))
		input.WriteString(resptest.Encode("XADD", "s", strconv.Itoa(i+1), "f", values[i]))
	}
	w.Connect().SendRaw(input.String())
	w.Settle()
	c := w.Connect()
	c.Expect("SAVE", "+OK")
	for id := 5; id < len(values); id += 50 {
		c.Do("XRANGE", "s", strconv.Itoa(id), strconv.Itoa(id))
	}
	return w, dir, values
}

func TestScatteredReadsOfAColdStreamSeldomWait(t *testing.T) {
	w, _, values := outlined(t, func(w *enginetest.World) string { return noise(w, 100) })
	c, waited := w.Connect(), 0
	for _, i := range w.Random.Perm(len(values)) {
		c.Send("XRANGE", "s", strconv.Itoa(i+1), "+", "COUNT", "3")
		reply, ready := c.Receive()
		if w.Settle(); !ready {
			reply, _ = c.Receive()
			waited++
		}
		for n, want := range values[i:min(i+3, len(values))] {
			if e := reply.Items[n]; e.Items[0].Text != strconv.Itoa(i+n+1)+"-0" || e.Items[1].Field("f").Text != want {
				t.Fatalf("entry %d differs", i+n+1)
			}
		}
	}
	// The file system has a quarter of its pages out of memory.
	if waited == 0 || waited > len(values)/2 {
		t.Errorf("%d of %d reads waited for the disk", waited, len(values))
	}
}

func TestScatteredDeletesReadNoBlockAgain(t *testing.T) {
	w, dir, values := outlined(t, func(w *enginetest.World) string { return strings.Repeat(noise(w, 1), 100) })
	dir.Before = func(op memfs.Op, name string) error {
		if op == memfs.Read {
			t.Errorf("%s was read", name)
		}
		return nil
	}
	c := w.Connect()
	for _, i := range w.Random.Perm(len(values))[:200] {
		c.Expect("XDEL s "+strconv.Itoa(i+1)+"-1 "+strconv.Itoa(i+1), ":1")
	}
}

func TestDamageThatComesAfterAnOutlineIsReported(t *testing.T) {
	w, dir, values := outlined(t, func(w *enginetest.World) string { return noise(w, 100) })
	name := format.Segment.Name(1)
	f, err := dir.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	c := w.Connect()
	c.Expect("XRANGE s 10 10", "[?]")
	if _, err := f.WriteAt([]byte{^values[9][0]}, int64(strings.Index(string(dir.Files()[name]), values[9]))); err != nil {
		t.Fatal(err)
	}
	c.Expect("XRANGE s 10 10", "/"+name+" is damaged at offset/")
}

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

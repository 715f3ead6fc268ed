package engine_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

// withLargeStream starts a server whose stream s has an entry for each of so many megabytes.
func withLargeStream(t *testing.T, dir *memfs.FS, megabytes int) (*enginetest.World, *enginetest.Client) {
	w := enginetest.NewWorld(t, 1)
	w.MustStart(dir)
	c, value := w.Connect(), noise(w, 1<<20)
	for i := range megabytes {
		c.Do("XADD", "s", strconv.Itoa(i+1), "f", value)
	}
	return w, c
}

func stuckOn(w *enginetest.World, line string) *enginetest.Client {
	c := w.Connect()
	c.SetStuck(true)
	c.Send(strings.Fields(line)...)
	w.Settle()
	return c
}

func TestAnUnreadRangeHoldsAndCountsJustItsOwnPages(t *testing.T) {
	w, _ := withLargeStream(t, memfs.New(), 12)
	reader := stuckOn(w, "XRANGE s 4 7")
	if megabytes := reader.OutputBytes() >> 20; megabytes != 4+1+1 { // the pages, a copy of one, and what any source counts as
		t.Errorf("it counts as %d MiB", megabytes)
	}
	reader.SetStuck(false)
	if reply, _ := reader.Receive(); len(reply.Items) != 4 || reply.Items[0].Items[0].Text != "4-0" {
		t.Errorf("it has %d entries, or the wrong ones", len(reply.Items))
	}
}

func TestAStuckReaderCannotKeepTheDiskFull(t *testing.T) {
	for _, read := range []string{"XRANGE s - +", "XREAD STREAMS s 0"} {
		dir := memfs.New()
		w, c := withLargeStream(t, dir, 4)
		c.Expect("SAVE", "+OK")
		reader, small := stuckOn(w, read), stuckOn(w, "XLEN s")
		c.Expect("DEL s", ":1")
		c.Expect("SAVE", "+OK")
		if rest(w); reader.Ended() {
			t.Fatal("it was closed while nothing was short")
		}
		c.Expect("CONFIG SET max-disk "+strconv.FormatInt(dir.UsedBytes()-1<<20, 10), "+OK")
		if got := c.Do("XADD", "t", "*", "f", "v"); !strings.HasPrefix(got.Text, "DISKFULL") {
			t.Fatalf("a write got %s", got)
		}
		if rest(w); !reader.Ended() || small.Ended() {
			t.Fatalf("the reader was closed: %v; one that held nothing: %v", reader.Ended(), small.Ended())
		}
		c.Expect("XADD t 1 f v", "1-0")
	}
}

func TestStuckClientsDoNotHoldUpAnothersPipelineForLong(t *testing.T) {
	for _, read := range []string{"XRANGE s - +", "XRANGE s 1 1"} {
		w, _ := withLargeStream(t, memfs.New(), 16)
		var stuck []*enginetest.Client
		for held := int64(0); held < 512<<20; held += stuck[len(stuck)-1].OutputBytes() {
			stuck = append(stuck, stuckOn(w, read))
		}
		writer := w.Connect()
		writer.SetStuck(true) // it reads once it has written everything
		writer.SendRaw(strings.Repeat(resptest.Encode("ECHO", strings.Repeat("x", 1000)), 500))
		for second := range 8 {
			if w.Advance(time.Second); second == 3 && (stuck[0].Ended() || writer.InputBytes() == 0) {
				t.Fatal("a client was closed at once, or the pipeline never paused")
			}
		}
		if !stuck[0].Ended() || stuck[len(stuck)-1].Ended() {
			t.Fatal("none was closed, or more than had to be")
		}
		if writer.Ended() || writer.InputBytes() > 0 {
			t.Fatalf("the pipeline was closed, or has %d bytes left to run", writer.InputBytes())
		}
	}
}

func TestSlowSubscribersAreLeftToTheirOwnLimit(t *testing.T) {
	w, c := withLargeStream(t, memfs.New(), 0)
	var subscribers []*enginetest.Client
	for range 80 {
		subscribers = append(subscribers, stuckOn(w, "SUBSCRIBE news"))
	}
	c.Do("PUBLISH", "news", noise(w, 7<<20))
	writer := w.Connect()
	writer.SetStuck(true)
	writer.SendRaw(strings.Repeat(resptest.Encode("ECHO", strings.Repeat("x", 1000)), 500))
	if w.Advance(time.Second); writer.InputBytes() > 0 {
		t.Error("they hold up a pipeline")
	}
	if rest(w); slices.ContainsFunc(subscribers, (*enginetest.Client).Ended) {
		t.Error("one was closed")
	}
}

func TestAHugeColdCommandReadsEachBlockOnce(t *testing.T) {
	const megabytes = 140 // more than may be fetched for it
	w := enginetest.NewWorld(t, 1)
	w.MustStart(memfs.New(), "cache-size", "64kb")
	c, value := w.Connect(), noise(w, 1<<20)
	args := []string{"XREAD", "STREAMS"}
	for i := range megabytes {
		args = append(args, strconv.Itoa(i))
		c.Do("XADD", strconv.Itoa(i), "1", "f", value)
	}
	c.Expect("SAVE", "+OK")
	c.SetStuck(true)
	c.SendRaw(resptest.Encode(append(args, strings.Fields(strings.Repeat("0 ", megabytes))...)...))
	w.Settle()
	w.Connect().Expect("INFO", `/block_reads:`+strconv.Itoa(megabytes)+`\b/`)
}

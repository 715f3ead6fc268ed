package engine_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
)

// noise returns bytes that do not compress.
func noise(w *enginetest.World, size int) string {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(w.Random.Uint32())
	}
	return string(b)
}

// rest lets a server that has gone quiet tidy up.
func rest(w *enginetest.World) {
	for range 8 {
		w.Advance(11 * time.Second)
	}
}

func TestAFullDiskRefusesOnlyNewDataAndRecovers(t *testing.T) {
	for cause, settings := range map[string][]string{
		"max-disk":     {"max-disk", "2mb", "disk-reserve", "0"},
		"disk-reserve": {"disk-reserve", "1mb", "checkpoint-size", "64kb"},
	} {
		t.Run(cause, func(t *testing.T) {
			w, c, dir := start(t, settings...)
			dir.SetCapacity(3 << 20)
			c.Expect("XGROUP CREATE s slow 0 MKSTREAM", "+OK")
			var reply resptest.Value
			for i := 1; reply.Kind != resptest.Error; i++ {
				reply = c.Do("XADD", "s", "MAXLEN", "~", "10", strconv.Itoa(i), "f", noise(w, 4000))
				w.Settle()
			}
			if used := dir.UsedBytes(); used < 1<<20 || used > 2<<20+100_000 || !strings.Contains(reply.Text, cause) {
				t.Fatalf("at %d bytes: %s", used, reply)
			}
			c.Expect("LPUSH other v", "/^-DISKFULL .*group 'slow' holds back the trimming of 's'/")
			c.Expect("XREADGROUP GROUP slow c COUNT 2 STREAMS s >", "[[s [? ?]]]")
			c.Expect("XACK s slow 1", ":1")
			c.Expect("XDEL s 2", ":1")
			c.Expect("XTRIM s MAXLEN 5", ":?")
			w.Advance(time.Second)
			w.Advance(time.Second)
			c.Expect("XADD s * f v", "?")
		})
	}
}

func TestACheckpointThatFindsNoRoomLosesNothing(t *testing.T) {
	w, c, dir := start(t, "disk-reserve", "0")
	value := noise(w, 100_000)
	c.Do("XADD", "s", "1", "f", value)
	dir.SetCapacity(dir.UsedBytes() + 1000)
	c.Expect("SAVE", "/no space left/")
	c.Expect("XADD s 2 f v", "/^-DISKFULL the last checkpoint failed/")
	dir.SetCapacity(1 << 30)
	w.Advance(2 * time.Second)
	c.Expect("XADD s 2 f v", "2-0")
	w.MustStart(dir.CutPower(w.Random))
	if got := w.Connect().Do("XRANGE", "s", "1", "1"); got.Items[0].Items[1].Field("f").Text != value {
		t.Fatal("the entry changed")
	}
}

func TestSpaceComesBack(t *testing.T) {
	const entries, entryBytes = 4000, 1000
	for name, remove := range map[string]func(c *enginetest.Client){
		"a deleted stream that shared its files": func(c *enginetest.Client) { c.Do("DEL", "short") },
		"a trim":                                 func(c *enginetest.Client) { c.Do("XTRIM", "short", "MAXLEN", "10") },
		"scattered deletes": func(c *enginetest.Client) {
			for i := 1; i <= entries; i++ {
				if i%20 != 0 {
					c.Do("XDEL", "short", strconv.Itoa(i))
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w, c, dir := start(t, "checkpoint-size", "192kb")
			for i := 1; i <= entries; i++ {
				if c.Do("XADD", "short", strconv.Itoa(i), "f", noise(w, entryBytes)); i%20 == 0 {
					c.Do("XADD", "long", strconv.Itoa(i), "f", noise(w, entryBytes))
				}
			}
			kept := c.Do("XRANGE", "long", "-", "+").String()
			rest(w)
			before := dir.UsedBytes()
			remove(c)
			if rest(w); before < entries*entryBytes || dir.UsedBytes() > before/4 {
				t.Errorf("%d bytes became %d", before, dir.UsedBytes())
			}
			if c.Do("XRANGE", "long", "-", "+").String() != kept {
				t.Error("the long-lived stream changed")
			}
		})
	}
}

func TestACappedStreamStaysTheSameSizeUnderLoad(t *testing.T) {
	w, c, dir := start(t, "checkpoint-size", "192kb")
	c.OnReply = func(resptest.Value) {}
	batch := strings.Repeat(resptest.Encode("XADD", "capped", "MAXLEN", "~", "1000", "*", "f", noise(w, 1000)), 50)
	for round := range 600 {
		c.SendRaw(batch + resptest.Encode("XADD", "lasting", "*", "f", "v"))
		if w.Settle(); dir.UsedBytes() > 3<<20 {
			t.Fatalf("%d bytes on disk after round %d, for 1 MB of entries", dir.UsedBytes(), round)
		}
	}
}

func TestColdBlocksAreCompressed(t *testing.T) {
	w, c, dir := start(t, "checkpoint-size", "192kb")
	raw := 0
	for i := range 5000 {
		event := fmt.Sprintf(`{"order":%d,"status":"shipped","note":%q}`, i, strings.Repeat("leave at the door ", 20))
		c.Do("XADD", "s", "*", "event", event)
		raw += len(event)
	}
	want := c.Do("XREVRANGE", "s", "+", "-").String()
	if rest(w); dir.UsedBytes() > int64(raw/4) {
		t.Errorf("%d bytes take %d on disk", raw, dir.UsedBytes())
	}
	if c.Do("XREVRANGE", "s", "+", "-").String() != want {
		t.Error("the entries changed")
	}
}

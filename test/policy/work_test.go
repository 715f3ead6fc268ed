package policy

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

func TestAnAcknowledgementWakesNoOtherGroup(t *testing.T) {
	w, runs := enginetest.NewWorld(t, 1), 0
	o := w.Options(memfs.New())
	o.Table = enginetest.Table(func(handler func(*engine.Call) error) func(*engine.Call) error {
		return func(c *engine.Call) error { runs++; return handler(c) }
	})
	if err := w.Start(o); err != nil {
		t.Fatal(err)
	}
	c := w.Connect()
	c.Expect("XADD s 1 f v", "1-0")
	for i := range 100 {
		c.Expect("XGROUP CREATE s "+strconv.Itoa(i)+" $", "+OK")
		w.Connect().Send("XREADGROUP", "GROUP", strconv.Itoa(i), "c", "BLOCK", "0", "STREAMS", "s", ">")
	}
	c.Expect("XGROUP CREATE s g 0", "+OK")
	runs = 0
	c.Expect("XREADGROUP GROUP g c STREAMS s >", "[[s [[1-0 ?]]]]")
	c.Expect("XACK s g 1", ":1")
	if runs != 2 {
		t.Errorf("two commands made %d handlers run", runs)
	}
}

// Whatever happens to two groups, a reader stays blocked only while a new read
// would find nothing.
func TestNoWakeUpIsLost(t *testing.T) {
	w, c, _ := start(t, "ACKWAIT 40 BACKOFF 3 20 ORDERBY k MAXDELIVERIES 4")
	c.Expect("XGROUP CREATE s h 0", "+OK")
	c.Expect("WEIR.GROUP SET s h MAXPENDING 2 BACKOFF 1 9", "+OK")
	pick := func(words ...string) string { return words[w.Random.IntN(len(words))] }
	change := func() string {
		g, id := pick("g", "h"), "0"
		if pending := c.Do("XPENDING", "s", g, "-", "+", "9").Items; len(pending) > 0 {
			id = pending[w.Random.IntN(len(pending))].Items[0].Text
		}
		return resptest.Encode(strings.Fields(pick(
			"XADD s * k "+pick("a", "b"), "XACK s "+g+" "+id, "XACK s "+g+" "+id, "XNACK s "+g+" "+pick("FAIL", "SILENT", "FATAL")+" IDS 1 "+id,
			"XGROUP DELCONSUMER s "+g+" c", "WEIR.REDRIVE s "+g, "WEIR.GROUP "+pick("PAUSE", "RESUME", "RESUME")+" s "+g, "XDEL s "+id,
		))...)
	}
	writer, readers := w.Connect(), map[string]*enginetest.Client{"g": w.Connect(), "h": w.Connect()}
	writer.OnReply = func(resptest.Value) {}
	for range 700 {
		if input := change() + change(); w.Random.IntN(2) == 0 {
			writer.SendRaw(input)
		} else {
			writer.SendRaw("MULTI\r\n" + input + "EXEC\r\n")
		}
		w.Advance(time.Duration(w.Random.IntN(4)) * time.Millisecond)
		for _, g := range []string{"g", "h"} {
			if readers[g].Blocked() {
				c.Expect("XREADGROUP GROUP "+g+" c STREAMS s >", "(nil-array)")
			}
			for !readers[g].Blocked() {
				readers[g].Send("XREADGROUP", "GROUP", g, "c", "COUNT", "1", "BLOCK", "0", "STREAMS", "s", ">")
				w.Settle()
			}
		}
	}
}

func TestALookAheadFromDiskKeepsItsProgress(t *testing.T) {
	w, c, dir := start(t, "ORDERBY key")
	for range 1500 {
		c.Do("XADD", "s", "*", "key", "stuck", "f", strings.Repeat("x", 4000))
	}
	c.Expect("XREADGROUP GROUP g a COUNT 1 STREAMS s >", "?")
	c.Do("XADD", "s", "*", "key", "free")
	c.Expect("SAVE", "+OK")
	w.MustStart(dir.CutPower(w.Random), "cache-size", "1mb")

	reader, seen := w.Connect(), map[string]bool{}
	reader.Send("XREADGROUP", "GROUP", "g", "b", "COUNT", "1", "STREAMS", "s", ">")
	c = w.Connect()
	c.OnReply = func(info resptest.Value) { seen[info.Field("groups").Items[0].Field("waiting").String()] = true }
	for w.RunTask() {
		c.Send("WEIR.STREAM", "INFO", "s")
	}
	if reply, _ := reader.Receive(); !strings.Contains(reply.String(), "free") || len(seen) < 5 {
		t.Errorf("got %s, with waiting counts of %v on the way", reply, seen)
	}
}

func TestLargeDeadLettersMoveInSteps(t *testing.T) {
	w, c, _ := start(t, "ACKWAIT 10 MAXDELIVERIES 1")
	for range 20 {
		c.Do("XADD", "s", "*", "f", strings.Repeat("x", 200<<10))
	}
	c.Expect("XREADGROUP GROUP g a STREAMS s >", "?")
	w.Advance(10 * time.Millisecond)
	c.Expect("XINFO GROUPS s", "[(pairs)[pending /^[1-9]/ ...]]")
	for range 4 {
		w.Advance(0)
	}
	c.Expect("XLEN s:dead", ":20")
}

func TestCopyIsNoWayIntoADeadLetterStream(t *testing.T) {
	w, admin, _ := start(t, "MAXDELIVERIES 1")
	admin.Expect("ACL SETUSER reader on nopass +@all %R~s ~mine", "+OK")
	c := w.Connect()
	c.Expect("AUTH reader any", "+OK")
	c.Expect("COPY s mine", "-NOPERM No permissions to access a key")
	admin.Expect("ACL SETUSER reader %W~s:dead", "+OK")
	c.Expect("COPY s mine", ":1")
}

func TestAReaderThatHangsUpWhileTheDiskIsReadGetsNothing(t *testing.T) {
	w, c, dir := start(t, "")
	c.Expect("XADD s 1 f v", "1-0")
	c.Expect("WEIR.GROUP PAUSE s g", "+OK")
	c.Expect("SAVE", "+OK")
	w.MustStart(dir.CutPower(w.Random))
	reader := w.Connect()
	reader.Send("XREADGROUP", "GROUP", "g", "gone", "BLOCK", "0", "STREAMS", "s", ">")
	w.Connect().Send("WEIR.GROUP", "RESUME", "s", "g")
	w.Engine.EndInput(reader.Client)
	w.Settle()
	w.Connect().Expect("XINFO GROUPS s", "[(pairs)[pending :0 lag :1 ...]]")
}

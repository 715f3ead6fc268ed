package engine_test

import (
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/resptest"
)

// With requests of 1 MiB, a reply's budget is 8 MiB: about 40 of these.
var large = strings.Repeat("x", 200<<10)

func TestAReplyCannotGrowWithoutBound(t *testing.T) {
	const asked, fit = 100, 41
	_, c, _ := start(t, "proto-max-bulk-len", "1mb")
	c.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
	c.Do("XADD", "s", "1", "f", large)
	c.Do("XREADGROUP", "GROUP", "g", "ann", "STREAMS", "s", ">")
	streams := " STREAMS" + strings.Repeat(" s", asked) + strings.Repeat(" 0", asked)
	for _, line := range []string{"XREAD" + streams, "XREADGROUP GROUP g ann" + streams, "XCLAIM s g ann 0" + strings.Repeat(" 1", asked)} {
		if got := len(c.Do(strings.Fields(line)...).Items); got != fit {
			t.Errorf("%.12s: %d items, want %d", line, got, fit)
		}
	}

	for id := 2; id <= fit+2; id++ {
		c.Do("XADD", "s", strconv.Itoa(id), "f", large)
	}
	c.Do("XREADGROUP", "GROUP", "g", "ann", "STREAMS", "s", ">")
	reply := c.Do("XAUTOCLAIM", "s", "g", "bob", "0", "0")
	if cursor, got := reply.Items[0].Text, len(reply.Items[1].Items); cursor != "42-0" || got != fit {
		t.Errorf("XAUTOCLAIM gave %d entries and the cursor %s", got, cursor)
	}
	c.Expect("XPENDING s g", "[:43 1-0 43-0 [[ann 2] [bob 41]]]")
}

func TestATransactionOverItsBudgetStillWrites(t *testing.T) {
	_, c, _ := start(t, "proto-max-bulk-len", "1mb")
	c.Do("SET", "k", large)
	c.Do("MULTI")
	for range 50 {
		c.Do("GET", "k")
	}
	c.Do("GETDEL", "k")
	c.Do("XADD", "s", "1", "f", "v")
	replies := c.Do("EXEC").Items
	for i, want := range map[int]string{40: large, 49: "was not run", 50: "was run, and its reply dropped", 51: "1-0"} {
		if !strings.HasSuffix(replies[i].Text, want) {
			t.Errorf("reply %d is %.100s, want %.40s", i, replies[i].Text, want)
		}
	}
	c.Expect("EXISTS k", ":0")
}

func TestManyMatchingPatternsCostOnlyTheOutputLimit(t *testing.T) {
	w, publisher, _ := start(t, "client-output-buffer-limit", "pubsub 1mb 0 0")
	greedy, modest := w.Connect(), w.Connect()
	for i := range 500 {
		greedy.Do("PSUBSCRIBE", "[c"+strconv.Itoa(i)+"]")
	}
	modest.Do("PSUBSCRIBE", "*")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	publisher.Do("PUBLISH", "c", large)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 20<<20 {
		t.Errorf("one message took %d bytes", used)
	}
	if !greedy.Ended() || !hasReply(modest) {
		t.Error("the greedy subscriber should be dropped, and the other served")
	}
	publisher.Expect("INFO stats", `/client_output_buffer_limit_disconnections:1\b/`)
}

func TestACapturedPublisherWaitsForTheLog(t *testing.T) {
	w, publisher, _ := start(t)
	publisher.Expect("WEIR.CAPTURE ADD c s", ":1")
	for range 50 {
		publisher.SendRaw(resptest.Encode("PUBLISH", "c", large))
	}
	if publisher.InputBytes() < 30*len(large) {
		t.Errorf("with the log stuck, only %d bytes of input wait", publisher.InputBytes())
	}
	if !answered(w.Connect(), "PUBLISH other now") {
		t.Error("a message that is not captured waited too")
	}
	w.Settle()
	w.Connect().Expect("XLEN s", ":50")
}

func TestMaxMemoryCountsWhatAStreamKeepsInMemory(t *testing.T) {
	for _, args := range [][]string{
		{"WEIR.SCHEDULE", "s", "IN", "60000", "f", large},
		{"XGROUP", "CREATECONSUMER", "s", "g", large},
		{"XADD", "s", "IDMP", "p", large, "*", "f", "v"},
	} {
		_, c, _ := start(t, "maxmemory", "100kb")
		c.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
		c.Do(args...)
		c.Expect("XGROUP CREATE s h 0", "/^-OOM/")
	}
}

func TestRedriveStopsAtMaxMemory(t *testing.T) {
	_, c, _ := start(t, "maxmemory", "500kb")
	c.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
	c.Expect("WEIR.GROUP SET s g", "+OK")
	for range 20 {
		id := c.Do("XADD", "s", "*", "f", large).Text
		c.Expect("XREADGROUP GROUP g ann STREAMS s >", "?")
		c.Expect("XNACK s g FATAL IDS 1 "+id, ":1")
	}
	c.Expect("WEIR.REDRIVE s g", ":6")
	c.Expect("WEIR.REDRIVE s g", "/^-OOM/")
	c.Expect("XREADGROUP GROUP g ann NOACK STREAMS s >", "?")
	c.Expect("WEIR.REDRIVE s g", ":6")
}

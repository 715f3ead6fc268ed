package policy

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

func start(t *testing.T, policy string) (*enginetest.World, *enginetest.Client, *memfs.FS) {
	w, dir := enginetest.NewWorld(t, 1), memfs.New()
	w.MustStart(dir)
	c := w.Connect()
	c.Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
	if policy != "" {
		c.Expect("WEIR.GROUP SET s g "+policy, "+OK")
	}
	return w, c, dir
}

// waitFor returns how long a blocked command takes to be answered.
func waitFor(w *enginetest.World, c *enginetest.Client, line string) time.Duration {
	began := w.Now
	c.Send(strings.Fields(line)...)
	for w.Settle(); w.Now.Sub(began) < time.Minute; w.Advance(time.Millisecond) {
		if _, ok := c.Receive(); ok {
			break
		}
	}
	return w.Now.Sub(began)
}

func TestBackoffDoublesWithJitterUpToItsLimit(t *testing.T) {
	w, c, _ := start(t, "ACKWAIT 50 BACKOFF 100 1000")
	c.Expect("XADD s 1 f v", "1-0")
	c.Expect("XREADGROUP GROUP g c STREAMS s >", "[[s [[1-0 [f v]]]]]")
	seen := map[time.Duration]bool{}
	for _, bounds := range [][2]time.Duration{{100, 150}, {200, 300}, {400, 600}, {666, 1000}, {666, 1000}, {666, 1000}} {
		backoff := waitFor(w, c, "XREADGROUP GROUP g c BLOCK 0 STREAMS s >")/time.Millisecond - 50
		if backoff < bounds[0] || backoff > bounds[1] || seen[backoff] {
			t.Errorf("a backoff of %d ms, want a new one from %d to %d", backoff, bounds[0], bounds[1])
		}
		seen[backoff] = true
	}
}

func TestScheduledEntryComesOnceOnTimeAcrossARestart(t *testing.T) {
	w, c, dir := start(t, "")
	c.Expect("WEIR.SCHEDULE s IN 500 f v", "?")
	w.Advance(200 * time.Millisecond)
	dir = dir.CutPower(w.Random)
	w.MustStart(dir)
	if took := waitFor(w, w.Connect(), "XREAD BLOCK 0 STREAMS s $"); took != 300*time.Millisecond {
		t.Errorf("it came after %v more", took)
	}
	w.MustStart(dir.CutPower(w.Random))
	w.Advance(time.Second)
	w.Connect().Expect("XRANGE s - +", "[[? [f v]]]")
}

func TestAgeRetentionWaitsForTheGroup(t *testing.T) {
	w, c, _ := start(t, "")
	c.Expect("WEIR.STREAM SET s MAXAGE 1000", "+OK")
	stuck, done := c.Do("XADD", "s", "*", "n", "1").Text, c.Do("XADD", "s", "*", "n", "2").Text
	w.Advance(5 * time.Second)
	c.Expect("XLEN s", ":2")
	c.Do("XADD", "s", "*", "n", "3")
	c.Do("XREADGROUP", "GROUP", "g", "c", "COUNT", "2", "STREAMS", "s", ">")
	c.Do("XREADGROUP", "GROUP", "g", "c", "NOACK", "STREAMS", "s", ">")
	c.Expect("XACK s g "+done, ":1")
	w.Advance(900 * time.Millisecond)
	c.Expect("XRANGE s - +", "[[? [n 1]] [? [n 3]]]")
	w.Advance(100 * time.Millisecond)
	c.Expect("WEIR.STREAM INFO s", "(pairs)[length :1 held-by g ...]")
	c.Expect("XACK s g "+stuck, ":1")
	w.Advance(100 * time.Millisecond)
	c.Expect("XLEN s", ":0")
}

func TestAConsumerThatWaitsIsNotIdle(t *testing.T) {
	w, c, _ := start(t, "CONSUMERTTL 100")
	c.Expect("XADD s 1 f v", "1-0")
	c.Expect("XREADGROUP GROUP g gone STREAMS s >", "[[s [[1-0 ?]]]]")
	if took := waitFor(w, c, "XREADGROUP GROUP g alive BLOCK 0 STREAMS s >"); took != 100*time.Millisecond {
		t.Errorf("the idle consumer's entry came after %v", took)
	}
	waitFor(w, c, "XREADGROUP GROUP g alive BLOCK 1000 STREAMS s >")
	c.Expect("XINFO CONSUMERS s g", "[[name alive pending :1 ...]]")
}

func TestARestartDoesNotMakeAConsumerIdle(t *testing.T) {
	w, c, dir := start(t, "CONSUMERTTL 100")
	c.Expect("XADD s 1 f v", "1-0")
	for range 4 {
		c.Do("XREADGROUP", "GROUP", "g", "polling", "STREAMS", "s", ">")
		w.Advance(60 * time.Millisecond)
	}
	w.MustStart(dir.Kill())
	if took := waitFor(w, w.Connect(), "XREADGROUP GROUP g other BLOCK 0 STREAMS s >"); took != 100*time.Millisecond {
		t.Errorf("its entry was released after %v", took)
	}
}

func TestAStuckKeyHoldsUpOnlyItself(t *testing.T) {
	behind := 200_000
	if testing.Short() {
		behind = 20_000
	}
	w, c, dir := start(t, "ORDERBY key")
	c.OnReply = func(resptest.Value) {}
	for range behind / 1000 {
		c.SendRaw(strings.Repeat(resptest.Encode("XADD", "s", "*", "key", "stuck"), 1000))
		w.Settle()
	}
	c = w.Connect()
	c.Do("XADD", "s", "*", "key", "free")
	c.Expect("SAVE", "+OK")
	first := c.Expect("XREADGROUP GROUP g a COUNT 1 STREAMS s >", "[[s [[? [key stuck]]]]]").Items[0].Items[1].Items[0].Items[0].Text
	c.Expect("XREADGROUP GROUP g b COUNT 9 STREAMS s >", "[[s [[? [key free]]]]]")
	c.Expect("XTRIM s MAXLEN ~ 0 LIMIT 0", ":0")
	c.Expect("SAVE", "+OK")

	w.MustStart(dir.CutPower(w.Random))
	c = w.Connect()
	c.Expect("XINFO GROUPS s", "[(pairs)[pending :2 lag :"+strconv.Itoa(behind-1)+" ...]]")
	c.Expect("XREADGROUP GROUP g b STREAMS s >", "(nil-array)")
	c.Expect("XACK s g "+first, ":1")
	c.Expect("XREADGROUP GROUP g b STREAMS s >", "[[s [[? [key stuck]]]]]")
}

package engine_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/enginetest"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

// Only a large database, or a large collection, has its pipelines parsed ahead.
func TestAPipelineGetsTheSameRepliesInALargeDatabase(t *testing.T) {
	requests := []string{
		resptest.Encode("INCR", "n"), resptest.Encode("GET", "key:1"), "ECHO 'a b'\r\n", "\r\n", resptest.Encode("PING"),
		resptest.Encode("BLPOP", "q", "0"), resptest.Encode("APPEND", "s", strings.Repeat("x", 9000)),
		resptest.Encode("XADD", "x", "1-*", "f", "v"), resptest.Encode("HINCRBY", "h", "f", "1"), resptest.Encode("DEL", "x", "h"),
		resptest.Encode("SADD", "set", "new"), resptest.Encode("SREM", "set", "new"), resptest.Encode("SISMEMBER", "set", "1"),
		resptest.Encode("ZINCRBY", "sorted", "1", "1"), resptest.Encode("ZSCORE", "set", "1"), resptest.Encode("MGET", "key:0", "none", "n"),
	}
	run := func(keys, members int) (replies []string) {
		w := enginetest.NewWorld(t, 1)
		w.MustStart(memfs.New(), "checkpoint-size", "256kb")
		c, other, fill := w.Connect(), w.Connect(), []string{"MSET"}
		for i := range keys {
			fill = append(fill, "key:"+strconv.Itoa(i), "v")
		}
		set, sorted := []string{"SADD", "set"}, []string{"ZADD", "sorted"}
		for i := range members {
			set, sorted = append(set, strconv.Itoa(i)), append(sorted, "0", strconv.Itoa(i))
		}
		for _, args := range [][]string{fill, set, sorted} {
			other.Do(args...)
		}
		var input string
		for range 400 {
			input += requests[w.Random.IntN(len(requests))]
		}
		for input += "*1\r\n:1\r\nPING\r\n"; !c.Ended(); w.Settle() {
			n := min(len(input), 1+w.Random.IntN(5000))
			c.SendRaw(input[:n])
			input = input[n:]
			other.Do("RPUSH", "q", "item")
		}
		for reply, ok := c.Receive(); ok; reply, ok = c.Receive() {
			replies = append(replies, reply.String())
		}
		return replies
	}
	small := run(2, 2)
	for _, large := range [][]string{run(5000, 2), run(2, 10_000)} {
		if len(small) < 300 || !strings.Contains(small[len(small)-1], "Protocol error") || !slices.Equal(small, large) {
			t.Errorf("small: %q\nlarge: %q", small, large)
		}
	}
}

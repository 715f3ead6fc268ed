package command

import (
	"slices"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resp"
)

// textField writes one pair of a map.
func textField(c *engine.Call, name, value string) {
	c.String(name)
	c.String(value)
}

// intField writes one pair of a map.
func intField[N int | int64](c *engine.Call, name string, value N) {
	c.String(name)
	c.Int64(int64(value))
}

// header is the start of an array or a map whose length is not known yet.
// Nothing written after it may come from Call.Entries.
type header struct{ start, end int }

// openHeader writes a header with a guess at the length; a right one is cheapest.
func openHeader(c *engine.Call, kind byte, guess int) header {
	start := len(c.Buf)
	c.Buf = resp.AppendHeader(c.Buf, kind, guess)
	return header{start, len(c.Buf)}
}

func (h header) close(c *engine.Call, length int) {
	var text [24]byte
	c.Buf = slices.Replace(c.Buf, h.start, h.end, resp.AppendHeader(text[:0], c.Buf[h.start], length)...)
}

// drop takes back the header and all that follows it.
func (h header) drop(c *engine.Call) { c.Buf = c.Buf[:h.start] }

// replyCount replies with a number, unless there is an error.
func replyCount(c *engine.Call, n int, err error) error {
	c.Int(n)
	return err
}

// openPairs starts an array of n items that may each have a second part. RESP3
// nests such pairs, so openPair comes before each item; RESP2 runs them together.
func openPairs(c *engine.Call, n int, paired bool) {
	if paired && c.Proto != 3 {
		n *= 2
	}
	c.Array(n)
}

func openPair(c *engine.Call, paired bool) {
	if paired && c.Proto == 3 {
		c.Array(2)
	}
}

type namedFlag struct {
	name string
	set  bool
}

// writeFlags writes the set of the flags that are set.
func writeFlags(c *engine.Call, write func(string), flags []namedFlag) {
	flags = slices.DeleteFunc(flags, func(f namedFlag) bool { return !f.set })
	c.Set(len(flags))
	for _, f := range flags {
		write(f.name)
	}
}

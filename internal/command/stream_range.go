package command

import (
	"math"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

func xlen(c *engine.Call) error {
	s, err := c.DB().Stream(c.Args[1])
	if s.Key == nil {
		c.Int(0)
	} else {
		c.Int(s.Len())
	}
	return err
}

func xrange(c *engine.Call) error { return readRange(c, c.Args[2], c.Args[3], false) }

func xrevrange(c *engine.Call) error { return readRange(c, c.Args[3], c.Args[2], true) }

func readRange(c *engine.Call, startArg, endArg []byte, backward bool) error {
	var o options
	start, end, count := o.bound(startArg, false), o.bound(endArg, true), int64(math.MaxInt)
	if o.err != nil {
		return o.err
	}
	for o.args = c.Args[4:]; o.more(); {
		o.require(o.take("COUNT", 1), errSyntax)
		count = o.int()
	}
	if o.err != nil {
		return o.err
	}
	s, err := c.DB().Stream(c.Args[1])
	switch {
	case s.Key == nil:
		c.Array(0)
		return err
	case count <= 0:
		c.NullArray()
		return nil
	case end.Less(start):
		c.Array(0)
		return nil
	}
	run, err := s.Between(c, start, end)
	if err != nil {
		return err
	}
	return writeEntries(c, s, run, int(count), backward)
}

// writeEntries writes an array of up to count entries from a run.
func writeEntries(c *engine.Call, s keyspace.Stream, run stream.Run, count int, backward bool) error {
	run, n := s.Take(run, count, backward)
	c.Array(n)
	return c.Entries(s.Stream, run, backward)
}

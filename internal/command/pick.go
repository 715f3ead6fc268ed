package command

import (
	"cmp"
	"math"

	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

// picking is the count of HRANDFIELD, SRANDMEMBER or ZRANDMEMBER. A negative one allows repeats.
type picking struct {
	count  int
	paired bool
}

func parsePicking(args [][]byte, pairKeyword string) (picking, error) {
	o := options{args: args}
	p := picking{count: o.signedCount(), paired: o.take(pairKeyword, 0)}
	o.require(!o.more(), errSyntax)
	o.require(!p.paired || max(p.count, -p.count) <= math.MaxInt64/2, engine.Error("ERR value is out of range"))
	return p, o.err
}

// reply writes the picks from a collection. sample writes n distinct ones, and one writes any.
func (p picking) reply(c *engine.Call, size int, sample func(n int), one func()) error {
	if p.count >= 0 || size == 0 {
		n := min(max(p.count, 0), size)
		openPairs(c, n, p.paired)
		sample(n)
		return nil
	}
	if -p.count > maxRepeatedBytes/len("$0\r\n\r\n") {
		return errTooLarge
	}
	openPairs(c, -p.count, p.paired)
	return repeating(c, -p.count, func(int) { one() })
}

func hrandfield(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	return pickFields(c, h, err)
}

func srandmember(c *engine.Call) error {
	if len(c.Args) > 3 {
		return errSyntax
	}
	s, err := c.DB().Set(c.Args[1])
	return pickFields(c, s, err)
}

func pickFields(c *engine.Call, h keyspace.Hash, lookupErr error) error {
	if len(c.Args) == 2 {
		if h.Key == nil {
			c.Null()
		} else {
			field, _ := h.Random(c.Random())
			c.String(field)
		}
		return lookupErr
	}
	p, err := parsePicking(c.Args[2:], "WITHVALUES")
	if err := cmp.Or(err, lookupErr); err != nil {
		return err
	}
	write := func(field, value string) {
		openPair(c, p.paired)
		if c.String(field); p.paired {
			c.String(value)
		}
	}
	return p.reply(c, h.Len(), func(n int) { h.Sample(c.Random(), n, write) }, func() { write(h.Random(c.Random())) })
}

func zrandmember(c *engine.Call) error {
	z, err := c.DB().SortedSet(c.Args[1])
	random := func() collection.Item { return z.At(c.Random().IntN(z.Len())) }
	if len(c.Args) == 2 {
		if z.Key == nil {
			c.Null()
		} else {
			c.String(random().Member)
		}
		return err
	}
	p, badArg := parsePicking(c.Args[2:], "WITHSCORES")
	if err := cmp.Or(badArg, err); err != nil {
		return err
	}
	write := func(it collection.Item) { writeItem(c, it, p.paired) }
	return p.reply(c, z.Len(), func(n int) { z.Sample(c.Random(), n, write) }, func() { write(random()) })
}

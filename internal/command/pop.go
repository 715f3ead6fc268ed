package command

import (
	"math"

	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

// popping is a request to take items from the first of some lists, or sorted
// sets, that has any.
type popping struct {
	keys      [][]byte
	end       collection.End // a sorted set's front is its lowest score
	count     int
	blocks    bool
	timeoutMs int64
}

const errNumKeys = engine.Error("ERR numkeys should be greater than 0")

// keysBeforeTimeout describes BLPOP and its like.
var keysBeforeTimeout = []engine.KeySpec{{First: 1, Last: -2, Access: updates}}

// end consumes the word for one end or the other.
func (o *options) end(front, back string) collection.End {
	if o.take(front, 0) {
		return collection.Front
	}
	o.require(o.take(back, 0), errSyntax)
	return collection.Back
}

// blockFor sets a timeout from an argument in seconds.
func (p *popping) blockFor(c *engine.Call, arg []byte) error {
	seconds, ok := parseFloat(arg)
	switch ms := math.Ceil(seconds * 1000); {
	case !ok:
		return engine.Error("ERR timeout is not a float or out of range")
	case ms < 0:
		return engine.Error("ERR timeout is negative")
	case ms >= float64(math.MaxInt64-c.NowMs()):
		return engine.Error("ERR timeout is out of range")
	default:
		p.blocks, p.timeoutMs = !c.Atomic(), int64(ms)
		return nil
	}
}

// parseBlockingPop reads "key... timeout".
func parseBlockingPop(c *engine.Call, end collection.End) (popping, error) {
	last := len(c.Args) - 1
	p := popping{keys: c.Args[1:last], end: end}
	err := p.blockFor(c, c.Args[last])
	return p, err
}

// parseMultiPop reads "numkeys key... end [COUNT n]", after a timeout if the command blocks.
func parseMultiPop(c *engine.Call, front, back string) (popping, error) {
	o := options{args: c.Args[1:]}
	var timeout []byte
	if c.Command.Is(blocking) {
		timeout = o.next()
	}
	n := o.atLeast(1, errNumKeys)
	if o.require(n < len(o.args), errSyntax); o.err != nil {
		return popping{}, o.err
	}
	p := popping{keys: o.args[:n], count: 1}
	o.args = o.args[n:]
	if p.end = o.end(front, back); o.take("COUNT", 1) {
		p.count = o.atLeast(1, engine.Error("ERR count should be greater than 0"))
	}
	o.require(!o.more(), errSyntax)
	if c.Command.Is(blocking) {
		o.fail(p.blockFor(c, timeout))
	}
	return p, o.err
}

// first returns the first key that exists. If none does, it returns
// nil, having either replied with a null or made an error that blocks the client.
// A client that is already waiting goes on waiting if a key takes another type.
func (p *popping) first(c *engine.Call, t keyspace.Type) (*keyspace.Key, error) {
	for _, name := range p.keys {
		switch k := c.DB().Lookup(name); {
		case k != nil && k.Type() == t:
			return k, nil
		case k != nil && !c.Woken():
			return nil, keyspace.ErrWrongType
		}
	}
	if p.blocks {
		return nil, c.Block(engine.Wait{Keys: p.keys, TimeoutMs: p.timeoutMs, Line: "pop " + t.String()})
	}
	c.NullArray()
	return nil, nil
}

// parsePopCount reads the optional count after a key.
func parsePopCount(c *engine.Call) (count int, given bool, err error) {
	if len(c.Args) == 2 {
		return 1, false, nil
	}
	o := options{args: c.Args[2:]}
	o.require(len(o.args) == 1, errSyntax)
	count = o.atLeast(0, errNegative)
	return count, true, o.err
}

const (
	front = collection.Front
	back  = collection.Back
)

// atEnd makes one of a pair of commands that differ only in which end they work on.
func atEnd(end collection.End, handler func(*engine.Call, collection.End) error) func(*engine.Call) error {
	return func(c *engine.Call) error { return handler(c, end) }
}

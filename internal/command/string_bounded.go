package command

import (
	"cmp"
	"fmt"
	"math"
	"math/big"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
)

// boundedAdd is the options of INCREX. An int64 fits a long double exactly, and
// a sum of two that does not is out of bounds anyway, so one arithmetic serves both kinds.
type boundedAdd struct {
	float, saturate, onlyWithoutExpiry bool
	by, low, high                      *big.Float
	life                               lifetime
}

func (a *boundedAdd) parse(c *engine.Call) error {
	var by, low, high []byte
	o := options{args: c.Args[2:]}
	for o.more() {
		switch {
		case by == nil && o.take("BYINT", 1):
			by = o.next()
			a.number(&o, "Increment", by, nil)
		case by == nil && o.take("BYFLOAT", 1):
			by, a.float = o.next(), true
			o.require(!a.number(&o, "Increment", by, nil).IsInf(), engine.Error("ERR BYFLOAT increment cannot be Infinity"))
		case low == nil && o.take("LBOUND", 1):
			low = o.next()
		case high == nil && o.take("UBOUND", 1):
			high = o.next()
		case !a.saturate && o.take("SATURATE", 0):
			a.saturate = true
		case !a.onlyWithoutExpiry && o.take("ENX", 0):
			a.onlyWithoutExpiry = true
		case a.life.form == nil && !a.life.flagged && a.life.take(&o, "PERSIST"):
			o.fail(a.life.resolve(c))
		default:
			o.fail(errSyntax)
		}
		o.require(!a.onlyWithoutExpiry || !a.life.flagged, errSyntax)
	}
	least, most := newLong().SetInt64(math.MinInt64), newLong().SetInt64(math.MaxInt64)
	if a.float {
		most.SetMantExp(newLong().SetUint64(math.MaxUint64), longMaxExponent-longBits)
		least.Neg(most)
	}
	a.by, a.low, a.high = a.number(&o, "Increment", by, newLong().SetInt64(1)), a.number(&o, "LBOUND", low, least), a.number(&o, "UBOUND", high, most)
	o.require(a.low.Cmp(a.high) <= 0, engine.Error("ERR LBOUND can't be greater than UBOUND"))
	o.require(!a.onlyWithoutExpiry || a.life.form != nil, engine.Error("ERR ENX flag requires an expiration"))
	return o.err
}

// number reads an option's value, which is nil if the option was not given.
func (a *boundedAdd) number(o *options, name string, arg []byte, otherwise *big.Float) *big.Float {
	if arg == nil {
		return otherwise
	}
	if !a.float {
		n, ok := resp.ParseInt(arg)
		o.require(ok, engine.Error("ERR "+name+" is not an integer or out of range"))
		return newLong().SetInt64(n)
	}
	f, ok := parseLong(arg)
	if !ok {
		o.fail(engine.Error("ERR " + name + " is not a valid float"))
		return newLong()
	}
	return f
}

func (a *boundedAdd) stored(s keyspace.String) (*big.Float, error) {
	if !a.float {
		n, err := storedInt(s)
		return newLong().SetInt64(n), err
	}
	f, ok := storedLong(s)
	if !ok {
		return nil, errNotFloat
	}
	if f.IsInf() {
		return nil, engine.Error("ERR value cannot be Infinity")
	}
	return f, nil
}

func (a *boundedAdd) write(c *engine.Call, f *big.Float) {
	switch {
	case !a.float:
		n, _ := f.Int64()
		c.Int64(n)
	case c.Proto == 3:
		c.Buf = fmt.Appendf(c.Buf, ",%s\r\n", formatLong(f))
	default:
		c.Bulk(formatLong(f))
	}
}

func increx(c *engine.Call) error {
	var a boundedAdd
	if err := a.parse(c); err != nil {
		return err
	}
	s, err := c.DB().String(c.Args[1])
	old, badValue := a.stored(s)
	if err := cmp.Or(err, badValue); err != nil {
		return err
	}
	sum, refused := newLong().Add(old, a.by), false
	switch below, above := sum.Cmp(a.low) < 0, sum.Cmp(a.high) > 0; {
	case (below || above) && !a.saturate:
		sum, refused = old, true
	case below:
		sum = a.low
	case above:
		sum = a.high
	}
	applied := newLong().Sub(sum, old)
	if _, accuracy := applied.Int64(); !a.float && accuracy != big.Exact || !isFinite(applied) {
		return engine.Error("ERR applied increment would overflow")
	}
	c.Array(2)
	a.write(c, sum)
	a.write(c, applied)
	if a.onlyWithoutExpiry && s.Key != nil && s.Key.ExpireAtMs() != 0 {
		a.life = lifetime{}
	}
	switch {
	case refused:
	case a.life.over(c):
		deleteKey(c, s.Key)
	case a.float:
		a.life.update(c, storeNumber(c, s, "incrbyfloat", formatLong(sum)))
	default:
		a.life.update(c, storeNumber(c, s, "incrby", formatLong(sum)))
	}
	return nil
}

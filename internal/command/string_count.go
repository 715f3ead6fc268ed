package command

import (
	"cmp"
	"math"
	"math/big"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

// storedInt returns the integer in a string, which is zero for a missing key.
func storedInt(s keyspace.String) (int64, error) {
	if s.Key == nil {
		return 0, nil
	}
	return parseInt(s.Bytes())
}

func storedLong(s keyspace.String) (*big.Float, bool) {
	if s.Key == nil {
		return newLong(), true
	}
	return parseLong(s.Bytes())
}

// storeNumber changes the command's key, or creates it, and keeps its expiry.
func storeNumber(c *engine.Call, s keyspace.String, event string, text []byte) *keyspace.Key {
	if s.Key == nil {
		s = c.DB().CreateString(c.Args[1])
	}
	s.Set(text)
	c.Notify(config.EventString, event, s.Key)
	return s.Key
}

func incr(c *engine.Call) error { return addToInt(c, 1) }

func decr(c *engine.Call) error { return addToInt(c, -1) }

func incrby(c *engine.Call) error {
	by, err := parseInt(c.Args[2])
	if err != nil {
		return err
	}
	return addToInt(c, by)
}

func decrby(c *engine.Call) error {
	by, err := parseInt(c.Args[2])
	if err != nil {
		return err
	}
	if by == math.MinInt64 {
		return engine.Error("ERR decrement would overflow")
	}
	return addToInt(c, -by)
}

func addToInt(c *engine.Call, by int64) error {
	s, err := c.DB().String(c.Args[1])
	n, badValue := storedInt(s)
	if err := cmp.Or(err, badValue); err != nil {
		return err
	}
	n, ok := addInts(n, by)
	if !ok {
		return errOverflow
	}
	var digits [20]byte
	storeNumber(c, s, "incrby", strconv.AppendInt(digits[:0], n, 10))
	c.Int64(n)
	return nil
}

func incrbyfloat(c *engine.Call) error {
	s, err := c.DB().String(c.Args[1])
	if err != nil {
		return err
	}
	old, valueOK := storedLong(s)
	by, argOK := parseLong(c.Args[2])
	if !valueOK || !argOK {
		return errNotFloat
	}
	sum, err := addLongs(old, by)
	if err != nil {
		return err
	}
	storeNumber(c, s, "incrbyfloat", sum)
	c.Bulk(sum)
	return nil
}

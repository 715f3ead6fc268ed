package command

import (
	"cmp"
	"strconv"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
)

var hashCommands = []*engine.Command{
	{Name: "hdel", Arity: -3, Flags: write | fast, Categories: acl.Hash, Keys: keyAt(1, writes), Handler: hdel,
		Summary: "Removes fields."},
	{Name: "hexists", Arity: 3, Flags: readOnly | fast, Categories: acl.Hash, Keys: keyAt(1, 0), Handler: hexists,
		Summary: "Tells whether a field exists."},
	{Name: "hget", Arity: 3, Flags: readOnly | fast, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hget,
		Summary: "Returns a field's value."},
	{Name: "hgetall", Arity: 2, Flags: readOnly, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hgetall,
		Summary: "Returns every field and value."},
	{Name: "hgetdel", Arity: -5, Flags: write | fast, Categories: acl.Hash, Keys: keyAt(1, updates), Handler: hgetdel,
		Summary: "Removes fields and returns their values."},
	{Name: "hincrby", Arity: 4, Flags: stores | fast, Categories: acl.Hash, Keys: keyAt(1, updates), Handler: hincrby,
		Summary: "Adds an integer to a field."},
	{Name: "hincrbyfloat", Arity: 4, Flags: stores | fast, Categories: acl.Hash, Keys: keyAt(1, updates), Handler: hincrbyfloat,
		Summary: "Adds a number to a field."},
	{Name: "hkeys", Arity: 2, Flags: readOnly, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hkeys,
		Summary: "Returns every field."},
	{Name: "hlen", Arity: 2, Flags: readOnly | fast, Categories: acl.Hash, Keys: keyAt(1, 0), Handler: hlen,
		Summary: "Counts a hash's fields."},
	{Name: "hmget", Arity: -3, Flags: readOnly | fast, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hmget,
		Summary: "Returns the values of several fields."},
	{Name: "hmset", Arity: -4, Flags: stores | fast, Categories: acl.Hash, Keys: keyAt(1, writes), Handler: hmset,
		Summary: "Sets fields. It is HSET with another reply."},
	{Name: "hrandfield", Arity: -2, Flags: readOnly, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hrandfield,
		Summary: "Returns random fields."},
	{Name: "hscan", Arity: -3, Flags: readOnly, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hscan,
		Summary: "Lists fields and values a few at a time."},
	{Name: "hset", Arity: -4, Flags: stores | fast, Categories: acl.Hash, Keys: keyAt(1, writes), Handler: hset,
		Summary: "Sets fields."},
	{Name: "hsetnx", Arity: 4, Flags: stores | fast, Categories: acl.Hash, Keys: keyAt(1, writes), Handler: hsetnx,
		Summary: "Sets a field, unless it exists."},
	{Name: "hstrlen", Arity: 3, Flags: readOnly | fast, Categories: acl.Hash, Keys: keyAt(1, 0), Handler: hstrlen,
		Summary: "Returns the length of a field's value."},
	{Name: "hvals", Arity: 2, Flags: readOnly, Categories: acl.Hash, Keys: keyAt(1, reads), Handler: hvals,
		Summary: "Returns every value."},
}

// setFields sets fields, creating the hash if need be, and returns how many are new.
func setFields(c *engine.Call, h keyspace.Hash, event string, pairs ...[]byte) (added int) {
	if h.Key == nil {
		h = c.DB().CreateHash(c.Args[1])
	}
	for i := 0; i < len(pairs); i += 2 {
		if h.Set(pairs[i], pairs[i+1]) {
			added++
		}
	}
	c.Notify(config.EventHash, event, h.Key)
	return added
}

func setGivenFields(c *engine.Call) (added int, err error) {
	if len(c.Args)%2 != 0 {
		return 0, c.Command.WrongArity()
	}
	h, err := c.DB().Hash(c.Args[1])
	if err != nil {
		return 0, err
	}
	return setFields(c, h, "hset", c.Args[2:]...), nil
}

func hset(c *engine.Call) error {
	added, err := setGivenFields(c)
	return replyCount(c, added, err)
}

func hmset(c *engine.Call) error {
	_, err := setGivenFields(c)
	c.OK()
	return err
}

func hsetnx(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	if err != nil || h.Has(c.Args[2]) {
		return replyCount(c, 0, err)
	}
	c.Int(setFields(c, h, "hset", c.Args[2:]...))
	return nil
}

func hincrby(c *engine.Call) error {
	by, badArg := parseInt(c.Args[3])
	h, err := c.DB().Hash(c.Args[1])
	if err := cmp.Or(badArg, err); err != nil {
		return err
	}
	var n int64
	var ok bool
	if value, found := h.Get(c.Args[2]); found {
		if n, ok = resp.ParseInt([]byte(value)); !ok {
			return engine.Error("ERR hash value is not an integer")
		}
	}
	if n, ok = addInts(n, by); !ok {
		return errOverflow
	}
	var digits [20]byte
	setFields(c, h, "hincrby", c.Args[2], strconv.AppendInt(digits[:0], n, 10))
	c.Int64(n)
	return nil
}

func hincrbyfloat(c *engine.Call) error {
	by, ok := parseLong(c.Args[3])
	h, err := c.DB().Hash(c.Args[1])
	switch {
	case !ok:
		return errNotFloat
	case by.IsInf():
		return engine.Error("ERR value is NaN or Infinity")
	case err != nil:
		return err
	}
	old := newLong()
	if value, found := h.Get(c.Args[2]); found {
		if old, ok = parseLong([]byte(value)); !ok {
			return engine.Error("ERR hash value is not a float")
		}
	}
	sum, err := addLongs(old, by)
	if err != nil {
		return err
	}
	setFields(c, h, "hincrbyfloat", c.Args[2], sum)
	c.Bulk(sum)
	return nil
}

// deleteFields serves hashes and sets.
func deleteFields(c *engine.Call, h keyspace.Hash, class config.Events, event string, fields ...[]byte) (deleted int) {
	for _, field := range fields {
		if h.Delete(field) {
			deleted++
		}
	}
	if deleted > 0 {
		shrunk(c, class, event, h.Key, h.Len())
	}
	return deleted
}

func hdel(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	return replyCount(c, deleteFields(c, h, config.EventHash, "hdel", c.Args[2:]...), err)
}

func hgetdel(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	o := options{args: c.Args[2:]}
	o.fail(err)
	o.require(o.take("FIELDS", 1), engine.Error("ERR Mandatory argument FIELDS is missing or not at the right position"))
	n := o.atLeast(1, engine.Error("ERR Number of fields must be a positive integer"))
	o.require(n == len(o.args), engine.Error("ERR The `numfields` parameter must match the number of arguments"))
	if o.err != nil {
		return o.err
	}
	before := h.Len()
	c.Array(n)
	for _, field := range o.args {
		writeField(c, h, field)
		h.Delete(field)
	}
	if h.Len() < before {
		shrunk(c, config.EventHash, "hdel", h.Key, h.Len())
	}
	return nil
}

func writeField(c *engine.Call, h keyspace.Hash, field []byte) {
	if value, found := h.Get(field); found {
		c.String(value)
	} else {
		c.Null()
	}
}

func hget(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	writeField(c, h, c.Args[2])
	return err
}

func hmget(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	fields := c.Args[2:]
	c.Array(len(fields))
	return cmp.Or(err, repeating(c, len(fields), func(i int) { writeField(c, h, fields[i]) }))
}

func hexists(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	c.Flag(h.Has(c.Args[2]))
	return err
}

func hstrlen(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	value, _ := h.Get(c.Args[2])
	return replyCount(c, len(value), err)
}

func hlen(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	return replyCount(c, h.Len(), err)
}

func hgetall(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	c.Map(h.Len())
	for field, value := range h.All {
		textField(c, field, value)
	}
	return err
}

func hkeys(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	c.Array(h.Len())
	for field := range h.All {
		c.String(field)
	}
	return err
}

func hvals(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	c.Array(h.Len())
	for _, value := range h.All {
		c.String(value)
	}
	return err
}

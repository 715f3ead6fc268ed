package command

import (
	"cmp"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var pairedKeys = []engine.KeySpec{{First: 1, Last: -1, Step: 2, Access: writes}}

var stringCommands = []*engine.Command{
	{Name: "append", Arity: 3, Flags: stores | fast | lengthy, Categories: acl.String, Keys: keyAt(1, writes), Handler: appendString,
		Summary: "Adds to the end of a string."},
	{Name: "decr", Arity: 2, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: decr,
		Summary: "Subtracts one from an integer."},
	{Name: "decrby", Arity: 3, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: decrby,
		Summary: "Subtracts from an integer."},
	{Name: "delex", Arity: -2, Flags: write | fast | lengthy, Categories: acl.String, Keys: delexKeys, Handler: delex,
		Summary: "Deletes a key, if its value meets a condition."},
	{Name: "digest", Arity: 2, Flags: readOnly | fast | lengthy, Categories: acl.String, Keys: keyAt(1, reads), Handler: digest,
		Summary: "Returns the XXH3 hash of a string."},
	{Name: "get", Arity: 2, Flags: readOnly | fast, Categories: acl.String, Keys: keyAt(1, reads), Handler: get,
		Summary: "Returns a string."},
	{Name: "getdel", Arity: 2, Flags: write | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: getdel,
		Summary: "Returns a string and deletes it."},
	{Name: "getex", Arity: -2, Flags: write | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: getex,
		Summary: "Returns a string and changes its expiry."},
	{Name: "getrange", Arity: 4, Flags: readOnly, Categories: acl.String, Keys: keyAt(1, reads), Handler: getrange,
		Summary: "Returns part of a string."},
	{Name: "getset", Arity: 3, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: getset,
		Summary: "Sets a string and returns the old one."},
	{Name: "incr", Arity: 2, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: incr,
		Summary: "Adds one to an integer."},
	{Name: "incrby", Arity: 3, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: incrby,
		Summary: "Adds to an integer."},
	{Name: "incrbyfloat", Arity: 3, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: incrbyfloat,
		Summary: "Adds to a number."},
	{Name: "increx", Arity: -2, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, updates), Handler: increx,
		Summary: "Adds to a number within bounds, and may change its expiry."},
	{Name: "lcs", Arity: -3, Flags: readOnly, Categories: acl.String, Keys: []engine.KeySpec{{First: 1, Last: 2, Access: reads}}, Handler: lcs,
		Summary: "Finds the longest subsequence that two strings share."},
	{Name: "mget", Arity: -2, Flags: readOnly | fast, Categories: acl.String, Keys: keysFrom(1, reads), Handler: mget,
		Summary: "Returns several strings."},
	{Name: "mset", Arity: -3, Flags: stores, Categories: acl.String, Keys: pairedKeys, Handler: mset,
		Summary: "Sets several strings."},
	{Name: "msetex", Arity: -4, Flags: stores, Categories: acl.String, Keys: countedKeys(1, 2, writes), Handler: msetex,
		Summary: "Sets several strings, with a condition and an expiry."},
	{Name: "msetnx", Arity: -3, Flags: stores, Categories: acl.String, Keys: pairedKeys, Handler: msetnx,
		Summary: "Sets several strings, unless any of the keys exists."},
	{Name: "psetex", Arity: 4, Flags: stores, Categories: acl.String, Keys: keyAt(1, writes), Handler: setExpiring(inMilliseconds),
		Summary: "Sets a string that expires in some milliseconds."},
	{Name: "set", Arity: -3, Flags: stores, Categories: acl.String, Keys: setKeys, Handler: set,
		Summary: "Sets a string, with a condition and an expiry."},
	{Name: "setex", Arity: 4, Flags: stores, Categories: acl.String, Keys: keyAt(1, writes), Handler: setExpiring(inSeconds),
		Summary: "Sets a string that expires in some seconds."},
	{Name: "setnx", Arity: 3, Flags: stores | fast, Categories: acl.String, Keys: keyAt(1, writes), Handler: msetnx,
		Summary: "Sets a string, unless the key exists."},
	{Name: "setrange", Arity: 4, Flags: stores, Categories: acl.String, Keys: keyAt(1, writes), Handler: setrange,
		Summary: "Overwrites part of a string."},
	{Name: "strlen", Arity: 2, Flags: readOnly | fast, Categories: acl.String, Keys: keyAt(1, 0), Handler: strlen,
		Summary: "Returns the length of a string."},
	{Name: "substr", Arity: 4, Flags: readOnly, Categories: acl.String, Keys: keyAt(1, reads), Handler: getrange,
		Summary: "Returns part of a string. It is the same as GETRANGE."},
}

func writeString(c *engine.Call, s keyspace.String) {
	if s.Key == nil {
		c.Null()
	} else {
		c.Bulk(s.Bytes())
	}
}

func get(c *engine.Call) error {
	s, err := c.DB().String(c.Args[1])
	writeString(c, s)
	return err
}

func mget(c *engine.Call) error {
	names := c.Args[1:]
	c.Array(len(names))
	return repeating(c, len(names), func(i int) {
		s, _ := c.DB().String(names[i]) // a key of another type reads as missing
		writeString(c, s)
	})
}

func getdel(c *engine.Call) error {
	s, err := c.DB().String(c.Args[1])
	writeString(c, s)
	deleteKey(c, s.Key)
	return err
}

func getex(c *engine.Call) error {
	var life lifetime
	o := options{args: c.Args[2:]}
	for o.more() {
		o.require(life.take(&o, "PERSIST"), errSyntax)
	}
	s, err := c.DB().String(c.Args[1])
	if writeString(c, s); o.err != nil || s.Key == nil {
		return cmp.Or(o.err, err)
	}
	if err := life.resolve(c); err != nil {
		return err
	}
	life.update(c, s.Key)
	return nil
}

func strlen(c *engine.Call) error {
	s, err := c.DB().String(c.Args[1])
	return replyCount(c, len(s.Bytes()), err)
}

func getrange(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	first, last := o.int(), o.int()
	s, err := c.DB().String(c.Args[1])
	// Unlike in a list, an end before the start of the string means its first byte.
	if length := int64(len(s.Bytes())); last < -length && (first >= 0 || first <= last) {
		last = 0
	}
	start, end := span(first, last, len(s.Bytes()))
	c.Bulk(s.Bytes()[start:end])
	return cmp.Or(o.err, err)
}

func appendString(c *engine.Call) error {
	s, err := c.DB().String(c.Args[1])
	if err != nil {
		return err
	}
	return writeAt(c, s, int64(len(s.Bytes())), c.Args[2])
}

func setrange(c *engine.Call) error {
	offset, badArg := parseInt(c.Args[2])
	if offset < 0 {
		badArg = engine.Error("ERR offset is out of range")
	}
	s, err := c.DB().String(c.Args[1])
	if err = cmp.Or(badArg, err); err != nil || len(c.Args[3]) == 0 {
		return replyCount(c, len(s.Bytes()), err)
	}
	return writeAt(c, s, offset, c.Args[3])
}

func writeAt(c *engine.Call, s keyspace.String, offset int64, data []byte) error {
	if offset > c.Config().MaxRequestBytes-int64(len(data)) {
		return engine.Error("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	if s.Key == nil {
		s = c.DB().CreateString(c.Args[1])
	}
	s.Write(int(offset), data)
	c.Notify(config.EventString, c.Command.Name, s.Key)
	c.Int(len(s.Bytes()))
	return nil
}

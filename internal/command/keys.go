package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
)

var renameKeys = append(keyAt(1, updates), keyAt(2, writes)...)

var keyCommands = []*engine.Command{
	{Name: "dbsize", Arity: 1, Flags: readOnly | fast, Categories: acl.Keyspace, Handler: dbsize,
		Summary: "Counts the keys in the database."},
	{Name: "del", Arity: -2, Flags: write, Categories: acl.Keyspace, Keys: keysFrom(1, writes), Handler: del,
		Summary: "Deletes keys."},
	{Name: "exists", Arity: -2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keysFrom(1, 0), Handler: exists,
		Summary: "Counts how many of the keys exist."},
	{Name: "flushall", Arity: -1, Flags: write, Categories: acl.Keyspace | acl.Dangerous, Handler: flushall,
		Summary: "Deletes every key of every database."},
	{Name: "flushdb", Arity: -1, Flags: write, Categories: acl.Keyspace | acl.Dangerous, Handler: flushdb,
		Summary: "Deletes every key of the database."},
	{Name: "keys", Arity: 2, Flags: readOnly, Categories: acl.Keyspace | acl.Dangerous, Handler: keys,
		Summary: "Lists the keys that match a pattern."},
	{Name: "rename", Arity: 3, Flags: write, Categories: acl.Keyspace, Keys: renameKeys, Handler: rename,
		Summary: "Renames a key, replacing any of the new name."},
	{Name: "renamenx", Arity: 3, Flags: write | fast, Categories: acl.Keyspace, Keys: renameKeys, Handler: renamenx,
		Summary: "Renames a key, unless the new name is taken."},
	{Name: "scan", Arity: -2, Flags: readOnly, Categories: acl.Keyspace, Handler: scan,
		Summary: "Lists keys a few at a time."},
	{Name: "type", Arity: 2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keyAt(1, 0), Handler: typeOf,
		Summary: "Returns the type of a key."},
	{Name: "unlink", Arity: -2, Flags: write | fast, Categories: acl.Keyspace, Keys: keysFrom(1, writes), Handler: del,
		Summary: "Deletes keys. It is the same as DEL."},
}

func dbsize(c *engine.Call) error {
	c.Int(c.DB().Len())
	return nil
}

func del(c *engine.Call) error {
	deleted := 0
	for _, name := range c.Args[1:] {
		if k := c.DB().Lookup(name); k != nil {
			deleteKey(c, k)
			deleted++
		}
	}
	c.Int(deleted)
	return nil
}

func exists(c *engine.Call) error {
	found := 0
	for _, name := range c.Args[1:] {
		if c.DB().Lookup(name) != nil {
			found++
		}
	}
	c.Int(found)
	return nil
}

func typeOf(c *engine.Call) error {
	if k := c.DB().Lookup(c.Args[1]); k != nil {
		c.Status(k.Type().String())
	} else {
		c.Status("none")
	}
	return nil
}

func flushdb(c *engine.Call) error { return flush(c, c.Client.DB, c.Client.DB+1) }

func flushall(c *engine.Call) error { return flush(c, 0, len(c.Keyspace().DBs())) }

// flush takes SYNC and ASYNC alike: either way the keys are gone at once, and
// their memory is freed in the background.
func flush(c *engine.Call, from, to int) error {
	if !isFlushMode(c.Args[1:]) {
		return errSyntax
	}
	for index := from; index < to; index++ {
		if c.Keyspace().DB(index).Len() > 0 {
			c.Keyspace().Flush(index)
		}
	}
	c.OK()
	return nil
}

func isFlushMode(args [][]byte) bool {
	return len(args) == 0 || len(args) == 1 && (is(args[0], "SYNC") || is(args[0], "ASYNC"))
}

func rename(c *engine.Call) error {
	if _, err := renameKey(c, true); err != nil {
		return err
	}
	c.OK()
	return nil
}

func renamenx(c *engine.Call) error {
	renamed, err := renameKey(c, false)
	c.Flag(renamed)
	return err
}

func renameKey(c *engine.Call, replace bool) (renamed bool, err error) {
	from := c.DB().Lookup(c.Args[1])
	if from == nil {
		return false, errNoSuchKey
	}
	old := c.DB().Lookup(c.Args[2])
	if old == from || old != nil && !replace {
		return false, nil
	}
	defer displace(c, old, from)()
	to := from.Move(c.DB(), c.Args[2])
	c.Notify(config.EventGeneric, "rename_from", from)
	c.Notify(config.EventGeneric, "rename_to", to)
	return true, nil
}

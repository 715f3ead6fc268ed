package command

import (
	"bytes"
	"errors"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
)

var moveCommands = []*engine.Command{
	{Name: "copy", Arity: -3, Flags: stores, Categories: acl.Keyspace, Keys: copyKeys, Handler: copyKey,
		Summary: "Copies a key."},
	{Name: "move", Arity: 3, Flags: write | fast, Categories: acl.Keyspace, Keys: keyAt(1, updates), Handler: moveKey,
		Summary: "Moves a key to another database."},
	{Name: "randomkey", Arity: 1, Flags: readOnly, Categories: acl.Keyspace, Handler: randomkey,
		Summary: "Returns the name of a random key."},
	{Name: "swapdb", Arity: 3, Flags: write | fast, Categories: acl.Keyspace | acl.Dangerous, Handler: swapdb,
		Summary: "Exchanges two databases."},
	{Name: "touch", Arity: -2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keysFrom(1, 0), Handler: exists,
		Summary: "Counts how many of the keys exist. Weir keeps no access times, so it is the same as EXISTS."},
}

var copyKeys = append(keyAt(1, reads), keyAt(2, writes)...)

const errSameKey = engine.Error("ERR source and destination objects are the same")

func copyKey(c *engine.Call) error {
	index, replace := c.Client.DB, false
	o := options{args: c.Args[3:]}
	for o.more() {
		switch {
		case o.take("REPLACE", 0):
			replace = true
		case o.take("DB", 1):
			var err error
			index, err = parseDB(c, o.next())
			o.fail(err)
		default:
			o.fail(errSyntax)
		}
	}
	if o.require(index != c.Client.DB || !bytes.Equal(c.Args[1], c.Args[2]), errSameKey); o.err != nil {
		return o.err
	}
	db := c.Keyspace().DB(index)
	source, old := c.DB().Lookup(c.Args[1]), db.Lookup(c.Args[2])
	if source == nil || old != nil && !replace {
		return replyCount(c, 0, nil)
	}
	if err := authorizePolicies(c, source); err != nil {
		return err
	}
	fill, err := source.PlanCopy(c)
	if err != nil {
		return err
	}
	defer displace(c, old, source)()
	target := db.Create(c.Args[2], source.Type())
	if fill(target); source.ExpireAtMs() != 0 {
		target.SetExpiry(source.ExpireAtMs())
	}
	c.Notify(config.EventGeneric, "copy_to", target)
	c.Int(1)
	return nil
}

func moveKey(c *engine.Call) error {
	index, err := parseDB(c, c.Args[2])
	if err != nil {
		return err
	}
	if index == c.Client.DB {
		return errSameKey
	}
	db := c.Keyspace().DB(index)
	source := c.DB().Lookup(c.Args[1])
	if source == nil || db.Lookup(c.Args[1]) != nil {
		return replyCount(c, 0, nil)
	}
	target := source.Move(db, c.Args[1])
	c.Notify(config.EventGeneric, "move_from", source)
	c.Notify(config.EventGeneric, "move_to", target)
	c.Int(1)
	return nil
}

func randomkey(c *engine.Call) error {
	if k := c.DB().Random(c.Random().IntN); k != nil {
		c.String(k.Name)
	} else {
		c.Null()
	}
	return nil
}

func swapdb(c *engine.Call) error {
	a, errA := parseDB(c, c.Args[1])
	b, errB := parseDB(c, c.Args[2])
	switch {
	case errA != nil && !errors.Is(errA, errDBIndex):
		return engine.Error("ERR invalid first DB index")
	case errB != nil && !errors.Is(errB, errDBIndex):
		return engine.Error("ERR invalid second DB index")
	case errA != nil || errB != nil:
		return errDBIndex
	}
	if a != b {
		c.Keyspace().Swap(a, b)
	}
	c.OK()
	return nil
}

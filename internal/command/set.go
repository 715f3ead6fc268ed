package command

import (
	"cmp"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var storeKeys = append(keyAt(1, writes), keysFrom(2, reads)...)

var setCommands = []*engine.Command{
	{Name: "sadd", Arity: -3, Flags: stores | fast, Categories: acl.Set, Keys: keyAt(1, writes), Handler: sadd,
		Summary: "Adds members to a set."},
	{Name: "scard", Arity: 2, Flags: readOnly | fast, Categories: acl.Set, Keys: keyAt(1, 0), Handler: scard,
		Summary: "Counts a set's members."},
	{Name: "sdiff", Arity: -2, Flags: readOnly, Categories: acl.Set, Keys: keysFrom(1, reads), Handler: combineSets(difference),
		Summary: "Returns the members of a set that are in none of the others."},
	{Name: "sdiffstore", Arity: -3, Flags: stores, Categories: acl.Set, Keys: storeKeys, Handler: storeSets(difference),
		Summary: "Stores the members of a set that are in none of the others."},
	{Name: "sinter", Arity: -2, Flags: readOnly, Categories: acl.Set, Keys: keysFrom(1, reads), Handler: combineSets(intersection),
		Summary: "Returns the members that are in all of the sets."},
	{Name: "sintercard", Arity: -3, Flags: readOnly, Categories: acl.Set, Keys: countedKeys(1, 1, reads), Handler: sintercard,
		Summary: "Counts the members that are in all of the sets."},
	{Name: "sinterstore", Arity: -3, Flags: stores, Categories: acl.Set, Keys: storeKeys, Handler: storeSets(intersection),
		Summary: "Stores the members that are in all of the sets."},
	{Name: "sismember", Arity: 3, Flags: readOnly | fast, Categories: acl.Set, Keys: keyAt(1, 0), Handler: sismember,
		Summary: "Tells whether a set has a member."},
	{Name: "smembers", Arity: 2, Flags: readOnly, Categories: acl.Set, Keys: keyAt(1, reads), Handler: smembers,
		Summary: "Returns every member of a set."},
	{Name: "smismember", Arity: -3, Flags: readOnly | fast, Categories: acl.Set, Keys: keyAt(1, reads), Handler: smismember,
		Summary: "Tells which of several members a set has."},
	{Name: "smove", Arity: 4, Flags: write | fast, Categories: acl.Set, Keys: renameKeys, Handler: smove,
		Summary: "Moves a member from one set to another."},
	{Name: "spop", Arity: -2, Flags: write | fast, Categories: acl.Set, Keys: keyAt(1, updates), Handler: spop,
		Summary: "Takes random members from a set."},
	{Name: "srandmember", Arity: -2, Flags: readOnly, Categories: acl.Set, Keys: keyAt(1, reads), Handler: srandmember,
		Summary: "Returns random members of a set."},
	{Name: "srem", Arity: -3, Flags: write | fast, Categories: acl.Set, Keys: keyAt(1, writes), Handler: srem,
		Summary: "Removes members from a set."},
	{Name: "sscan", Arity: -3, Flags: readOnly, Categories: acl.Set, Keys: keyAt(1, reads), Handler: sscan,
		Summary: "Lists a set's members a few at a time."},
	{Name: "sunion", Arity: -2, Flags: readOnly, Categories: acl.Set, Keys: keysFrom(1, reads), Handler: combineSets(union),
		Summary: "Returns the members that are in any of the sets."},
	{Name: "sunionstore", Arity: -3, Flags: stores, Categories: acl.Set, Keys: storeKeys, Handler: storeSets(union),
		Summary: "Stores the members that are in any of the sets."},
}

// addMembers adds members, creating the set if need be, and returns how many are new.
func addMembers(c *engine.Call, s keyspace.Hash, name []byte, members ...[]byte) (added int) {
	if s.Key == nil {
		s = c.DB().CreateSet(name)
	}
	for _, member := range members {
		if s.Add(member) {
			added++
		}
	}
	if added > 0 {
		c.Notify(config.EventSet, "sadd", s.Key)
	}
	return added
}

func sadd(c *engine.Call) error {
	s, err := c.DB().Set(c.Args[1])
	if err != nil {
		return err
	}
	c.Int(addMembers(c, s, c.Args[1], c.Args[2:]...))
	return nil
}

func srem(c *engine.Call) error {
	s, err := c.DB().Set(c.Args[1])
	return replyCount(c, deleteFields(c, s, config.EventSet, "srem", c.Args[2:]...), err)
}

func smove(c *engine.Call) error {
	source, err := c.DB().Set(c.Args[1])
	if source.Key == nil {
		return replyCount(c, 0, err)
	}
	target, err := c.DB().Set(c.Args[2])
	if err != nil {
		return err
	}
	member := c.Args[3]
	c.Flag(source.Has(member))
	if source.Key != target.Key && deleteFields(c, source, config.EventSet, "srem", member) > 0 {
		addMembers(c, target, c.Args[2], member)
	}
	return nil
}

func spop(c *engine.Call) error {
	count, counted, badArg := parsePopCount(c)
	s, err := c.DB().Set(c.Args[1])
	if err := cmp.Or(badArg, err); err != nil {
		return err
	}
	count = min(count, s.Len())
	if counted {
		c.Set(count)
	} else if count == 0 {
		c.Null()
	}
	for range count {
		member, _ := s.Random(c.Random())
		s.Delete([]byte(member))
		c.String(member)
	}
	if count > 0 {
		shrunk(c, config.EventSet, "spop", s.Key, s.Len())
	}
	return nil
}

func scard(c *engine.Call) error {
	s, err := c.DB().Set(c.Args[1])
	return replyCount(c, s.Len(), err)
}

func sismember(c *engine.Call) error {
	s, err := c.DB().Set(c.Args[1])
	for _, member := range c.Args[2:] {
		c.Flag(s.Has(member))
	}
	return err
}

func smismember(c *engine.Call) error {
	c.Array(len(c.Args) - 2)
	return sismember(c)
}

func smembers(c *engine.Call) error {
	s, err := c.DB().Set(c.Args[1])
	c.Set(s.Len())
	for member := range s.All {
		c.String(member)
	}
	return err
}

package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var objectCommands = []*engine.Command{
	{Name: "object", Arity: -2, Categories: acl.Keyspace, Summary: "Describes how a key is stored.", Subcommands: []*engine.Command{
		{Name: "encoding", Arity: 3, Flags: readOnly, Categories: acl.Keyspace, Keys: keyAt(2, 0), Handler: describe(objectEncoding),
			Summary: "Names the structure that holds a key's value."},
		{Name: "freq", Arity: 3, Flags: readOnly, Categories: acl.Keyspace, Keys: keyAt(2, 0), Handler: describe(objectAccess),
			Summary: "Fails for a key that exists: Weir evicts nothing, so it does not track access."},
		{Name: "idletime", Arity: 3, Flags: readOnly, Categories: acl.Keyspace, Keys: keyAt(2, 0), Handler: describe(objectAccess),
			Summary: "Fails for a key that exists: Weir evicts nothing, so it does not track access."},
		{Name: "refcount", Arity: 3, Flags: readOnly, Categories: acl.Keyspace, Keys: keyAt(2, 0), Handler: describe(objectRefcount),
			Summary: "Returns 1 for a key that exists, as no two keys are one value."},
	}},
}

func describe(handler func(*engine.Call, *keyspace.Key) error) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if k := c.DB().Lookup(c.Args[2]); k != nil {
			return handler(c, k)
		}
		c.Null()
		return nil
	}
}

var encodings = map[keyspace.Type]string{
	keyspace.TypeStream: "stream", keyspace.TypeString: "raw", keyspace.TypeList: "chunks",
	keyspace.TypeHash: "hashtable", keyspace.TypeSet: "hashtable", keyspace.TypeSortedSet: "btree",
}

func objectEncoding(c *engine.Call, k *keyspace.Key) error {
	c.String(encodings[k.Type()])
	return nil
}

func objectRefcount(c *engine.Call, _ *keyspace.Key) error { return replyCount(c, 1, nil) }

func objectAccess(*engine.Call, *keyspace.Key) error {
	return engine.Error("ERR Weir evicts nothing, so it does not track when or how often a key is used")
}

package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
)

// This file holds what the in-memory types have in common.

// stores is the flags of a command that adds to such a value.
const stores = write | grows | inMemory

// maxRepeatedBytes bounds a result that can name one value many times, and so
// be far larger than both the request and the data.
const maxRepeatedBytes = 512 << 20

const errTooLarge = engine.Error("ERR the result would be larger than 512 MiB: ask for less at once")

// countedKeys describes keys that follow their number, which is at a position.
func countedKeys(position, step int, access acl.Access) []engine.KeySpec {
	return []engine.KeySpec{{Step: step, Access: access, Locate: func(args [][]byte) (first, last int) {
		n, _ := resp.ParseInt(args[position])
		if n < 1 || n > int64((len(args)-position-1)/step) {
			return 0, -1
		}
		return position + 1, position + int(n)*step
	}}}
}

// shrunk announces that items have left a key, and deletes it if none remain.
func shrunk(c *engine.Call, class config.Events, event string, k *keyspace.Key, remaining int) {
	c.Notify(class, event, k)
	if remaining == 0 {
		deleteKey(c, k)
	}
}

// deleteKey deletes a key, if there is one, and announces that.
func deleteKey(c *engine.Call, k *keyspace.Key) {
	if k != nil {
		k.Delete()
		c.Notify(config.EventGeneric, "del", k)
	}
}

// overwriting announces that a key, if there is one, is to be replaced by a value of a type.
func overwriting(c *engine.Call, old *keyspace.Key, t keyspace.Type) {
	if old != nil {
		notifyOverwritten(c, old, old.Type() != t)
	}
}

func notifyOverwritten(c *engine.Call, k *keyspace.Key, typeChanged bool) {
	if c.Notify(config.EventOverwritten, "overwritten", k); typeChanged {
		c.Notify(config.EventTypeChanged, "type_changed", k)
	}
}

// displace deletes a key, if there is one, to make way for another's value. The
// caller announces its own events, and then calls the function returned.
func displace(c *engine.Call, old, source *keyspace.Key) (announce func()) {
	if old == nil {
		return func() {}
	}
	typeChanged := old.Type() != source.Type()
	old.Delete()
	return func() { notifyOverwritten(c, old, typeChanged) }
}

// storeResult replies with the size of a result, and readies the key that is to
// hold it. It reports false for an empty result, which only deletes the key.
func storeResult(c *engine.Call, name []byte, t keyspace.Type, size int) bool {
	c.Int(size)
	if old := c.DB().Lookup(name); size == 0 {
		deleteKey(c, old)
	} else {
		overwriting(c, old, t)
	}
	return size > 0
}

// repeating writes n items of a reply that maxRepeatedBytes bounds.
func repeating(c *engine.Call, n int, write func(i int)) error {
	start := len(c.Buf)
	for i := range n {
		if write(i); len(c.Buf)-start > maxRepeatedBytes {
			return errTooLarge
		}
	}
	return nil
}

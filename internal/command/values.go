package command

import (
	"cmp"
	"math"
	"strconv"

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

// replyCount replies with a number, unless there is an error.
func replyCount(c *engine.Call, n int, err error) error {
	c.Int(n)
	return err
}

// openPairs starts an array of n items that may each have a second part. RESP3
// nests such pairs, so openPair comes before each item; RESP2 runs them together.
func openPairs(c *engine.Call, n int, paired bool) {
	if paired && c.Proto != 3 {
		n *= 2
	}
	c.Array(n)
}

func openPair(c *engine.Call, paired bool) {
	if paired && c.Proto == 3 {
		c.Array(2)
	}
}

// picking is the count of HRANDFIELD, SRANDMEMBER or ZRANDMEMBER. A negative one allows repeats.
type picking struct {
	count  int
	paired bool
}

func parsePicking(args [][]byte, pairKeyword string) (picking, error) {
	o := options{args: args}
	p := picking{count: o.signedCount(), paired: o.take(pairKeyword, 0)}
	o.require(!o.more(), errSyntax)
	o.require(!p.paired || max(p.count, -p.count) <= math.MaxInt64/2, engine.Error("ERR value is out of range"))
	return p, o.err
}

// reply writes the picks from a collection. sample writes n distinct ones, and one writes any.
func (p picking) reply(c *engine.Call, size int, sample func(n int), one func()) error {
	if p.count >= 0 || size == 0 {
		n := min(max(p.count, 0), size)
		openPairs(c, n, p.paired)
		sample(n)
		return nil
	}
	if -p.count > maxRepeatedBytes/len("$0\r\n\r\n") {
		return errTooLarge
	}
	openPairs(c, -p.count, p.paired)
	return repeating(c, -p.count, func(int) { one() })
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

// scanning is the arguments of HSCAN, SSCAN and ZSCAN.
type scanning struct {
	cursor   uint64
	pattern  string
	count    int
	noValues bool
}

// parseScanning takes the outcome of looking up the key, since a bad cursor is
// reported before that and bad options only if the key exists.
func parseScanning(c *engine.Call, k *keyspace.Key, lookupErr error) (scanning, error) {
	cursor, err := parseCursor(c.Args[2])
	s := scanning{cursor: cursor, pattern: "*", count: 10}
	if err != nil || k == nil {
		return s, cmp.Or(err, lookupErr)
	}
	o := options{args: c.Args[3:]}
	for o.more() {
		switch {
		case o.take("MATCH", 1):
			s.pattern = string(o.next())
		case o.take("COUNT", 1):
			s.count = int(o.int())
			o.require(s.count > 0, errSyntax)
		case o.take("NOVALUES", 0):
			s.noValues = true
			o.require(k.Type() == keyspace.TypeHash, engine.Error("ERR NOVALUES option can only be used in HSCAN"))
		default:
			o.fail(errSyntax)
		}
	}
	return s, o.err
}

func parseCursor(arg []byte) (uint64, error) {
	cursor, err := strconv.ParseUint(string(arg), 10, 64)
	if err != nil {
		return 0, engine.Error("ERR invalid cursor")
	}
	return cursor, nil
}

func replyScan(c *engine.Call, next uint64, found []string) {
	c.Array(2)
	c.String(strconv.FormatUint(next, 10))
	c.Strings(found...)
}

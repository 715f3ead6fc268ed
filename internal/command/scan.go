package command

import (
	"cmp"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/glob"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
)

// scanning is the arguments of SCAN, HSCAN, SSCAN and ZSCAN.
type scanning struct {
	cursor   uint64
	pattern  string
	count    int
	noValues bool
	keyType  *string // nil for any
}

func parseCursor(arg []byte) (scanning, error) {
	cursor, err := strconv.ParseUint(string(arg), 10, 64)
	if err != nil {
		return scanning{}, engine.Error("ERR invalid cursor")
	}
	return scanning{cursor: cursor, pattern: "*", count: 10}, nil
}

// parseOptions reads the options of a scan of a key or, if that is nil, of a database.
func (s *scanning) parseOptions(args [][]byte, k *keyspace.Key) error {
	o := options{args: args}
	for o.more() {
		switch {
		case o.take("MATCH", 1):
			s.pattern = string(o.next())
		case o.take("COUNT", 1):
			s.count = int(o.int())
			o.require(s.count > 0, errSyntax)
		case k == nil && o.take("TYPE", 1):
			s.keyType = new(strings.ToLower(string(o.next())))
		case o.take("NOVALUES", 0):
			s.noValues = true
			o.require(k != nil && k.Type() == keyspace.TypeHash, engine.Error("ERR NOVALUES option can only be used in HSCAN"))
		default:
			o.fail(errSyntax)
		}
	}
	return o.err
}

func keys(c *engine.Call) error {
	all, _ := c.DB().Scan(0, math.MaxInt)
	(&scanning{pattern: string(c.Args[1])}).writeKeys(c, all)
	return nil
}

func scan(c *engine.Call) error {
	s, err := parseCursor(c.Args[1])
	if err := cmp.Or(err, s.parseOptions(c.Args[2:], nil)); err != nil {
		return err
	}
	some, next := c.DB().Scan(s.cursor, s.count)
	openScan(c, next)
	s.writeKeys(c, some)
	return nil
}

// writeKeys writes the names of the keys that match.
func (s *scanning) writeKeys(c *engine.Call, keys iter.Seq[*keyspace.Key]) {
	list, n := openHeader(c, '*', 0), 0
	for k := range keys {
		if (s.keyType == nil || *s.keyType == k.Type().String()) && glob.Match(s.pattern, k.Name) {
			c.String(k.Name)
			n++
		}
	}
	list.close(c, n)
}

func openScan(c *engine.Call, next uint64) {
	c.Array(2)
	c.String(strconv.FormatUint(next, 10))
}

// parseKeyScan takes the outcome of looking up the key, since a bad cursor is
// reported before that and bad options only if the key exists.
func parseKeyScan(c *engine.Call, k *keyspace.Key, lookupErr error) (scanning, error) {
	s, err := parseCursor(c.Args[2])
	if err != nil || k == nil {
		return s, cmp.Or(err, lookupErr)
	}
	err = s.parseOptions(c.Args[3:], k)
	return s, err
}

func hscan(c *engine.Call) error {
	h, err := c.DB().Hash(c.Args[1])
	return scanFields(c, h, err)
}

func sscan(c *engine.Call) error {
	s, err := c.DB().Set(c.Args[1])
	return scanFields(c, s, err)
}

func scanFields(c *engine.Call, h keyspace.Hash, lookupErr error) error {
	s, err := parseKeyScan(c, h.Key, lookupErr)
	if err != nil {
		return err
	}
	var found []string
	openScan(c, h.Scan(s.cursor, s.count, func(field, value string) {
		if !glob.Match(s.pattern, field) {
			return
		}
		if found = append(found, field); h.Key.Type() == keyspace.TypeHash && !s.noValues {
			found = append(found, value)
		}
	}))
	c.Strings(found...)
	return nil
}

func zscan(c *engine.Call) error {
	z, err := c.DB().SortedSet(c.Args[1])
	s, err := parseKeyScan(c, z.Key, err)
	if err != nil {
		return err
	}
	var found []string
	openScan(c, z.Scan(s.cursor, s.count, func(it collection.Item) {
		if glob.Match(s.pattern, it.Member) {
			found = append(found, it.Member, string(resp.AppendFloat(nil, it.Score)))
		}
	}))
	c.Strings(found...)
	return nil
}

package command

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

const sortCategories = acl.List | acl.Set | acl.SortedSet | acl.Dangerous

var sortCommands = []*engine.Command{
	{Name: "sort", Arity: -2, Flags: stores, Categories: sortCategories, Keys: sortKeys, Handler: sortItems,
		Summary: "Sorts a list, a set or a sorted set, and may store the result."},
	{Name: "sort_ro", Arity: -2, Flags: readOnly, Categories: sortCategories, Keys: keyAt(1, reads), Handler: sortItems,
		Summary: "Sorts a list, a set or a sorted set."},
}

var sortKeys = append(keyAt(1, reads), engine.KeySpec{Access: writes, Locate: func(args [][]byte) (first, last int) {
	s, _ := parseSorting(args, true)
	return s.storeAt, s.storeAt
}})

// sorting is the options of SORT.
type sorting struct {
	by                          []byte // nil to sort by the items themselves
	unsorted, alpha, descending bool
	offset, limit               int64
	gets                        [][]byte
	storeAt                     int // the position of the key to store in, or zero
}

func parseSorting(args [][]byte, mayStore bool) (sorting, error) {
	s, o := sorting{limit: -1}, options{args: args[2:]}
	for o.more() {
		switch {
		case o.take("ASC", 0):
			s.descending = false
		case o.take("DESC", 0):
			s.descending = true
		case o.take("ALPHA", 0):
			s.alpha = true
		case o.take("LIMIT", 2):
			s.offset, s.limit = o.int(), o.int()
		case o.take("BY", 1):
			s.by = o.next()
			s.unsorted = s.unsorted || !bytes.Contains(s.by, []byte("*"))
		case o.take("GET", 1):
			s.gets = append(s.gets, o.next())
		case mayStore && o.take("STORE", 1):
			s.storeAt = len(args) - len(o.args)
			o.next()
		default:
			o.fail(errSyntax)
		}
	}
	return s, o.err
}

// fetch returns what a pattern such as "user:*" or "user:*->name" gives for an
// item, or nil.
func fetch(c *engine.Call, pattern, item []byte) []byte {
	if string(pattern) == "#" {
		return item
	}
	prefix, suffix, found := bytes.Cut(pattern, []byte("*"))
	if !found {
		return nil
	}
	keySuffix, field, _ := bytes.Cut(suffix, []byte("->"))
	if len(field) > 0 {
		suffix = keySuffix
	}
	name := slices.Concat(prefix, item, suffix)
	if len(field) > 0 {
		h, _ := c.DB().Hash(name) // a key of another type reads as missing
		if value, found := h.Get(field); found {
			return []byte(value)
		}
	} else if s, _ := c.DB().String(name); s.Key != nil {
		return append([]byte{}, s.Bytes()...)
	}
	return nil
}

// authorize lets only a user who may read every key use patterns, which can name any.
func (s *sorting) authorize(c *engine.Call) error {
	option := "GET"
	if s.by != nil && !s.unsorted {
		option = "BY"
	} else if s.gets == nil {
		return nil
	}
	if c.Allows(func(selector *acl.Selector) bool { return selector.CanAllKeys(reads) }) {
		return nil
	}
	return engine.Errorf("ERR %s option of SORT denied due to insufficient ACL permissions.", option)
}

// itemsOf returns the items of a key, which may be missing.
func itemsOf(c *engine.Call, k *keyspace.Key) (items [][]byte, err error) {
	if k != nil && k.Type() == keyspace.TypeList {
		items = make([][]byte, 0, k.List().Len())
		for _, item := range k.List().Walk(front, 0) {
			items = append(items, item)
		}
		return items, nil
	}
	in, err := lookupOperands(c, c.Args[1:2], true)
	for _, o := range in.list {
		for it := range o.all {
			items = append(items, []byte(it.Member))
		}
	}
	return items, err
}

// weigh returns what the items are sorted by: a number, and then a text.
func (s *sorting) weigh(c *engine.Call, items [][]byte) (entries []sortEntry, texts [][]byte, err error) {
	entries, texts = make([]sortEntry, len(items)), items
	byFetchedText, fetchedBytes := s.alpha && s.by != nil, 0
	if byFetchedText {
		texts = make([][]byte, len(items))
	}
	for i, text := range items {
		if s.by != nil {
			text = fetch(c, s.by, text)
			if fetchedBytes += len(text); fetchedBytes > maxRepeatedBytes {
				return nil, nil, errTooLarge
			}
		}
		number, ok := 0.0, true
		switch {
		case text == nil:
		case s.alpha:
			number, texts[i] = 1, text // after those with nothing to sort by
		default:
			number, ok = parseFloat(text)
		}
		if !ok {
			return nil, nil, engine.Error("ERR One or more scores can't be converted into double")
		}
		if s.descending {
			number = -number
		}
		entries[i] = sortEntry{orderedBits(number), i}
	}
	return entries, texts, nil
}

// sort returns the items in order, as far as LIMIT reaches.
func (s *sorting) sort(c *engine.Call, items [][]byte) ([][]byte, error) {
	entries, texts, err := s.weigh(c, items)
	if err != nil {
		return nil, err
	}
	direction := 1
	if s.descending {
		direction = -1
	}
	_, end := s.window(len(items))
	entries = lowest(entries, end, func(a, b sortEntry) int {
		if a.weight != b.weight {
			return cmp.Compare(a.weight, b.weight)
		}
		return cmp.Or(direction*bytes.Compare(texts[a.at], texts[b.at]), a.at-b.at)
	})
	sorted := make([][]byte, len(entries))
	for i, e := range entries {
		sorted[i] = items[e.at]
	}
	return sorted, nil
}

// window returns the part of so many items that LIMIT selects.
func (s *sorting) window(count int) (start, end int) {
	start = int(min(max(s.offset, 0), int64(count)))
	if s.limit < 0 {
		return start, count
	}
	return start, start + int(min(s.limit, int64(count-start)))
}

// project applies LIMIT and GET.
func (s *sorting) project(c *engine.Call, items [][]byte) (result [][]byte, err error) {
	start, end := s.window(len(items))
	items = items[start:end]
	if s.gets == nil {
		return items, nil
	}
	const overheadBytes = 24
	size := 0
	for _, item := range items {
		for _, pattern := range s.gets {
			value := fetch(c, pattern, item)
			if size += len(value) + overheadBytes; size > maxRepeatedBytes {
				return nil, errTooLarge
			}
			result = append(result, value)
		}
	}
	return result, nil
}

func sortItems(c *engine.Call) error {
	s, err := parseSorting(c.Args, c.Command.Is(write))
	if err := cmp.Or(err, s.authorize(c)); err != nil {
		return err
	}
	k := c.DB().Lookup(c.Args[1])
	items, err := itemsOf(c, k)
	isSet := k != nil && k.Type() == keyspace.TypeSet
	if s.unsorted && isSet && (s.storeAt > 0 || c.Atomic()) {
		s.unsorted, s.alpha, s.by = false, true, nil // a set has no order of its own to keep
	}
	switch {
	case err != nil:
	case !s.unsorted:
		items, err = s.sort(c, items)
	case s.descending && !isSet:
		slices.Reverse(items)
	}
	if err == nil {
		items, err = s.project(c, items)
	}
	switch {
	case err != nil:
		return err
	case s.storeAt == 0:
		c.Array(len(items))
		for _, item := range items {
			if item == nil {
				c.Null()
			} else {
				c.Bulk(item)
			}
		}
	case storeResult(c, c.Args[s.storeAt], keyspace.TypeList, len(items)):
		l := c.DB().CreateList(c.Args[s.storeAt])
		for _, item := range items {
			l.Push(back, item)
		}
		c.Notify(config.EventList, "sortstore", l.Key)
	}
	return nil
}

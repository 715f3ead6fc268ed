package command

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var listCommands = []*engine.Command{
	{Name: "blmove", Arity: 6, Flags: write | inMemory | blocking, Categories: acl.List, Keys: renameKeys, Handler: lmove,
		Summary: "Moves an item from one list to another, and may wait for one."},
	{Name: "blmpop", Arity: -5, Flags: write | blocking, Categories: acl.List, Keys: countedKeys(2, 1, updates), Handler: lmpop,
		Summary: "Takes items from the first list that has any, and may wait for some."},
	{Name: "blpop", Arity: -3, Flags: write | blocking, Categories: acl.List, Keys: keysBeforeTimeout, Handler: atEnd(front, blockingPop),
		Summary: "Takes the first item of a list, and may wait for one."},
	{Name: "brpop", Arity: -3, Flags: write | blocking, Categories: acl.List, Keys: keysBeforeTimeout, Handler: atEnd(back, blockingPop),
		Summary: "Takes the last item of a list, and may wait for one."},
	{Name: "brpoplpush", Arity: 4, Flags: write | inMemory | blocking, Categories: acl.List, Keys: renameKeys, Handler: rpoplpush,
		Summary: "Moves the last item of a list to the front of another, and may wait for one."},
	{Name: "lindex", Arity: 3, Flags: readOnly, Categories: acl.List, Keys: keyAt(1, reads), Handler: lindex,
		Summary: "Returns the item at an index."},
	{Name: "linsert", Arity: 5, Flags: stores, Categories: acl.List, Keys: keyAt(1, writes), Handler: linsert,
		Summary: "Adds an item before or after another."},
	{Name: "llen", Arity: 2, Flags: readOnly | fast, Categories: acl.List, Keys: keyAt(1, 0), Handler: llen,
		Summary: "Counts a list's items."},
	{Name: "lmove", Arity: 5, Flags: write | inMemory, Categories: acl.List, Keys: renameKeys, Handler: lmove,
		Summary: "Moves an item from one list to another."},
	{Name: "lmpop", Arity: -4, Flags: write, Categories: acl.List, Keys: countedKeys(1, 1, updates), Handler: lmpop,
		Summary: "Takes items from the first list that has any."},
	{Name: "lpop", Arity: -2, Flags: write | fast, Categories: acl.List, Keys: keyAt(1, updates), Handler: atEnd(front, pop),
		Summary: "Takes the first items of a list."},
	{Name: "lpos", Arity: -3, Flags: readOnly, Categories: acl.List, Keys: keyAt(1, reads), Handler: lpos,
		Summary: "Finds the indexes of an item."},
	{Name: "lpush", Arity: -3, Flags: stores | fast, Categories: acl.List, Keys: keyAt(1, writes), Handler: atEnd(front, push),
		Summary: "Adds items at the front of a list."},
	{Name: "lpushx", Arity: -3, Flags: stores | fast, Categories: acl.List, Keys: keyAt(1, writes), Handler: atEnd(front, pushExisting),
		Summary: "Adds items at the front of a list that exists."},
	{Name: "lrange", Arity: 4, Flags: readOnly, Categories: acl.List, Keys: keyAt(1, reads), Handler: lrange,
		Summary: "Returns the items between two indexes."},
	{Name: "lrem", Arity: 4, Flags: write, Categories: acl.List, Keys: keyAt(1, writes), Handler: lrem,
		Summary: "Removes items equal to a given one."},
	{Name: "lset", Arity: 4, Flags: stores, Categories: acl.List, Keys: keyAt(1, writes), Handler: lset,
		Summary: "Replaces the item at an index."},
	{Name: "ltrim", Arity: 4, Flags: write, Categories: acl.List, Keys: keyAt(1, writes), Handler: ltrim,
		Summary: "Keeps only the items between two indexes."},
	{Name: "rpop", Arity: -2, Flags: write | fast, Categories: acl.List, Keys: keyAt(1, updates), Handler: atEnd(back, pop),
		Summary: "Takes the last items of a list."},
	{Name: "rpoplpush", Arity: 3, Flags: write | inMemory, Categories: acl.List, Keys: renameKeys, Handler: rpoplpush,
		Summary: "Moves the last item of a list to the front of another."},
	{Name: "rpush", Arity: -3, Flags: stores | fast, Categories: acl.List, Keys: keyAt(1, writes), Handler: atEnd(back, push),
		Summary: "Adds items at the back of a list."},
	{Name: "rpushx", Arity: -3, Flags: stores | fast, Categories: acl.List, Keys: keyAt(1, writes), Handler: atEnd(back, pushExisting),
		Summary: "Adds items at the back of a list that exists."},
}

var (
	pushEvents = [...]string{front: "lpush", back: "rpush"}
	popEvents  = [...]string{front: "lpop", back: "rpop"}
)

func push(c *engine.Call, end collection.End) error {
	l, err := c.DB().List(c.Args[1])
	if err != nil {
		return err
	}
	if l.Key == nil {
		l = c.DB().CreateList(c.Args[1])
	}
	for _, item := range c.Args[2:] {
		l.Push(end, item)
	}
	c.Notify(config.EventList, pushEvents[end], l.Key)
	c.Int(l.Len())
	return nil
}

func pushExisting(c *engine.Call, end collection.End) error {
	if c.DB().Lookup(c.Args[1]) == nil {
		c.Int(0)
		return nil
	}
	return push(c, end)
}

// popItems writes n items as it takes them.
func popItems(c *engine.Call, l keyspace.List, end collection.End, n int) {
	for range n {
		c.Bulk(l.Pop(end))
	}
	if n > 0 {
		shrunk(c, config.EventList, popEvents[end], l.Key, l.Len())
	}
}

func pop(c *engine.Call, end collection.End) error {
	if len(c.Args) > 3 {
		return c.Command.WrongArity()
	}
	count, counted, err := parsePopCount(c)
	if err != nil {
		return err
	}
	l, err := c.DB().List(c.Args[1])
	count = min(count, l.Len())
	switch {
	case l.Key == nil && counted:
		c.NullArray()
	case l.Key == nil:
		c.Null()
	case counted:
		c.Array(count)
	}
	popItems(c, l, end, count)
	return err
}

func blockingPop(c *engine.Call, end collection.End) error {
	p, err := parseBlockingPop(c, end)
	if err != nil {
		return err
	}
	k, err := p.first(c, keyspace.TypeList)
	if k != nil {
		c.Array(2)
		c.String(k.Name)
		popItems(c, k.List(), end, 1)
	}
	return err
}

func lmpop(c *engine.Call) error {
	p, err := parseMultiPop(c, "LEFT", "RIGHT")
	if err != nil {
		return err
	}
	k, err := p.first(c, keyspace.TypeList)
	if k != nil {
		n := min(p.count, k.List().Len())
		c.Array(2)
		c.String(k.Name)
		c.Array(n)
		popItems(c, k.List(), p.end, n)
	}
	return err
}

func lmove(c *engine.Call) error {
	o := options{args: c.Args[3:]}
	from, to := o.end("LEFT", "RIGHT"), o.end("LEFT", "RIGHT")
	if o.err != nil {
		return o.err
	}
	return moveItem(c, from, to)
}

func rpoplpush(c *engine.Call) error { return moveItem(c, back, front) }

func moveItem(c *engine.Call, from, to collection.End) error {
	p := popping{keys: c.Args[1:2]}
	if c.Command.Is(blocking) {
		if err := p.blockFor(c, c.Args[len(c.Args)-1]); err != nil {
			return err
		}
	}
	if !p.blocks && c.DB().Lookup(c.Args[1]) == nil {
		c.Null()
		return nil
	}
	k, err := p.first(c, keyspace.TypeList)
	if k == nil {
		return err
	}
	source := k.List()
	target, err := c.DB().List(c.Args[2])
	if err != nil {
		return err
	}
	if target.Key == nil {
		target = c.DB().CreateList(c.Args[2])
	}
	item := source.Pop(from)
	if target.Key == k {
		item = slices.Clone(item) // the push may reuse its bytes
	}
	target.Push(to, item)
	c.Bulk(item)
	c.Notify(config.EventList, pushEvents[to], target.Key)
	shrunk(c, config.EventList, popEvents[from], k, source.Len())
	return nil
}

func llen(c *engine.Call) error {
	l, err := c.DB().List(c.Args[1])
	return replyCount(c, l.Len(), err)
}

// listSpan looks up a list and the range of it that two indexes name.
func listSpan(c *engine.Call) (l keyspace.List, start, end int, err error) {
	o := options{args: c.Args[2:]}
	first, last := o.int(), o.int()
	l, err = c.DB().List(c.Args[1])
	start, end = span(first, last, l.Len())
	return l, start, end, cmp.Or(o.err, err)
}

func lrange(c *engine.Call) error {
	l, start, end, err := listSpan(c)
	if err != nil {
		return err
	}
	c.Array(end - start)
	for i, item := range l.Walk(front, start) {
		if i == end {
			break
		}
		c.Bulk(item)
	}
	return nil
}

func ltrim(c *engine.Call) error {
	l, start, end, err := listSpan(c)
	if err != nil {
		return err
	}
	if l.Key != nil {
		l.Drop(back, l.Len()-end)
		l.Drop(front, start)
		shrunk(c, config.EventList, "ltrim", l.Key, l.Len())
	}
	c.OK()
	return nil
}

// listIndex looks up a list and an index in it, which is -1 if out of range.
func listIndex(c *engine.Call) (keyspace.List, int, error) {
	l, err := c.DB().List(c.Args[1])
	if l.Key == nil {
		return l, -1, err
	}
	i, err := parseInt(c.Args[2])
	if i < 0 {
		i += int64(l.Len())
	}
	if err != nil || i < 0 || i >= int64(l.Len()) {
		return l, -1, err
	}
	return l, int(i), nil
}

func lindex(c *engine.Call) error {
	l, i, err := listIndex(c)
	if i < 0 {
		c.Null()
	} else {
		c.Bulk(l.At(i))
	}
	return err
}

func lset(c *engine.Call) error {
	l, i, err := listIndex(c)
	switch {
	case err != nil:
		return err
	case l.Key == nil:
		return errNoSuchKey
	case i < 0:
		return engine.Error("ERR index out of range")
	}
	l.Set(i, c.Args[3])
	c.Notify(config.EventList, "lset", l.Key)
	c.OK()
	return nil
}

func linsert(c *engine.Call) error {
	after := is(c.Args[2], "AFTER")
	if !after && !is(c.Args[2], "BEFORE") {
		return errSyntax
	}
	l, err := c.DB().List(c.Args[1])
	if l.Key == nil {
		return replyCount(c, 0, err)
	}
	i := l.Index(front, c.Args[3])
	if i < 0 {
		return replyCount(c, -1, nil)
	}
	if after {
		i++
	}
	l.Insert(i, c.Args[4])
	c.Notify(config.EventList, "linsert", l.Key)
	c.Int(l.Len())
	return nil
}

// direction splits a signed count into the end to start from and its size.
func direction(count int) (collection.End, int) {
	if count < 0 {
		return back, -count
	}
	return front, count
}

func lrem(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	from, limit := direction(o.signedCount())
	l, err := c.DB().List(c.Args[1])
	if err := cmp.Or(o.err, err); err != nil {
		return err
	}
	removed := l.Remove(from, c.Args[3], cmp.Or(limit, l.Len()))
	if removed > 0 {
		shrunk(c, config.EventList, "lrem", l.Key, l.Len())
	}
	c.Int(removed)
	return nil
}

func lpos(c *engine.Call) error {
	from, rank, count, counted, compares := front, 1, 1, false, 0
	o := options{args: c.Args[3:]}
	for o.more() {
		switch {
		case o.take("RANK", 1):
			from, rank = direction(o.signedCount())
			o.require(rank != 0, engine.Error("ERR RANK can't be zero: use 1 to start from the first match, "+
				"2 from the second ... or use negative to start from the end of the list"))
		case o.take("COUNT", 1):
			count, counted = o.atLeast(0, engine.Error("ERR COUNT can't be negative")), true
		case o.take("MAXLEN", 1):
			compares = o.atLeast(0, engine.Error("ERR MAXLEN can't be negative"))
		default:
			o.fail(errSyntax)
		}
	}
	l, err := c.DB().List(c.Args[1])
	if err := cmp.Or(o.err, err); err != nil {
		return err
	}
	var found []int
	for i, item := range l.Walk(from, 0) {
		if bytes.Equal(item, c.Args[2]) {
			if rank--; rank <= 0 {
				found = append(found, i)
			}
		}
		// A limit of zero is none, and is never reached.
		if compares--; compares == 0 || count > 0 && len(found) == count {
			break
		}
	}
	if counted {
		c.Array(len(found))
	} else if len(found) == 0 {
		c.Null()
	}
	for _, i := range found {
		c.Int(i)
	}
	return nil
}

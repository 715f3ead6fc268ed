package command

import (
	"iter"
	"math"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var countedStoreKeys = append(keyAt(1, writes), countedKeys(2, 1, reads)...)

var sortedSetCommands = []*engine.Command{
	{Name: "bzmpop", Arity: -5, Flags: write | blocking, Categories: acl.SortedSet, Keys: countedKeys(2, 1, updates), Handler: zmpop,
		Summary: "Takes members from the first sorted set that has any, and may wait for some."},
	{Name: "bzpopmax", Arity: -3, Flags: write | fast | blocking, Categories: acl.SortedSet, Keys: keysBeforeTimeout, Handler: atEnd(back, bzpop),
		Summary: "Takes the member with the highest score, and may wait for one."},
	{Name: "bzpopmin", Arity: -3, Flags: write | fast | blocking, Categories: acl.SortedSet, Keys: keysBeforeTimeout, Handler: atEnd(front, bzpop),
		Summary: "Takes the member with the lowest score, and may wait for one."},
	{Name: "zadd", Arity: -4, Flags: stores | fast, Categories: acl.SortedSet, Keys: keyAt(1, writes), Handler: zadd,
		Summary: "Adds members, or changes their scores."},
	{Name: "zcard", Arity: 2, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, 0), Handler: zcard,
		Summary: "Counts a sorted set's members."},
	{Name: "zcount", Arity: 4, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: countRange(byScore),
		Summary: "Counts the members between two scores."},
	{Name: "zdiff", Arity: -3, Flags: readOnly, Categories: acl.SortedSet, Keys: countedKeys(1, 1, reads), Handler: combineSorted(difference, false),
		Summary: "Returns the members of a sorted set that are in none of the others."},
	{Name: "zdiffstore", Arity: -4, Flags: stores, Categories: acl.SortedSet, Keys: countedStoreKeys, Handler: combineSorted(difference, false),
		Summary: "Stores the members of a sorted set that are in none of the others."},
	{Name: "zincrby", Arity: 4, Flags: stores | fast, Categories: acl.SortedSet, Keys: keyAt(1, updates), Handler: zincrby,
		Summary: "Adds to a member's score."},
	{Name: "zinter", Arity: -3, Flags: readOnly, Categories: acl.SortedSet, Keys: countedKeys(1, 1, reads), Handler: combineSorted(intersection, true),
		Summary: "Returns the members that are in all of the sorted sets."},
	{Name: "zintercard", Arity: -3, Flags: readOnly, Categories: acl.SortedSet, Keys: countedKeys(1, 1, reads), Handler: zintercard,
		Summary: "Counts the members that are in all of the sorted sets."},
	{Name: "zinterstore", Arity: -4, Flags: stores, Categories: acl.SortedSet, Keys: countedStoreKeys, Handler: combineSorted(intersection, true),
		Summary: "Stores the members that are in all of the sorted sets."},
	{Name: "zlexcount", Arity: 4, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: countRange(byLex),
		Summary: "Counts the members between two strings."},
	{Name: "zmpop", Arity: -4, Flags: write, Categories: acl.SortedSet, Keys: countedKeys(1, 1, updates), Handler: zmpop,
		Summary: "Takes members from the first sorted set that has any."},
	{Name: "zmscore", Arity: -3, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: zmscore,
		Summary: "Returns the scores of several members."},
	{Name: "zpopmax", Arity: -2, Flags: write | fast, Categories: acl.SortedSet, Keys: keyAt(1, updates), Handler: atEnd(back, zpop),
		Summary: "Takes the members with the highest scores."},
	{Name: "zpopmin", Arity: -2, Flags: write | fast, Categories: acl.SortedSet, Keys: keyAt(1, updates), Handler: atEnd(front, zpop),
		Summary: "Takes the members with the lowest scores."},
	{Name: "zrandmember", Arity: -2, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: zrandmember,
		Summary: "Returns random members of a sorted set."},
	{Name: "zrange", Arity: -4, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: ranging{open: true}.reply,
		Summary: "Returns the members between two ranks, scores or strings."},
	{Name: "zrangebylex", Arity: -4, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: ranging{by: byLex}.reply,
		Summary: "Returns the members between two strings."},
	{Name: "zrangebyscore", Arity: -4, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: ranging{by: byScore}.reply,
		Summary: "Returns the members between two scores."},
	{Name: "zrangestore", Arity: -5, Flags: stores, Categories: acl.SortedSet, Keys: append(keyAt(1, writes), keyAt(2, reads)...), Handler: zrangestore,
		Summary: "Stores the members between two ranks, scores or strings."},
	{Name: "zrank", Arity: -3, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: atEnd(front, zrank),
		Summary: "Returns a member's rank, from the lowest score."},
	{Name: "zrem", Arity: -3, Flags: write | fast, Categories: acl.SortedSet, Keys: keyAt(1, writes), Handler: zrem,
		Summary: "Removes members from a sorted set."},
	{Name: "zremrangebylex", Arity: 4, Flags: write, Categories: acl.SortedSet, Keys: keyAt(1, writes), Handler: removeRange(byLex),
		Summary: "Removes the members between two strings."},
	{Name: "zremrangebyrank", Arity: 4, Flags: write, Categories: acl.SortedSet, Keys: keyAt(1, writes), Handler: removeRange(byRank),
		Summary: "Removes the members between two ranks."},
	{Name: "zremrangebyscore", Arity: 4, Flags: write, Categories: acl.SortedSet, Keys: keyAt(1, writes), Handler: removeRange(byScore),
		Summary: "Removes the members between two scores."},
	{Name: "zrevrange", Arity: -4, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: ranging{reverse: true}.reply,
		Summary: "Returns the members between two ranks, highest first."},
	{Name: "zrevrangebylex", Arity: -4, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: ranging{by: byLex, reverse: true}.reply,
		Summary: "Returns the members between two strings, highest first."},
	{Name: "zrevrangebyscore", Arity: -4, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: ranging{by: byScore, reverse: true}.reply,
		Summary: "Returns the members between two scores, highest first."},
	{Name: "zrevrank", Arity: -3, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: atEnd(back, zrank),
		Summary: "Returns a member's rank, from the highest score."},
	{Name: "zscan", Arity: -3, Flags: readOnly, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: zscan,
		Summary: "Lists members and scores a few at a time."},
	{Name: "zscore", Arity: 3, Flags: readOnly | fast, Categories: acl.SortedSet, Keys: keyAt(1, reads), Handler: zscore,
		Summary: "Returns a member's score."},
	{Name: "zunion", Arity: -3, Flags: readOnly, Categories: acl.SortedSet, Keys: countedKeys(1, 1, reads), Handler: combineSorted(union, true),
		Summary: "Returns the members that are in any of the sorted sets."},
	{Name: "zunionstore", Arity: -4, Flags: stores, Categories: acl.SortedSet, Keys: countedStoreKeys, Handler: combineSorted(union, true),
		Summary: "Stores the members that are in any of the sorted sets."},
}

// scoring is the arguments of ZADD.
type scoring struct {
	onlyNew, onlyExisting, onlyRaise, onlyLower bool
	countChanged, increment                     bool

	pairs [][]byte // score, member
}

func (s *scoring) parse(args [][]byte) error {
	o := options{args: args}
	for s.pairs == nil {
		switch {
		case o.take("NX", 0):
			s.onlyNew = true
		case o.take("XX", 0):
			s.onlyExisting = true
		case o.take("GT", 0):
			s.onlyRaise = true
		case o.take("LT", 0):
			s.onlyLower = true
		case o.take("CH", 0):
			s.countChanged = true
		case o.take("INCR", 0):
			s.increment = true
		case !o.more() || len(o.args)%2 != 0:
			return errSyntax
		default:
			s.pairs = o.args
		}
	}
	switch {
	case s.onlyNew && s.onlyExisting:
		return engine.Error("ERR XX and NX options at the same time are not compatible")
	case s.onlyRaise && s.onlyLower || s.onlyNew && (s.onlyRaise || s.onlyLower):
		return engine.Error("ERR GT, LT, and/or NX options at the same time are not compatible")
	case s.increment && len(s.pairs) > 2:
		return engine.Error("ERR INCR option supports a single increment-element pair")
	}
	return nil
}

func (s *scoring) allows(old, score float64, exists bool) bool {
	if !exists {
		return !s.onlyExisting
	}
	return !s.onlyNew && (!s.onlyRaise || score > old) && (!s.onlyLower || score < old)
}

func zadd(c *engine.Call) error { return setScores(c, scoring{}) }

func zincrby(c *engine.Call) error { return setScores(c, scoring{increment: true}) }

func setScores(c *engine.Call, s scoring) error {
	if err := s.parse(c.Args[2:]); err != nil {
		return err
	}
	scores := make([]float64, 0, 8)
	for i := 0; i < len(s.pairs); i += 2 {
		score, ok := parseFloat(s.pairs[i])
		if !ok {
			return errNotFloat
		}
		scores = append(scores, score)
	}
	z, err := c.DB().SortedSet(c.Args[1])
	if err != nil {
		return err
	}
	if z.Key == nil && !s.onlyExisting {
		z = c.DB().CreateSortedSet(c.Args[1])
	}
	before, changed, allowed := z.Len(), 0, false
	for i := range scores {
		member := s.pairs[2*i+1]
		old, exists := z.Score(member)
		if s.increment && exists && !s.onlyNew {
			if scores[i] += old; math.IsNaN(scores[i]) {
				return engine.Error("ERR resulting score is not a number (NaN)")
			}
		}
		if allowed = s.allows(old, scores[i], exists); allowed && (!exists || scores[i] != old) {
			z.Set(member, scores[i])
			changed++
		}
	}
	event := "zadd"
	switch {
	case s.increment:
		event = "zincr"
		writeScore(c, scores[0], allowed)
	case s.countChanged:
		c.Int(changed)
	default:
		c.Int(z.Len() - before)
	}
	if changed > 0 {
		c.Notify(config.EventZSet, event, z.Key)
	}
	return nil
}

func writeScore(c *engine.Call, score float64, found bool) {
	if found {
		c.Double(score)
	} else {
		c.Null()
	}
}

func writeItem(c *engine.Call, it collection.Item, withScore bool) {
	openPair(c, withScore)
	if c.String(it.Member); withScore {
		c.Double(it.Score)
	}
}

func writeScored(c *engine.Call, n int, items iter.Seq[collection.Item], withScores bool) {
	openPairs(c, n, withScores)
	for it := range items {
		writeItem(c, it, withScores)
	}
}

// storeSorted replaces the command's first key with a result.
func storeSorted(c *engine.Call, items []collection.Item) {
	if storeResult(c, c.Args[1], keyspace.TypeSortedSet, len(items)) {
		z := c.DB().CreateSortedSet(c.Args[1])
		z.Reserve(len(items))
		for _, it := range items {
			z.Insert(it)
		}
		c.Notify(config.EventZSet, c.Command.Name, z.Key)
	}
}

func zrem(c *engine.Call) error {
	z, err := c.DB().SortedSet(c.Args[1])
	before := z.Len()
	for _, member := range c.Args[2:] {
		z.Delete(member)
	}
	if z.Len() < before {
		shrunk(c, config.EventZSet, "zrem", z.Key, z.Len())
	}
	return replyCount(c, before-z.Len(), err)
}

var zpopEvents = [...]string{front: "zpopmin", back: "zpopmax"}

// popScored writes n members and their scores as it takes them, each pair in an array if nested.
func popScored(c *engine.Call, z keyspace.SortedSet, end collection.End, n int, nested bool) {
	for range n {
		rank := 0
		if end == back {
			rank = z.Len() - 1
		}
		it := z.DeleteAt(rank)
		if nested {
			c.Array(2)
		}
		c.String(it.Member)
		c.Double(it.Score)
	}
	if n > 0 {
		shrunk(c, config.EventZSet, zpopEvents[end], z.Key, z.Len())
	}
}

func zpop(c *engine.Call, end collection.End) error {
	count, counted, err := parsePopCount(c)
	if err != nil {
		return err
	}
	z, err := c.DB().SortedSet(c.Args[1])
	if count = min(count, z.Len()); counted {
		openPairs(c, count, true)
	} else {
		c.Array(2 * count)
	}
	popScored(c, z, end, count, counted && c.Proto == 3)
	return err
}

func bzpop(c *engine.Call, end collection.End) error {
	p, err := parseBlockingPop(c, end)
	if err != nil {
		return err
	}
	k, err := p.first(c, keyspace.TypeSortedSet)
	if k != nil {
		c.Array(3)
		c.String(k.Name)
		popScored(c, k.SortedSet(), end, 1, false)
	}
	return err
}

func zmpop(c *engine.Call) error {
	p, err := parseMultiPop(c, "MIN", "MAX")
	if err != nil {
		return err
	}
	k, err := p.first(c, keyspace.TypeSortedSet)
	if k != nil {
		n := min(p.count, k.SortedSet().Len())
		c.Array(2)
		c.String(k.Name)
		c.Array(n)
		popScored(c, k.SortedSet(), p.end, n, true)
	}
	return err
}

func zcard(c *engine.Call) error {
	z, err := c.DB().SortedSet(c.Args[1])
	return replyCount(c, z.Len(), err)
}

func zscore(c *engine.Call) error {
	z, err := c.DB().SortedSet(c.Args[1])
	for _, member := range c.Args[2:] {
		score, found := z.Score(member)
		writeScore(c, score, found)
	}
	return err
}

func zmscore(c *engine.Call) error {
	c.Array(len(c.Args) - 2)
	return zscore(c)
}

func zrank(c *engine.Call, from collection.End) error {
	withScore := len(c.Args) == 4
	if len(c.Args) > 4 {
		return c.Command.WrongArity()
	}
	if withScore && !is(c.Args[3], "WITHSCORE") {
		return errSyntax
	}
	z, err := c.DB().SortedSet(c.Args[1])
	rank, score, found := z.Rank(c.Args[2])
	if from == back {
		rank = z.Len() - 1 - rank
	}
	switch {
	case !found && withScore:
		c.NullArray()
	case !found:
		c.Null()
	case withScore:
		c.Array(2)
		c.Int(rank)
		c.Double(score)
	default:
		c.Int(rank)
	}
	return err
}

package command

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

// rangeKind is what the two ends of a range of a sorted set are.
type rangeKind uint8

const (
	byRank rangeKind = iota
	byScore
	byLex
)

// resolve turns a range's ends into the ranks start to end-1.
func (by rangeKind) resolve(z keyspace.SortedSet, low, high []byte) (start, end int, err error) {
	switch by {
	case byScore:
		if start, err = scoreRank(z, low, false); err == nil {
			end, err = scoreRank(z, high, true)
		}
	case byLex:
		if start, err = lexRank(z, low, false); err == nil {
			end, err = lexRank(z, high, true)
		}
	default:
		o := options{args: [][]byte{low, high}}
		start, end = span(o.int(), o.int(), z.Len())
		err = o.err
	}
	return start, max(start, end), err
}

// scoreRank returns where a bound such as 5 or (5 cuts the set.
func scoreRank(z keyspace.SortedSet, bound []byte, upper bool) (int, error) {
	number, exclusive := bytes.CutPrefix(bound, []byte("("))
	limit, err := scanFloat(bytes.TrimLeft(number, " \t\n\v\f\r"))
	if len(number) > 0 && errors.Is(err, strconv.ErrSyntax) {
		return 0, engine.Error("ERR min or max is not a float")
	}
	switch {
	case upper == exclusive:
		return z.Below(limit), nil
	case math.IsInf(limit, 1):
		return z.Len(), nil
	}
	return z.Below(math.Nextafter(limit, math.Inf(1))), nil
}

// lexRank returns where a bound such as [a, (a, - or + cuts a set whose scores are all equal.
func lexRank(z keyspace.SortedSet, bound []byte, upper bool) (int, error) {
	switch {
	case string(bound) == "-":
		return 0, nil
	case string(bound) == "+":
		return z.Len(), nil
	case len(bound) == 0 || bound[0] != '(' && bound[0] != '[':
		return 0, engine.Error("ERR min or max not valid string range item")
	}
	limit, exclusive := string(bound[1:]), bound[0] == '('
	return z.Search(func(it collection.Item) bool { return it.Member > limit || it.Member == limit && upper == exclusive }), nil
}

func (by rangeKind) lookup(c *engine.Call, name, low, high []byte) (z keyspace.SortedSet, start, end int, err error) {
	z, err = c.DB().SortedSet(name)
	start, end, badArg := by.resolve(z, low, high)
	return z, start, end, cmp.Or(badArg, err)
}

func countRange(by rangeKind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		_, start, end, err := by.lookup(c, c.Args[1], c.Args[2], c.Args[3])
		return replyCount(c, end-start, err)
	}
}

func removeRange(by rangeKind) func(*engine.Call) error {
	return func(c *engine.Call) error {
		z, start, end, err := by.lookup(c, c.Args[1], c.Args[2], c.Args[3])
		if err != nil {
			return err
		}
		if end > start {
			z.DeleteRange(start, end)
			shrunk(c, config.EventZSet, c.Command.Name, z.Key, z.Len())
		}
		c.Int(end - start)
		return nil
	}
}

// ranging is the options of ZRANGE and its older forms.
type ranging struct {
	by         rangeKind
	reverse    bool
	open       bool // the arguments may set the two above
	withScores bool

	offset, limit int64 // a negative limit is none
}

func (r *ranging) parse(args [][]byte, storing bool) error {
	r.limit = -1
	o := options{args: args}
	for o.more() {
		switch {
		case !storing && o.take("WITHSCORES", 0):
			r.withScores = true
		case o.take("LIMIT", 2):
			r.offset, r.limit = o.int(), o.int()
		case r.open && !r.reverse && o.take("REV", 0):
			r.reverse = true
		case r.open && r.by == byRank && o.take("BYSCORE", 0):
			r.by = byScore
		case r.open && r.by == byRank && o.take("BYLEX", 0):
			r.by = byLex
		default:
			o.fail(errSyntax)
		}
	}
	o.require(r.by != byRank || r.limit == -1,
		engine.Error("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"))
	o.require(r.by != byLex || !r.withScores, engine.Error("ERR syntax error, WITHSCORES not supported in combination with BYLEX"))
	return o.err
}

// find reads "key from to option..." and returns the ranks that they select.
func (r *ranging) find(c *engine.Call, args [][]byte) (z keyspace.SortedSet, start, end int, err error) {
	if err := r.parse(args[3:], c.Command.Is(write)); err != nil {
		return z, 0, 0, err
	}
	low, high := args[1], args[2]
	if r.reverse && r.by != byRank {
		low, high = high, low
	}
	z, start, end, err = r.by.lookup(c, args[0], low, high)
	switch {
	case r.by == byRank && r.reverse:
		return z, z.Len() - end, z.Len() - start, err
	case r.by == byRank:
		return z, start, end, err
	case r.offset < 0 || r.offset >= int64(end-start):
		return z, 0, 0, err
	}
	skip := int(r.offset)
	n := end - start - skip
	if r.limit >= 0 {
		n = min(n, int(r.limit))
	}
	if r.reverse {
		return z, end - skip - n, end - skip, err
	}
	return z, start + skip, start + skip + n, err
}

func (r ranging) reply(c *engine.Call) error {
	z, start, end, err := r.find(c, c.Args[1:])
	if err == nil {
		writeScored(c, end-start, z.Range(start, end, r.reverse), r.withScores)
	}
	return err
}

func zrangestore(c *engine.Call) error {
	r := ranging{open: true}
	z, start, end, err := r.find(c, c.Args[2:])
	if err == nil {
		storeSorted(c, slices.AppendSeq(make([]collection.Item, 0, max(0, end-start)), z.Range(start, end, false)))
	}
	return err
}

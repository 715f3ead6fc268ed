package command

import (
	"cmp"
	"slices"

	"github.com/weir/weir/internal/collection"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

func lookupOperands(c *engine.Call, names [][]byte, allowSorted bool) (in operands, err error) {
	in.scored = allowSorted
	for _, name := range names {
		s, err := c.DB().Set(name)
		o := operand{set: s.Hash, weight: 1}
		if err != nil && allowSorted {
			var z keyspace.SortedSet
			z, err = c.DB().SortedSet(name)
			o.sorted = z.SortedSet
		}
		if err != nil {
			return operands{}, err
		}
		in.list = append(in.list, o)
	}
	return in, nil
}

// parseCardLimit reads the options of SINTERCARD and ZINTERCARD. Zero is no limit.
func parseCardLimit(args [][]byte) (limit int, err error) {
	o := options{args: args}
	for o.more() {
		o.require(o.take("LIMIT", 1), errSyntax)
		limit = o.atLeast(0, engine.Error("ERR LIMIT can't be negative"))
	}
	return limit, o.err
}

func countCommon(in operands, limit int) (n int) {
	for range intersection(in) {
		if n++; n == limit {
			break
		}
	}
	return n
}

// lookupCountedOperands reads "numkeys key...", and returns the arguments that follow.
func lookupCountedOperands(c *engine.Call, args [][]byte) (in operands, rest [][]byte, err error) {
	n, err := parseInt(args[0])
	switch {
	case err != nil:
		return in, nil, err
	case n < 1:
		return in, nil, engine.Errorf("ERR at least 1 input key is needed for '%s' command", c.Command.Name)
	case n >= int64(len(args)):
		return in, nil, errSyntax
	}
	in, err = lookupOperands(c, args[1:n+1], true)
	return in, args[n+1:], err
}

func zintercard(c *engine.Call) error {
	in, rest, err := lookupCountedOperands(c, c.Args[1:])
	limit, badArg := parseCardLimit(rest)
	return replyCount(c, countCommon(in, limit), cmp.Or(err, badArg))
}

// combineSorted makes ZUNION, ZINTER, ZDIFF and, being writes, their STORE forms.
func combineSorted(op setOperation, weighted bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		args, storing, withScores := c.Args[1:], c.Command.Is(write), false
		if storing {
			args = args[1:]
		}
		in, rest, err := lookupCountedOperands(c, args)
		o := options{args: rest}
		for o.fail(err); o.more(); {
			switch {
			case weighted && o.take("WEIGHTS", len(in.list)):
				for i := range in.list {
					weight, ok := parseFloat(o.next())
					o.require(ok, engine.Error("ERR weight value is not a float"))
					in.list[i].weight = weight
				}
			case weighted && o.take("AGGREGATE", 1):
				word := o.next()
				i := slices.IndexFunc([]string{"SUM", "MIN", "MAX", "COUNT"}, func(name string) bool { return is(word, name) })
				o.require(i >= 0, errSyntax)
				in.aggregate = aggregate(i)
			case !storing && o.take("WITHSCORES", 0):
				withScores = true
			default:
				o.fail(errSyntax)
			}
		}
		if o.err != nil {
			return o.err
		}
		result := op.collect(in)
		slices.SortFunc(result, collection.Item.Compare)
		if storing {
			storeSorted(c, result)
		} else {
			writeScored(c, len(result), slices.Values(result), withScores)
		}
		return nil
	}
}

func combineSets(op setOperation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		in, err := lookupOperands(c, c.Args[1:], false)
		result := op.collect(in)
		c.Set(len(result))
		for _, it := range result {
			c.String(it.Member)
		}
		return err
	}
}

func storeSets(op setOperation) func(*engine.Call) error {
	return func(c *engine.Call) error {
		in, err := lookupOperands(c, c.Args[2:], false)
		if err != nil {
			return err
		}
		if result := op.collect(in); storeResult(c, c.Args[1], keyspace.TypeSet, len(result)) {
			s := c.DB().CreateSet(c.Args[1])
			s.Reserve(len(result))
			for _, it := range result {
				s.Insert(it.Member)
			}
			c.Notify(config.EventSet, c.Command.Name, s.Key)
		}
		return nil
	}
}

func sintercard(c *engine.Call) error {
	o := options{args: c.Args[1:]}
	n := o.atLeast(1, errNumKeys)
	if o.require(n <= len(o.args), engine.Error("ERR Number of keys can't be greater than number of args")); o.err != nil {
		return o.err
	}
	limit, badArg := parseCardLimit(o.args[n:])
	in, err := lookupOperands(c, o.args[:n], false)
	return replyCount(c, countCommon(in, limit), cmp.Or(badArg, err))
}

package command

import (
	"iter"
	"math"
	"slices"

	"github.com/weir/weir/internal/collection"
)

// operand is a set or a sorted set in a union, an intersection or a difference.
// A set's members all score 1.
type operand struct {
	set    *collection.Hash
	sorted *collection.SortedSet
	weight float64
}

func (o operand) size() int {
	if o.sorted != nil {
		return o.sorted.Len()
	}
	return o.set.Len()
}

func (o operand) all(yield func(collection.Item) bool) {
	if o.sorted != nil {
		o.sorted.Range(0, o.size(), false)(yield)
		return
	}
	o.set.All(func(member, _ string) bool { return yield(collection.Item{Score: 1, Member: member}) })
}

func (o operand) score(member string) (float64, bool) {
	if o.sorted != nil {
		return o.sorted.Score([]byte(member))
	}
	return 1, o.set.Has([]byte(member))
}

func (o operand) has(member string) bool {
	_, found := o.score(member)
	return found
}

// aggregate is how the scores of a member in several operands become one.
type aggregate uint8

const (
	aggregateSum aggregate = iota
	aggregateMin
	aggregateMax
	aggregateCount
)

type operands struct {
	list      []operand
	aggregate aggregate
	scored    bool // the result has scores
}

func (in operands) weigh(o operand, score float64) float64 {
	if in.aggregate == aggregateCount {
		return o.weight
	}
	return score * o.weight
}

// merge folds one more weighted score into a total.
func (in operands) merge(total, score float64) float64 {
	switch {
	case in.aggregate == aggregateSum || in.aggregate == aggregateCount:
		return zeroIfNaN(total + score)
	case in.aggregate == aggregateMin && score < total, in.aggregate == aggregateMax && score > total:
		return score
	}
	return total
}

func zeroIfNaN(f float64) float64 {
	if math.IsNaN(f) {
		return 0
	}
	return f
}

func (in operands) smallestFirst() []operand {
	slices.SortStableFunc(in.list, func(a, b operand) int { return a.size() - b.size() })
	return in.list
}

// setOperation yields each member of a result once, in no particular order.
type setOperation func(operands) iter.Seq[collection.Item]

// collect doubles its list as it fills: append would copy a long one five times over.
func (op setOperation) collect(in operands) (items []collection.Item) {
	for it := range op(in) {
		if len(items) == cap(items) {
			items = slices.Grow(items, len(items)+16)
		}
		items = append(items, it)
	}
	return items
}

// union either looks each member up in the other operands or, where they are
// many, gathers them all.
func union(in operands) iter.Seq[collection.Item] {
	const fewOperands = 3
	list := in.smallestFirst()
	if len(list) > fewOperands {
		return slices.Values(in.gather())
	}
	return func(yield func(collection.Item) bool) {
		for i, first := range list {
			for it := range first.all {
				if slices.ContainsFunc(list[:i], func(o operand) bool { return o.has(it.Member) }) {
					continue
				}
				if in.scored {
					it.Score = in.total(it, first, list[i+1:])
				}
				if !yield(it) {
					return
				}
			}
		}
	}
}

// total merges the score of an item from one operand with its scores in later ones.
func (in operands) total(it collection.Item, from operand, later []operand) float64 {
	total := zeroIfNaN(in.weigh(from, it.Score))
	for _, o := range later {
		if score, found := o.score(it.Member); found {
			total = in.merge(total, zeroIfNaN(in.weigh(o, score)))
		}
	}
	return total
}

func (in operands) gather() (items []collection.Item) {
	places := make(map[string]int, in.list[len(in.list)-1].size())
	for _, o := range in.list {
		for it := range o.all {
			it.Score = zeroIfNaN(in.weigh(o, it.Score))
			if i, found := places[it.Member]; found {
				items[i].Score = in.merge(items[i].Score, it.Score)
			} else {
				places[it.Member], items = len(items), append(items, it)
			}
		}
	}
	return items
}

func intersection(in operands) iter.Seq[collection.Item] {
	if !in.scored && len(in.list) > 0 {
		return commonMembers(in.smallestFirst())
	}
	return filterFirst(in.smallestFirst(), func(it *collection.Item) bool {
		it.Score = zeroIfNaN(in.weigh(in.list[0], it.Score))
		for _, o := range in.list[1:] {
			score, found := o.score(it.Member)
			if !found {
				return false
			}
			it.Score = in.merge(it.Score, in.weigh(o, score))
		}
		return true
	})
}

// commonMembers is the intersection of sets, which need not hash any member again.
func commonMembers(list []operand) iter.Seq[collection.Item] {
	others := make([]*collection.Hash, len(list)-1)
	for i := range others {
		others[i] = list[i+1].set
	}
	return func(yield func(collection.Item) bool) {
		list[0].set.Common(others, func(member string) bool { return yield(collection.Item{Member: member}) })
	}
}

// difference either looks each member up in every other operand or, where they
// are many and small, gathers them first.
func difference(in operands) iter.Seq[collection.Item] {
	if len(in.list) == 0 {
		return filterFirst(nil, nil)
	}
	var large []operand
	gathered := map[string]bool{}
	for _, o := range in.list[1:] {
		if o.size() >= in.list[0].size()/4 {
			large = append(large, o)
			continue
		}
		for it := range o.all {
			gathered[it.Member] = true
		}
	}
	return filterFirst(in.list, func(it *collection.Item) bool {
		return !gathered[it.Member] && !slices.ContainsFunc(large, func(o operand) bool { return o.has(it.Member) })
	})
}

// filterFirst yields the items of the first operand that keep accepts, and may have rescored.
func filterFirst(list []operand, keep func(*collection.Item) bool) iter.Seq[collection.Item] {
	return func(yield func(collection.Item) bool) {
		if len(list) == 0 {
			return
		}
		var it collection.Item
		for it = range list[0].all {
			if keep(&it) && !yield(it) {
				return
			}
		}
	}
}

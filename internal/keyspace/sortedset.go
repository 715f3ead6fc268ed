package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/collection"
)

// The changes to a sorted set. The numbers are part of the on-disk format.
const (
	sortedSet         = iota + 1 // member, score
	sortedDelete                 // member
	sortedDeleteAt               // rank
	sortedDeleteRange            // first rank, count
)

// SortedSet is a key that holds a sorted set. See List for the rules of use.
type SortedSet struct {
	*collection.SortedSet
	Key *Key
}

var noSortedSet collection.SortedSet

// SortedSet looks up a sorted set.
func (db *DB) SortedSet(name []byte) (SortedSet, error) {
	k, v, err := lookupAs[sortedSetValue](db, name)
	if k == nil {
		return SortedSet{SortedSet: &noSortedSet}, err
	}
	db.metLarge = db.metLarge || v.Large()
	return SortedSet{v.SortedSet, k}, nil
}

// CreateSortedSet makes an empty sorted set.
func (db *DB) CreateSortedSet(name []byte) SortedSet {
	return db.Create(name, TypeSortedSet).SortedSet()
}

// SortedSet returns the key's value, which must be a sorted set.
func (k *Key) SortedSet() SortedSet { return SortedSet{k.value.(sortedSetValue).SortedSet, k} }

// Set gives a member a score and reports whether the member is new.
func (z SortedSet) Set(member []byte, score float64) bool {
	score = withoutMinusZero(score)
	z.Key.change().Uint(sortedSet).Bytes(member).Float(score)
	return z.SortedSet.Set(member, score)
}

// Insert is Set for a member that is known to be absent.
func (z SortedSet) Insert(it collection.Item) {
	it.Score = withoutMinusZero(it.Score)
	z.Key.change().Uint(sortedSet).String(it.Member).Float(it.Score)
	z.SortedSet.Insert(it)
}

func withoutMinusZero(score float64) float64 {
	if score == 0 {
		return 0
	}
	return score
}

// Delete removes a member and reports whether it was present.
func (z SortedSet) Delete(member []byte) bool {
	if _, found := z.Score(member); !found {
		return false
	}
	z.Key.change().Uint(sortedDelete).Bytes(member)
	return z.SortedSet.Delete(member)
}

// DeleteAt removes and returns the item of the given rank.
func (z SortedSet) DeleteAt(rank int) collection.Item {
	z.Key.change().Uint(sortedDeleteAt).Len(rank)
	return z.SortedSet.DeleteAt(rank)
}

// DeleteRange removes the items of ranks start to end-1.
func (z SortedSet) DeleteRange(start, end int) {
	z.Key.change().Uint(sortedDeleteRange).Len(start).Len(end - start)
	z.SortedSet.DeleteRange(start, end)
}

type sortedSetValue struct{ *collection.SortedSet }

func (sortedSetValue) Type() Type { return TypeSortedSet }

func (v sortedSetValue) MemoryBytes() int64 { return int64(v.Bytes()) }

func (v sortedSetValue) replay(k *Key, r *codec.Reader) {
	switch z := (SortedSet{v.SortedSet, k}); r.Uint() {
	case sortedSet:
		z.Set(r.Bytes(), r.Float())
	case sortedDelete:
		z.Delete(r.Bytes())
	case sortedDeleteAt:
		z.DeleteAt(int(r.Uint()))
	case sortedDeleteRange:
		start := int(r.Uint())
		z.DeleteRange(start, start+int(r.Uint()))
	default:
		r.Fail()
	}
}

func (v sortedSetValue) clone() cloner { return sortedSetValue{v.Clone()} }

func (v sortedSetValue) freeze() frozen { return v.clone() }

func (v sortedSetValue) Save(next func() *codec.Writer) {
	for it := range v.Range(0, v.Len(), false) {
		next().Uint(sortedSet).String(it.Member).Float(it.Score)
	}
}

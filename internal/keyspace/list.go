package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/collection"
)

// The changes to a list. The numbers are part of the on-disk format.
const (
	listPush   = iota + 1 // end, item
	listDrop              // end, count
	listSet               // index, item
	listInsert            // index, item
	listRemove            // end, item, limit
)

// List is a key that holds a list. Its methods shadow each of the collection's
// that makes a change, and log it. A missing key has a nil Key, reads as empty,
// and must not be changed. Whoever empties a list deletes its key. The same
// goes for Hash, Set and SortedSet.
type List struct {
	*collection.List
	Key *Key
}

var noList collection.List

// List looks up a list.
func (db *DB) List(name []byte) (List, error) {
	k, v, err := lookupAs[listValue](db, name)
	if k == nil {
		return List{List: &noList}, err
	}
	return List{v.List, k}, nil
}

// CreateList makes an empty list.
func (db *DB) CreateList(name []byte) List { return db.Create(name, TypeList).List() }

// List returns the key's value, which must be a list.
func (k *Key) List() List { return List{k.value.(listValue).List, k} }

// Push adds an item at one end.
func (l List) Push(end collection.End, item []byte) {
	l.Key.change().Uint(listPush).Uint(uint64(end)).Bytes(item)
	l.List.Push(end, item)
}

// Pop removes and returns the item at one end.
func (l List) Pop(end collection.End) []byte {
	l.Key.change().Uint(listDrop).Uint(uint64(end)).Len(1)
	return l.List.Pop(end)
}

// Drop removes n items from one end.
func (l List) Drop(end collection.End, n int) {
	l.Key.change().Uint(listDrop).Uint(uint64(end)).Len(n)
	l.List.Drop(end, n)
}

// Set replaces item i.
func (l List) Set(i int, item []byte) {
	l.Key.change().Uint(listSet).Len(i).Bytes(item)
	l.List.Set(i, item)
}

// Insert adds an item so that it has index i.
func (l List) Insert(i int, item []byte) {
	l.Key.change().Uint(listInsert).Len(i).Bytes(item)
	l.List.Insert(i, item)
}

// Remove deletes up to limit items equal to item, starting from one end, and
// returns how many it deleted.
func (l List) Remove(from collection.End, item []byte, limit int) int {
	if l.Index(from, item) < 0 {
		return 0
	}
	l.Key.change().Uint(listRemove).Uint(uint64(from)).Bytes(item).Len(limit)
	return l.List.Remove(from, item, limit)
}

type listValue struct{ *collection.List }

func (listValue) Type() Type { return TypeList }

func (v listValue) MemoryBytes() int64 { return int64(v.Bytes()) }

func (v listValue) replay(k *Key, r *codec.Reader) {
	switch l := (List{v.List, k}); r.Uint() {
	case listPush:
		l.Push(collection.End(r.Uint()), r.Bytes())
	case listDrop:
		l.Drop(collection.End(r.Uint()), int(r.Uint()))
	case listSet:
		l.Set(int(r.Uint()), r.Bytes())
	case listInsert:
		l.Insert(int(r.Uint()), r.Bytes())
	case listRemove:
		l.Remove(collection.End(r.Uint()), r.Bytes(), int(r.Uint()))
	default:
		r.Fail()
	}
}

func (v listValue) clone() cloner { return listValue{v.Clone()} }

func (v listValue) freeze() frozen { return v.clone() }

func (v listValue) Save(next func() *codec.Writer) {
	for _, item := range v.Walk(collection.Front, 0) {
		next().Uint(listPush).Uint(uint64(collection.Back)).Bytes(item)
	}
}

package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/collection"
)

// The changes to a hash or a set. The numbers are part of the on-disk format.
const (
	hashSet    = iota + 1 // field, value
	hashDelete            // field
)

// Hash is a key that holds a hash, or a set: a hash whose values are all empty.
// See List for the rules of use.
type Hash struct {
	*collection.Hash
	Key *Key
}

var noHash collection.Hash

func hashOf(k *Key, fields *collection.Hash) Hash {
	if k == nil {
		return Hash{Hash: &noHash}
	}
	k.db.metLarge = k.db.metLarge || fields.Large()
	return Hash{fields, k}
}

// Hash looks up a hash.
func (db *DB) Hash(name []byte) (Hash, error) {
	k, v, err := lookupAs[hashValue](db, name)
	return hashOf(k, v.Hash), err
}

// Set looks up a set.
func (db *DB) Set(name []byte) (Hash, error) {
	k, v, err := lookupAs[setValue](db, name)
	return hashOf(k, v.Hash), err
}

// CreateHash makes an empty hash.
func (db *DB) CreateHash(name []byte) Hash {
	k := db.Create(name, TypeHash)
	return Hash{k.value.(hashValue).Hash, k}
}

// CreateSet makes an empty set.
func (db *DB) CreateSet(name []byte) Hash {
	k := db.Create(name, TypeSet)
	return Hash{k.value.(setValue).Hash, k}
}

// Set stores a value and reports whether the field is new.
func (h Hash) Set(field, value []byte) bool {
	h.Key.change().Uint(hashSet).Bytes(field).Bytes(value)
	return h.Hash.Set(field, value)
}

// Add gives a set a member, and reports whether it is new.
func (h Hash) Add(member []byte) bool { return !h.Has(member) && h.Set(member, nil) }

// Insert is Add for a member that is known to be absent.
func (h Hash) Insert(member string) {
	h.Key.change().Uint(hashSet).String(member).String("")
	h.Hash.Insert(member)
}

// Delete removes a field and reports whether it was present.
func (h Hash) Delete(field []byte) bool {
	if !h.Has(field) {
		return false
	}
	h.Key.change().Uint(hashDelete).Bytes(field)
	return h.Hash.Delete(field)
}

type hashValue struct{ *collection.Hash }

func (hashValue) Type() Type { return TypeHash }

func (v hashValue) MemoryBytes() int64 { return int64(v.Bytes()) }

func (v hashValue) replay(k *Key, r *codec.Reader) {
	switch h := (Hash{v.Hash, k}); r.Uint() {
	case hashSet:
		h.Set(r.Bytes(), r.Bytes())
	case hashDelete:
		h.Delete(r.Bytes())
	default:
		r.Fail()
	}
}

func (v hashValue) clone() cloner { return hashValue{v.Clone()} }

func (v hashValue) freeze() frozen { return v.clone() }

func (v hashValue) Save(next func() *codec.Writer) {
	for field, value := range v.All {
		next().Uint(hashSet).String(field).String(value)
	}
}

type setValue struct{ hashValue }

func (setValue) Type() Type { return TypeSet }

func (v setValue) clone() cloner { return setValue{hashValue{v.Clone()}} }

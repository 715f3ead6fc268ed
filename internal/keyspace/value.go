package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/collection"
)

// Type is a kind of value. The numbers are part of the on-disk format.
type Type uint8

// The types.
const (
	TypeStream Type = iota + 1
	TypeString
	TypeList
	TypeHash
	TypeSet
	TypeSortedSet
)

var types = [...]struct {
	name     string
	newValue func() Value
}{
	TypeStream:    {"stream", newStreamValue},
	TypeString:    {"string", func() Value { return new(stringValue) }},
	TypeList:      {"list", func() Value { return listValue{new(collection.List)} }},
	TypeHash:      {"hash", func() Value { return hashValue{new(collection.Hash)} }},
	TypeSet:       {"set", func() Value { return setValue{hashValue{new(collection.Hash)}} }},
	TypeSortedSet: {"zset", func() Value { return sortedSetValue{new(collection.SortedSet)} }},
}

// String returns the name that the TYPE command gives.
func (t Type) String() string { return types[t].name }

func (t Type) newValue() Value { return types[t].newValue() }

// Value is what a key holds.
type Value interface {
	Type() Type
	// MemoryBytes is an estimate, and cheap.
	MemoryBytes() int64
	// replay reads one change, as written after Key.change, and makes it.
	replay(k *Key, r *codec.Reader)
	// freeze captures the value, quickly whatever its size.
	freeze() frozen
}

// frozen is a value at one moment. It is read outside the engine's lock.
type frozen interface {
	// Save writes the changes that build the value from an empty one, each to
	// the writer that next returns. A large value takes many small changes.
	Save(next func() *codec.Writer)
}

// cloner is a value that can be copied in constant time. Every type but the
// stream is one.
type cloner interface {
	Value
	frozen
	clone() cloner
}

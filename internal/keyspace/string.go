package keyspace

import (
	"slices"

	"github.com/weir/weir/internal/codec"
)

// The changes to a string. The numbers are part of the on-disk format.
const (
	stringSet   = iota + 1 // bytes
	stringWrite            // offset, bytes
)

// maxStringBytes bounds the offsets that Replay believes. No request is allowed as much.
const maxStringBytes = 1 << 32

// String is a key that holds a string. A missing key has a nil Key, reads as
// empty, and must not be changed.
type String struct {
	Key   *Key
	value *stringValue
}

// String looks up a string.
func (db *DB) String(name []byte) (String, error) {
	k, v, err := lookupAs[*stringValue](db, name)
	return String{k, v}, err
}

// CreateString makes an empty string.
func (db *DB) CreateString(name []byte) String { return db.Create(name, TypeString).Text() }

// Text returns the key's value, which must be a string.
func (k *Key) Text() String { return String{k, k.value.(*stringValue)} }

// Bytes returns the string, which is valid until it next changes.
func (s String) Bytes() []byte {
	if s.Key == nil {
		return nil
	}
	return s.value.data
}

// Set replaces the string.
func (s String) Set(data []byte) {
	s.Key.change().Uint(stringSet).Bytes(data)
	v := s.value
	if v.shared || cap(v.data) > 2*len(data)+16 {
		v.data, v.shared = nil, false
	}
	v.data = append(v.data[:0], data...)
}

// Write overwrites the string from an offset, padding it with zeros to reach there.
func (s String) Write(offset int, data []byte) {
	s.Key.change().Uint(stringWrite).Len(offset).Bytes(data)
	v := s.value
	if v.shared && offset < len(v.data) {
		v.data, v.shared = slices.Clone(v.data), false
	}
	v.data = append(v.data, make([]byte, max(0, offset+len(data)-len(v.data)))...)
	copy(v.data[offset:], data)
}

type stringValue struct {
	data   []byte
	shared bool // with a clone, so data may grow but not change
}

func (*stringValue) Type() Type { return TypeString }

func (v *stringValue) MemoryBytes() int64 { return 32 + int64(cap(v.data)) }

func (v *stringValue) replay(k *Key, r *codec.Reader) {
	switch s := (String{k, v}); r.Uint() {
	case stringSet:
		s.Set(r.Bytes())
	case stringWrite:
		if offset, data := r.Uint(), r.Bytes(); offset < maxStringBytes {
			s.Write(int(offset), data)
		} else {
			r.Fail()
		}
	default:
		r.Fail()
	}
}

func (v *stringValue) clone() cloner {
	v.shared = true
	return &stringValue{slices.Clip(v.data), true}
}

func (v *stringValue) freeze() frozen { return v.clone() }

func (v *stringValue) Save(next func() *codec.Writer) {
	for at := 0; at < len(v.data); at += frameBytes {
		next().Uint(stringWrite).Len(at).Bytes(v.data[at:min(at+frameBytes, len(v.data))])
	}
}

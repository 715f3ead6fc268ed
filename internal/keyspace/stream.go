package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/stream"
)

// Stream is a key that holds a stream. Both fields are nil for a missing key.
type Stream struct {
	*stream.Stream
	Key *Key
}

// Stream looks up a stream.
func (db *DB) Stream(name []byte) (Stream, error) {
	k, v, err := lookupAs[streamValue](db, name)
	return Stream{v.Stream, k}, err
}

// CreateStream makes an empty stream.
func (db *DB) CreateStream(name []byte) Stream {
	s, _ := db.Create(name, TypeStream).Stream()
	return s
}

// Stream returns the key's stream, if that is what it holds.
func (k *Key) Stream() (Stream, bool) {
	v, ok := k.value.(streamValue)
	return Stream{v.Stream, k}, ok
}

// Apply logs a change to a stream and makes it.
func Apply[C stream.Change](s Stream, change C) {
	length := s.Len()
	stream.Apply(s.Stream, s.Key.record(opChange), change)
	s.Key.modified = s.Key.modified || s.Len() != length
}

// ApplyTo is Apply for a change that only one group's readers can notice, so
// that those of a thousand others are not woken for each acknowledgement.
func ApplyTo[C stream.Change](s Stream, g *stream.Group, change C) {
	ks := s.Key.db.ks
	alone := len(ks.touched) == 0 || ks.onlyGroup == g
	if Apply(s, change); alone {
		ks.onlyGroup = g
	}
}

type streamValue struct{ *stream.Stream }

func newStreamValue() Value { return streamValue{stream.New()} }

func (streamValue) Type() Type { return TypeStream }

func (v streamValue) replay(k *Key, r *codec.Reader) {
	k.prepare()
	stream.Replay(v.Stream, r)
}

func (v streamValue) freeze() frozen { return v.Snapshot() }

package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/stream"
)

// PlanCopy reads all that a copy of the key's value needs, and changes nothing.
// The function that it returns fills a new, empty key of the same type.
func (k *Key) PlanCopy(l stream.Loader) (fill func(target *Key), err error) {
	s, isStream := k.Stream()
	if !isStream {
		return func(target *Key) { target.cloneFrom(k) }, nil
	}
	var changes codec.Writer
	if err := s.Export(l, &changes); err != nil {
		return nil, err
	}
	return func(target *Key) {
		for r := (codec.Reader{Buf: changes.Buf}); r.More(); {
			log, unread := target.change(), r.Buf
			target.value.replay(target, &r)
			log.Buf = append(log.Buf, unread[:len(unread)-len(r.Buf)]...)
		}
	}, nil
}

func (k *Key) cloneFrom(source *Key) {
	k.record(opCopy).Len(source.db.index).String(source.Name)
	k.value, k.modified = source.value.(cloner).clone(), true
}

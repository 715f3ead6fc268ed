package worker

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/fields"
)

// The fields that this package gives a meaning to.
const (
	payloadField     = "payload"
	defaultKeyField  = "key"
	idempotencyField = "idempotency-key"
	reservedPrefix   = "weir."
	// onlyField ends an entry that was appended again for one group. See [Client.Redrive].
	onlyField = "weir.only"
)

// Field is one name and value of a stream entry. Both may hold any bytes.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Fields is a stream entry as the server holds it. A Topic[Fields] reads and
// writes entries as they are, whatever program made the stream.
type Fields []Field

// Get returns the value of the first field with the name, or "".
func (f Fields) Get(name string) string {
	if i := f.index(name); i >= 0 {
		return f[i].Value
	}
	return ""
}

func (f Fields) index(name string) int {
	return slices.IndexFunc(f, func(field Field) bool { return field.Name == name })
}

func (f Fields) payload() (string, error) {
	i := f.index(payloadField)
	if i < 0 {
		return "", fmt.Errorf("the entry has no %q field", payloadField)
	}
	return f[i].Value, nil
}

func (f Fields) appendTo(args []string) []string { return fields.Append(args, f) }

func (f Fields) sizeBytes() int { return fields.Bytes(f) }

// Codec turns a value into an entry's fields and back. Decode is also shown the
// key and the headers.
type Codec[T any] interface {
	Encode(value T) (Fields, error)
	Decode(fields Fields, value *T) error
}

// PayloadCodec keeps a value in one field, named "payload", as the bytes that
// the two functions agree on.
func PayloadCodec[T any](marshal func(T) ([]byte, error), unmarshal func([]byte, *T) error) Codec[T] {
	return payloadCodec[T]{marshal, unmarshal}
}

type payloadCodec[T any] struct {
	marshal   func(T) ([]byte, error)
	unmarshal func([]byte, *T) error
}

func (c payloadCodec[T]) Encode(value T) (Fields, error) {
	data, err := c.marshal(value)
	return Fields{{payloadField, string(data)}}, err
}

func (c payloadCodec[T]) Decode(fields Fields, value *T) error {
	payload, err := fields.payload()
	if err != nil {
		return err
	}
	return c.unmarshal([]byte(payload), value)
}

type fieldsCodec struct{}

func (fieldsCodec) Encode(value Fields) (Fields, error) { return value, nil }

func (fieldsCodec) Decode(fields Fields, value *Fields) error {
	*value = fields
	return nil
}

func (t Topic[T]) codec() Codec[T] {
	if t.Codec != nil {
		return t.Codec
	}
	if codec, ok := any(fieldsCodec{}).(Codec[T]); ok {
		return codec
	}
	return jsonCodec[T]{}
}

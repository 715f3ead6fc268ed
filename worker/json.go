package worker

import (
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// likeEncodingJSON has the second version of Go's JSON package read a value as
// encoding/json does, in less time. It has a Number of its own, so it must be
// told of the standard one.
var likeEncodingJSON = jsonv2.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	jsonv2.WithUnmarshalers(jsonv2.UnmarshalFunc(func(data []byte, n *json.Number) error { return json.Unmarshal(data, n) })),
)

// jsonCodec is the default Codec.
type jsonCodec[T any] struct{}

func (jsonCodec[T]) Encode(value T) (Fields, error) { return withPayload(json.Marshal(value)) }

func (jsonCodec[T]) Decode(entry Fields, value *T) error {
	data, err := entry.payload()
	if err != nil {
		return err
	}
	return jsonv2.Unmarshal(data, value, likeEncodingJSON)
}

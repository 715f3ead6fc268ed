package worker

import (
	"encoding/json"
	"strings"
	"sync"
)

// maxPooledBytes keeps one large message from pinning a large buffer.
const maxPooledBytes = 64 << 10

// jsonCodec gives the results of a [PayloadCodec] on json.Marshal and
// json.Unmarshal, with less garbage. As package json requires, an UnmarshalJSON
// method must copy any bytes that it keeps.
type jsonCodec[T any] struct{}

func (jsonCodec[T]) Encode(value T) (Fields, error) {
	entry := &payloadWriter{{Name: payloadField}}
	err := json.NewEncoder(entry).Encode(value)
	entry[0].Value = strings.TrimSuffix(entry[0].Value, "\n")
	return entry[:], err
}

// payloadWriter is an entry that collects what is written to it in its one field.
type payloadWriter [1]Field

func (w *payloadWriter) Write(p []byte) (int, error) {
	w[0].Value += string(p)
	return len(p), nil
}

func (jsonCodec[T]) Decode(fields Fields, value *T) error {
	payload, err := fields.payload()
	if err != nil {
		return err
	}
	if len(payload) > maxPooledBytes {
		return json.Unmarshal([]byte(payload), value)
	}
	d := jsonDecoders.Get().(*jsonDecoder)
	whole, err := d.decode(strings.Trim(payload, " \t\r\n"), value)
	if whole && err == nil {
		jsonDecoders.Put(d)
	} else if !json.Valid([]byte(payload)) {
		return json.Unmarshal([]byte(payload), value) // for its account of the fault
	}
	return err
}

// jsonDecoder keeps the state and the copy that json.Unmarshal makes anew each
// time. It can be used again only if it has read its input to the end.
type jsonDecoder struct {
	input  strings.Reader
	stream *json.Decoder
}

var jsonDecoders = sync.Pool{New: func() any {
	d := new(jsonDecoder)
	d.stream = json.NewDecoder(&d.input)
	return d
}}

func (d *jsonDecoder) decode(text string, value any) (whole bool, err error) {
	d.input.Reset(text)
	start := d.stream.InputOffset()
	err = d.stream.Decode(value)
	return d.stream.InputOffset()-start == int64(len(text)), err
}

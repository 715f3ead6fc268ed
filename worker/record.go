package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	maxFields      = 1024
	maxRecordBytes = 32 << 20
)

// PublishOption adds to a message.
type PublishOption func(*envelope)

type envelope struct {
	key, idempotencyKey string
	headers             Fields
	due                 time.Time
}

func newEnvelope(options []PublishOption) envelope {
	if len(options) == 0 {
		return envelope{} // and nothing is allocated
	}
	e := new(envelope)
	for _, option := range options {
		option(e)
	}
	return *e
}

// Key names what the message is about. Messages with one key are handled one
// at a time, in order. See Topic.Partitions.
func Key(key string) PublishOption { return func(e *envelope) { e.key = key } }

// Header adds a field beside the value.
func Header(name, value string) PublishOption {
	return func(e *envelope) { e.headers = append(e.headers, Field{name, value}) }
}

// IdempotencyKey names the message itself. The stream takes one message of that
// name within Topic.DedupWindow, so a publish whose reply is lost is sent again.
func IdempotencyKey(key string) PublishOption {
	return func(e *envelope) { e.idempotencyKey = cmp.Or(key, e.idempotencyKey) }
}

// At holds the message back until the server's clock reaches t. A running
// [Topic.Consume] or [Topic.Maintain] then appends it to the stream.
func At(t time.Time) PublishOption { return func(e *envelope) { e.due = t } }

// Delay is [At] for a time d from now.
func Delay(d time.Duration) PublishOption { return func(e *envelope) { e.due = time.Now().Add(d) } }

// Record is an encoded message, ready for [Client.PublishBatch].
type Record struct {
	topic     spec
	partition int
	fields    Fields
	dueMs     int64 // 0 for now
}

// Record encodes a value without sending it.
func (t Topic[T]) Record(value T, options ...PublishOption) (Record, error) {
	r := Record{topic: t.spec()}
	if err := r.topic.validate(); err != nil {
		return Record{}, err
	}
	e, codec := newEnvelope(options), t.codec()
	fields, err := codec.Encode(value)
	if _, fresh := codec.(jsonCodec[T]); !fresh {
		fields = slices.Clone(fields) // the caller may change them before the record is sent
	}
	if err == nil {
		r.fields, err = e.wrap(fields, r.topic.keyField)
	}
	if err != nil {
		return Record{}, fmt.Errorf("encode for topic %q: %w", t.Name, err)
	}
	if !e.due.IsZero() {
		r.dueMs = max(e.due.UnixMilli()+1, 1) // rounded up: never early
	}
	// A repeat must reach the partition that remembers its idempotency key.
	r.partition = r.topic.partition(cmp.Or(r.fields.Get(r.topic.keyField), r.idempotencyKey()))
	return r, nil
}

// wrap returns the entry: the value's fields, then the envelope's.
func (e *envelope) wrap(value Fields, keyField string) (Fields, error) {
	extra := e.headers
	if e.key != "" {
		extra = append(extra, Field{keyField, e.key})
	}
	if e.idempotencyKey != "" {
		extra = append(extra, Field{idempotencyField, e.idempotencyKey})
	}
	if n := len(value) + len(extra); n == 0 || n > maxFields {
		return nil, fmt.Errorf("the entry has %d fields: want 1 to %d", n, maxFields)
	}
	fields := value
	if len(extra) > 0 {
		fields = slices.Concat(value, extra)
	}
	for i, field := range fields {
		if strings.HasPrefix(field.Name, reservedPrefix) {
			return nil, fmt.Errorf("field %q: names that start with %q are reserved", field.Name, reservedPrefix)
		}
		if i >= len(value) && fields.index(field.Name) < i {
			return nil, fmt.Errorf("field %q is set twice", field.Name)
		}
	}
	if n := fields.sizeBytes(); n > maxRecordBytes {
		return nil, fmt.Errorf("the entry has %d bytes: the limit is %d", n, maxRecordBytes)
	}
	return fields, nil
}

// Stream returns the key of the stream that the record is for.
func (r Record) Stream() string { return r.topic.stream(r.partition) }

func (r Record) idempotencyKey() string { return r.fields.Get(idempotencyField) }

// storedRecord is a Record at rest. JSON keeps every byte of a []byte, but not of a string.
type storedRecord struct {
	Topic       []byte        `json:"topic"`
	Partitions  int           `json:"partitions,omitempty"`
	Partition   int           `json:"partition,omitempty"`
	MaxLen      int64         `json:"max_len,omitempty"`
	MaxAge      time.Duration `json:"max_age_ns,omitempty"`
	DedupWindow time.Duration `json:"dedup_window_ns"`
	DueMs       int64         `json:"due_ms,omitempty"`
	Fields      [][2][]byte   `json:"fields"`
}

// MarshalBinary lets a record be stored, and sent later by another process.
func (r Record) MarshalBinary() ([]byte, error) {
	stored := storedRecord{
		Topic: []byte(r.topic.Name), Partitions: r.topic.Partitions, Partition: r.partition,
		MaxLen: r.topic.maxLen, MaxAge: r.topic.maxAge, DedupWindow: r.topic.dedupWindow, DueMs: r.dueMs,
	}
	for _, field := range r.fields {
		stored.Fields = append(stored.Fields, [2][]byte{[]byte(field.Name), []byte(field.Value)})
	}
	return json.Marshal(stored)
}

// UnmarshalBinary reads what MarshalBinary wrote.
func (r *Record) UnmarshalBinary(data []byte) error {
	var stored storedRecord
	if err := json.Unmarshal(data, &stored); err != nil {
		return fmt.Errorf("stored record: %w", err)
	}
	topic := spec{
		layout: layout{string(stored.Topic), stored.Partitions},
		maxLen: stored.MaxLen, maxAge: stored.MaxAge, dedupWindow: stored.DedupWindow,
	}
	if err := topic.validate(); err != nil {
		return fmt.Errorf("stored record: %w", err)
	}
	if len(stored.Fields) == 0 || stored.Partition < 0 || stored.Partition >= max(stored.Partitions, 1) {
		return errors.New("stored record: no fields, or no such partition")
	}
	*r = Record{topic: topic, partition: stored.Partition, dueMs: stored.DueMs}
	for _, field := range stored.Fields {
		r.fields = append(r.fields, Field{string(field[0]), string(field[1])})
	}
	return nil
}

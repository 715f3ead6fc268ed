package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/produce"
)

const (
	maxPartitions      = 256
	defaultDedupWindow = 10 * time.Minute
)

// Topic describes a stream of values of type T. It holds no state: declare it
// once, as a variable that publishers and consumers share.
type Topic[T any] struct {
	// Name is the stream's key.
	Name string

	// Partitions keeps the order of each key across processes: a key belongs to
	// one partition, and a partition to one worker at a time. With 2 to 256
	// the streams are Name:0, Name:1 and so on, and spread over a Cluster.
	// With 1 the stream is Name. With 0, the default, all workers share the
	// stream Name, and keys keep their order only inside each process.
	Partitions int

	// KeyField is the field that holds an entry's key. The default is "key".
	KeyField string

	// Codec defaults to JSON in the field "payload". A Topic[Fields] defaults
	// to the entry as it is.
	Codec Codec[T]

	// MaxLen and MaxAge limit each stream, roughly; 0 is no limit. They never
	// remove an entry that some group has yet to read or acknowledge.
	MaxLen int64
	MaxAge time.Duration

	// DedupWindow is how long the server remembers an [IdempotencyKey]. The
	// default is 10 minutes.
	DedupWindow time.Duration
}

// Streams returns the keys of the topic's streams, by partition.
func (t Topic[T]) Streams() []string { return t.spec().streams() }

// layout says which streams make up a topic.
type layout struct {
	Name       string
	Partitions int
}

// spec is a Topic without its type, and with its defaults filled in.
type spec struct {
	layout
	keyField    string
	maxLen      int64
	maxAge      time.Duration
	dedupWindow time.Duration
}

func (t Topic[T]) spec() spec {
	return spec{
		layout:      layout{t.Name, t.Partitions},
		keyField:    cmp.Or(t.KeyField, defaultKeyField),
		maxLen:      t.MaxLen,
		maxAge:      t.MaxAge,
		dedupWindow: cmp.Or(t.DedupWindow, defaultDedupWindow),
	}
}

func (s spec) validate() error {
	switch {
	case s.Name == "":
		return errors.New("the topic has no Name")
	case s.Partitions < 0 || s.Partitions > maxPartitions:
		return fmt.Errorf("topic %q: Partitions is %d: want 0 to %d", s.Name, s.Partitions, maxPartitions)
	case s.maxLen < 0 || s.maxAge < 0:
		return fmt.Errorf("topic %q: MaxLen and MaxAge cannot be negative", s.Name)
	case lacksUnit(s.maxAge):
		return fmt.Errorf("topic %q: MaxAge is %v: multiply it by a unit, such as time.Hour", s.Name, s.maxAge)
	case s.dedupWindow < time.Second:
		return fmt.Errorf("topic %q: DedupWindow is %v: want 1s or more", s.Name, s.dedupWindow)
	}
	return nil
}

// check refuses a topic that is wrong in itself, or for this kind of server.
func (c *Client) check(s spec) error {
	return cmp.Or(s.validate(), produce.CheckName(c.conn, s.Name))
}

func (l layout) ordered() bool { return l.Partitions > 0 }

func (l layout) stream(partition int) string {
	if l.Partitions <= 1 {
		return l.Name
	}
	return l.Name + ":" + strconv.Itoa(partition)
}

func (l layout) streams() []string {
	streams := make([]string, max(l.Partitions, 1))
	for i := range streams {
		streams[i] = l.stream(i)
	}
	return streams
}

// partition uses CRC-32 because every language has it to hand.
func (l layout) partition(key string) int {
	switch {
	case l.Partitions <= 1:
		return 0
	case key == "":
		return rand.N(l.Partitions)
	}
	return int(int64(crc32.ChecksumIEEE([]byte(key))) % int64(l.Partitions))
}

// agree makes sure that all users of a topic count the same partitions. Any
// difference would break key order, or fill streams that nobody reads.
func (c *Client) agree(ctx context.Context, l layout) error {
	c.mu.Lock()
	agreed := c.layouts[l]
	c.mu.Unlock()
	if agreed {
		return nil
	}
	key, want := c.beside(l.Name, "partitions"), strconv.Itoa(l.Partitions)
	got, err := c.do(ctx, c.conn.B().Get().Key(key).Build()).ToString()
	if l.Partitions > 1 && valkey.IsValkeyNil(err) {
		got, err = c.recordPartitions(ctx, l, key)
	} else if l.Partitions <= 1 && replied(err, "NOPERM") {
		err = valkey.Nil // a publisher may be allowed XADD and nothing more
	}
	switch {
	case valkey.IsValkeyNil(err):
	case err != nil:
		return err
	case got != want:
		return fmt.Errorf("%w: topic %q has %s, not %s (to change it, drain the topic and delete the key %s)", errLayout, l.Name, got, want, key)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	remember(c.layouts, l, true)
	return nil
}

// recordPartitions returns the number that another client recorded first, if one
// did. A topic with one stream records none, so that stream stands for it.
func (c *Client) recordPartitions(ctx context.Context, l layout, key string) (earlier string, err error) {
	exists, err := c.do(ctx, c.conn.B().Exists().Key(l.Name).Build()).AsBool()
	if exists {
		err = c.do(ctx, c.conn.B().Xlen().Key(l.Name).Build()).Error()
	}
	switch {
	case replied(err, "WRONGTYPE"): // the key is something else's
	case err != nil:
		return "", err
	case exists:
		return "", fmt.Errorf("%w: topic %q has one stream, not %d (to change it, drain the topic and delete the stream %[2]s)", errLayout, l.Name, l.Partitions)
	}
	return c.do(ctx, c.conn.B().Set().Key(key).Value(strconv.Itoa(l.Partitions)).Nx().Get().Build()).ToString()
}

// remember adds to a cache, which starts afresh when it is full.
func remember[K comparable, V any](cache map[K]V, key K, value V) {
	const maxCached = 1 << 16
	if len(cache) >= maxCached {
		clear(cache)
	}
	cache[key] = value
}

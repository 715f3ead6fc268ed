package follow

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
)

// A server that has not answered this long after a read's timeout is taken for dead.
const replyGrace = 10 * time.Second

// Gap says why entries may be missing. The empty Gap means that none are.
type Gap string

const (
	// Trimmed means that entries after the position may have been removed unread.
	Trimmed Gap = "trimmed"
	// Recreated means that the stream was deleted, or lost its end. Reading
	// starts again from the beginning of whatever now has its name.
	Recreated Gap = "recreated"
)

// Entry is one message of a stream.
type Entry struct {
	ID     ID
	Fields []Field // in order; a name can repeat
}

// Field is one name and value of an entry.
type Field = valkey.XRangeFieldValue

// Batch is the outcome of one read. Its Gap comes before its Entries.
type Batch struct {
	Gap     Gap
	Entries []Entry
	Next    Position // where to read from next
}

// NextCount returns how many entries to ask for after this batch, so that a
// read returns about a quarter of a megabyte.
func (b Batch) NextCount() int {
	const targetBytes, minCount, maxCount = 256 << 10, 16, 1000
	size := 1
	for _, e := range b.Entries {
		for _, f := range e.Fields {
			size += len(f.Field) + len(f.Value)
		}
	}
	if len(b.Entries) == 0 {
		return minCount
	}
	return max(1, min(targetBytes*len(b.Entries)/size, maxCount))
}

// Reader reads streams. It needs XREAD and XINFO STREAM, and on Weir also
// WEIR.STREAM INFO.
type Reader struct {
	client  valkey.Client
	notWeir atomic.Bool
}

// NewReader returns a reader that borrows client.
func NewReader(client valkey.Client) *Reader { return &Reader{client: client} }

// Inspect returns a stream's state. Its End is "now", as a position.
func (r *Reader) Inspect(ctx context.Context, key string) (State, error) {
	return parseState(r.client.Do(ctx, r.client.B().XinfoStream().Key(key).Build()))
}

// Read returns up to count entries after p, without waiting for any.
func (r *Reader) Read(ctx context.Context, key string, p Position, count int) (Batch, error) {
	replies := r.client.DoMulti(ctx,
		r.client.B().Xread().Count(int64(count)).Streams().Key(key).Id(p.ID.String()).Build(),
		r.client.B().XinfoStream().Key(key).Build())
	entries, err := parseEntries(replies[0])
	if err != nil {
		return Batch{}, err
	}
	return r.judge(ctx, key, p, entries[key], replies[1])
}

// Wait reads up to count entries from each stream, waiting up to block for one
// to have any. It returns the batches of the streams that have, or of all when
// the time runs out: a deleted stream wakes nobody. On a cluster the keys must
// share a slot.
func (r *Reader) Wait(ctx context.Context, from map[string]Position, count int, block time.Duration) (map[string]Batch, error) {
	keys, ids := make([]string, 0, len(from)), make([]string, 0, len(from))
	for key, p := range from {
		keys, ids = append(keys, key), append(ids, p.ID.String())
	}
	// The client notices a cancellation only on a context that has no deadline.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(block+replyGrace, cancel).Stop()

	read := r.client.B().Xread().Count(int64(count)).Block(max(1, block.Milliseconds())).Streams().Key(keys...).Id(ids...)
	entries, err := parseEntries(r.client.Do(ctx, read.Build()))
	if err != nil {
		return nil, err
	}
	var inspect valkey.Commands
	moved := keys[:0]
	for _, key := range keys {
		if len(entries) == 0 || len(entries[key]) > 0 {
			moved, inspect = append(moved, key), append(inspect, r.client.B().XinfoStream().Key(key).Build())
		}
	}
	batches := make(map[string]Batch, len(moved))
	for i, reply := range r.client.DoMulti(ctx, inspect...) {
		key := moved[i]
		if batches[key], err = r.judge(ctx, key, from[key], entries[key], reply); err != nil {
			return nil, err
		}
	}
	return batches, nil
}

// judge decides whether entries follow p without a gap. The stream's state is
// read after the entries, so a trim in between can raise a false alarm but
// cannot go unseen.
func (r *Reader) judge(ctx context.Context, key string, p Position, entries []Entry, info valkey.ValkeyResult) (Batch, error) {
	s, err := parseState(info)
	if err != nil {
		return Batch{}, err
	}
	if s.Replaced(p) || len(entries) > 0 && s.Replaced(After(entries[len(entries)-1].ID)) {
		return Batch{Gap: Recreated}, nil
	}
	b := Batch{Entries: entries, Next: s.advance(p, entries)}
	if s.complete(p, b.Next, len(entries)) {
		return b, nil
	}
	lost, err := r.trimmedAfter(ctx, key, s, p.ID)
	if lost {
		b.Gap = Trimmed
	}
	return b, err
}

// trimmedAfter reports whether a trim may have passed id. Redis trims only
// from the front. Weir keeps entries that a group needs and trims around them,
// so it must be asked how far it went.
func (r *Reader) trimmedAfter(ctx context.Context, key string, s State, id ID) (bool, error) {
	gone := s.keepsNothingUpTo(id)
	if r.notWeir.Load() {
		return gone, nil
	}
	info, err := r.client.Do(ctx, r.client.B().Arbitrary("WEIR.STREAM", "INFO").Keys(key).ReadOnly()).AsMap()
	if reply, ok := valkey.IsValkeyErr(err); ok && strings.Contains(reply.Error(), "unknown command") {
		r.notWeir.Store(true)
		return gone, nil
	}
	if isMissing(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	maxTrimmed, err := parseID(info["max-trimmed-id"])
	return id.Less(maxTrimmed) || gone && maxTrimmed != id && s.maxDeleted != id, err
}

// Refused reports whether err is the server's answer to the request itself,
// such as NOPERM or WRONGTYPE, so that trying again will not help.
func Refused(err error) bool {
	var reply *valkey.ValkeyError
	if !errors.As(err, &reply) {
		return errors.Is(err, errTooOld)
	}
	switch code, _, _ := strings.Cut(reply.Error(), " "); code {
	case "NOPERM", "NOAUTH", "WRONGPASS", "WRONGTYPE":
		return true
	}
	return false
}

var errTooOld = errors.New("following a stream needs Redis 7 or later")

func isMissing(err error) bool {
	reply, ok := valkey.IsValkeyErr(err)
	return ok && strings.Contains(reply.Error(), "no such key")
}

func parseState(reply valkey.ValkeyResult) (s State, err error) {
	info, err := reply.AsMap()
	if isMissing(err) {
		return State{}, nil
	}
	if err != nil {
		return s, err
	}
	added, ok := info["entries-added"]
	if !ok {
		return s, errTooOld
	}
	length := info["length"]
	var errs [6]error
	s.added, errs[0] = added.AsInt64()
	s.length, errs[1] = length.AsInt64()
	s.last, errs[2] = parseID(info["last-generated-id"])
	s.maxDeleted, errs[3] = parseID(info["max-deleted-entry-id"])
	if s.length > 0 {
		s.oldest, errs[4] = parseEntryID(info["first-entry"])
		s.newest, errs[5] = parseEntryID(info["last-entry"])
	}
	if err := errors.Join(errs[:]...); err != nil {
		return s, fmt.Errorf("reply to XINFO STREAM: %w", err)
	}
	return s, nil
}

func parseID(m valkey.ValkeyMessage) (ID, error) {
	text, err := m.ToString()
	if err != nil {
		return ID{}, err
	}
	return ParseID(text)
}

func parseEntryID(entry valkey.ValkeyMessage) (ID, error) {
	parts, err := entry.ToArray()
	if err != nil || len(parts) == 0 {
		return ID{}, errors.New("malformed stream entry")
	}
	return parseID(parts[0])
}

// parseEntries reads the reply to XREAD, keeping the order of fields.
func parseEntries(reply valkey.ValkeyResult) (map[string][]Entry, error) {
	streams, err := reply.AsXReadSlices()
	if err != nil && !valkey.IsValkeyNil(err) {
		return nil, err
	}
	parsed := make(map[string][]Entry, len(streams))
	for key, list := range streams {
		entries := make([]Entry, len(list))
		for i, e := range list {
			if entries[i].ID, err = ParseID(e.ID); err != nil {
				return nil, err
			}
			entries[i].Fields = e.FieldValues
		}
		parsed[key] = entries
	}
	return parsed, nil
}

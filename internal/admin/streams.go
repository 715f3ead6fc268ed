package admin

import (
	"context"
	"slices"

	"github.com/valkey-io/valkey-go"
)

// Unknown stands for a count that the server cannot give, such as Redis's lag
// after a deletion.
const Unknown = -1

// Stream describes a stream and its groups.
type Stream struct {
	Key    string  `json:"key"`
	Length int64   `json:"length"`
	Groups []Group `json:"groups"`
	// Weir is nil on other servers.
	Weir *WeirStream `json:"weir,omitempty"`
}

// WeirStream is what only Weir knows about a stream.
type WeirStream struct {
	Retention    Retention `json:"retention"`
	Bytes        int64     `json:"bytes"`
	DiskBytes    int64     `json:"disk_bytes"`
	Scheduled    int64     `json:"scheduled"`
	MaxTrimmedID ID        `json:"max_trimmed_id"`
	// HeldBy names a group that still needs the oldest entry, whether or not
	// that entry is due to be trimmed.
	HeldBy string `json:"held_by,omitempty"`
}

// Retention bounds a stream. Zero means no bound.
type Retention struct {
	MaxAge   Millis `json:"max_age_ms"`
	MaxBytes int64  `json:"max_bytes"`
	MaxLen   int64  `json:"max_len"`
}

// Extent is the span of IDs in a stream. It is apart from Stream because the
// server reads the first and the last entry to give it.
type Extent struct {
	Length int64 `json:"length"`
	// FirstID is zero when the stream is empty.
	FirstID ID `json:"first_id"`
	// LastID is the last ID given out, even if that entry is gone.
	LastID       ID    `json:"last_id"`
	MaxDeletedID ID    `json:"max_deleted_id"`
	EntriesAdded int64 `json:"entries_added"`
	// DedupIDs counts the idempotency IDs that the stream remembers.
	DedupIDs int64 `json:"dedup_ids"`
}

// StreamKeys returns the sorted names of the streams that match a glob
// pattern, or of all streams if it is empty.
func (c *Client) StreamKeys(ctx context.Context, pattern string) ([]string, error) {
	var keys []string
	err := c.ScanKeys(ctx, pattern, "stream", func(page []string) error {
		keys = append(keys, page...)
		return nil
	})
	slices.Sort(keys)
	return slices.Compact(keys), err
}

// Stream describes one stream, or returns ErrNotFound.
func (c *Client) Stream(ctx context.Context, key string) (Stream, error) {
	streams, err := c.Streams(ctx, []string{key})
	if err != nil {
		return Stream{}, err
	}
	if len(streams) == 1 {
		return streams[0], nil
	}
	// Streams keeps quiet about why it left a key out.
	if err := c.do(ctx, "XINFO GROUPS", key).Error(); err != nil {
		return Stream{}, explain(err, key)
	}
	return Stream{}, ErrNotFound
}

// streamsPerBatch bounds the size of one pipeline.
const streamsPerBatch = 1000

// Streams describes streams, in the order given. It leaves out those that no
// longer exist and those that the user may not read.
func (c *Client) Streams(ctx context.Context, keys []string) ([]Stream, error) {
	streams := make([]Stream, 0, len(keys))
	for chunk := range slices.Chunk(keys, streamsPerBatch) {
		part, err := c.describe(ctx, chunk)
		if err != nil {
			return nil, err
		}
		streams = append(streams, part...)
	}
	return streams, nil
}

func (c *Client) describe(ctx context.Context, keys []string) ([]Stream, error) {
	streams, b := make([]Stream, len(keys)), batch{client: c}
	for i, key := range keys {
		s := &streams[i]
		s.Key = key
		b.ask(s.readGroups, "XINFO GROUPS", key)
		if c.weir {
			s.Weir = new(WeirStream)
			b.ask(s.readWeirInfo, "WEIR.STREAM INFO", key)
			b.ask(s.Weir.Retention.read, "WEIR.STREAM GET", key)
		}
		b.ask(func(m valkey.ValkeyMessage) { s.Length = asNumber(m) }, "XLEN", key)
	}
	if err := b.run(ctx); err != nil {
		return nil, err
	}
	streams = slices.DeleteFunc(streams, func(s Stream) bool { return s.Groups == nil })
	return streams, c.describeGroups(ctx, streams)
}

func (s *Stream) readGroups(m valkey.ValkeyMessage) { s.Groups = asGroups(s.Key, m) }

func asGroups(stream string, m valkey.ValkeyMessage) []Group {
	groups := []Group{}
	for _, item := range asList(m) {
		groups = append(groups, asGroup(stream, asRecord(item)))
	}
	return groups
}

func (s *Stream) readWeirInfo(m valkey.ValkeyMessage) {
	r := asRecord(m)
	s.Weir.Bytes, s.Weir.DiskBytes = asNumber(r["bytes"]), asNumber(r["disk-bytes"])
	s.Weir.Scheduled, s.Weir.HeldBy = asNumber(r["scheduled"]), asText(r["held-by"])
	s.Weir.MaxTrimmedID = asID(r["max-trimmed-id"])
	counters := map[string]record{}
	for _, item := range asList(r["groups"]) {
		group := asRecord(item)
		counters[asText(group["name"])] = group
	}
	for i := range s.Groups {
		s.Groups[i].Weir = asWeirGroup(counters[s.Groups[i].Name])
	}
}

func (r *Retention) read(m valkey.ValkeyMessage) {
	got := asRecord(m)
	*r = Retention{Millis(asNumber(got["maxage"])), asNumber(got["maxbytes"]), asNumber(got["maxlen"])}
}

// Extent returns the span of a stream's IDs, or ErrNotFound.
func (c *Client) Extent(ctx context.Context, key string) (Extent, error) {
	reply, err := c.do(ctx, "XINFO STREAM", key).ToMessage()
	return asExtent(asRecord(reply)), explain(err, key)
}

func asExtent(r record) Extent {
	return Extent{
		Length:       asNumber(r["length"]),
		FirstID:      asID(asTuple(r["first-entry"], 1)[0]),
		LastID:       asID(r["last-generated-id"]),
		MaxDeletedID: asID(r["max-deleted-entry-id"]),
		EntriesAdded: asNumber(r["entries-added"]),
		DedupIDs:     asNumber(r["iids-tracked"]),
	}
}

// Outline is what one round trip tells of a stream, on any server.
type Outline struct {
	Extent
	// Groups hold only what XINFO GROUPS says.
	Groups []Group
	// LastEntry is zero when the stream is empty.
	LastEntry Entry
	// ExpiresMs is a Unix time, or 0 for never.
	ExpiresMs int64
}

// Outline describes a stream, or returns ErrNotFound. It reads the groups first,
// so on a live stream the extent covers all that they have read.
func (c *Client) Outline(ctx context.Context, key string) (Outline, error) {
	var replies [3]valkey.ValkeyMessage
	for i, result := range c.conn.DoMulti(ctx, c.Command("PEXPIRETIME", key), c.Command("XINFO GROUPS", key), c.Command("XINFO STREAM", key)) {
		var err error
		if replies[i], err = result.ToMessage(); err != nil {
			return Outline{}, explain(err, key)
		}
	}
	info := asRecord(replies[2])
	return Outline{asExtent(info), asGroups(key, replies[1]), asEntry(info["last-entry"]), max(0, asNumber(replies[0]))}, nil
}

// SetRetention replaces a stream's retention.
func (c *Client) SetRetention(ctx context.Context, key string, r Retention) error {
	_, err := c.doWeir(ctx, "WEIR.STREAM SET", key,
		"MAXAGE", itoa(r.MaxAge), "MAXBYTES", itoa(r.MaxBytes), "MAXLEN", itoa(r.MaxLen))
	return err
}

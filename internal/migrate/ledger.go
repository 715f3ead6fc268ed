package migrate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
)

// ledgerPrefix starts the key of every ledger. Ledgers are never copied.
const ledgerPrefix = "weir:migrate:"

// unfinished is recorded while a key is being written.
const unfinished fingerprint = "unfinished"

// ledger is a hash on the destination, one for each source, from the keys
// copied to their fingerprints.
type ledger struct {
	server
	key string
}

// fingerprint sums up a key, as "digest@expiry". A missing key has none.
type fingerprint string

func newFingerprint(kind string, content []byte, expiry int64) fingerprint {
	sum := sha256.Sum256(append([]byte(kind), content...))
	return fingerprint(hex.EncodeToString(sum[:12]) + "@" + itoa(expiry))
}

func (f fingerprint) expires() bool { return f != "" && !strings.HasSuffix(string(f), "@0") }

// target is a key as it stands on the destination.
type target struct {
	kind             string
	actual, recorded fingerprint
	outline          admin.Outline // of a stream
}

// ours reports whether nothing but a migration from this source has written it.
func (t target) ours() bool {
	if t.kind == "none" {
		// Its absence is someone's deletion, unless it had an expiry.
		return t.recorded == unfinished || t.recorded.expires()
	}
	return t.recorded == unfinished || t.recorded == t.actual
}

func (l ledger) inspect(ctx context.Context, key string) (t target, err error) {
	replies := l.Conn().DoMulti(ctx, l.Command("HGET", l.key, key), l.Command("TYPE", key))
	recorded, err := replies[0].ToString()
	if err != nil && !valkey.IsValkeyNil(err) {
		// Not wrapped: a fault of the ledger must not pass for one of the key.
		return t, fmt.Errorf("%s: ledger %q: %s", l.side, l.key, err.Error())
	}
	t.recorded = fingerprint(recorded)
	if t.kind, err = replies[1].ToString(); err != nil {
		return t, l.blame(err)
	}
	switch t.kind {
	case "none":
	case "stream":
		t.outline, err = l.outline(ctx, key)
		t.actual = streamFingerprint(t.outline)
	default:
		t.actual, err = l.fingerprint(ctx, key, t.kind)
	}
	if errors.Is(err, admin.ErrNotFound) {
		return target{kind: "none", recorded: t.recorded}, nil // it has just expired
	}
	return t, err
}

// fingerprint reads the whole of a key that is not a stream.
func (s server) fingerprint(ctx context.Context, key, kind string) (fingerprint, error) {
	content, err := s.digest(ctx, key, kind)
	if err != nil {
		return "", err
	}
	expiry, err := s.expiry(ctx, key)
	return newFingerprint(kind, content, expiry), err
}

func (s server) digest(ctx context.Context, key, kind string) ([]byte, error) {
	if _, known := valueTypes[kind]; !known {
		return nil, nil
	}
	return s.readValue(ctx, key, kind, func([]string) error { return nil })
}

func (l ledger) record(ctx context.Context, key string, f fingerprint) error {
	return l.run(ctx, "HSET", l.key, key, string(f))
}

func (l ledger) forget(ctx context.Context, key string) error {
	return l.run(ctx, "HDEL", l.key, key)
}

// scan calls visit with batches of the recorded keys that match a pattern.
func (l ledger) scan(ctx context.Context, pattern string, visit func(keys []string) error) error {
	return l.scanElements(ctx, "HSCAN", l.key, func(pairs []string) error {
		return visit(names(pairs))
	}, "MATCH", cmp.Or(pattern, "*"))
}

// names returns the first of each pair.
func names(pairs []string) []string {
	firsts := make([]string, len(pairs)/2)
	for i := range firsts {
		firsts[i] = pairs[2*i]
	}
	return firsts
}

package migrate

import (
	"context"
	"fmt"
	"strconv"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/admin"
)

// server is a client whose errors say which side they came from.
type server struct {
	*admin.Client
	side string
}

func (s server) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", s.side, err)
}

func (s server) do(ctx context.Context, name, key string, args ...string) valkey.ValkeyResult {
	return s.Conn().Do(ctx, s.Command(name, key, args...))
}

// run sends one write.
func (s server) run(ctx context.Context, name, key string, args ...string) error {
	return s.pipeline(ctx, []valkey.Completed{s.Command(name, key, args...)})
}

// pipeline sends writes. It sees them through even if ctx ends meanwhile, so
// that none lands during the next run.
func (s server) pipeline(ctx context.Context, cmds []valkey.Completed) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, result := range s.Conn().DoMulti(context.WithoutCancel(ctx), cmds...) {
		if err := result.Error(); err != nil {
			return s.blame(err)
		}
	}
	return nil
}

func (s server) scan(ctx context.Context, pattern string, visit func(keys []string) error) error {
	return s.ScanKeys(ctx, pattern, "", visit)
}

// kind returns a key's type, or "none".
func (s server) kind(ctx context.Context, key string) (string, error) {
	kind, err := s.do(ctx, "TYPE", key).ToString()
	return kind, s.blame(err)
}

// kinds is kind for many keys, each with its own error.
func (s server) kinds(ctx context.Context, keys []string) []valkey.ValkeyResult {
	cmds := make([]valkey.Completed, len(keys))
	for i, key := range keys {
		cmds[i] = s.Command("TYPE", key)
	}
	return s.Conn().DoMulti(ctx, cmds...)
}

// expiry returns when a key expires, in Unix milliseconds, or 0 for never.
// For a missing key it returns admin.ErrNotFound.
func (s server) expiry(ctx context.Context, key string) (int64, error) {
	at, err := s.do(ctx, "PEXPIRETIME", key).AsInt64()
	if at == -2 {
		err = admin.ErrNotFound
	}
	return max(at, 0), s.blame(err)
}

func (s server) setExpiry(ctx context.Context, key string, at int64) error {
	if at == 0 {
		return nil
	}
	return s.run(ctx, "PEXPIREAT", key, itoa(at))
}

func itoa[T ~int | ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }

package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/admin"
)

// keysAtOnce share their system calls, round trips and disk syncs.
const keysAtOnce = 512

// scanFunc calls visit with batches of keys. It may repeat a key.
type scanFunc func(ctx context.Context, pattern string, visit func(keys []string) error) error

// sourceKey is a key with its type on the source, which may be "none".
type sourceKey struct{ name, kind string }

// sweep does some work on each key that a scan finds and want accepts the type
// of. An error that concerns one key is reported as an omission; any other ends it.
func (m *Migration) sweep(ctx context.Context, scan scanFunc, want func(kind string) bool, work func(context.Context, sourceKey) error) error {
	group, ctx := errgroup.WithContext(ctx)
	queue := make(chan sourceKey, 8*keysAtOnce)
	var busy sync.Map // the keys being worked on
	for range keysAtOnce {
		group.Go(func() error {
			// Every wait for a reply locks the context's channel, so each has its own.
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			for key := range queue {
				if _, repeated := busy.LoadOrStore(key.name, nil); repeated {
					continue
				}
				if err := m.omitOrFail(key.name, work(ctx, key)); err != nil {
					return err
				}
				busy.Delete(key.name)
			}
			return nil
		})
	}
	group.Go(func() error {
		defer close(queue)
		return scan(ctx, m.Match, func(keys []string) error { return m.enqueue(ctx, queue, keys, want) })
	})
	return group.Wait()
}

func (m *Migration) enqueue(ctx context.Context, queue chan<- sourceKey, keys []string, want func(kind string) bool) error {
	keys = slices.DeleteFunc(keys, func(key string) bool { return strings.HasPrefix(key, ledgerPrefix) })
	for i, reply := range m.from.kinds(ctx, keys) {
		kind, err := reply.ToString()
		if fatal := m.omitOrFail(keys[i], m.from.blame(err)); fatal != nil {
			return fatal
		}
		if err != nil || !want(kind) {
			continue
		}
		select {
		case queue <- sourceKey{keys[i], kind}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// refusal is a reason to leave one key alone and go on with the others.
type refusal string

func (r refusal) Error() string { return string(r) }

func (m *Migration) omitOrFail(key string, err error) error {
	switch {
	case err == nil:
	case isGone(err):
		m.omit(key, "it was deleted or replaced while being copied: run again")
	case errors.As(err, new(refusal)), admin.IsDenied(err):
		m.omit(key, "%v", err)
	default:
		return fmt.Errorf("key %q: %w", key, err)
	}
	return nil
}

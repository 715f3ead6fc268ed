// Package migrate copies keys between any two servers that speak the Redis
// protocol, with ordinary commands alone.
//
// It never writes to the source. It reads back and compares all that it writes.
// Its memory does not grow with the size of a key or the number of keys.
//
// A ledger on the destination holds a fingerprint of each key as it was left.
// A later run changes or deletes only keys that still match their fingerprint,
// so it harms neither unrelated data nor what was written after a cut-over.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/dial"
)

// Dial connects to one side. Unless the client gathers the commands of many keys,
// each would cost a system call of its own, here and on the server.
func Dial(url string) (valkey.Client, error) {
	return dial.OpenWith(url, func(opt *valkey.ClientOption) {
		opt.PipelineMultiplex, opt.MaxFlushDelay = -1, 200*time.Microsecond
	})
}

// Endpoint is one side of a migration.
type Endpoint struct {
	// Client is fastest on a connection from Dial.
	Client *admin.Client
	// URL is the one that Client was opened with. The source's names the ledger.
	URL string
}

// Migration is one run. Set its exported fields, then call Run once.
type Migration struct {
	From, To Endpoint
	// Match is a glob pattern that selects keys. Empty selects all.
	Match string
	// Overwrite replaces destination keys that the ledger does not vouch for.
	Overwrite bool
	// OnOmission is told of each thing not copied, one call at a time.
	OnOmission func(Omission)

	from, to   server
	ledger     ledger
	canRelease bool // the destination has XNACK

	streamBytes *semaphore.Weighted
	omitting    sync.Mutex

	keys, entries, groups, pending, removed, omissions atomic.Int64
}

// Omission names something that was not copied.
type Omission struct {
	// Key is empty for something that belongs to the server as a whole.
	Key    string `json:"key,omitempty"`
	Reason string `json:"reason"`
	// Minor is set if no message or value is missing because of it.
	Minor bool `json:"minor"`
}

// Totals count a run's work.
type Totals struct {
	// Keys were verified to be up to date, whether or not they needed writing.
	Keys    int64 `json:"keys"`
	Entries int64 `json:"entries"`
	Groups  int64 `json:"groups"`
	Pending int64 `json:"pending"`
	// Removed keys were copied by an earlier run and have since left the source.
	Removed int64 `json:"removed"`
	// Omissions counts those that are not minor.
	Omissions int64 `json:"omissions"`
}

// Totals returns the work done so far. Any goroutine may call it during Run.
func (m *Migration) Totals() Totals {
	return Totals{m.keys.Load(), m.entries.Load(), m.groups.Load(), m.pending.Load(), m.removed.Load(), m.omissions.Load()}
}

// Run brings the destination up to date. After an error it can be run again,
// with a new Migration, and goes on from where it stopped.
func (m *Migration) Run(ctx context.Context) error {
	m.from, m.to = server{m.From.Client, "source"}, server{m.To.Client, "destination"}
	m.streamBytes = semaphore.NewWeighted(maxStreamBytes)
	if err := m.prepare(ctx); err != nil {
		return err
	}
	exists := func(kind string) bool { return kind != "none" }
	if err := m.sweep(ctx, m.from.scan, exists, m.copyKey); err != nil {
		return err
	}
	return m.sweep(ctx, m.ledger.scan, func(kind string) bool { return !exists(kind) }, m.removeCopy)
}

// ErrSameDatabase means that both URLs lead to one database. Nothing was written.
var ErrSameDatabase = errors.New("the source and the destination are the same database")

// prepare checks the two servers and names what lies outside the keys to copy.
func (m *Migration) prepare(ctx context.Context) error {
	from, fromErr := dial.Option(m.From.URL)
	to, toErr := dial.Option(m.To.URL)
	source, sourceErr := m.from.Stats(ctx)
	destination, destinationErr := m.to.Stats(ctx)
	if err := errors.Join(fromErr, toErr, m.from.blame(sourceErr), m.to.blame(destinationErr)); err != nil {
		return err
	}
	sameServer := source.RunID == destination.RunID
	if sameServer && from.SelectDB == to.SelectDB {
		return ErrSameDatabase
	}
	m.ledger = ledger{m.to, fmt.Sprintf("%s%s/%s%d", ledgerPrefix, from.InitAddress[0], from.Sentinel.MasterSet, from.SelectDB)}
	m.canRelease = !isUnknownCommand(m.to.do(ctx, "XNACK", m.ledger.key).Error())

	for _, db := range slices.Sorted(maps.Keys(source.Keys)) {
		if db != from.SelectDB && (!sameServer || db != to.SelectDB) {
			m.note("", "database %d has %s: migrate it with /%d at the end of both URLs", db, admin.Plural(source.Keys[db], "key", "keys"), db)
		}
	}
	captures, err := m.from.Captures(ctx)
	for _, c := range captures {
		m.note("", "the capture of channels %q into %q", c.Pattern, c.Key)
	}
	return m.from.blame(err)
}

// errMismatch stops the run: a server that returns other data than it was given
// is being written to, or cannot be trusted.
var errMismatch = errors.New("verification failed: the destination does not hold what was written; is something else writing to it?")

func (m *Migration) copyKey(ctx context.Context, k sourceKey) error {
	key, kind := k.name, k.kind
	if _, known := valueTypes[kind]; !known && kind != "stream" {
		return refusal(fmt.Sprintf("its type, %s, is not supported", kind))
	}
	target, err := m.ledger.inspect(ctx, key)
	if err != nil {
		return err
	}
	if kind == "stream" {
		err = m.copyStream(ctx, key, target)
	} else {
		err = m.copyValue(ctx, key, kind, target)
	}
	if err == nil {
		m.keys.Add(1)
		m.checkName(ctx, k)
	} else if isGone(err) {
		// Keys come and go on a live source. The last pass removes their copies.
		if kind, _ := m.from.kind(ctx, key); kind == "none" {
			return nil
		}
	}
	return err
}

// claim marks a destination key as being written, if this run may write it.
func (m *Migration) claim(ctx context.Context, key string, t target) error {
	switch {
	case m.Overwrite, t.ours(), t.kind == "none" && t.recorded == "":
		return m.ledger.record(ctx, key, unfinished)
	case t.recorded == "":
		return refusal("the destination already has this key; --overwrite replaces it")
	}
	return refusal("it has changed on the destination since it was copied; --overwrite replaces it")
}

// removeCopy deletes the copy of a key that has left the source. Otherwise a
// queue drained between two runs would have its jobs done again.
func (m *Migration) removeCopy(ctx context.Context, k sourceKey) error {
	key := k.name
	target, err := m.ledger.inspect(ctx, key)
	if err != nil {
		return err
	}
	if target.kind != "none" {
		if err := m.claim(ctx, key, target); err != nil {
			return err
		}
		if err := m.to.run(ctx, "DEL", key); err != nil {
			return err
		}
		m.removed.Add(1)
	}
	return m.ledger.forget(ctx, key)
}

func (m *Migration) omit(key, format string, args ...any) {
	m.omissions.Add(1)
	m.report(Omission{Key: key, Reason: fmt.Sprintf(format, args...)})
}

func (m *Migration) note(key, format string, args ...any) {
	m.report(Omission{Key: key, Reason: fmt.Sprintf(format, args...), Minor: true})
}

func (m *Migration) report(o Omission) {
	m.omitting.Lock()
	defer m.omitting.Unlock()
	m.OnOmission(o)
}

func isGone(err error) bool { return admin.IsGone(err) || errors.Is(err, admin.ErrNotFound) }

func isUnknownCommand(err error) bool {
	var reply *valkey.ValkeyError
	return errors.As(err, &reply) && (strings.Contains(reply.Error(), "unknown command") || strings.Contains(reply.Error(), "unsupported"))
}

// Package inbox makes a handler's effects on a SQL database happen exactly once,
// however often its message is delivered. It works with PostgreSQL and SQLite.
//
// A message's identity goes into the table weir_inbox in the same transaction as
// its effects. A repeat finds it there, or waits on the first attempt's row until
// that commits or rolls back.
package inbox

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/internal/schema"
)

// cleanStep keeps each of Clean's locks short.
const cleanStep = 5000

// CreateTable creates weir_inbox, unless it exists.
func CreateTable(ctx context.Context, db *sql.DB) error {
	err := schema.Create(ctx, db,
		`CREATE TABLE IF NOT EXISTS weir_inbox (id BYTEA PRIMARY KEY, handled_ms BIGINT NOT NULL)`,
		`CREATE INDEX IF NOT EXISTS weir_inbox_handled ON weir_inbox (handled_ms)`)
	if err != nil {
		return fmt.Errorf("inbox: create the table: %w", err)
	}
	return nil
}

// Handler runs handle in a transaction, unless the group has handled the message
// before. The transaction commits if handle returns nil, and rolls back otherwise.
func Handler[T any](db *sql.DB, handle func(ctx context.Context, tx *sql.Tx, m *worker.Message[T]) error) worker.Handler[T] {
	return func(ctx context.Context, m *worker.Message[T]) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return fmt.Errorf("inbox: %w", err)
		}
		defer tx.Rollback() //nolint:errcheck // it has nothing to undo after a commit
		if first, err := Record(ctx, tx, &m.Delivery); err != nil || !first {
			return err
		}
		if err := handle(ctx, tx, m); err != nil {
			return err
		}
		if err := tx.Commit(); err != nil {
			return fmt.Errorf("inbox: commit: %w", err)
		}
		return nil
	}
}

// Record is for handlers that begin their own transaction. It reports whether
// this is the group's first time with the message. If not, do nothing more.
func Record(ctx context.Context, tx *sql.Tx, d *worker.Delivery) (first bool, err error) {
	// A digest fits an index whatever the size of the names.
	id := sha256.Sum256(fmt.Appendf(nil, "%d:%s%d:%s%s", len(d.Topic), d.Topic, len(d.Group), d.Group, d.Identity()))
	n, err := affected(tx.ExecContext(ctx,
		`INSERT INTO weir_inbox (id, handled_ms) VALUES ($1, $2) ON CONFLICT DO NOTHING`, id[:], time.Now().UnixMilli()))
	if err != nil {
		return false, fmt.Errorf("inbox: record %s: %w", d.ID, err)
	}
	return n == 1, nil
}

// Clean forgets messages handled more than age ago, and returns how many. Call
// it now and then. A repeat that comes later than age takes effect again.
func Clean(ctx context.Context, db *sql.DB, age time.Duration) (removed int64, err error) {
	if age <= 0 {
		return 0, errors.New("inbox: the age to clean must be positive")
	}
	before := time.Now().Add(-age).UnixMilli()
	for {
		n, err := affected(db.ExecContext(ctx,
			`DELETE FROM weir_inbox WHERE id IN (SELECT id FROM weir_inbox WHERE handled_ms < $1 LIMIT $2)`, before, cleanStep))
		if err != nil {
			return removed, fmt.Errorf("inbox: clean: %w", err)
		}
		if removed += n; n < cleanStep {
			return removed, nil
		}
	}
}

func affected(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

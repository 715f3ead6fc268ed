// Package outbox publishes messages inside a SQL transaction, so that they are
// sent if and only if it commits. It works with PostgreSQL and SQLite.
//
// [Publish] adds a row to the table weir_outbox. [Relay] sends rows in order and
// then deletes them. It keeps no cursor, so a transaction that commits late is
// not skipped. Every row has an idempotency key, so one that is sent twice, after
// a crash or by two relays, reaches the stream once. That alone keeps the order:
// no relay sends a row before those ahead of it are in the stream.
package outbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"

	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/internal/schema"
)

// Dialect names a kind of database.
type Dialect string

// The databases that the package works with.
const (
	PostgreSQL Dialect = "PostgreSQL"
	SQLite     Dialect = "SQLite"
)

var tables = map[Dialect]string{
	PostgreSQL: `CREATE TABLE IF NOT EXISTS weir_outbox (
		id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, stream BYTEA NOT NULL, record BYTEA NOT NULL)`,
	// Without AUTOINCREMENT an id is reused, and a slow relay could delete a new row.
	SQLite: `CREATE TABLE IF NOT EXISTS weir_outbox (
		id INTEGER PRIMARY KEY AUTOINCREMENT, stream BLOB NOT NULL, record BLOB NOT NULL)`,
}

func (d Dialect) check() error {
	if tables[d] == "" {
		return fmt.Errorf("outbox: unknown dialect %q: want %s or %s", d, PostgreSQL, SQLite)
	}
	return nil
}

// CreateTable creates weir_outbox, unless it exists.
func CreateTable(ctx context.Context, db *sql.DB, dialect Dialect) error {
	if err := dialect.check(); err != nil {
		return err
	}
	if err := schema.Create(ctx, db, tables[dialect]); err != nil {
		return fmt.Errorf("outbox: create the table: %w", err)
	}
	return nil
}

// Publish stores a message in the transaction, for [Relay] to send after the commit.
//
// Messages with one key keep the order of the calls. Between transactions that
// overlap, that holds if each first locks what the key stands for, as an UPDATE
// of its row does.
func Publish[T any](ctx context.Context, tx *sql.Tx, topic worker.Topic[T], value T, options ...worker.PublishOption) error {
	// The caller's own idempotency key comes later, and so wins.
	record, err := topic.Record(value, append([]worker.PublishOption{worker.IdempotencyKey(rand.Text())}, options...)...)
	if err != nil {
		return fmt.Errorf("outbox: %w", err)
	}
	data, err := record.MarshalBinary()
	if err == nil {
		_, err = tx.ExecContext(ctx, `INSERT INTO weir_outbox (stream, record) VALUES ($1, $2)`, []byte(record.Stream()), data)
	}
	if err != nil {
		return fmt.Errorf("outbox: store a message for %q: %w", topic.Name, err)
	}
	return nil
}

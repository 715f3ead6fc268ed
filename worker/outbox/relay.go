package outbox

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/backoff"
	"github.com/weir/weir/worker"
)

const (
	batchRows  = 500
	batchBytes = 16 << 20
	// An idle relay looks less and less often, between these two.
	minPoll = 2 * time.Millisecond
	maxPoll = 100 * time.Millisecond
	// sendTimeout bounds how long one stream's trouble holds up the others.
	sendTimeout = 5 * time.Second
	// A stream that failed is left out for this long, so its rows do not fill every batch.
	restAfterFailure = time.Second
)

// takeTurn lets one PostgreSQL relay work at a time, which only saves effort.
// The timeout frees the lock from a relay that has frozen.
const takeTurn = `SELECT pg_try_advisory_xact_lock('weir_outbox'::regclass::oid::int, 0),
	set_config('idle_in_transaction_session_timeout', '30s', true)`

// Relay sends the outbox's messages until ctx ends, and then returns nil. Any
// number of relays may run. If it cannot read the table at the start it returns
// an error; later failures are logged and retried.
func Relay(ctx context.Context, db *sql.DB, dialect Dialect, client *worker.Client) error {
	if err := dialect.check(); err != nil {
		return err
	}
	r := relay{db: db, dialect: dialect, client: client, resting: map[string]time.Time{}}
	if _, err := r.read(ctx, db); err != nil && ctx.Err() == nil {
		return fmt.Errorf("outbox: read weir_outbox (see CreateTable): %w", err)
	}
	for pause := minPoll; ; pause = min(2*pause, maxPoll) {
		sent, err := r.step(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, worker.ErrClosed):
			return fmt.Errorf("outbox: %w", err)
		case err != nil:
			client.Logger().Warn("cannot relay the outbox; retrying", "error", err)
			pause = restAfterFailure
		case sent > 0:
			pause = minPoll
		}
		if sent < batchRows {
			backoff.Sleep(ctx, pause)
		}
	}
}

type relay struct {
	db      *sql.DB
	dialect Dialect
	client  *worker.Client
	resting map[string]time.Time // streams left out, and until when
}

// querier is a database or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// step relays one batch, and returns how many rows it sent.
func (r *relay) step(ctx context.Context) (int, error) {
	if r.dialect == SQLite {
		// SQLite has one write lock, which must not be held across the network.
		return r.forward(ctx, r.db)
	}
	tx, err := r.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // it has nothing to undo after a commit
	var turn bool
	if err := tx.QueryRowContext(ctx, takeTurn).Scan(&turn, new(string)); err != nil || !turn {
		return 0, err
	}
	sent, err := r.forward(ctx, tx)
	if err != nil {
		return 0, err
	}
	return sent, tx.Commit()
}

func (r *relay) forward(ctx context.Context, q querier) (int, error) {
	b, err := r.read(ctx, q)
	if err != nil || len(b.ids) == 0 {
		return 0, err
	}
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	receipts, err := r.client.PublishBatch(sending, b.records)
	if errors.Is(err, worker.ErrClosed) || ctx.Err() != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	var sent []string
	for i, receipt := range receipts {
		if receipt.Err == nil {
			sent = append(sent, strconv.FormatInt(b.ids[i], 10))
		} else {
			r.rest(b.records[i].Stream(), receipt.Err)
		}
	}
	if len(sent) == 0 {
		return 0, nil
	}
	_, err = q.ExecContext(ctx, `DELETE FROM weir_outbox WHERE id IN (`+strings.Join(sent, ",")+`)`)
	return len(sent), err
}

func (r *relay) rest(stream string, cause error) {
	if _, resting := r.resting[stream]; !resting {
		r.resting[stream] = time.Now().Add(restAfterFailure)
		r.client.Logger().Warn("cannot relay to a stream; its messages stay in the outbox", "stream", stream, "error", cause)
	}
}

type batch struct {
	ids     []int64
	records []worker.Record
}

// read returns the oldest rows, but none for a resting stream.
func (r *relay) read(ctx context.Context, q querier) (b batch, err error) {
	maps.DeleteFunc(r.resting, func(_ string, until time.Time) bool { return time.Now().After(until) })
	var marks []string
	var args []any
	for stream := range r.resting {
		args = append(args, []byte(stream))
		marks = append(marks, "$"+strconv.Itoa(len(args)))
	}
	query := `SELECT id, stream, record FROM weir_outbox`
	if len(args) > 0 {
		query += ` WHERE stream NOT IN (` + strings.Join(marks, ",") + `)`
	}
	rows, err := q.QueryContext(ctx, query+` ORDER BY id LIMIT `+strconv.Itoa(batchRows), args...)
	if err != nil {
		return b, err
	}
	defer rows.Close()
	for size := 0; size < batchBytes && rows.Next(); {
		var id int64
		var stream, data sql.RawBytes
		if err := rows.Scan(&id, &stream, &data); err != nil {
			return b, err
		}
		var record worker.Record
		if err := record.UnmarshalBinary(data); err != nil {
			r.rest(string(stream), fmt.Errorf("row %d: %w", id, err))
		}
		if _, resting := r.resting[string(stream)]; !resting {
			b.ids, b.records, size = append(b.ids, id), append(b.records, record), size+len(data)
		}
	}
	return b, rows.Err()
}

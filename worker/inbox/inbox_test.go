package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/inbox"
	"github.com/weir/weir/worker/internal/sqltest"
)

func TestSQLite(t *testing.T) { testInbox(t, sqltest.SQLite(t)) }

func testInbox(t *testing.T, db *sql.DB) {
	together := func(do func() error) {
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				if err := do(); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
	}
	sqltest.Exec(t, db, `CREATE TABLE effects (n INTEGER)`)
	together(func() error { return inbox.CreateTable(t.Context(), db) })
	handler := inbox.Handler(db, func(ctx context.Context, tx *sql.Tx, m *worker.Message[error]) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO effects VALUES (1)`)
		return errors.Join(err, m.Value)
	})
	expect := func(what string, d worker.Delivery, want int) {
		t.Helper()
		together(func() error { return handler(t.Context(), &worker.Message[error]{Delivery: d}) })
		if got := sqltest.Int(t, db, `SELECT count(*) FROM effects`); got != want {
			t.Fatalf("%s: %d effects, want %d", what, got, want)
		}
	}

	d := worker.Delivery{Topic: "t", Stream: "t:0", Group: "g", ID: "1-0"}
	failure := errors.New("made to fail")
	if err := handler(t.Context(), &worker.Message[error]{Delivery: d, Value: failure}); !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	expect("a failure, then repeats", d, 1)
	d.Stream = "t:1"
	expect("the same ID in another partition", d, 2)
	d.Group = "other"
	expect("another group", d, 3)
	d.Fields = worker.Fields{{Name: "idempotency-key", Value: strings.Repeat("\x00\xff", 5000)}}
	expect("an idempotency key", d, 4)
	d.ID = "2-0"
	expect("the same key on another entry", d, 4)

	if n, err := inbox.Clean(t.Context(), db, time.Hour); n != 0 || err != nil {
		t.Errorf("Clean of new records = %d, %v", n, err)
	}
	sqltest.Exec(t, db, `UPDATE weir_inbox SET handled_ms = handled_ms - 7200000`)
	if n, err := inbox.Clean(t.Context(), db, time.Hour); n != 4 || err != nil {
		t.Errorf("Clean of old records = %d, %v", n, err)
	}
	expect("after Clean", d, 5)
}

package outbox_test

import (
	"database/sql"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/weirtest"
	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/internal/sqltest"
	"github.com/weir/weir/worker/outbox"
)

func TestSQLite(t *testing.T) {
	testOutbox(t, sqltest.SQLite(t), outbox.SQLite, weirtest.Start(t).URL())
}

type fixture struct {
	*testing.T
	db      *sql.DB
	dialect outbox.Dialect
	client  *worker.Client
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// relay runs a relay until the test ends.
func (f fixture) relay() {
	var wg sync.WaitGroup
	wg.Go(func() {
		if err := outbox.Relay(f.Context(), f.db, f.dialect, f.client); err != nil {
			f.Error(err)
		}
	})
	f.Cleanup(wg.Wait)
}

// store returns an open transaction that has published the values from first up to end.
func (f fixture) store(topic worker.Topic[int], first, end int) *sql.Tx {
	f.Helper()
	tx, err := f.db.BeginTx(f.Context(), nil)
	f.must(err)
	for n := first; n < end; n++ {
		f.must(outbox.Publish(f.Context(), tx, topic, n, worker.Key("\x00\xff")))
	}
	return tx
}

func (f fixture) awaitRows(want int) {
	f.Helper()
	for deadline := time.Now().Add(time.Minute); sqltest.Int(f, f.db, `SELECT count(*) FROM weir_outbox`) != want; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("the outbox never had %d rows", want)
		}
	}
}

// expect checks that the stream holds the values from 0 up to end, and no more.
func (f fixture) expect(topic worker.Topic[int], end int) {
	f.Helper()
	backlog, err := topic.Backlog(f.Context(), f.client, "none")
	if err != nil || backlog.Unread != int64(end) {
		f.Fatalf("the stream has %+v, %v; want %d entries", backlog, err, end)
	}
	n := 0
	for event, err := range topic.Follow(f.Context(), f.client, worker.FromStart) {
		if err != nil || event.Value != n || event.Fields.Get("key") != "\x00\xff" {
			f.Fatalf("got %+v, %v; want %d", event, err, n)
		}
		if n++; n == end {
			break
		}
	}
}

func testOutbox(t *testing.T, db *sql.DB, dialect outbox.Dialect, url string) {
	client, err := worker.Open(url, worker.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if err := outbox.Relay(t.Context(), db, dialect, client); err == nil || !strings.Contains(err.Error(), "CreateTable") {
		t.Errorf("Relay without a table = %v", err)
	}
	if err := outbox.CreateTable(t.Context(), db, "MySQL"); err == nil {
		t.Error("an unknown dialect was accepted")
	}
	run := func(name string, test func(fixture, worker.Topic[int])) {
		t.Run(name, func(t *testing.T) {
			f := fixture{t, db, dialect, client}
			f.must(outbox.CreateTable(t.Context(), db, dialect))
			sqltest.Exec(t, db, `DELETE FROM weir_outbox`)
			test(f, worker.Topic[int]{Name: t.Name()})
		})
	}

	run("SeveralRelays", func(f fixture, topic worker.Topic[int]) {
		f.must(f.store(topic, -5, 0).Rollback())
		for range 3 {
			f.relay()
		}
		for n := 0; n < 1800; n += 600 {
			f.must(f.store(topic, n, n+600).Commit())
		}
		f.awaitRows(0)
		f.expect(topic, 1800)
	})
	run("CrashBeforeDelete", func(f fixture, topic worker.Topic[int]) {
		f.must(f.store(topic, 0, 10).Commit())
		sqltest.Exec(f, db, `CREATE TABLE undeleted AS SELECT stream, record FROM weir_outbox`)
		f.relay()
		f.awaitRows(0)
		sqltest.Exec(f, db, `INSERT INTO weir_outbox (stream, record) SELECT stream, record FROM undeleted`)
		f.awaitRows(0)
		f.expect(topic, 10)
	})
	run("OneStreamFails", func(f fixture, topic worker.Topic[int]) {
		refused := worker.Topic[int]{Name: topic.Name + "-refused", Partitions: 2}
		_, err := refused.Publish(f.Context(), client, 0)
		f.must(err)
		refused.Partitions = 3
		f.must(f.store(refused, 0, 600).Commit())
		sqltest.Exec(f, db, `INSERT INTO weir_outbox (stream, record) SELECT record, stream FROM weir_outbox LIMIT 1`)
		f.must(f.store(topic, 0, 10).Commit())
		f.relay()
		f.awaitRows(601)
		f.expect(topic, 10)
	})
	if dialect == outbox.PostgreSQL { // SQLite's transactions cannot overlap
		run("LateCommit", func(f fixture, topic worker.Topic[int]) {
			late := f.store(topic, 1, 2)
			f.must(f.store(topic, 0, 1).Commit())
			f.relay()
			f.awaitRows(0)
			f.must(late.Commit())
			f.awaitRows(0)
			f.expect(topic, 2)
		})
	}
}

package main

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite"

	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/inbox"
	"github.com/weir/weir/worker/outbox"
)

// This file is the application: what you would write yourself.

// Order is the message.
type Order struct {
	ID      int    `json:"id"`
	Account string `json:"account"`
	Cents   int    `json:"cents"`
}

// The lease is short only so that the example need not wait long after the crash.
var billing = worker.Config{Group: "billing", Lease: 2 * time.Second}

type shop struct {
	db     *sql.DB
	client *worker.Client
	orders worker.Topic[Order]
}

func openShop(url, dir, topic string) (*shop, error) {
	db, err := sql.Open("sqlite", filepath.Join(dir, "shop.db")+"?_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer at a time
	client, err := worker.Open(url, worker.WithLogger(quiet))
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &shop{db, client, worker.Topic[Order]{Name: topic, Partitions: 4}}, nil
}

func (s *shop) close() {
	s.client.Close()
	s.db.Close()
}

func (s *shop) createTables(ctx context.Context) error {
	_, err := s.db.ExecContext(ctx, `
		CREATE TABLE orders (id INTEGER PRIMARY KEY, account TEXT, cents INTEGER);
		CREATE TABLE charges (order_id INTEGER, account TEXT, cents INTEGER)`)
	return errors.Join(err, outbox.CreateTable(ctx, s.db, outbox.SQLite), inbox.CreateTable(ctx, s.db))
}

// place saves an order and its message together, or neither.
func (s *shop) place(ctx context.Context, order Order) error {
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has nothing to undo after a commit
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES ($1, $2, $3)`, order.ID, order.Account, order.Cents); err != nil {
		return err
	}
	if err := outbox.Publish(ctx, tx, s.orders, order, worker.Key(order.Account)); err != nil {
		return err
	}
	return tx.Commit()
}

// charge knows nothing of repeats: the inbox keeps them from it.
func charge(ctx context.Context, tx *sql.Tx, m *worker.Message[Order]) error {
	order := m.Value
	if order.Cents <= 0 {
		return worker.Permanent(errors.New("the amount is not positive"))
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO charges VALUES ($1, $2, $3)`, order.ID, order.Account, order.Cents)
	return err
}

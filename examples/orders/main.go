// Orders sends orders through outbox, stream, workers and inbox. One worker
// crashes on the way, and one order can never be charged. It then checks that
// every other order was charged exactly once, in its account's order.
//
//	go run ./examples/orders [--url redis://host:6379]
//
// With no URL it runs a broker of its own. The database is a temporary SQLite file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/inbox"
	"github.com/weir/weir/worker/outbox"
)

const (
	orderCount  = 200
	accounts    = 10
	poisonOrder = 120
	fatalOrder  = 50
	crashCode   = 99
	// doomedVariable tells a copy of this program to be the worker that dies.
	doomedVariable = "ORDERS_DOOMED_WORKER"
)

var quiet = slog.New(slog.DiscardHandler)

func main() {
	log.SetFlags(0)
	if os.Getenv(doomedVariable) != "" {
		log.Fatal(runDoomedWorker(os.Args[1], os.Args[2], os.Args[3]))
	}
	url := flag.String("url", "", "server to use (default: an embedded broker)")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatal("usage: orders [--url URL]")
	}
	if err := run(*url); err != nil {
		log.Fatal(err)
	}
}

func run(url string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	name := "orders"
	if url == "" {
		broker, err := weir.Open(weir.Options{Dir: filepath.Join(dir, "broker"), Logger: quiet})
		if err != nil {
			return err
		}
		defer broker.Close()
		url = broker.URL()
	} else {
		name = fmt.Sprintf("example-orders-%d", time.Now().UnixMilli())
		defer fmt.Printf("The keys with %s in their names can be deleted.\n", name)
	}
	s, err := openShop(url, dir, name)
	if err != nil {
		return err
	}
	defer s.close()

	if err := s.createTables(ctx); err != nil {
		return err
	}
	if err := s.placeOrders(ctx); err != nil {
		return err
	}
	fmt.Printf("Placed %d orders, each in one transaction with its message.\n", orderCount)

	running, stop := context.WithCancel(ctx)
	defer stop()
	ended := make(chan error, 2)
	go func() { ended <- outbox.Relay(running, s.db, outbox.SQLite, s.client) }()
	doomed := exec.CommandContext(ctx, os.Args[0], url, dir, name)
	doomed.Env, doomed.Stdout, doomed.Stderr = append(os.Environ(), doomedVariable+"=1"), os.Stdout, os.Stderr
	if err := doomed.Run(); doomed.ProcessState.ExitCode() != crashCode {
		return fmt.Errorf("the first worker did not crash as planned: %w", err)
	}
	fmt.Println("A second worker takes over when the first one's leases run out.")

	go func() { ended <- s.orders.Consume(running, s.client, billing, inbox.Handler(s.db, charge)) }()
	err = s.awaitIdle(ctx)
	stop()
	if err := errors.Join(err, <-ended, <-ended); err != nil {
		return err
	}
	return s.audit(ctx)
}

func (s *shop) placeOrders(ctx context.Context) error {
	for id := 1; id <= orderCount; id++ {
		order := Order{ID: id, Account: fmt.Sprint("account-", id%accounts), Cents: 100 + id}
		if id == poisonOrder {
			order.Cents = -1
		}
		if err := s.place(ctx, order); err != nil {
			return err
		}
	}
	return nil
}

// runDoomedWorker dies at the worst moment: after a commit, before its acknowledgement.
func runDoomedWorker(url, dir, name string) error {
	s, err := openShop(url, dir, name)
	if err != nil {
		return err
	}
	handler := inbox.Handler(s.db, charge)
	return s.orders.Consume(context.Background(), s.client, billing, func(ctx context.Context, m *worker.Message[Order]) error {
		if err := handler(ctx, m); err != nil || m.Value.ID != fatalOrder {
			return err
		}
		fmt.Printf("The first worker crashes: it has charged order %d, and not acknowledged it.\n", fatalOrder)
		os.Exit(crashCode)
		return nil
	})
}

func (s *shop) awaitIdle(ctx context.Context) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		var unsent int
		if err := s.db.QueryRowContext(ctx, `SELECT count(*) FROM weir_outbox`).Scan(&unsent); err != nil {
			return err
		}
		backlog, err := s.orders.Backlog(ctx, s.client, billing.Group)
		if err != nil || (unsent == 0 && backlog == worker.Backlog{}) {
			return err
		}
	}
}

func (s *shop) audit(ctx context.Context) error {
	var charges, charged, misplaced int
	err := s.db.QueryRowContext(ctx, `
		SELECT count(*), count(DISTINCT order_id), count(*) FILTER (WHERE previous > order_id)
		FROM (SELECT order_id, lag(order_id) OVER (PARTITION BY account ORDER BY rowid) AS previous FROM charges)`,
	).Scan(&charges, &charged, &misplaced)
	if err != nil {
		return err
	}
	dead := 0
	for letter, err := range s.orders.DeadLetters(ctx, s.client, billing.Group) {
		if err != nil {
			return err
		}
		dead++
		fmt.Printf("Dead letter: %s: %s\n", letter.Fields.Get("payload"), letter.Reason)
	}
	fmt.Printf("%d charges for %d orders, %d out of order, %d dead letter.\n", charges, charged, misplaced, dead)
	if charges != orderCount-1 || charged != charges || misplaced != 0 || dead != 1 {
		return errors.New("the books do not balance")
	}
	fmt.Println("OK: every good order was charged exactly once, in order.")
	return nil
}

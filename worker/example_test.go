package worker_test

import (
	"context"
	"database/sql"
	"encoding/xml"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	_ "modernc.org/sqlite"

	"github.com/weir/weir"
	"github.com/weir/weir/worker"
	"github.com/weir/weir/worker/inbox"
	"github.com/weir/weir/worker/outbox"
)

type Order struct {
	ID       int    `json:"id"`
	Customer string `json:"customer"`
}

var Orders = worker.Topic[Order]{Name: "orders"}

func Example() {
	url, cleanUp := startBroker()
	defer cleanUp()
	ctx, stop := context.WithCancel(context.Background()) // in a service, signal.NotifyContext
	defer stop()

	client, err := worker.Open(url)
	check(err)
	defer client.Close()

	_, err = Orders.Publish(ctx, client, Order{ID: 1, Customer: "ada"})
	check(err)

	err = Orders.Consume(ctx, client, worker.Config{Group: "billing"},
		func(ctx context.Context, m *worker.Message[Order]) error {
			fmt.Println("billing order", m.Value.ID)
			stop()
			return nil // acknowledges; an error retries
		})
	check(err)
	// Output: billing order 1
}

func ExampleTopic_Publish() {
	ctx, client, stop := start()
	defer stop()

	id, err := Orders.Publish(ctx, client, Order{ID: 2, Customer: "ada"},
		worker.Key("ada"),
		worker.Header("tenant", "acme"),
		worker.IdempotencyKey("order-2-placed"))
	check(err)

	again, err := Orders.Publish(ctx, client, Order{ID: 2, Customer: "ada"}, worker.IdempotencyKey("order-2-placed"))
	check(err)
	fmt.Println(again == id)
	// Output: true
}

func ExamplePayloadCodec() {
	ctx, client, stop := start()
	defer stop()

	orders := worker.Topic[Order]{Name: "orders", Codec: worker.PayloadCodec(
		func(o Order) ([]byte, error) { return xml.Marshal(o) },
		func(data []byte, o *Order) error { return xml.Unmarshal(data, o) },
	)}

	_, err := orders.Publish(ctx, client, Order{ID: 1, Customer: "ada"})
	check(err)
	for event, err := range orders.Follow(ctx, client, worker.FromStart) {
		check(err)
		fmt.Println(event.Value.Customer, event.Fields.Get("payload"))
		break
	}
	// Output: ada <Order><ID>1</ID><Customer>ada</Customer></Order>
}

func ExampleClient_PublishBatch() {
	ctx, client, stop := start()
	defer stop()

	now, err := Orders.Record(Order{ID: 3})
	check(err)
	later, err := Orders.Record(Order{ID: 4}, worker.Delay(time.Hour))
	check(err)
	receipts, err := client.PublishBatch(ctx, []worker.Record{now, later})
	check(err)

	backlog, err := Orders.Backlog(ctx, client, "billing")
	check(err)
	fmt.Printf("%d receipts, %+v\n", len(receipts), backlog)
	// Output: 2 receipts, {Unread:1 Pending:0 Delayed:1}
}

func ExampleTopic_Consume_inOrder() {
	ctx, client, cleanUp := start()
	defer cleanUp()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	orders := worker.Topic[Order]{Name: "orders", Partitions: 8}
	for id := 1; id <= 2; id++ {
		_, err := orders.Publish(ctx, client, Order{ID: id}, worker.Key("ada"))
		check(err)
	}

	check(orders.Consume(ctx, client, worker.Config{Group: "billing"}, func(_ context.Context, m *worker.Message[Order]) error {
		fmt.Println("order", m.Value.ID, "attempt", m.Attempt)
		if m.Value.ID == 1 && m.Attempt == 1 {
			return worker.RetryAfter(errors.New("the bank is busy"), 10*time.Millisecond)
		}
		if m.Value.ID == 2 {
			stop()
		}
		return nil
	}))
	// Output:
	// order 1 attempt 1
	// order 1 attempt 2
	// order 2 attempt 1
}

func ExampleClient_Redrive() {
	ctx, client, cleanUp := start()
	defer cleanUp()
	_, err := Orders.Publish(ctx, client, Order{ID: 5})
	check(err)
	once, stop := context.WithCancel(ctx)
	defer stop()
	check(Orders.Consume(once, client, worker.Config{Group: "billing"}, func(context.Context, *worker.Message[Order]) error {
		stop()
		return worker.Permanent(errors.New("no such customer"))
	}))

	for letter, err := range Orders.DeadLetters(ctx, client, "billing") {
		check(err)
		fmt.Println(letter.Reason)
		_, err = client.Redrive(ctx, letter)
		check(err)
	}
	// Output: no such customer
}

func ExampleTopic_Follow() {
	ctx, client, cleanUp := start()
	defer cleanUp()
	_, err := Orders.Publish(ctx, client, Order{ID: 6})
	check(err)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	show := func(order Order) {
		fmt.Println("order", order.ID)
		stop()
	}

	cursor := worker.FromStart // or FromNow, or a saved event.ID
	for event, err := range Orders.Follow(ctx, client, cursor) {
		if errors.Is(err, worker.ErrGap) {
			log.Print("some orders were trimmed unread")
			continue
		}
		check(err)
		show(event.Value)
	}
	// Output: order 6
}

func ExampleClient_Subscribe() {
	ctx, client, cleanUp := start()
	defer cleanUp()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	reloadAll := func() {
		fmt.Println("reload all")
		check(client.Signal(ctx, "prices", "tea"))
	}
	reload := func(item string) {
		fmt.Println("reload", item)
		stop()
	}

	for signal, err := range client.Subscribe(ctx, "prices") {
		check(err)
		if signal.Missed {
			reloadAll()
		} else {
			reload(signal.Payload)
		}
	}
	// Output:
	// reload all
	// reload tea
}

func Example_exactlyOnce() {
	ctx, client, cleanUp := start()
	db, err := sql.Open("sqlite", ":memory:")
	check(err)
	defer db.Close()
	defer cleanUp()
	db.SetMaxOpenConns(1)
	_, err = db.ExecContext(ctx, `CREATE TABLE invoices (order_id INTEGER)`)
	check(err)
	check(outbox.CreateTable(ctx, db, outbox.SQLite))
	check(inbox.CreateTable(ctx, db))
	tx, err := db.BeginTx(ctx, nil)
	check(err)

	// In the transaction that saves the order:
	check(outbox.Publish(ctx, tx, Orders, Order{ID: 7}, worker.Key("ada")))
	check(tx.Commit())

	// In any number of processes:
	go func() { check(outbox.Relay(ctx, db, outbox.SQLite, client)) }()

	// In the consumer:
	handler := inbox.Handler(db, func(ctx context.Context, tx *sql.Tx, m *worker.Message[Order]) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO invoices VALUES ($1)`, m.Value.ID)
		return err
	})

	once, stop := context.WithCancel(ctx)
	defer stop()
	check(Orders.Consume(once, client, worker.Config{Group: "billing"}, func(ctx context.Context, m *worker.Message[Order]) error {
		defer stop()
		return errors.Join(handler(ctx, m), handler(ctx, m)) // as if it were delivered twice
	}))
	var invoices int
	check(db.QueryRowContext(ctx, `SELECT count(*) FROM invoices`).Scan(&invoices))
	fmt.Println(invoices, "invoice")
	// Output: 1 invoice
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func startBroker() (url string, cleanUp func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	broker, err := weir.Open(weir.Options{Dir: filepath.Join(dir, "data"), Logger: slog.New(slog.DiscardHandler)})
	check(err)
	return broker.URL(), func() {
		check(broker.Close())
		check(os.RemoveAll(dir))
	}
}

func start() (ctx context.Context, client *worker.Client, cleanUp func()) {
	url, stopBroker := startBroker()
	client, err := worker.Open(url, worker.WithLogger(slog.New(slog.DiscardHandler)))
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	return ctx, client, func() {
		cancel()
		client.Close()
		stopBroker()
	}
}

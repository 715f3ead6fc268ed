// Package demo plays a small shop against an empty Weir server, so that there
// is something to look at. Orders flow to three groups: shipping is healthy,
// analytics falls behind, and billing has a worker that keeps crashing and
// messages that nobody can parse.
//
// Every consumer is a plain XREADGROUP and XACK loop. Redelivery, key order and
// dead letters are the server's work. Run's goroutines end before it returns.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/backoff"
)

const (
	orders        = "orders"
	reminders     = "reminders"
	notifications = "notifications"
)

type order struct {
	Number int      `json:"order"`
	Items  []string `json:"items"`
	Cents  int      `json:"total_cents"`
}

type shop struct {
	*admin.Client
	narrate func(string)
}

// Run sets the shop up and keeps it busy until ctx ends. It describes each
// mishap to narrate, from several goroutines.
func Run(ctx context.Context, client *admin.Client, narrate func(string)) error {
	s := shop{client, narrate}
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		if err := s.setUp(running); err != nil {
			return err
		}
		for _, part := range []func(context.Context) error{s.sell, s.ship, s.ship, s.bill, s.crash, s.analyse, s.listen} {
			group.Go(func() error { return part(running) })
		}
		return nil
	})
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s shop) setUp(ctx context.Context) error {
	var errs []error
	for group, policy := range map[string]admin.Policy{
		"shipping":  {AckWait: 30_000, OrderBy: "customer"},
		"billing":   {AckWait: 1000, MaxDeliveries: 3, ConsumerTTL: 60_000},
		"analytics": {},
	} {
		errs = append(errs, s.CreateGroup(ctx, orders, group, admin.ID{}), s.SetPolicy(ctx, orders, group, policy))
	}
	for _, key := range []string{reminders, notifications} {
		_, err := s.Add(ctx, key, admin.Fields{{Name: "message", Value: "The shop is open."}})
		errs = append(errs, err, s.SetRetention(ctx, key, admin.Retention{MaxLen: 10_000}))
	}
	return errors.Join(append(errs,
		s.SetRetention(ctx, orders, admin.Retention{MaxAge: 3_600_000}),
		s.AddCapture(ctx, admin.Capture{Pattern: "orders.*", Key: notifications}))...)
}

// sell adds orders at a rate that swells and ebbs. The first, and a few more,
// are poison.
func (s shop) sell(ctx context.Context) error {
	customers := []string{"acme", "globex", "initech", "umbrella", "hooli", "stark"}
	goods := []string{"kettle", "lamp", "notebook", "teapot", "umbrella", "radio"}
	for n, start := 0, time.Now(); ; n++ {
		o := order{1000 + n, goods[rand.N(3) : 3+rand.N(4)], 500 + rand.N(20_000)}
		payload, err := json.Marshal(o)
		if err != nil {
			return err
		}
		if n%2000 == 0 {
			payload = payload[:len(payload)/2]
		}
		fields := admin.Fields{
			{Name: "type", Value: "order.placed"},
			{Name: "customer", Value: customers[rand.N(len(customers))]},
			{Name: "payload", Value: string(payload)},
		}
		if _, err = s.Add(ctx, orders, fields); err == nil && n%100 == 1 {
			_, err = s.Schedule(ctx, reminders, 120_000, admin.Fields{{Name: "message", Value: fmt.Sprint("Ask for a review of order ", o.Number)}})
		}
		if err != nil {
			return err
		}
		perSecond := 40 + 25*math.Sin(time.Since(start).Seconds()/8)
		backoff.Sleep(ctx, time.Duration(float64(time.Second)/perSecond))
	}
}

func (s shop) ship(ctx context.Context) error {
	return s.consume(ctx, "shipping", fmt.Sprint("packer-", rand.N(10_000)), func(e valkey.XRangeEntry) (bool, error) {
		_, err := s.Publish(ctx, "orders.shipped", fmt.Sprintf(`{"entry":%q,"customer":%q}`, e.ID, e.FieldValues["customer"]))
		return true, err
	})
}

func (s shop) bill(ctx context.Context) error {
	return s.consume(ctx, "billing", "clerk", func(e valkey.XRangeEntry) (bool, error) {
		valid := json.Valid([]byte(e.FieldValues["payload"]))
		if !valid {
			s.narrate("billing cannot parse entry " + e.ID + ". After 3 deliveries it becomes a dead letter.")
		}
		return valid, nil
	})
}

// crash is a billing worker that dies in the middle of an order, and is then
// started again under a new name.
func (s shop) crash(ctx context.Context) error {
	errCrashed := errors.New("crashed")
	for life := 1; ; life++ {
		name, left := fmt.Sprint("intern-", life), 5
		err := s.consume(ctx, "billing", name, func(e valkey.XRangeEntry) (bool, error) {
			if left--; left == 0 {
				s.narrate(name + " crashed while billing entry " + e.ID + ". Weir hands it to another worker in a second.")
				return false, errCrashed
			}
			return json.Valid([]byte(e.FieldValues["payload"])), nil
		})
		if !errors.Is(err, errCrashed) {
			return err
		}
		backoff.Sleep(ctx, 20*time.Second)
	}
}

func (s shop) analyse(ctx context.Context) error {
	return s.consume(ctx, "analytics", "cruncher", func(valkey.XRangeEntry) (bool, error) {
		backoff.Sleep(ctx, 100*time.Millisecond)
		return true, nil
	})
}

// listen gives the channel a subscriber.
func (s shop) listen(ctx context.Context) error {
	return s.Conn().Receive(ctx, s.Conn().B().Subscribe().Channel("orders.shipped").Build(), func(valkey.PubSubMessage) {})
}

// consume acknowledges each order for which handle reports true.
func (s shop) consume(ctx context.Context, group, consumer string, handle func(valkey.XRangeEntry) (bool, error)) error {
	conn := s.Conn()
	for {
		read := conn.B().Xreadgroup().Group(group, consumer).Count(5).Block(500).Streams().Key(orders).Id(">").Build()
		streams, err := conn.Do(ctx, read).AsXRead()
		if err != nil && !valkey.IsValkeyNil(err) {
			return err
		}
		for _, e := range streams[orders] {
			done, err := handle(e)
			if done && err == nil {
				err = conn.Do(ctx, conn.B().Xack().Key(orders).Group(group).Id(e.ID).Build()).Error()
			}
			if err != nil {
				return err
			}
		}
	}
}

// sleep returns early if ctx ends, which the caller's next command reports.

package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/weir/weir/internal/backoff"
)

var errDrainTimeout = errors.New("the worker is stopping, and DrainTimeout has passed")

// Consume runs the handler on the topic's messages, at least once each, until
// ctx ends. It then lets running handlers finish, gives back what it has not
// started, and returns nil.
//
// It rides out restarts and failovers. It returns an error only for what a
// person must fix, such as a wrong setting, password or key type.
func (t Topic[T]) Consume(ctx context.Context, c *Client, config Config, handler Handler[T]) error {
	if handler == nil {
		return fmt.Errorf("consume %q: the handler is nil", t.Name)
	}
	codec := t.codec()
	err := c.consume(ctx, t.spec(), config, func(ctx context.Context, d Delivery) error {
		m := &Message[T]{Delivery: d}
		if err := codec.Decode(d.Fields, &m.Value); err != nil {
			return Permanent(fmt.Errorf("undecodable: %w", err))
		}
		return handler(ctx, m)
	})
	if err != nil {
		return fmt.Errorf("consume %q: %w", t.Name, err)
	}
	return nil
}

type handleFunc func(context.Context, Delivery) error

// consumer is one call of Consume.
type consumer struct {
	client *Client
	topic  spec
	config Config
	handle handleFunc
	log    *slog.Logger
	// runID tells this call from every other, even one with the same Name.
	runID string
	// work is the parent of handlers' contexts. It outlives Consume's by DrainTimeout.
	work context.Context
	// suspect is held by a last attempt that follows a crash. See reclaimed.
	suspect    chan struct{}
	goroutines sync.WaitGroup

	mu      sync.Mutex // also guards the sessions and their entries
	ready   []*entry   // waiting for a handler, oldest first
	wake    *sync.Cond // ready has grown, or done is set
	idle    int        // goroutines waiting on wake
	waking  bool       // one of them has been signalled, and has yet to run
	done    bool
	failure error
	stop    context.CancelFunc
}

func (c *Client) consume(ctx context.Context, topic spec, config Config, handle handleFunc) error {
	config, err := config.complete()
	if err = errors.Join(err, c.check(topic)); err != nil {
		return err
	}
	work, cancelWork := context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w := &consumer{
		client: c, topic: topic, config: config, handle: chain(config.Middleware, handle),
		log:   c.log.With("topic", topic.Name, "group", config.Group, "consumer", config.Name),
		runID: config.Name + " " + rand.Text(), work: work, suspect: make(chan struct{}, 1), stop: stop,
	}
	w.wake = sync.NewCond(&w.mu)

	for range config.Concurrency {
		w.goroutines.Go(w.runHandlers)
	}
	w.goroutines.Go(func() {
		<-ctx.Done()
		backoff.Sleep(work, config.DrainTimeout)
		cancelWork(errDrainTimeout)
	})
	if w.prepare(ctx) {
		if topic.ordered() {
			w.balance(ctx)
		} else {
			w.serve(ctx, topic.Name)
		}
	}
	cancelWork(nil)
	w.mu.Lock()
	w.done = true
	w.mu.Unlock()
	w.wake.Broadcast()
	w.goroutines.Wait()
	return w.failure
}

func chain(middleware []Middleware, handle handleFunc) handleFunc {
	if len(middleware) == 0 {
		return handle
	}
	next := chain(middleware[1:], handle)
	return func(ctx context.Context, d Delivery) error {
		return middleware[0](ctx, &d, func(ctx context.Context) error { return next(ctx, d) })
	}
}

// prepare creates the group on every stream, so that all start from one moment.
// It reports whether to go on.
func (w *consumer) prepare(ctx context.Context) bool {
	start := "0"
	if w.config.SkipExisting {
		start = "$"
	}
	away := outage{log: w.log}
	for streams := w.topic.streams(); len(streams) > 0; {
		err := w.client.agree(ctx, w.topic.layout)
		if err == nil {
			err = w.createGroup(ctx, streams[0], start)
		}
		if err == nil {
			streams = streams[1:]
		} else if w.failIfFatal(err) || !away.wait(ctx, "create the group", err) {
			return false
		}
	}
	return true
}

func (w *consumer) createGroup(ctx context.Context, stream, start string) error {
	c := w.client
	err := c.do(ctx, c.conn.B().XgroupCreate().Key(stream).Group(w.config.Group).Id(start).Mkstream().Build()).Error()
	if replied(err, "BUSYGROUP") {
		return nil
	}
	// A server that is out of memory refuses before it looks for the group.
	if replied(err, "OOM") {
		return c.do(ctx, c.conn.B().XinfoConsumers().Key(stream).Group(w.config.Group).Build()).Error()
	}
	return err
}

// failIfFatal ends Consume with err, if waiting cannot cure it.
func (w *consumer) failIfFatal(err error) bool {
	if err = w.client.fatal(err); err == nil {
		return false
	}
	w.mu.Lock()
	if w.failure == nil {
		w.failure = err
	}
	w.mu.Unlock()
	w.stop()
	return true
}

// serve runs one session after another on a stream, until ctx ends.
func (w *consumer) serve(ctx context.Context, stream string) {
	away := outage{log: w.log.With("stream", stream)}
	for ctx.Err() == nil {
		s := newSession(w, stream)
		switch owned, err := s.acquire(ctx); {
		case err != nil:
			w.failIfFatal(err)
			away.wait(ctx, "take the partition", err)
			continue
		case !owned:
			backoff.Sleep(ctx, w.config.poll()/4)
			continue
		}
		away.end()
		err := s.run(ctx)
		if err == nil || ctx.Err() != nil {
			continue
		}
		s.log.Warn("starting over", "error", err)
		if replied(err, "NOGROUP") {
			// From the beginning, whatever SkipExisting says: a new stream may have entries already.
			err = w.createGroup(ctx, stream, "0")
		}
		if !w.failIfFatal(err) {
			backoff.Sleep(ctx, 10*time.Millisecond)
		}
	}
}

// runHandlers takes entries from the ready queue until Consume ends.
func (w *consumer) runHandlers() {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer func() {
		if !w.done { // a handler called runtime.Goexit
			w.goroutines.Go(w.runHandlers)
		}
	}()
	for !w.done {
		if len(w.ready) == 0 {
			w.idle++
			w.wake.Wait()
			w.idle--
			w.waking = false
			continue
		}
		e := w.ready[0]
		w.ready[0], w.ready = nil, w.ready[1:]
		w.wakeOne()
		e.session.process(e)
	}
}

// wakeOne wakes goroutines one by one, each the next. Waking all for a batch of
// quick work would fill Go's run queues, and keep the fetcher waiting behind them.
func (w *consumer) wakeOne() {
	if len(w.ready) > 0 && w.idle > 0 && !w.waking {
		w.waking = true
		w.wake.Signal()
	}
}

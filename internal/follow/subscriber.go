package follow

import (
	"context"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/backoff"
)

// Topic is a channel, or with Pattern a glob over channels.
type Topic struct {
	Name    string
	Pattern bool
}

// Event is a message, or else has Gap or Err set.
type Event struct {
	Channel, Message string
	// Gap says that the subscription was lost for a while and is back.
	Gap bool
	// Err is the server's refusal to subscribe again, and the topic's last event.
	Err error
}

// Subscriber keeps any number of subscriptions alive on one connection.
type Subscriber struct {
	client   valkey.Client
	requests chan request
	stop     context.CancelFunc
	done     chan struct{}

	mu       sync.Mutex
	handlers map[Topic]func(Event)

	// Owned by the run goroutine.
	conn    valkey.DedicatedClient
	release func()
	lost    <-chan error
}

// request subscribes to a topic, or with no handler unsubscribes.
type request struct {
	topic   Topic
	handler func(Event)
	reply   chan error
}

// NewSubscriber returns a subscriber that takes one connection from client
// when it first needs it.
func NewSubscriber(client valkey.Client) *Subscriber {
	ctx, stop := context.WithCancel(context.Background())
	s := &Subscriber{client: client, requests: make(chan request), stop: stop, done: make(chan struct{}), handlers: map[Topic]func(Event){}}
	go s.run(ctx)
	return s
}

// Subscribe returns once the server has confirmed the subscription. A topic has
// one handler. Handlers hold up the connection while they run, may be called
// from two goroutines at once, and must not call the Subscriber.
func (s *Subscriber) Subscribe(topic Topic, handler func(Event)) error {
	return s.ask(topic, handler)
}

// Unsubscribe ends a subscription.
func (s *Subscriber) Unsubscribe(topic Topic) {
	_ = s.ask(topic, nil) // fails only once closed, which ends it as well
}

// Close ends every subscription.
func (s *Subscriber) Close() {
	s.stop()
	<-s.done
}

func (s *Subscriber) ask(topic Topic, handler func(Event)) error {
	r := request{topic, handler, make(chan error, 1)}
	select {
	case s.requests <- r:
		return <-r.reply
	case <-s.done:
		return valkey.ErrClosing
	}
}

func (s *Subscriber) run(ctx context.Context) {
	defer close(s.done)
	defer s.disconnect()
	var retry <-chan time.Time
	for failures := 0; ; {
		select {
		case <-ctx.Done():
			return
		case r := <-s.requests:
			r.reply <- s.serve(ctx, r)
		case <-s.lost:
			s.disconnect()
		case <-retry:
			retry = nil
			if failures++; s.connect(ctx) == nil {
				failures = 0
			}
		}
		if s.conn == nil && retry == nil && len(s.handlers) > 0 {
			retry = time.After(backoff.Reconnect(failures))
		}
	}
}

func (s *Subscriber) serve(ctx context.Context, r request) error {
	if r.handler == nil {
		s.setHandler(r.topic, nil)
		if s.conn != nil {
			_ = s.send(ctx, r.topic.unsubscribe(s.conn.B())) // a broken connection is replaced without the topic
		}
		return nil
	}
	if err := s.connect(ctx); err != nil {
		return err
	}
	s.setHandler(r.topic, r.handler)
	err := s.send(ctx, r.topic.subscribe(s.conn.B()))
	if err != nil {
		s.setHandler(r.topic, nil)
	}
	return err
}

// connect takes a connection, unless it has one, and restores every subscription.
func (s *Subscriber) connect(ctx context.Context) error {
	if s.conn != nil {
		return nil
	}
	s.conn, s.release = s.client.Dedicate()
	s.lost = s.conn.SetPubSubHooks(valkey.PubSubHooks{OnMessage: s.deliver})
	for topic, handler := range s.handlers {
		switch err := s.send(ctx, topic.subscribe(s.conn.B())); {
		case err == nil:
			handler(Event{Gap: true})
		case Refused(err):
			s.setHandler(topic, nil)
			handler(Event{Err: err})
		default:
			return err
		}
	}
	return nil
}

// send runs a command, and gives up the connection if it fails for any reason
// but a refusal.
func (s *Subscriber) send(ctx context.Context, cmd valkey.Completed) error {
	ctx, cancel := context.WithTimeout(ctx, replyGrace)
	defer cancel()
	err := s.conn.Do(ctx, cmd).Error()
	if err != nil && !Refused(err) {
		s.disconnect()
	}
	return err
}

func (s *Subscriber) disconnect() {
	if s.conn != nil {
		s.conn.Close()
		s.release()
		s.conn, s.lost = nil, nil
	}
}

// setHandler runs only on the run goroutine, which may therefore read the map unlocked.
func (s *Subscriber) setHandler(topic Topic, handler func(Event)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if handler == nil {
		delete(s.handlers, topic)
	} else {
		s.handlers[topic] = handler
	}
}

func (s *Subscriber) deliver(m valkey.PubSubMessage) {
	topic := Topic{Name: m.Channel}
	if m.Pattern != "" {
		topic = Topic{Name: m.Pattern, Pattern: true}
	}
	s.mu.Lock()
	handler := s.handlers[topic]
	s.mu.Unlock()
	if handler != nil {
		handler(Event{Channel: m.Channel, Message: m.Message})
	}
}

func (t Topic) subscribe(b valkey.Builder) valkey.Completed {
	if t.Pattern {
		return b.Psubscribe().Pattern(t.Name).Build()
	}
	return b.Subscribe().Channel(t.Name).Build()
}

func (t Topic) unsubscribe(b valkey.Builder) valkey.Completed {
	if t.Pattern {
		return b.Punsubscribe().Pattern(t.Name).Build()
	}
	return b.Unsubscribe().Channel(t.Name).Build()
}

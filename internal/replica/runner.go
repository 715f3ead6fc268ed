package replica

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/server"
)

// Runner gives a Node a goroutine, a clock and a network, and takes its clients.
type Runner struct {
	node     *Node
	logger   *slog.Logger
	security security
	listener net.Listener
	password string

	guests    atomic.Int64 // clients that are forwarded, or wait for a leader
	maxGuests int64
	patience  time.Duration // how long a client waits for a leader

	inbox chan Message
	wake  chan struct{}
	done  chan struct{}
	err   error

	ctx    context.Context // ends when the node has stopped
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu     sync.Mutex
	queues map[string]chan Message
	way    *way
}

// Start opens a member's data and joins or forms its cluster in the background.
// Stock clients can reach the member at clientAddr.
func Start(o engine.Options, clientAddr string) (*Runner, error) {
	r := &Runner{
		logger: o.Logger, inbox: make(chan Message, 64), wake: make(chan struct{}, 1), done: make(chan struct{}),
		queues: map[string]chan Message{}, password: o.Config.RequirePass, maxGuests: int64(o.Config.MaxClients),
		patience: 2*time.Duration(o.Config.Cluster.ElectionMs)*time.Millisecond + leaderlessMargin,
	}
	r.security.secret = []byte(o.Config.PeerSecret())
	var err error
	if r.security.tls, err = o.Config.PeerTLS(); err != nil {
		return nil, err
	}
	if r.listener, err = net.Listen("tcp", o.Config.PeerListenAddr()); err != nil {
		return nil, fmt.Errorf("listen for other members: %w", err)
	}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.way = r.newWay(Route{})
	if r.node, err = Open(Options{Engine: o, ClientAddr: clientAddr, Host: r}); err != nil {
		r.cancel()
		return nil, errors.Join(err, r.listener.Close())
	}
	r.tasks.Go(func() {
		server.Accept(r.listener, r.logger, func(conn net.Conn) { r.tasks.Go(func() { r.servePeer(conn) }) })
	})
	go r.run()
	return r, nil
}

func (r *Runner) run() {
	ticker := time.NewTicker(TickInterval)
	defer ticker.Stop()
	for r.err == nil {
		select {
		case m := <-r.inbox:
			r.node.Receive(m)
		case <-ticker.C:
			r.node.Tick()
		case <-r.wake:
		}
		for range len(r.inbox) {
			r.node.Receive(<-r.inbox)
		}
		r.err = r.node.Step()
	}
	if errors.Is(r.err, ErrStopped) {
		r.err = nil
	}
	if err := r.node.Close(); r.err == nil {
		r.err = err
	}
	close(r.done)
}

// Wake implements Host.
func (r *Runner) Wake() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Done is closed when the member has stopped.
func (r *Runner) Done() <-chan struct{} { return r.done }

// Close hands over the lead if this member has it, and stops. It returns the
// failure that stopped the member, if one did.
func (r *Runner) Close() error {
	r.node.Post(r.node.Stop)
	<-r.done
	r.Route(Route{Reason: "this node is shutting down"})
	time.Sleep(redialDelay) // a last vote may still be on its way out
	r.cancel()
	_ = r.listener.Close()
	r.tasks.Wait()
	return r.err
}

// track closes a connection when the member stops, or when release is called.
func (r *Runner) track(conn net.Conn) (release func()) {
	stop := context.AfterFunc(r.ctx, func() { _ = conn.Close() })
	return func() {
		stop()
		_ = conn.Close()
	}
}

func (r *Runner) servePeer(raw net.Conn) {
	conn, p, err := r.security.accept(raw)
	switch {
	case err != nil:
	case p == forClient:
		err = r.serveForwarded(conn)
	case p == forExport:
		defer r.track(conn)()
		err = r.writeExport(conn)
	default:
		defer r.track(conn)()
		r.tasks.Go(func() { r.pulse(conn) })
		err = r.readMessages(conn)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.logger.Debug("closed a connection from a member", "address", raw.RemoteAddr(), "error", err)
	}
}

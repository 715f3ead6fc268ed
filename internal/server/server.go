// Package server carries bytes between sockets and the engine.
//
// On Linux one goroutine polls all plain sockets, so that a round of ready
// connections shares one sync. TLS, and every socket elsewhere, gets a goroutine
// that reads. Either way, output is written by whoever released it, for as long
// as that does not mean waiting.
package server

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
)

const (
	acceptRetry = 50 * time.Millisecond

	// How long a peer gets to take its last replies, or a refusal.
	farewellTimeout = 2 * time.Second
)

// Server serves one engine on any number of listeners.
type Server struct {
	engine *engine.Engine
	logger *slog.Logger
	poller *poller

	accepting sync.WaitGroup
	tasks     sync.WaitGroup // one for each open connection, and each goroutine serving one

	mu        sync.Mutex
	listeners []net.Listener
	conns     map[*conn]struct{}
}

// New returns a server with no listeners yet.
func New(e *engine.Engine, logger *slog.Logger) (*Server, error) {
	s := &Server{engine: e, logger: logger, conns: map[*conn]struct{}{}}
	var err error
	s.poller, err = newPoller(s)
	return s, err
}

// Serve accepts connections in the background until Close, which closes the listener.
func (s *Server) Serve(l net.Listener) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, l)
	s.accepting.Go(func() {
		for {
			nc, err := l.Accept()
			switch {
			case err == nil:
				s.Adopt(nc)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				s.logger.Warn("cannot accept a connection", "error", err)
				time.Sleep(acceptRetry)
			}
		}
	})
}

// Adopt serves a connection, and closes it when done. It must not be called
// during or after Close.
func (s *Server) Adopt(nc net.Conn) {
	c := &conn{server: s}
	client, err := s.engine.Connect(c, address(nc.RemoteAddr(), nc), address(nc.LocalAddr(), nc))
	if err != nil {
		s.tasks.Go(func() { refuse(nc, err) })
		return
	}
	s.tasks.Add(1)
	s.mu.Lock()
	s.conns[c] = struct{}{}
	s.mu.Unlock()
	c.client = client

	sock := s.poller.adopt(c, nc)
	if sock == nil {
		sock = newStreamSocket(c, nc)
	}
	c.attach(sock)
}

// address gives a Unix socket's ends the form that clients expect.
func address(addr net.Addr, nc net.Conn) string {
	if addr == nil || addr.Network() == "unix" {
		return nc.LocalAddr().String() + ":0"
	}
	return addr.String()
}

func refuse(nc net.Conn, reason error) {
	defer nc.Close()
	_ = nc.SetDeadline(time.Now().Add(farewellTimeout))
	_, _ = nc.Write([]byte("-" + reason.Error() + "\r\n"))
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	delete(s.conns, c)
	s.mu.Unlock()
	s.tasks.Done()
}

// Close stops accepting, closes the engine, gives clients a moment to take
// their last replies, and closes their connections.
func (s *Server) Close() error {
	s.mu.Lock()
	for _, l := range s.listeners {
		_ = l.Close()
	}
	s.mu.Unlock()
	s.accepting.Wait()

	err := s.engine.Close()
	cutOff := time.AfterFunc(farewellTimeout, s.abortAll)
	s.tasks.Wait()
	cutOff.Stop()
	return errors.Join(err, s.poller.close())
}

func (s *Server) abortAll() {
	s.mu.Lock()
	var conns []*conn
	for c := range s.conns {
		conns = append(conns, c)
	}
	s.mu.Unlock()
	for _, c := range conns {
		c.fail()
	}
}

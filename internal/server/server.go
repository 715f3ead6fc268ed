// Package server carries bytes between sockets and the engine.
//
// On Linux one goroutine at a time polls all sockets, so that a round of ready
// connections shares one sync. An in-process connection, and every socket
// elsewhere, gets a goroutine that reads. Either way, output is written by
// whoever released it, for as long as that does not mean waiting.
package server

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
)

// How long a peer gets to take its last replies, or a refusal.
const farewellTimeout = 2 * time.Second

// Server serves one engine to any number of connections.
type Server struct {
	engine *engine.Engine
	logger *slog.Logger
	poller *poller

	tasks sync.WaitGroup // one for each open connection, and each goroutine serving one

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// New returns a server with no connections yet.
func New(e *engine.Engine, logger *slog.Logger) (*Server, error) {
	s := &Server{engine: e, logger: logger, conns: map[*conn]struct{}{}}
	var err error
	s.poller, err = newPoller(s)
	return s, err
}

// Adopt serves a connection, and closes it when done. It must not be called
// during or after Close.
func (s *Server) Adopt(nc net.Conn) {
	remote, _ := Addresses(nc)
	if !s.Offer(nc, remote) {
		s.tasks.Go(func() { Refuse(nc, engine.ErrStopped) })
	}
}

// Offer is Adopt for a client at the given address, except that the connection
// stays with the caller, untouched, if the engine has stopped.
func (s *Server) Offer(nc net.Conn, remote string) (taken bool) {
	c := &conn{server: s}
	_, local := Addresses(nc)
	client, err := s.engine.Connect(c, remote, local)
	if errors.Is(err, engine.ErrStopped) {
		return false
	}
	if err != nil {
		s.tasks.Go(func() { Refuse(nc, err) })
		return true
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
	return true
}

// Refuse sends an error reply and closes the connection.
func Refuse(nc net.Conn, reason error) {
	defer nc.Close()
	_ = nc.SetDeadline(time.Now().Add(farewellTimeout))
	// An in-process peer reads only once its request has been taken. And closing a
	// socket with a request unread would reset it, which could lose the reply.
	var discarding sync.WaitGroup
	defer discarding.Wait()
	discarding.Go(func() { _, _ = io.CopyN(io.Discard, nc, 1<<20) })
	_, _ = nc.Write([]byte("-" + reason.Error() + "\r\n"))
	if half, ok := nc.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		_ = nc.Close()
	}
}

func (s *Server) forget(c *conn) {
	s.mu.Lock()
	delete(s.conns, c)
	s.mu.Unlock()
	s.tasks.Done()
}

// Close gives clients a moment to take their last replies, and closes their
// connections. The engine must have been drained.
func (s *Server) Close() error {
	cutOff := time.AfterFunc(farewellTimeout, s.abortAll)
	s.tasks.Wait()
	cutOff.Stop()
	return s.poller.close()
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

package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/weir/weir/internal/engine"
)

const (
	handshakeTimeout = 10 * time.Second

	// A read buffer starts small, and doubles each time a read fills it.
	minReadBytes = 4 << 10
	maxReadBytes = 256 << 10

	tlsRecordBytes = 16 << 10
)

// streamSocket is any net.Conn, with a goroutine that reads it.
type streamSocket struct {
	conn *conn
	nc   net.Conn

	mu      sync.Mutex
	changed sync.Cond
	paused  bool
	closed  bool

	joined []byte // small buffers, copied together to make one write
}

func newStreamSocket(c *conn, nc net.Conn) *streamSocket {
	s := &streamSocket{conn: c, nc: nc}
	s.changed.L = &s.mu
	return s
}

func (s *streamSocket) start()      { s.conn.server.tasks.Go(s.read) }
func (s *streamSocket) waits() bool { return true }

func (s *streamSocket) read() {
	if err := s.handshake(); err != nil {
		s.conn.server.logger.Debug("a TLS handshake failed", "client", s.nc.RemoteAddr(), "error", err)
		s.conn.fail()
		return
	}
	e := s.conn.server.engine
	buf := make([]byte, minReadBytes)
	var flush []engine.Conn
	for s.awaitTurn() {
		n, err := s.nc.Read(buf)
		if n > 0 {
			flush = e.Feed(s.conn.client, buf[:n], flush[:0])
			e.StartCommit()
			flush = engine.FlushAll(flush)
		}
		switch {
		case errors.Is(err, io.EOF):
			e.EndInput(s.conn.client)
			return
		case err != nil:
			s.conn.fail()
			return
		case n == len(buf) && n < maxReadBytes:
			buf = make([]byte, 2*n)
		}
	}
}

func (s *streamSocket) handshake() error {
	secure, ok := s.nc.(*tls.Conn)
	if !ok {
		return nil
	}
	_ = secure.SetDeadline(time.Now().Add(handshakeTimeout))
	return errors.Join(secure.Handshake(), secure.SetDeadline(time.Time{}))
}

func (s *streamSocket) awaitTurn() (open bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.paused && !s.closed {
		s.changed.Wait()
	}
	return !s.closed
}

func (s *streamSocket) setReading(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paused = !on
	s.changed.Signal()
}

func (s *streamSocket) write(buffers [][]byte) (int, error) {
	if len(buffers) == 1 || len(buffers[0]) >= tlsRecordBytes {
		return s.nc.Write(buffers[0])
	}
	s.joined = s.joined[:0]
	for _, b := range buffers {
		if s.joined = append(s.joined, b[:min(len(b), tlsRecordBytes-len(s.joined))]...); len(s.joined) == tlsRecordBytes {
			break
		}
	}
	return s.nc.Write(s.joined)
}

// close does not wait: closing TLS writes to the peer.
func (s *streamSocket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.closed = true
		s.changed.Signal()
		s.conn.server.tasks.Go(func() { _ = s.nc.Close() })
	}
}

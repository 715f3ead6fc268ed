package server

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/weir/weir/internal/engine"
)

const (
	// A read buffer starts small, and doubles each time a read fills it.
	minReadBytes = 4 << 10
	maxReadBytes = 256 << 10
)

// streamSocket is any net.Conn, with a goroutine that reads it.
type streamSocket struct {
	conn *conn
	nc   net.Conn

	mu      sync.Mutex
	changed sync.Cond
	paused  bool
	closed  bool

	joined bytes.Buffer // small buffers, copied together to make one write
}

func newStreamSocket(c *conn, nc net.Conn) *streamSocket {
	s := &streamSocket{conn: c, nc: nc}
	s.changed.L = &s.mu
	return s
}

func (s *streamSocket) start()      { s.conn.server.tasks.Go(s.read) }
func (s *streamSocket) waits() bool { return true }

func (s *streamSocket) read() {
	if !s.conn.handshake(s.nc) {
		return
	}
	e := s.conn.server.engine
	buf := make([]byte, minReadBytes)
	var flush []engine.Conn
	for s.awaitTurn() {
		n, err := s.nc.Read(buf)
		if n > 0 {
			_, flush = e.Feed([]engine.Input{{Client: s.conn.client, Data: buf[:n]}}, flush)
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

// write takes a large part in steps, so that the engine hears of its progress.
func (s *streamSocket) write(buffers [][]byte) (int, error) {
	const stepBytes = 256 << 10
	data := joinRecord(buffers, &s.joined)
	return s.nc.Write(data[:min(len(data), stepBytes)])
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

package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

const (
	// What one read decrypts, with any record left over from the last, fits in maxReadBytes.
	maxCipherBytes = maxReadBytes / 2

	// This much is encrypted ahead of the socket.
	maxSealedBytes = 128 << 10
)

var errUnreadAnswers = errors.New("the peer asks for key updates and does not read them")

// tlsSocket shakes hands on a goroutine of its own, and then joins the poller,
// so that TLS clients share rounds and syncs as plain ones do.
type tlsSocket struct {
	poller *poller
	conn   *conn
	tls    *tls.Conn
	wire   *wire

	mu     sync.Mutex
	polled *pollSocket // nil until the handshake is over
	closed bool

	sealed int // bytes of output that are encrypted, and not yet reported as written
}

func (s *tlsSocket) waits() bool        { return false }
func (s *tlsSocket) setReading(on bool) { s.polled.setReading(on) }

func (s *tlsSocket) start() {
	s.conn.server.tasks.Go(func() {
		if s.conn.handshake(s.tls) && !s.join() {
			s.conn.fail()
		}
	})
}

func (s *tlsSocket) join() (ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return false
	}
	if s.polled = s.poller.take(s.conn, s.wire.Conn); s.polled == nil {
		return false
	}
	// A request may have come in with the end of the handshake.
	s.wire.detached, s.polled.secure, s.polled.unread, s.polled.writing = true, s, true, true
	s.polled.start()
	return true
}

// read is pollSocket.read for plain text. Only the poller's leader calls it.
func (s *tlsSocket) read(buf []byte) (n int, err error) {
	received, socketErr := s.polled.read(s.poller.cipher)
	s.wire.in = s.poller.cipher[:max(received, 0)]
	for err == nil {
		if n == len(buf) {
			return 0, io.ErrShortBuffer // see maxCipherBytes
		}
		var more int
		more, err = s.tls.Read(buf[n:])
		n += more
	}
	drained := errors.Is(err, os.ErrDeadlineExceeded)
	switch {
	case s.unsentBytes() > 4*maxSealedBytes:
		return 0, errUnreadAnswers
	case n > 0 && !drained:
		s.polled.readAgain() // the error will be the same then
		return n, nil
	case n > 0 || errors.Is(err, io.EOF):
		return n, nil
	case !drained:
		return 0, err
	case received > 0:
		return 0, unix.EAGAIN // part of a record
	}
	return 0, socketErr
}

// write reports bytes as written only once the socket has all of their records.
// After errFull it must be called with the same bytes at the front.
func (s *tlsSocket) write(buffers [][]byte) (int, error) {
	s.mu.Lock()
	joined := s.polled != nil
	s.mu.Unlock()
	if !joined {
		return 0, errFull // joining calls conn.writable
	}
	if s.sealed == 0 {
		scratch := tlsBuffers.Get().(*bytes.Buffer)
		plain := joinRecord(buffers, scratch)
		n, err := s.tls.Write(plain[:min(len(plain), maxSealedBytes)])
		scratch.Reset()
		tlsBuffers.Put(scratch)
		if err != nil {
			return 0, err
		}
		s.sealed = n
	}
	if err := s.send(); err != nil {
		return 0, err
	}
	n := s.sealed
	s.sealed = 0
	return n, nil
}

func (s *tlsSocket) unsentBytes() int {
	s.wire.mu.Lock()
	defer s.wire.mu.Unlock()
	if s.wire.out == nil {
		return 0
	}
	return s.wire.out.Len()
}

// send gives the socket what has been encrypted.
func (s *tlsSocket) send() error {
	w := s.wire
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		return nil
	}
	n, err := s.polled.write([][]byte{w.out.Bytes()})
	if w.out.Next(n); err == nil {
		w.out.Reset()
		tlsBuffers.Put(w.out)
		w.out = nil
	}
	return err
}

// close says goodbye if the socket has room for it.
func (s *tlsSocket) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.polled == nil {
		_ = s.wire.Close()
		return
	}
	_ = s.tls.CloseWrite()
	_ = s.send()
	s.polled.close()
}

// adoptTLS returns nil unless the connection came from ListenTLS.
func (p *poller) adoptTLS(c *conn, secure *tls.Conn) socket {
	w, ok := secure.NetConn().(*wire)
	if !ok {
		return nil
	}
	if _, ok := w.Conn.(*net.TCPConn); !ok {
		return nil
	}
	return &tlsSocket{poller: p, conn: c, tls: secure, wire: w}
}

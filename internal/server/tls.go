package server

import (
	"bytes"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

const (
	handshakeTimeout = 10 * time.Second
	tlsRecordBytes   = 16 << 10
)

// ListenTLS wraps a listener. Its connections are ordinary *tls.Conns, which
// the poller can also take over.
func ListenTLS(l net.Listener, config *tls.Config) net.Listener {
	return tls.NewListener(wireListener{l}, config)
}

type wireListener struct{ net.Listener }

func (l wireListener) Accept() (net.Conn, error) {
	nc, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &wire{Conn: nc}, nil
}

// wire is what lies under a tls.Conn. It begins as the socket. Once detached,
// it reads from and writes to memory, so that crypto/tls never waits.
type wire struct {
	net.Conn
	detached bool
	in       []byte // received, and not yet decrypted

	mu  sync.Mutex    // a Read of the tls.Conn can write, to answer a key update
	out *bytes.Buffer // encrypted, and not yet sent; nil if there is nothing
}

var tlsBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Read reports a lack of input as a timeout, which a tls.Conn survives.
func (w *wire) Read(p []byte) (int, error) {
	if !w.detached {
		return w.Conn.Read(p)
	}
	if len(w.in) == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	n := copy(p, w.in)
	w.in = w.in[n:]
	return n, nil
}

func (w *wire) Write(p []byte) (int, error) {
	if !w.detached {
		return w.Conn.Write(p)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		w.out = tlsBuffers.Get().(*bytes.Buffer)
	}
	return w.out.Write(p)
}

// Handshake completes TLS within a time limit. It does nothing for a plain connection.
func Handshake(nc net.Conn) error {
	secure, isTLS := nc.(*tls.Conn)
	if !isTLS {
		return nil
	}
	_ = secure.SetDeadline(time.Now().Add(handshakeTimeout))
	return errors.Join(secure.Handshake(), secure.SetDeadline(time.Time{}))
}

// handshake ends a connection whose Handshake fails.
func (c *conn) handshake(nc net.Conn) (ok bool) {
	err := Handshake(nc)
	if err != nil {
		c.server.logger.Debug("a TLS handshake failed", "client", nc.RemoteAddr(), "error", err)
		c.fail()
	}
	return err == nil
}

// joinRecord returns the front of buffers, with small ones copied together
// into scratch so that they make one TLS record and not many.
func joinRecord(buffers [][]byte, scratch *bytes.Buffer) []byte {
	if len(buffers) == 1 || len(buffers[0]) >= tlsRecordBytes {
		return buffers[0]
	}
	scratch.Reset()
	for _, b := range buffers {
		if scratch.Write(b[:min(len(b), tlsRecordBytes-scratch.Len())]); scratch.Len() == tlsRecordBytes {
			break
		}
	}
	return scratch.Bytes()
}

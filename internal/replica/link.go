package replica

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// purpose is what a connection between members is for.
type purpose byte

const (
	forMessages purpose = iota + 1
	forExport
	forClient
)

// A connection opens with a challenge each way, so the secret never crosses the
// network. The caller proves itself first.
//
//	listener: greeting, nonce
//	caller:   purpose, nonce, proof
//	listener: proof
const (
	greeting   = "WEIR-PEER 1\n"
	nonceBytes = 16

	handshakeTimeout = time.Second
)

var errSecret = errors.New("the members do not have the same masterauth or requirepass")

// security is how members know each other.
type security struct {
	secret []byte
	tls    *tls.Config // nil for none
}

func (s security) proof(role string, p purpose, nonces ...[]byte) []byte {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write(append([]byte(role), byte(p)))
	mac.Write(bytes.Join(nonces, nil))
	return mac.Sum(nil)
}

func newNonce() []byte {
	nonce := make([]byte, nonceBytes)
	_, _ = rand.Read(nonce) // it never fails
	return nonce
}

// dial connects to another member.
func (s security) dial(ctx context.Context, addr string, p purpose) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: handshakeTimeout}).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	if s.tls != nil {
		config := s.tls.Clone()
		config.ServerName, _, _ = net.SplitHostPort(addr)
		conn = tls.Client(conn, config)
	}
	return conn, handshake(conn, func() error {
		opening, own := make([]byte, len(greeting)+nonceBytes), newNonce()
		if _, err := io.ReadFull(conn, opening); err != nil {
			return err
		}
		theirs, ok := bytes.CutPrefix(opening, []byte(greeting))
		if !ok {
			return fmt.Errorf("%s is not the peer address of a member of this version", addr)
		}
		if _, err := conn.Write(bytes.Join([][]byte{{byte(p)}, own, s.proof("caller", p, theirs, own)}, nil)); err != nil {
			return err
		}
		proof := make([]byte, sha256.Size)
		if _, err := io.ReadFull(conn, proof); err != nil || hmac.Equal(proof, s.proof("listener", p, theirs, own)) {
			return err
		}
		return errSecret
	})
}

// accept checks a connection from another member.
func (s security) accept(conn net.Conn) (_ net.Conn, p purpose, err error) {
	if s.tls != nil {
		conn = tls.Server(conn, s.tls)
	}
	err = handshake(conn, func() error {
		own, answer := newNonce(), make([]byte, 1+nonceBytes+sha256.Size)
		if _, err := conn.Write(append([]byte(greeting), own...)); err != nil {
			return err
		}
		if _, err := io.ReadFull(conn, answer); err != nil {
			return err
		}
		p = purpose(answer[0])
		theirs, proof := answer[1:1+nonceBytes], answer[1+nonceBytes:]
		if !hmac.Equal(proof, s.proof("caller", p, own, theirs)) {
			_, _ = conn.Write(make([]byte, sha256.Size)) // so that the caller can name the cause
			return errSecret
		}
		_, err := conn.Write(s.proof("listener", p, own, theirs))
		return err
	})
	return conn, p, err
}

// handshake runs an exchange within a time limit, and closes the connection if it fails.
func handshake(conn net.Conn, exchange func() error) error {
	_ = conn.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := exchange(); err != nil {
		_ = conn.Close()
		return err
	}
	return conn.SetDeadline(time.Time{})
}

// Package resptest is a client for tests that care about the exact reply. It
// keeps every RESP type apart, sends nothing by itself, and shares no reply
// code with the server. A Conn is for one goroutine.
//
// Replies are written, and matched, in the notation of test/compat/README.md.
package resptest

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/resp"
)

// patience bounds every wait. It is long, so that a loaded machine fails no test.
const patience = 30 * time.Second

// Conn is one connection. It fails its test on a timeout or a malformed reply,
// and reports a connection that the server has ended as a Closed value.
type Conn struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

// Dial connects to a TCP address until the test ends.
func Dial(t testing.TB, addr string) *Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		t.Fatal(err)
	}
	return Wrap(t, conn)
}

// Wrap takes over a connection made some other way, such as with TLS.
func Wrap(t testing.TB, conn net.Conn) *Conn {
	t.Cleanup(func() { conn.Close() })
	return &Conn{Conn: conn, t: t, in: bufio.NewReader(conn)}
}

// Encode returns a command as it goes over the wire.
func Encode(args ...string) string {
	buf := resp.AppendHeader(nil, '*', len(args))
	for _, arg := range args {
		buf = resp.AppendBulk(buf, arg)
	}
	return string(buf)
}

// Split cuts a line into words, with the quoting of redis-cli.
func Split(line string) ([]string, error) {
	words, ok := resp.SplitLine([]byte(line))
	if !ok {
		return nil, fmt.Errorf("unbalanced quotes in %s", line)
	}
	args := make([]string, len(words))
	for i, word := range words {
		args[i] = string(word)
	}
	return args, nil
}

// SendRaw writes bytes as they are. If the server has hung up, the next Receive says so.
func (c *Conn) SendRaw(data string) {
	c.t.Helper()
	_ = c.SetWriteDeadline(time.Now().Add(patience))
	if _, err := c.Write([]byte(data)); errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the server takes no more input: %v", err)
	}
}

// Send writes a command and does not wait for its reply.
func (c *Conn) Send(args ...string) {
	c.t.Helper()
	c.SendRaw(Encode(args...))
}

// Receive returns the next reply or push.
func (c *Conn) Receive() Value {
	c.t.Helper()
	_ = c.SetReadDeadline(time.Now().Add(patience))
	v, err := ReadValue(c.in)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, ErrMalformed) {
		c.t.Fatalf("read a reply: %v", err)
	}
	if err != nil {
		return Value{Kind: Closed}
	}
	return v
}

// Do sends a command and returns the next reply.
func (c *Conn) Do(args ...string) Value {
	c.t.Helper()
	c.Send(args...)
	return c.Receive()
}

// Expect runs a command line, and fails the test unless the reply matches want.
func (c *Conn) Expect(line, want string) Value {
	c.t.Helper()
	return c.expect(line, want, 0)
}

// Await repeats a command line until its reply matches want.
func (c *Conn) Await(line, want string) Value {
	c.t.Helper()
	return c.expect(line, want, patience)
}

func (c *Conn) expect(line, want string, wait time.Duration) Value {
	c.t.Helper()
	args, splitErr := Split(line)
	pattern, parseErr := Parse(want)
	if err := errors.Join(splitErr, parseErr); err != nil {
		c.t.Fatal(err)
	}
	for deadline := time.Now().Add(wait); ; time.Sleep(2 * time.Millisecond) {
		got := c.Do(args...)
		if pattern.Match(got, map[string]string{}) {
			return got
		}
		if !time.Now().Before(deadline) {
			c.t.Fatalf("%s\n got: %s\nwant: %s", line, got, want)
		}
	}
}

// Info returns one field of INFO, or "" if there is none.
func (c *Conn) Info(field string) string {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.Do("INFO", "everything").Text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

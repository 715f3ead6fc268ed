//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"strconv"
	"syscall"
	"unsafe"
)

// conn is a client that scans replies in place. Slices that it returns are
// valid until the next read. Its methods fail the trial on any error.
type conn struct {
	tcp  net.Conn
	raw  syscall.RawConn // nil under TLS
	buf  []byte
	r, w int

	request []byte                // sent by the next fill
	ready   func(fd uintptr) bool // c.transfer, bound once
	err     error
}

func dial(addr string) *conn { return dialBuffered(addr, 256<<10) }

func dialBuffered(addr string, bufferBytes int) *conn {
	tcp, err := net.Dial("tcp", addr)
	check(err)
	raw, err := tcp.(*net.TCPConn).SyscallConn()
	check(err)
	c := &conn{tcp: tcp, raw: raw, buf: make([]byte, bufferBytes)}
	c.ready = c.transfer
	return c
}

func (c *conn) startTLS(config *tls.Config) {
	secure := tls.Client(c.tcp, config)
	check(secure.Handshake())
	c.tcp, c.raw = secure, nil
}

func (c *conn) close() { _ = c.tcp.Close() }

// send queues a request. Every earlier reply must have been read.
func (c *conn) send(request []byte) { c.request = request }

func (c *conn) write(p []byte) {
	_, err := c.tcp.Write(p)
	check(err)
}

// transfer writes the queued request, or else reads. Writing from inside the
// read callback saves the read that would fail with EAGAIN: a third of an
// unpipelined client's system calls. It returns false to wait for input.
func (c *conn) transfer(fd uintptr) bool {
	if len(c.request) > 0 {
		n, _ := nonblocking(syscall.SYS_WRITE, fd, c.request)
		c.request = c.request[n:]
		return len(c.request) > 0 // fill sends the rest, and reports any error
	}
	n, errno := nonblocking(syscall.SYS_READ, fd, c.buf[c.w:])
	switch {
	case errno == syscall.EAGAIN || errno == syscall.EINTR:
		return false
	case errno != 0:
		c.err = errno
	case n == 0:
		c.err = io.ErrUnexpectedEOF
	}
	c.w += n
	return true
}

func nonblocking(call, fd uintptr, p []byte) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), 0
}

// need reads until n unread bytes are buffered.
func (c *conn) need(n int) {
	if c.w-c.r < n {
		c.fill(n)
	}
}

func (c *conn) fill(n int) {
	if n > len(c.buf) {
		failf("a reply of %d bytes is larger than any that a workload expects", n)
	}
	c.r, c.w = 0, copy(c.buf, c.buf[c.r:c.w])
	for c.w < n {
		if c.raw != nil {
			check(c.raw.Read(c.ready))
			check(c.err)
		} else if len(c.request) == 0 {
			read, err := c.tcp.Read(c.buf[c.w:])
			check(err)
			c.w += read
		}
		if len(c.request) > 0 {
			c.write(c.request)
			c.request = nil
		}
	}
}

func (c *conn) take(n int) []byte {
	c.need(n)
	c.r += n
	return c.buf[c.r-n : c.r]
}

// header reads a line such as "$100", and returns its type and number.
func (c *conn) header() (kind byte, n int) {
	if b := c.buf[c.r:c.w]; len(b) >= 5 && b[0] != '-' && b[1]-'0' <= 9 {
		if b[2] == '\r' {
			c.r += 4
			return b[0], int(b[1] - '0')
		}
		if b[3] == '\r' {
			c.r += 5
			return b[0], int(b[1]-'0')*10 + int(b[2]-'0')
		}
	}
	end := bytes.IndexByte(c.buf[c.r:c.w], '\n')
	for end < 0 {
		c.fill(c.w - c.r + 1)
		end = bytes.IndexByte(c.buf[:c.w], '\n')
	}
	line := c.take(end + 1)
	switch line[0] {
	case '-':
		failf("server replied %s", bytes.TrimSpace(line))
	case '+':
		return '+', 0
	}
	return line[0], atoi(line[1 : end-1])
}

func atoi(digits []byte) int {
	n, err := strconv.Atoi(string(digits))
	check(err)
	return n
}

func (c *conn) expect(want byte) int {
	kind, n := c.header()
	if kind != want {
		failf("reply of type %q, want %q", kind, want)
	}
	return n
}

func (c *conn) integer() int { return c.expect(':') }

func (c *conn) bulk() []byte {
	n := c.expect('$')
	if n < 0 {
		failf("null reply, want a string")
	}
	return c.take(n + 2)[:n]
}

// skip reads any reply, and returns its value if an integer or else its length.
func (c *conn) skip() int {
	kind, n := c.header()
	switch {
	case kind == '$' && n >= 0:
		for left := n + 2; left > 0; {
			left -= len(c.take(min(left, len(c.buf))))
		}
	case kind == '*':
		for range n {
			c.skip()
		}
	case kind == '%':
		for range 2 * n {
			c.skip()
		}
	}
	return n
}

func readAny(c *conn) { c.skip() }

// readFound fails on a reply that is null, empty, zero or negative.
func readFound(c *conn) {
	if c.skip() <= 0 {
		failf("a read found nothing")
	}
}

// do runs one command and returns what skip does.
func (c *conn) do(args ...string) int {
	c.send(appendCommand(nil, args...))
	return c.skip()
}

// info returns an integer field of INFO.
func (c *conn) info(field string) int {
	c.send(appendCommand(nil, "INFO"))
	_, rest, found := bytes.Cut(c.bulk(), []byte("\n"+field+":"))
	if !found {
		failf("INFO has no %s", field)
	}
	value, _, _ := bytes.Cut(rest, []byte("\r"))
	return atoi(value)
}

// entries reads the head of a one-stream XREAD reply and returns its entry count.
func (c *conn) entries() int {
	if c.expect('*') < 0 {
		return 0
	}
	c.expect('*')
	c.bulk()
	return c.expect('*')
}

// Every entry that a workload reads back has the same shape, so entry checks
// its start and steps over the rest.
const (
	fieldsStart = "\r\n*4\r\n$4\r\ntype\r\n$13\r\norder."
	fieldsBytes = len(fieldsStart+"shipped\r\n$7\r\npayload\r\n$100\r\n") + payloadBytes + 2
)

func (c *conn) entry() (id, payload []byte) {
	c.take(len("*2\r\n"))
	n := c.expect('$')
	b := c.take(n + fieldsBytes)
	if string(b[n:n+len(fieldsStart)]) != fieldsStart {
		failf("unexpected entry %q", b)
	}
	return b[:n], b[len(b)-payloadBytes-2 : len(b)-2]
}

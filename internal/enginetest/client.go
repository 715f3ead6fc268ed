package enginetest

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resptest"
)

// Client is a connection to an engine that reads whatever it is sent at once.
type Client struct {
	*engine.Client

	// OnReply, if set, gets each reply as it is released, in place of Receive.
	OnReply func(resptest.Value)

	world  *World
	engine *engine.Engine
	conn   conn
}

type conn struct {
	client  *Client
	parts   []engine.Part
	unread  []byte
	replies []resptest.Value
	stuck   bool
	closing bool
	aborted bool
	closed  bool
}

// Connect adds a client to the world's engine.
func (w *World) Connect() *Client {
	w.T.Helper()
	c, err := w.ConnectTo(w.Engine)
	if err != nil {
		w.T.Fatal(err)
	}
	return c
}

// ConnectTo adds a client to any engine.
func (w *World) ConnectTo(e *engine.Engine) (c *Client, err error) {
	c = &Client{world: w, engine: e}
	c.conn.client = c
	c.Client, err = e.Connect(&c.conn, "127.0.0.1:1", "127.0.0.1:6379")
	return c, err
}

// Send runs a command as far as it goes without a background task.
func (c *Client) Send(args ...string) { c.SendRaw(resptest.Encode(args...)) }

// SendRaw is Send for bytes of the protocol, which make one turn.
func (c *Client) SendRaw(input string) {
	_, flush := c.engine.Feed([]engine.Input{{Client: c.Client, Data: []byte(input)}}, nil)
	engine.FlushAll(flush)
	c.engine.StartCommit()
}

// Receive returns the next reply, if it has been released.
func (c *Client) Receive() (reply resptest.Value, ok bool) {
	if len(c.conn.replies) == 0 {
		return reply, false
	}
	reply, c.conn.replies = c.conn.replies[0], c.conn.replies[1:]
	return reply, true
}

// Do sends a command, and runs tasks until its reply comes.
func (c *Client) Do(args ...string) resptest.Value {
	c.world.T.Helper()
	for c.Send(args...); ; {
		if reply, ok := c.Receive(); ok {
			return reply
		}
		if c.conn.closed {
			return resptest.Value{Kind: resptest.Closed}
		}
		if !c.world.RunTask() {
			c.world.T.Fatalf("%q gets no reply", args)
		}
	}
}

// Expect is Do for a line as in redis-cli, and a reply in resptest's notation.
func (c *Client) Expect(line, want string) resptest.Value {
	c.world.T.Helper()
	args, badLine := resptest.Split(line)
	pattern, badPattern := resptest.Parse(want)
	if err := errors.Join(badLine, badPattern); err != nil {
		c.world.T.Fatal(err)
	}
	got := c.Do(args...)
	if !pattern.Match(got, map[string]string{}) {
		c.world.T.Fatalf("%s\n got: %s\nwant: %s", line, got, want)
	}
	return got
}

// Ended reports whether the connection has closed.
func (c *Client) Ended() bool { return c.conn.closed }

// SetStuck has the client leave its output unread, or read on.
func (c *Client) SetStuck(stuck bool) {
	c.conn.stuck = stuck
	c.conn.Flush()
}

// Close hangs up.
func (c *Client) Close() {
	c.conn.aborted = true
	c.conn.Flush()
}

func (c *conn) Send(parts []engine.Part, last bool) bool {
	c.parts, c.closing = append(c.parts, parts...), c.closing || last
	return true
}

func (c *conn) Abort()          { c.aborted = true }
func (c *conn) SetReading(bool) {}

func (c *conn) Flush() {
	if c.stuck && !c.aborted {
		return
	}
	for len(c.parts) > 0 {
		part := c.parts[0]
		c.parts = c.parts[1:]
		if !c.aborted {
			c.take(part)
		}
		weight := part.Weight()
		part.Release()
		c.client.Sent(weight)
	}
	if (c.closing || c.aborted) && !c.closed {
		c.closed = true
		c.client.engine.Disconnect(c.client.Client)
	}
}

func (c *conn) take(part engine.Part) {
	c.unread = append(c.unread, part.Data...)
	for err := error(nil); part.Source != nil && err == nil; {
		c.unread, err = part.Source.Next(c.unread)
		c.aborted = err != nil && !errors.Is(err, io.EOF)
	}
	for len(c.unread) > 0 {
		source := bytes.NewReader(c.unread)
		in := bufio.NewReaderSize(source, 64)
		reply, err := resptest.ReadValue(in)
		if err != nil || reply.Kind == resptest.Closed {
			return // the rest is in the next part
		}
		c.unread = c.unread[len(c.unread)-source.Len()-in.Buffered():]
		if c.client.OnReply != nil {
			c.client.OnReply(reply)
		} else {
			c.replies = append(c.replies, reply)
		}
	}
}

package engine

import (
	"bytes"
	"slices"
	"time"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/resp"
)

const (
	// A request is limited to this before AUTH.
	maxAnonymousBytes = 16 << 10

	// Input is read this far ahead of a command that is waiting.
	readAheadBytes = 256 << 10

	// A turn that has run this long lets the others in.
	maxTurn = 2 * time.Millisecond

	// Clients share a turn for this long. Then others may have the lock.
	sharedTurn = 20 * time.Microsecond
)

// The reasons why Connect refuses a connection.
const (
	ErrTooManyClients = Error("ERR max number of clients reached")
	ErrStopped        = Error("ERR the server is shutting down")
)

// Conn is a client's connection, as the engine sees it.
type Conn interface {
	// Send queues output, and then the end of the connection if last is set.
	// It reports whether the caller must see to a Flush.
	Send(parts []Part, last bool) (needsFlush bool)
	// Abort drops queued output and has the next Flush close the connection.
	Abort()
	// SetReading pauses or resumes the calls to Feed.
	SetReading(on bool)

	// Flush writes what it can without waiting. Unlike the others, it is called
	// outside the engine's lock. The connection reports its progress with
	// Client.Sent, and its closing with Disconnect.
	Flush()
}

// ReplyMode is what CLIENT REPLY has asked for.
type ReplyMode uint8

// The reply modes.
const (
	ReplyOn ReplyMode = iota
	ReplyOff
	ReplySkipNext // silences this command and the next
	replySkip
)

// Client is one connection's state. Its fields belong to the engine's lock.
type Client struct {
	ID              int64
	Addr, LocalAddr string
	Name            string
	LibName, LibVer string
	DB              int
	User            *acl.User
	Authenticated   bool
	Reply           ReplyMode
	CreatedMs       int64
	LastActiveMs    int64
	LastCommand     *Command
	Tracking        Tracking

	engine *Engine
	conn   Conn
	parser resp.Parser
	input  []byte // received and not yet run
	paused bool   // conn is not reading
	ended  bool   // the peer will send nothing more
	closed bool   // no more commands will run

	parked   *request // the command that is waiting, if any
	yielding bool
	out      output
	backlog

	writtenAtFetch    int64 // the engine's writtenBytes when it last replayed from disk
	monitoring        bool
	invalidationBytes int64 // at most this much of its unsent output is invalidations

	transaction
	subscriber
}

// Proto returns the version of the protocol that the client speaks.
func (c *Client) Proto() int { return c.out.Proto }

// SetProto changes the version, from the current reply on.
func (c *Client) SetProto(version int) { c.out.Proto = version }

// InputBytes returns how much input is waiting to be run.
func (c *Client) InputBytes() int { return len(c.input) }

// OutputBytes returns how much output is waiting to be written.
func (c *Client) OutputBytes() int64 { return c.unsent.Load() + int64(len(c.out.Buf)) }

// RequirePass returns the present value of the setting.
func (e *Engine) RequirePass() string {
	e.lock()
	defer e.unlock()
	return e.config.RequirePass
}

// Connect adds a client.
func (e *Engine) Connect(conn Conn, addr, localAddr string) (*Client, error) {
	e.lock()
	defer e.unlock()
	if e.stopped {
		return nil, ErrStopped
	}
	if len(e.clients) >= e.config.MaxClients {
		e.stats.RejectedConnections++
		return nil, ErrTooManyClients
	}
	e.lastID++
	e.stats.Connections++
	c := &Client{ID: e.lastID, Addr: addr, LocalAddr: localAddr, CreatedMs: e.keys.NowMs, LastActiveMs: e.keys.NowMs, engine: e, conn: conn}
	e.reset(c)
	e.clients[c.ID] = c
	return c, nil
}

// reset returns a client to the state of a new connection.
func (e *Engine) reset(c *Client) {
	e.discard(c)
	e.stopListening(c)
	c.Name, c.DB, c.Reply, c.out.Proto = "", 0, ReplyOn, 2
	c.User, c.Authenticated = e.users.Default(), e.users.Open()
}

// stopListening ends everything that sends a client more than its replies.
func (e *Engine) stopListening(c *Client) {
	e.unsubscribeAll(c)
	e.stopMonitoring(c)
	e.untrack(c)
}

// Input is what a client has sent.
type Input struct {
	Client *Client
	Data   []byte
}

// Feed runs the first input, and as many more as make a short turn, and returns
// how many that was. It keeps none of them. It appends to flush the connections
// that the caller must flush. The caller must also call StartCommit or
// TakeLocalCommit, but may feed more first so that they share a sync.
func (e *Engine) Feed(inputs []Input, flush []Conn) (fed int, _ []Conn) {
	e.lock()
	defer e.mu.Unlock()
	if e.keys.NowMs >= e.armedMs {
		e.runTimers()
	}
	for began := e.elapsed; fed < len(inputs) && e.elapsed-began < sharedTurn; fed++ {
		e.receive(inputs[fed].Client, inputs[fed].Data)
		e.runWoken()
	}
	return fed, e.endTurn(flush)
}

func (e *Engine) receive(c *Client, input []byte) {
	e.stats.InputBytes += int64(len(input))
	c.LastActiveMs = e.keys.NowMs
	switch {
	case len(c.input) == 0:
		e.process(c, input, false)
	case len(c.input) <= readAheadBytes && !c.waiting():
		e.joinedInput = append(append(e.joinedInput[:0], c.input...), input...)
		e.process(c, e.joinedInput, false)
	default:
		// Append alone would copy a large request five times over as it arrives.
		if len(input) > cap(c.input)-len(c.input) {
			c.input = slices.Grow(c.input, len(input)+len(c.input))
		}
		e.process(c, append(c.input, input...), true)
	}
}

// EndInput notes that the peer will send no more. What it has sent is still
// run and answered, except that nothing waits for data on its behalf.
func (e *Engine) EndInput(c *Client) {
	e.lock()
	defer e.unlock()
	c.ended = true
	e.process(c, c.input, true)
}

// Disconnect removes a client whose connection has closed.
func (e *Engine) Disconnect(c *Client) {
	e.lock()
	defer e.unlock()
	e.abort(c)
}

func (c *Client) waiting() bool { return c.parked != nil || c.yielding || c.stalled.Load() }

// process runs requests until the input or the client's welcome runs out, and
// keeps the rest. If owned is set, the input is the client's own memory.
func (e *Engine) process(c *Client, input []byte, owned bool) {
	began := e.elapsed
	for len(input) > 0 && !c.closed && !e.stopped && !c.waiting() && !e.stall(c) {
		if e.elapsed-began > maxTurn {
			e.yield(c)
			break
		}
		args, size, err := e.parse(c, input)
		if err != nil {
			e.writer(c).Error(err.Error())
			e.finish(c)
		}
		if size == 0 {
			break
		}
		if input[0] != '*' && looksLikeHTTP(args) {
			e.logger.Warn("closed a connection that sent HTTP to the protocol port", "client", c.Addr)
			e.abort(c)
		} else if len(args) > 0 {
			e.dispatch(c, args, size < min(len(input), smallBytes))
		}
		input = input[size:]
	}
	c.parser.Release()
	e.ahead.drop()
	e.endStreak()

	switch {
	case len(input) == 0 || c.closed:
		c.input = nil
	case owned:
		c.input = input
	default:
		c.input = slices.Clone(input)
	}
	// A woken reader may be out of line for now, waiting for the disk.
	if c.ended && (!c.waiting() || c.parked != nil && c.parked.woken) {
		e.finish(c)
	}
	e.pace(c)
}

// looksLikeHTTP spots a request line or a Host header. A web page can make a
// browser send one to any port, with commands in the body.
func looksLikeHTTP(words [][]byte) bool {
	return len(words) == 3 && bytes.HasPrefix(words[2], []byte("HTTP/")) ||
		len(words) > 0 && (bytes.EqualFold(words[0], []byte("post")) || bytes.EqualFold(words[0], []byte("host:")))
}

// pace stops reading from a client whose input is piling up. One that is behind
// on its replies gets more room, since it may be writing a whole pipeline
// before it reads.
func (e *Engine) pace(c *Client) {
	room := readAheadBytes
	if c.stalled.Load() && c.Authenticated && e.replyBytes() < maxUnsentBytes {
		room = maxClientUnsentBytes
	}
	if pause := c.waiting() && len(c.input) >= room; pause != c.paused && !c.ended {
		c.paused = pause
		c.conn.SetReading(!pause)
	}
}

// yield goes on with a client's input in a later turn.
func (e *Engine) yield(c *Client) {
	c.yielding = true
	e.background(func() func() {
		return func() {
			c.yielding = false
			e.runnable = append(e.runnable, c)
		}
	})
}

// finish closes a connection once its output has been written.
func (e *Engine) finish(c *Client) {
	if c.closed {
		return
	}
	c.closed = true
	e.unpark(c)
	e.discard(c)
	e.stopListening(c)
	e.markDirty(c)
}

// abort closes a connection at once.
func (e *Engine) abort(c *Client) {
	if e.clients[c.ID] != c {
		return
	}
	delete(e.clients, c.ID)
	e.finish(c)
	c.out.aborted = true
	e.markDirty(c)
}

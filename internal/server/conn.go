package server

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/weir/weir/internal/engine"
)

const (
	maxWriteParts = 512

	// While the peer is slow, parts smaller than this are copied together, so
	// that a few bytes do not each hold on to a buffer.
	smallPartBytes = 4 << 10
	packedBytes    = 64 << 10
)

// errFull means that a socket has taken all it can for now. It calls
// conn.writable when that changes.
var errFull = errors.New("the socket is full")

// socket is the operating system's end of a connection.
type socket interface {
	// start begins reading.
	start()
	// waits reports whether write can block.
	waits() bool
	write(buffers [][]byte) (int, error)
	setReading(on bool)
	close()
}

// conn implements engine.Conn: a queue of output in front of a socket.
type conn struct {
	server *Server
	client *engine.Client

	answeredBy uint64 // the poller's last commit to release a reply to it

	mu          sync.Mutex
	socket      socket
	queue       []engine.Part
	queuedBytes int
	last        bool // close once the queue is written
	aborted     bool
	closed      bool
	scheduled   bool // a Flush is on its way
	flushing    bool // a goroutine owns the fields below
	full        bool
	packed      bool // the queue's last part is ours to append to

	sending []engine.Part
	written int // of the first part, or of its current piece
	piece   []byte
	ending  error // what the source said with the current piece
	buffers [][]byte
}

// attach gives the connection its socket. The engine may have acted on it already.
func (c *conn) attach(s socket) {
	c.mu.Lock()
	c.socket = s
	s.start()
	c.mu.Unlock()
	c.Flush()
}

func (c *conn) Send(parts []engine.Part, last bool) (needsFlush bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range parts {
		c.enqueue(&parts[i])
	}
	c.last = c.last || last
	if c.scheduled || c.flushing || c.full && !c.aborted {
		return false
	}
	c.scheduled = true
	return true
}

func (c *conn) enqueue(p *engine.Part) {
	c.queuedBytes += p.Weight()
	slow := c.full || len(c.queue) >= maxWriteParts/8
	if !slow || p.Source != nil || len(p.Data) >= smallPartBytes {
		c.queue, c.packed = append(c.queue, *p), false
		return
	}
	if !c.packed || len(c.queue[len(c.queue)-1].Data) >= packedBytes {
		c.queue, c.packed = append(c.queue, engine.Part{}), true
	}
	tail := &c.queue[len(c.queue)-1]
	tail.Data = append(tail.Data, p.Data...)
	p.Release()
}

func (c *conn) Abort() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.aborted = true; c.flushing && c.socket.waits() {
		c.socket.close() // a write may be stuck on a peer that does not read
	}
}

// fail closes the connection from outside the engine.
func (c *conn) fail() {
	c.Abort()
	c.Flush()
}

func (c *conn) SetReading(on bool) { c.socket.setReading(on) }

// backlog returns how much output is waiting for a Flush.
func (c *conn) backlog() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queuedBytes
}

func (c *conn) writable() {
	c.mu.Lock()
	c.full = false
	c.mu.Unlock()
	c.Flush()
}

func (c *conn) Flush() {
	c.mu.Lock()
	c.scheduled = false
	if c.flushing || c.socket == nil {
		c.mu.Unlock()
		return
	}
	c.flushing = true
	c.drain(false)
}

// drain writes until nothing is left or the socket is full. It is called with
// the lock held and flushing set, and gives up both. Unless it may wait, it
// passes the job to a new goroutine at the first step that could.
func (c *conn) drain(mayWait bool) {
	for !c.aborted && !c.full && len(c.sending)+len(c.queue) > 0 {
		if len(c.sending) == 0 {
			c.sending, c.queue, c.queuedBytes, c.packed = c.queue, c.sending, 0, false
		}
		if !mayWait && (c.socket.waits() || c.sending[0].Source != nil) {
			c.drainAside()
			return
		}
		// The socket may call writable before this write has returned.
		c.full = !c.socket.waits()
		c.mu.Unlock()
		err := c.writeSome()
		c.mu.Lock()
		if !errors.Is(err, errFull) {
			c.full, c.aborted = false, c.aborted || err != nil
		}
	}
	switch {
	case c.aborted && !mayWait && !c.closed && (hasSource(c.sending) || hasSource(c.queue)):
		c.drainAside()
	case c.aborted || c.last && len(c.sending)+len(c.queue) == 0:
		c.shut()
	default:
		c.flushing = false
		c.mu.Unlock()
	}
}

// drainAside gives up the lock, and has a goroutine that may wait go on with drain.
func (c *conn) drainAside() {
	c.server.tasks.Go(func() {
		c.mu.Lock()
		c.drain(true)
	})
	c.mu.Unlock()
}

func hasSource(parts []engine.Part) bool {
	return slices.ContainsFunc(parts, func(p engine.Part) bool { return p.Source != nil })
}

// shut closes the socket and drops all output. It gives up the lock.
func (c *conn) shut() {
	first, dropped := !c.closed, append(c.sending, c.queue...)
	c.closed, c.aborted, c.flushing, c.packed = true, true, false, false
	c.sending, c.queue = nil, nil
	c.mu.Unlock()

	if first {
		c.socket.close()
		c.server.engine.Disconnect(c.client)
		defer c.server.forget(c)
	}
	weight := 0
	for i := range dropped {
		weight += dropped[i].Weight()
		dropped[i].Release()
	}
	c.client.Sent(weight)
}

// writeSome makes one write from the front of sending.
func (c *conn) writeSome() error {
	if c.sending[0].Source != nil {
		return c.writePiece()
	}
	for _, p := range c.sending {
		if p.Source != nil || len(c.buffers) == maxWriteParts {
			break
		}
		c.buffers = append(c.buffers, p.Data)
	}
	c.buffers[0] = c.buffers[0][c.written:]
	count := len(c.buffers)
	n, err := c.socket.write(c.buffers)
	clear(c.buffers)
	c.buffers = c.buffers[:0]

	done := 0
	for c.written += n; done < count && c.written >= len(c.sending[done].Data); done++ {
		c.written -= len(c.sending[done].Data)
	}
	c.advance(done)
	return err
}

func (c *conn) writePiece() error {
	if c.written == len(c.piece) {
		c.piece, c.ending = c.sending[0].Source.Next(c.piece[:0])
		c.written = 0
	}
	n, err := c.socket.write([][]byte{c.piece[c.written:]})
	c.client.Sent(0)
	if c.written += n; c.written < len(c.piece) || c.ending == nil {
		return err
	}
	if !errors.Is(c.ending, io.EOF) {
		c.server.logger.Error("closed a connection in the middle of a reply", "error", c.ending)
		return c.ending
	}
	c.piece, c.written, c.ending = nil, 0, nil
	c.advance(1)
	return err
}

// advance drops parts that have been written.
func (c *conn) advance(count int) {
	weight := 0
	for i := range count {
		weight += c.sending[i].Weight()
		c.sending[i].Release()
	}
	if count == len(c.sending) {
		c.sending = c.sending[:0]
	} else {
		c.sending = c.sending[count:]
	}
	c.client.Sent(weight)
}

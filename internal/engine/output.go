package engine

import (
	"sync"

	"github.com/weir/weir/internal/resp"
)

const (
	// A pipeline's replies go on in a new part after this much, so that each can be pooled.
	fullPartBytes  = 256 << 10
	maxPooledBytes = 1 << 20
)

// Part is a piece of a client's output: bytes, which may be shared with other
// clients, or a source.
type Part struct {
	Data   []byte
	Source Source

	buffer    *buffer // the pooled memory behind Data
	heldBytes int     // the memory behind Source
	batch     uint64  // it is held until this one is committed
}

type buffer struct{ bytes []byte }

var buffers = sync.Pool{New: func() any { return &buffer{make([]byte, 0, 1024)} }}

// Weight returns how much the part counts toward a client's unsent output.
func (p *Part) Weight() int {
	if p.Source != nil {
		return sourceWeight + p.heldBytes
	}
	return len(p.Data)
}

// Release frees a part that has been written or dropped.
func (p *Part) Release() {
	if p.Source != nil {
		p.Source.Close()
	}
	if p.buffer != nil && cap(p.buffer.bytes) <= maxPooledBytes {
		buffers.Put(p.buffer)
	}
	*p = Part{}
}

// output is what a client has been told and its connection has not been given.
type output struct {
	resp.Writer         // the open part
	buffer      *buffer // behind the writer
	parts       []Part
	replyBytes  int64  // a running total of the weight of sealed parts and sources
	counted     int    // parts from earlier turns, which have their batch
	dependsOn   uint64 // the latest batch that this client may have seen

	dirty, held bool // which of the gate's lists it is on
	aborted     bool
	over        bool // the connection has been told to close
}

// gate keeps output back until what it depends on is committed.
type gate struct {
	committed uint64
	dirty     []*Client // with news for their connections
	held      []*Client // with output that waits for a commit
}

func (e *Engine) markDirty(c *Client) {
	if !c.out.dirty && c.conn != nil {
		c.out.dirty, e.dirty = true, append(e.dirty, c)
	}
}

// writer returns the client's open part.
func (e *Engine) writer(c *Client) *resp.Writer {
	if c.out.buffer == nil {
		e.markDirty(c)
		c.out.open()
	}
	return &c.out.Writer
}

func (o *output) open() {
	o.buffer = buffers.Get().(*buffer)
	o.Buf = o.buffer.bytes[:0]
}

// seal closes the open part.
func (o *output) seal() {
	if o.buffer == nil {
		return
	}
	o.buffer.bytes = o.Buf
	if part := (Part{Data: o.Buf, buffer: o.buffer}); len(part.Data) > 0 {
		o.add(part)
	} else {
		part.Release()
	}
	o.buffer, o.Buf = nil, nil
}

func (o *output) add(part Part) {
	o.parts, o.replyBytes = append(o.parts, part), o.replyBytes+int64(part.Weight())
}

// insert puts a part between what has been written and what will be.
func (o *output) insert(part Part) {
	o.seal()
	o.add(part)
	o.open()
}

// share adds bytes that other clients are sent too. Bytes that follow on from
// the last part's in memory extend it.
func (o *output) share(data []byte) {
	o.seal()
	if n := len(o.parts); n > o.counted {
		last := &o.parts[n-1]
		if end := len(last.Data); end < cap(last.Data) && &last.Data[:end+1][end] == &data[0] {
			last.Data = last.Data[:end+len(data)]
			return
		}
	}
	o.parts = append(o.parts, Part{Data: data})
}

// mark is a place in the output that a command can go back to.
type mark struct{ parts, bytes int }

func (o *output) mark() mark { return mark{len(o.parts), len(o.Buf)} }

func (o *output) rewind(m mark) {
	for len(o.parts) > m.parts {
		last := &o.parts[len(o.parts)-1]
		o.replyBytes -= int64(last.Weight())
		if len(o.parts) == m.parts+1 && last.buffer != nil {
			o.buffer, o.Buf = last.buffer, last.Data
		} else {
			last.Release()
		}
		o.parts = o.parts[:len(o.parts)-1]
	}
	o.Buf = o.Buf[:m.bytes]
}

// handOver gives connections the output that is free to go.
func (e *Engine) handOver(flush []Conn) []Conn {
	for i := 0; i < len(e.dirty); i++ {
		c := e.dirty[i]
		e.count(c)
		e.limitSubscriber(c)
		if e.send(c) {
			flush = append(flush, c.conn)
		}
		c.out.dirty = false
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]
	return flush
}

// count fixes the batch that this turn's output waits for.
func (e *Engine) count(c *Client) {
	o := &c.out
	o.seal()
	var weight int64
	for i := o.counted; i < len(o.parts); i++ {
		o.parts[i].batch = o.dependsOn
		weight += int64(o.parts[i].Weight())
	}
	o.counted, c.publishedBytes = len(o.parts), 0
	e.addUnsent(c, weight)
	e.stats.OutputBytes += weight
}

func (e *Engine) send(c *Client) (needsFlush bool) {
	o := &c.out
	n := 0
	if o.aborted {
		c.conn.Abort()
		n = len(o.parts) // the connection releases them, outside the lock
	}
	for n < len(o.parts) && o.parts[n].batch <= e.committed {
		n++
	}
	last := c.closed && n == len(o.parts)
	if n > 0 || last && !o.over || o.aborted {
		needsFlush, o.over = c.conn.Send(o.parts[:n], last), last
		o.counted = copy(o.parts, o.parts[n:])
		clear(o.parts[o.counted:])
		o.parts = o.parts[:o.counted]
	}
	if len(o.parts) > 0 && !o.held {
		o.held, e.held = true, append(e.held, c)
	}
	return needsFlush
}

// release notes that a batch is committed.
func (e *Engine) release(batch uint64) {
	e.committed = batch
	for _, c := range e.held {
		c.out.held = false
		e.markDirty(c)
	}
	clear(e.held)
	e.held = e.held[:0]
}

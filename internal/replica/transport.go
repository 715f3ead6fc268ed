package replica

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/weir/weir/internal/storage/format"
)

const (
	// Raft bounds the bytes in flight to a member, so a count bounds a queue.
	queuedMessages = 1024
	redialDelay    = 50 * time.Millisecond

	// A transfer that makes no progress for this long has failed.
	stallTimeout = 10 * time.Second

	// A sender that has had nothing to send for this long ends.
	senderIdle = 10 * time.Second

	// A receiver shows that it is there with a byte this often, and a sender that
	// hears none dials again. After a long partition TCP alone could take minutes
	// to retransmit.
	pulseInterval = 250 * time.Millisecond
	pulseTimeout  = 2 * time.Second

	keptBufferBytes = 4 << 20
)

// Send implements Host. Messages for a member that is slow or away are dropped.
func (r *Runner) Send(addr string, m Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	queue := r.queues[addr]
	if queue == nil {
		queue = make(chan Message, queuedMessages)
		r.queues[addr] = queue
		r.tasks.Go(func() { r.sendAll(addr, queue) })
	}
	select {
	case queue <- m:
	default:
	}
}

// sendAll keeps a connection to one member, for as long as it has messages.
func (r *Runner) sendAll(addr string, queue chan Message) {
	var complaint string
	for {
		conn, err := r.security.dial(r.ctx, addr, forMessages)
		if err == nil {
			complaint = ""
			err = r.writeMessages(conn, queue)
		}
		if err != nil && err.Error() != complaint && r.ctx.Err() == nil {
			complaint = err.Error()
			r.logger.Warn("cannot reach a member", "address", addr, "error", err)
		}
		for len(queue) > 0 {
			<-queue
		}
		time.Sleep(redialDelay)
		select {
		case <-queue:
			continue
		case <-r.ctx.Done():
		case <-time.After(senderIdle):
		}
		r.mu.Lock()
		delete(r.queues, addr)
		r.mu.Unlock()
		return
	}
}

// writeMessages sends each message as its checksum, its length and its bytes.
func (r *Runner) writeMessages(conn net.Conn, queue chan Message) error {
	defer r.track(conn)()
	gone := make(chan struct{})
	r.tasks.Go(func() {
		awaitSilence(conn)
		close(gone)
		_ = conn.Close()
	})
	idle := time.NewTimer(senderIdle)
	defer idle.Stop()
	var buf []byte
	for {
		var m Message
		select {
		case m = <-queue:
		case <-gone:
			return nil
		case <-idle.C:
			return nil
		}
		start := len(buf)
		var err error
		if buf, err = m.Append(append(buf, make([]byte, format.FrameBytes)...)); err != nil {
			return err
		}
		binary.LittleEndian.PutUint32(buf[start+4:], uint32(len(buf)-start-format.FrameBytes))
		binary.LittleEndian.PutUint32(buf[start:], format.Checksum(0, buf[start+4:]))
		if len(queue) > 0 && len(buf) < maxMessageBytes {
			continue
		}
		if _, err := (patient{conn}).Write(buf); err != nil {
			return err
		}
		if buf = buf[:0]; cap(buf) > keptBufferBytes {
			buf = nil
		}
		idle.Reset(senderIdle)
	}
}

// pulse runs until the connection closes.
func (r *Runner) pulse(conn net.Conn) {
	for r.ctx.Err() == nil {
		if _, err := (patient{conn}).Write([]byte{0}); err != nil {
			return
		}
		select {
		case <-time.After(pulseInterval):
		case <-r.ctx.Done():
		}
	}
}

// awaitSilence returns once the other end has closed, or has stopped its pulse.
func awaitSilence(conn net.Conn) {
	for buf := make([]byte, 64); conn.SetReadDeadline(time.Now().Add(pulseTimeout)) == nil; {
		if _, err := conn.Read(buf); err != nil {
			return
		}
	}
}

func (r *Runner) readMessages(conn net.Conn) error {
	in := bufio.NewReaderSize(patient{conn}, 64<<10)
	frame := make([]byte, format.FrameBytes)
	for {
		if _, err := io.ReadFull(in, frame[:format.FrameBytes]); err != nil {
			return err
		}
		// Memory is taken as bytes arrive, whatever length is declared.
		size := format.FrameBytes + int(binary.LittleEndian.Uint32(frame[4:]))
		for frame = frame[:format.FrameBytes]; len(frame) < size; {
			have, more := len(frame), min(size-len(frame), keptBufferBytes)
			frame = slices.Grow(frame, more)[:have+more]
			if _, err := io.ReadFull(in, frame[have:]); err != nil {
				return err
			}
		}
		if !format.ValidFrame(0, 0, frame) {
			return errors.New("a message has a bad checksum")
		}
		m, err := DecodeMessage(frame[format.FrameBytes:])
		if err != nil {
			return err
		}
		if cap(frame) > 2*keptBufferBytes {
			frame = make([]byte, format.FrameBytes)
		}
		select {
		case r.inbox <- m:
		case <-r.ctx.Done():
			return nil
		}
	}
}

// Fetch implements Host.
func (r *Runner) Fetch(addr string, consume func(io.Reader) error, done func(error)) {
	r.tasks.Go(func() {
		conn, err := r.security.dial(r.ctx, addr, forExport)
		if err == nil {
			release := r.track(conn)
			err = consume(bufio.NewReaderSize(patient{conn}, 256<<10))
			release()
		}
		done(err)
	})
}

func (r *Runner) writeExport(conn net.Conn) error {
	result := make(chan error, 1)
	r.node.Post(func() {
		x, done, err := r.node.Export()
		if err != nil {
			result <- err
			return
		}
		r.tasks.Go(func() {
			_, err := io.CopyBuffer(patient{conn}, x, make([]byte, 256<<10))
			done(errors.Join(err, x.Close()))
			result <- err
		})
	})
	select {
	case err := <-result:
		return err
	case <-r.ctx.Done():
		return nil
	}
}

// patient waits for a connection as long as it makes progress.
type patient struct{ conn net.Conn }

func (p patient) Read(b []byte) (int, error) {
	_ = p.conn.SetReadDeadline(time.Now().Add(senderIdle + stallTimeout))
	return p.conn.Read(b)
}

func (p patient) Write(b []byte) (n int, err error) {
	for piece := range slices.Chunk(b, keptBufferBytes) {
		_ = p.conn.SetWriteDeadline(time.Now().Add(stallTimeout))
		written, err := p.conn.Write(piece)
		if n += written; err != nil {
			return n, err
		}
	}
	return n, nil
}

package server

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/engine"
)

const (
	maxEvents = 1024

	// A round ends after this long, so that its writes are synced while the rest run.
	maxRound = 400 * time.Microsecond

	// Output that one client causes for others, such as a publisher for its
	// subscribers, goes to this many of them between polls. Under load each then
	// gets several rounds' worth in one write, but never more than the limit.
	flushesPerRound = 8
	maxBacklogBytes = 128 << 10
)

// poller reads every socket, on whichever of its two goroutines has the lead.
type poller struct {
	engine  *engine.Engine
	epoll   int
	stop    int // an eventfd
	running sync.WaitGroup
	lead

	mu      sync.Mutex
	sockets map[int32]*pollSocket

	// The leader's alone.
	events    []unix.EpollEvent
	ready     []unix.EpollEvent // left over from a round that ran out of time
	input     []byte
	cipher    []byte
	unflushed []engine.Conn // oldest first
}

func newPoller(s *Server) (*poller, error) {
	p := &poller{
		engine: s.engine, sockets: map[int32]*pollSocket{},
		events: make([]unix.EpollEvent, maxEvents), input: make([]byte, maxReadBytes), cipher: make([]byte, maxCipherBytes),
	}
	var errs [3]error
	p.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.standby, errs[1] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.stop, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	err := errors.Join(append(errs[:],
		control(p.epoll, unix.EPOLL_CTL_ADD, p.stop, unix.EPOLLIN),
		control(p.standby, unix.EPOLL_CTL_ADD, p.stop, unix.EPOLLIN),
		control(p.standby, unix.EPOLL_CTL_ADD, p.epoll, 0))...)
	if err != nil {
		_ = p.close()
		return nil, fmt.Errorf("set up polling: %w", err)
	}
	p.running.Go(func() { p.run(true) })
	p.running.Go(func() { p.run(false) })
	return p, nil
}

func control(epoll, op, fd int, events uint32) error {
	return unix.EpollCtl(epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)})
}

// close is called once every socket is closed.
func (p *poller) close() error {
	_, err := unix.Write(p.stop, binary.NativeEndian.AppendUint64(nil, 1))
	p.running.Wait()
	return errors.Join(err, unix.Close(p.stop), unix.Close(p.standby), unix.Close(p.epoll))
}

// adopt returns nil for a connection that the poller cannot serve.
func (p *poller) adopt(c *conn, nc net.Conn) socket {
	if secure, ok := nc.(*tls.Conn); ok {
		return p.adoptTLS(c, secure)
	}
	if s := p.take(c, nc); s != nil {
		return s
	}
	return nil
}

// take takes a plain socket away from the Go runtime's own poller. It returns
// nil for any other kind of connection.
func (p *poller) take(c *conn, nc net.Conn) *pollSocket {
	plain, ok := nc.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := plain.SyscallConn()
	if err != nil {
		return nil
	}
	s := &pollSocket{poller: p, conn: c, reading: true}
	if failed := raw.Control(func(fd uintptr) { s.fd, err = unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0) }); failed != nil || err != nil {
		return nil
	}
	if err := control(p.epoll, unix.EPOLL_CTL_ADD, s.fd, unix.EPOLLONESHOT); err != nil {
		_ = unix.Close(s.fd)
		return nil
	}
	_ = nc.Close()
	return s
}

func wait(epoll int, events []unix.EpollEvent, timeoutMs int) []unix.EpollEvent {
	n, err := unix.EpollWait(epoll, events, timeoutMs)
	if err != nil && !errors.Is(err, unix.EINTR) {
		panic(os.NewSyscallError("epoll_wait", err))
	}
	return events[:max(n, 0)]
}

// round serves the sockets that are ready, and returns how many those were, or
// -1 if the poller is closing.
func (p *poller) round(mayWait bool) int {
	timeoutMs := 0
	if mayWait && len(p.unflushed) == 0 {
		timeoutMs = -1
	}
	if len(p.ready) == 0 {
		p.ready = wait(p.epoll, p.events, timeoutMs)
	}
	served := 0
	for began := time.Now(); len(p.ready) > 0 && time.Since(began) < maxRound; served++ {
		event := p.ready[0]
		if p.ready = p.ready[1:]; int(event.Fd) == p.stop {
			return -1
		}
		p.mu.Lock()
		s := p.sockets[event.Fd]
		p.mu.Unlock()
		if s != nil {
			p.serve(s, event.Events)
		}
	}
	p.flushSome()
	return served
}

func (p *poller) serve(s *pollSocket, events uint32) {
	if events&unix.EPOLLOUT != 0 {
		s.watch(func() { s.writing = false })
		s.conn.writable()
	}
	if events&^unix.EPOLLOUT == 0 && !s.unread {
		return
	}
	switch n, err := s.receive(p.input); {
	case n > 0:
		p.heardFrom(s.conn)
		before := len(p.unflushed)
		p.unflushed = p.engine.Feed(s.conn.client, p.input[:n], p.unflushed)
		// The client's own replies do not wait their turn.
		for i := before; i < len(p.unflushed); i++ {
			if p.unflushed[i] == engine.Conn(s.conn) {
				p.unflushed = append(p.unflushed[:i], p.unflushed[i+1:]...)
				s.conn.Flush()
				break
			}
		}
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
	case err == nil && !s.ended:
		s.watch(func() { s.ended, s.hungUp = true, events&(unix.EPOLLHUP|unix.EPOLLERR) != 0 })
		p.engine.EndInput(s.conn.client)
	default:
		s.conn.fail()
	}
}

func (p *poller) flushSome() {
	n := 0
	for ; n < len(p.unflushed); n++ {
		c := p.unflushed[n]
		if own, ok := c.(*conn); ok && n >= flushesPerRound && own.backlog() < maxBacklogBytes {
			break
		}
		c.Flush()
	}
	rest := copy(p.unflushed, p.unflushed[n:])
	clear(p.unflushed[rest:])
	p.unflushed = p.unflushed[:rest]
}

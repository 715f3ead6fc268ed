package server

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/engine"
)

const (
	maxEvents = 1024

	// Output that one client causes for others, such as a publisher for its
	// subscribers, goes to this many of them between polls. Under load each then
	// gets several rounds' worth in one write, but never more than the limit.
	flushesPerRound = 8
	maxBacklogBytes = 128 << 10
)

// poller reads every plain socket from one goroutine.
type poller struct {
	engine *engine.Engine
	epoll  int
	stop   int // an eventfd
	done   chan struct{}

	mu      sync.Mutex
	sockets map[int32]*pollSocket

	// The polling goroutine's alone.
	events    []unix.EpollEvent
	input     []byte
	unflushed []engine.Conn // oldest first
}

func newPoller(s *Server) (*poller, error) {
	p := &poller{
		engine: s.engine, done: make(chan struct{}), sockets: map[int32]*pollSocket{},
		events: make([]unix.EpollEvent, maxEvents), input: make([]byte, maxReadBytes),
	}
	var err error
	if p.epoll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	if p.stop, err = unix.Eventfd(0, unix.EFD_CLOEXEC); err != nil {
		return nil, errors.Join(os.NewSyscallError("eventfd", err), unix.Close(p.epoll))
	}
	if err := p.control(unix.EPOLL_CTL_ADD, p.stop, unix.EPOLLIN); err != nil {
		return nil, errors.Join(err, unix.Close(p.stop), unix.Close(p.epoll))
	}
	go p.run()
	return p, nil
}

func (p *poller) control(op, fd int, events uint32) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}))
}

// close is called once every socket is closed.
func (p *poller) close() error {
	if _, err := unix.Write(p.stop, []byte{1, 0, 0, 0, 0, 0, 0, 1}); err != nil {
		return err
	}
	<-p.done
	return errors.Join(unix.Close(p.stop), unix.Close(p.epoll))
}

// adopt takes a plain socket away from the Go runtime's own poller. It returns
// nil for any other kind of connection.
func (p *poller) adopt(c *conn, nc net.Conn) socket {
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
	if err := p.control(unix.EPOLL_CTL_ADD, s.fd, unix.EPOLLONESHOT); err != nil {
		_ = unix.Close(s.fd)
		return nil
	}
	_ = nc.Close()
	return s
}

func (p *poller) run() {
	defer close(p.done)
	for p.round() {
	}
}

// round serves the sockets that are ready, and starts one commit for them all.
func (p *poller) round() (again bool) {
	timeoutMs := -1
	if len(p.unflushed) > 0 {
		timeoutMs = 0
	}
	n, err := unix.EpollWait(p.epoll, p.events, timeoutMs)
	if err != nil && !errors.Is(err, unix.EINTR) {
		panic(os.NewSyscallError("epoll_wait", err))
	}
	for _, event := range p.events[:max(n, 0)] {
		if int(event.Fd) == p.stop {
			return false
		}
		p.mu.Lock()
		s := p.sockets[event.Fd]
		p.mu.Unlock()
		if s != nil {
			p.serve(s, event.Events)
		}
	}
	p.engine.Commit()
	p.flushSome()
	return true
}

func (p *poller) serve(s *pollSocket, events uint32) {
	if events&unix.EPOLLOUT != 0 {
		s.watch(func() { s.writing = false })
		s.conn.writable()
	}
	if events&^unix.EPOLLOUT == 0 {
		return
	}
	switch n, err := s.read(p.input); {
	case n > 0:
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

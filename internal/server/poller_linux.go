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

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/engine"
)

const maxEvents = 1024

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
	round
	cipher []byte
}

func newPoller(s *Server) (*poller, error) {
	p := &poller{engine: s.engine, sockets: map[int32]*pollSocket{}, round: newRound(), cipher: make([]byte, maxCipherBytes)}
	var errs [4]error
	p.epoll, errs[0] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.standby, errs[1] = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	p.stop, errs[2] = unix.Eventfd(0, unix.EFD_CLOEXEC)
	p.alarm, errs[3] = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	err := errors.Join(append(errs[:],
		control(p.epoll, unix.EPOLL_CTL_ADD, p.stop, unix.EPOLLIN),
		control(p.standby, unix.EPOLL_CTL_ADD, p.stop, unix.EPOLLIN),
		control(p.standby, unix.EPOLL_CTL_ADD, p.alarm, unix.EPOLLIN|unix.EPOLLET),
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
	return errors.Join(err, unix.Close(p.stop), unix.Close(p.alarm), unix.Close(p.standby), unix.Close(p.epoll))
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

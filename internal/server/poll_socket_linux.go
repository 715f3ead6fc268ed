package server

import (
	"errors"
	"net"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pollSocket is a non-blocking socket that the poller reads.
type pollSocket struct {
	poller *poller
	conn   *conn
	secure *tlsSocket // nil for a plain connection
	unread bool       // secure holds input that the kernel does not know of; the poller's alone

	// use is held shared around each system call, so that the descriptor cannot
	// be closed, and given to another connection, in the middle of one.
	use    sync.RWMutex
	fd     int
	closed bool

	mu      sync.Mutex
	reading bool
	writing bool // waiting for room
	ended   bool // the peer has sent all it will; set by the poller alone
	hungUp  bool
}

func (s *pollSocket) waits() bool { return false }

func (s *pollSocket) start() {
	s.poller.mu.Lock()
	s.poller.sockets[int32(s.fd)] = s
	s.poller.mu.Unlock()
	s.watch(func() {})
}

func (s *pollSocket) setReading(on bool) { s.watch(func() { s.reading = on }) }

// watch changes what the poller is to hear about.
func (s *pollSocket) watch(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	var events uint32
	switch {
	case s.hungUp:
		events = unix.EPOLLONESHOT // a hang-up is reported whatever is asked for
	case s.ended:
	case s.reading:
		events = unix.EPOLLIN
	default:
		events = unix.EPOLLRDHUP // a paused client may still give up
	}
	if s.writing {
		events |= unix.EPOLLOUT
	}
	s.use.RLock()
	defer s.use.RUnlock()
	if !s.closed {
		_ = control(s.poller.epoll, unix.EPOLL_CTL_MOD, s.fd, events) // it needs no memory, and the socket is registered
	}
}

// receive reads what the client has said.
func (s *pollSocket) receive(buf []byte) (int, error) {
	if s.secure == nil {
		return s.read(buf)
	}
	s.unread = false
	return s.secure.read(buf)
}

// readAgain has the poller come back, by asking it whether there is room to write.
func (s *pollSocket) readAgain() { s.watch(func() { s.unread, s.writing = true, true }) }

func (s *pollSocket) read(buf []byte) (int, error) {
	s.use.RLock()
	defer s.use.RUnlock()
	if s.closed {
		return 0, net.ErrClosed
	}
	return transfer(unix.SYS_RECVFROM, s.fd, buf, 0)
}

func (s *pollSocket) write(buffers [][]byte) (int, error) {
	total := 0
	for _, b := range buffers {
		total += len(b)
	}
	n, err := s.writeOnce(buffers)
	if err != nil && !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
		return 0, err
	}
	if n < total {
		s.watch(func() { s.writing = true })
		return max(n, 0), errFull
	}
	return n, nil
}

func (s *pollSocket) writeOnce(buffers [][]byte) (int, error) {
	s.use.RLock()
	defer s.use.RUnlock()
	switch {
	case s.closed:
		return 0, net.ErrClosed
	case len(buffers) == 1:
		return transfer(unix.SYS_SENDTO, s.fd, buffers[0], unix.MSG_NOSIGNAL)
	}
	return unix.Writev(s.fd, buffers)
}

// transfer is a read or a write that cannot block, so the Go scheduler need not
// be told of it.
func transfer(call uintptr, fd int, buf []byte, flags uintptr) (int, error) {
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func (s *pollSocket) close() {
	s.poller.mu.Lock()
	delete(s.poller.sockets, int32(s.fd))
	s.poller.mu.Unlock()
	s.use.Lock()
	defer s.use.Unlock()
	s.closed = true
	_ = control(s.poller.epoll, unix.EPOLL_CTL_DEL, s.fd, 0)
	_ = unix.Close(s.fd)
}

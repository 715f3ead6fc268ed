package server

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/engine"
)

const (
	// A round ends after this long, so that its writes are synced while the rest run.
	maxRound = 400 * time.Microsecond

	// Sockets are read until they have given this much, and only then is it run.
	// Code that alternates with system calls finds the processor's caches cold.
	readTogetherBytes = 8 << 10

	// Waking a thread takes about this long, so the poller keeps looking for as
	// long before it sleeps. Each time that is in vain it does so half as often.
	linger    = 25 * time.Microsecond
	maxMisses = 8

	// Output that one client causes for others, such as a publisher for its
	// subscribers, goes to this many of them between polls. Under load each then
	// gets several rounds' worth in one write, but never more than the limit.
	flushesPerRound = 8
	maxBacklogBytes = 128 << 10

	// A longer reply is written while it is still in the processor's cache.
	shortReplyBytes = 32 << 10
)

// round is the work between two polls. What one has no time for is left to the next.
type round struct {
	events    []unix.EpollEvent
	ready     []unix.EpollEvent // not yet read
	buffer    []byte
	inputs    []engine.Input // in buffer
	fed       int            // how many of them have been run
	answered  []engine.Conn  // clients that have run, and have replies
	unflushed []engine.Conn  // the rest with output, oldest first

	misses int // lingerings in vain, less those that paid
	sleepy int // polls to go before the next
}

func newRound() round {
	return round{events: make([]unix.EpollEvent, maxEvents), buffer: make([]byte, readTogetherBytes+maxReadBytes)}
}

func (r *round) unfinished() bool { return len(r.ready) > 0 || r.fed < len(r.inputs) }

// serveRound serves the sockets that are ready. It reports false if the poller is closing.
func (p *poller) serveRound(mayWait bool) bool {
	if !p.unfinished() {
		p.ready = p.poll(mayWait && len(p.unflushed) == 0)
	}
	for began := p.now(); p.unfinished(); {
		if p.fed == len(p.inputs) && !p.readSome() {
			return false
		}
		if p.feedSome(); p.unfinished() && p.now()-began > maxRound {
			break
		}
	}
	p.flushSome()
	return true
}

// poll lingers before it sleeps, for as long as that pays.
func (p *poller) poll(mayWait bool) []unix.EpollEvent {
	if !mayWait {
		return wait(p.epoll, p.events, 0)
	}
	if p.sleepy > 0 {
		p.sleepy--
		return wait(p.epoll, p.events, -1)
	}
	for until := p.now() + linger; p.now() < until; {
		if ready := wait(p.epoll, p.events, 0); len(ready) > 0 {
			p.misses = max(p.misses-1, 0)
			return ready
		}
	}
	p.misses = min(p.misses+1, maxMisses)
	p.sleepy = 1<<p.misses - 2
	return wait(p.epoll, p.events, -1)
}

func (p *poller) readSome() (open bool) {
	p.inputs, p.fed = p.inputs[:0], 0
	for used := 0; len(p.ready) > 0 && used < readTogetherBytes; {
		event := p.ready[0]
		if p.ready = p.ready[1:]; int(event.Fd) == p.stop {
			return false
		}
		p.mu.Lock()
		s := p.sockets[event.Fd]
		p.mu.Unlock()
		if s != nil {
			used += p.attend(s, event.Events, p.buffer[used:][:maxReadBytes])
		}
	}
	return true
}

// attend deals with a socket's events, and returns how much it read into buf.
func (p *poller) attend(s *pollSocket, events uint32, buf []byte) int {
	if events&unix.EPOLLOUT != 0 {
		s.watch(func() { s.writing = false })
		s.conn.writable()
	}
	if events&^unix.EPOLLOUT == 0 && !s.unread {
		return 0
	}
	switch n, err := s.receive(buf); {
	case n > 0:
		p.heardFrom(s.conn)
		p.inputs = append(p.inputs, engine.Input{Client: s.conn.client, Data: buf[:n]})
		return n
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
	case err == nil && !s.ended:
		s.watch(func() { s.ended, s.hungUp = true, events&(unix.EPOLLHUP|unix.EPOLLERR) != 0 })
		p.engine.EndInput(s.conn.client)
	default:
		s.conn.fail()
	}
	return 0
}

// feedSome runs one turn. Its clients' own replies do not wait in line. Short
// ones go out together at the end of the round: a process that holds several of
// the connections is then woken once, and each waking costs the sender too.
func (p *poller) feedSome() {
	inputs, before := p.inputs[p.fed:], len(p.unflushed)
	if len(inputs) == 0 {
		return
	}
	n, all := p.engine.Feed(inputs, p.unflushed)
	others := slices.DeleteFunc(all[before:], func(c engine.Conn) bool {
		own, ok := c.(*conn)
		switch {
		case !ok || !slices.ContainsFunc(inputs[:n], func(in engine.Input) bool { return in.Client == own.client }):
			return false
		case own.backlog() < shortReplyBytes:
			p.answered = append(p.answered, c)
		default:
			c.Flush()
		}
		return true
	})
	clear(inputs[:n])
	p.unflushed, p.fed = all[:before+len(others)], p.fed+n
}

func (p *poller) flushSome() {
	p.answered = engine.FlushAll(p.answered)
	n := 0
	for ; n < len(p.unflushed); n++ {
		c := p.unflushed[n]
		if own, ok := c.(*conn); ok && n >= flushesPerRound && own.backlog() < maxBacklogBytes {
			break
		}
		c.Flush()
	}
	p.unflushed = slices.Delete(p.unflushed, 0, n)
}

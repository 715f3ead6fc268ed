package server

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/internal/engine"
)

const (
	// A sync of less than this, on a disk that lately took less than this long,
	// is over about as soon as another thread could be woken to work beside it.
	quickBytes = 16 << 10
	quickSync  = 250 * time.Microsecond

	// Should such a sync stall after all, the standby notices within twice this.
	watchMs = 1

	// A commit waits this long for the next client that the last one answered. If
	// none comes, so many commits do not wait at all.
	gatherGap        = 25 * time.Microsecond
	impatientCommits = 32
)

// lead is how the poller's two goroutines share its work. The leader polls, runs
// what has arrived, and commits it, leaving the lead vacant while it waits for
// the disk. If input arrives meanwhile, the kernel wakes the other goroutine,
// which takes over. So a lone client is served by one thread from request to
// reply, and a slow disk holds up nobody who is not waiting for it.
type lead struct {
	standby  int           // an epoll that can watch the poller's
	vacancy  atomic.Uint64 // the commit for which the lead is vacant, or zero
	commits  atomic.Uint64
	watching atomic.Bool // the standby looks at the vacancy unprompted
	syncTime atomic.Int64

	// The leader's alone.
	awaited   int // clients that the last commit answered, and that have not been back
	impatient int
}

func (p *poller) run(leading bool) {
	var flush []engine.Conn
	for (leading || p.awaitLead()) && p.gather() {
		leading = true
		for commit, ok := p.engine.TakeLocalCommit(); ok; commit, ok = p.engine.TakeLocalCommit() {
			number := p.commits.Add(1)
			armed := leading && p.vacate(number, &commit)
			commit.Write()
			p.syncTime.Store((7*p.syncTime.Load() + int64(min(commit.Took, 4*quickSync))) / 8)
			if leading = p.vacancy.Swap(0) != 0; leading && armed {
				_ = control(p.standby, unix.EPOLL_CTL_MOD, p.epoll, 0)
			}
			if flush = commit.Finish(flush); leading && !armed {
				p.await(number, flush)
			}
			flush = engine.FlushAll(flush)
		}
	}
}

// vacate reports whether it has had input wake the standby.
func (p *poller) vacate(number uint64, commit *engine.Commit) (armed bool) {
	p.unflushed, p.awaited = engine.FlushAll(p.unflushed), 0
	p.vacancy.Store(number)
	quick := len(commit.Data) < quickBytes && time.Duration(p.syncTime.Load()) < quickSync
	if quick && !commit.Subscribers && p.watching.Load() {
		return false
	}
	_ = control(p.standby, unix.EPOLL_CTL_MOD, p.epoll, unix.EPOLLIN|unix.EPOLLONESHOT)
	return true
}

// awaitLead reports false if the poller is closing. It keeps watch for as long
// as commits follow one another.
func (p *poller) awaitLead() bool {
	p.watching.Store(true)
	events, seen := make([]unix.EpollEvent, 1), uint64(0)
	for timeoutMs := watchMs; ; {
		prompted := wait(p.standby, events, timeoutMs)
		if len(prompted) > 0 && int(prompted[0].Fd) == p.stop {
			return false
		}
		latest := p.commits.Load()
		if len(prompted) == 0 && latest == seen {
			// In this order, a leader that counts on the watch is still seen.
			p.watching.Store(false)
			timeoutMs = -1
		}
		if (len(prompted) > 0 || latest == seen) && p.vacancy.Swap(0) != 0 {
			return true
		}
		seen = latest
	}
}

// await notes the clients that a commit has just answered.
func (p *poller) await(number uint64, answered []engine.Conn) {
	if p.impatient > 0 {
		p.impatient--
		return
	}
	for _, c := range answered {
		if own, ok := c.(*conn); ok && own.server.poller == p {
			own.answeredBy = number
			p.awaited++
		}
	}
}

func (p *poller) heardFrom(c *conn) {
	if p.awaited > 0 && c.answeredBy == p.commits.Load() {
		c.answeredBy = 0
		p.awaited--
	}
}

// gather runs a round, and then more while clients that were just answered keep
// coming back: one that misses a sync by a moment waits a whole one for the next.
// It reports false if the poller is closing.
func (p *poller) gather() bool {
	served := p.round(true)
	began := time.Now()
	for last := time.Duration(0); served >= 0 && p.awaited > 0; {
		before := p.awaited
		served = p.round(false)
		switch now := time.Since(began); {
		case p.awaited < before && now < quickSync:
			last = now
		case now-last > gatherGap || now >= quickSync:
			if p.awaited = 0; last == 0 {
				p.impatient = impatientCommits
			}
		}
	}
	return served >= 0
}

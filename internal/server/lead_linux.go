package server

import (
	"runtime"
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

	// Should such a sync stall after all, the standby takes over within twice this.
	watch = time.Millisecond

	// The Go runtime preempts a goroutine that has not yielded for 10 ms, and then
	// wakes a thread every 20 µs for a while to see whether it must again.
	yieldEvery = 5 * time.Millisecond

	// A commit waits at most this long for the next client that the last one
	// answered. If none comes, so many commits do not wait at all.
	maxGatherGap     = 25 * time.Microsecond
	impatientCommits = 32
)

// lead is how the poller's two goroutines share its work. The leader polls, runs
// what has arrived, and commits it, leaving the lead vacant while it waits for
// the disk. If input arrives meanwhile, the kernel wakes the other goroutine,
// which takes over. So a lone client is served by one thread from request to
// reply, and a slow disk holds up nobody who is not waiting for it.
type lead struct {
	standby  int          // an epoll that can watch the poller's
	alarm    int          // a timerfd that wakes the standby
	alarmAt  atomic.Int64 // never later than it rings
	vacant   atomic.Bool
	syncTime atomic.Int64

	// The leader's alone.
	commits   uint64
	awaited   int // clients that the last commit answered, and that have not been back
	impatient int
	yieldedAt time.Duration
}

var epoch = time.Now()

func (*lead) now() time.Duration { return time.Since(epoch) }

func (p *poller) run(leading bool) {
	var flush []engine.Conn
	for (leading || p.awaitLead()) && p.gather() {
		leading = true
		for commit, ok := p.engine.TakeLocalCommit(); ok; commit, ok = p.engine.TakeLocalCommit() {
			armed := leading && p.vacate(&commit)
			commit.Write()
			p.syncTime.Store((7*p.syncTime.Load() + int64(min(commit.Took, 4*quickSync))) / 8)
			if leading = p.vacant.Swap(false); leading && armed {
				_ = control(p.standby, unix.EPOLL_CTL_MOD, p.epoll, 0)
			}
			if flush = commit.Finish(flush); leading && !armed {
				p.await(flush)
			}
			flush = engine.FlushAll(flush)
		}
	}
}

// vacate reports whether it has had input wake the standby.
func (p *poller) vacate(commit *engine.Commit) (armed bool) {
	p.unflushed, p.awaited = engine.FlushAll(p.unflushed), 0
	p.commits++
	unfed := p.fed < len(p.inputs)
	p.vacant.Store(true)
	quick := len(commit.Data) < quickBytes && time.Duration(p.syncTime.Load()) < quickSync
	if quick && !commit.Subscribers {
		// While quick commits follow one another, the alarm is put off and never rings.
		if now := p.now(); time.Duration(p.alarmAt.Load()) < now+watch {
			p.setAlarm(now, 2*watch)
		}
		return false
	}
	if unfed { // epoll knows nothing of input that has been read
		p.setAlarm(p.now(), time.Nanosecond)
	}
	_ = control(p.standby, unix.EPOLL_CTL_MOD, p.epoll, unix.EPOLLIN|unix.EPOLLONESHOT)
	return true
}

func (p *poller) setAlarm(now, after time.Duration) {
	p.alarmAt.Store(int64(now + after))
	_ = unix.TimerfdSettime(p.alarm, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(after))}, nil)
}

// awaitLead reports false if the poller is closing.
func (p *poller) awaitLead() bool {
	for events := make([]unix.EpollEvent, 1); ; {
		if woken := wait(p.standby, events, -1); len(woken) > 0 && int(woken[0].Fd) == p.stop {
			return false
		}
		if p.vacant.Swap(false) {
			return true
		}
	}
}

// await notes the clients that a commit has just answered.
func (p *poller) await(answered []engine.Conn) {
	if p.impatient > 0 {
		p.impatient--
		return
	}
	for _, c := range answered {
		if own, ok := c.(*conn); ok && own.server.poller == p {
			own.answeredBy = p.commits
			p.awaited++
		}
	}
}

func (p *poller) heardFrom(c *conn) {
	if p.awaited > 0 && c.answeredBy == p.commits {
		c.answeredBy = 0
		p.awaited--
	}
}

// gather runs a round, and then more while clients that were just answered keep
// coming back: one that misses a sync by a moment waits a whole one for the next.
// The wait holds up all who are back, so the more they are, the shorter it is.
// It reports false if the poller is closing.
func (p *poller) gather() bool {
	if now := p.now(); now-p.yieldedAt > yieldEvery {
		p.yieldedAt = now
		runtime.Gosched()
	}
	answered := p.awaited
	open := p.serveRound(true)
	began := p.now()
	for last := time.Duration(0); open && p.awaited > 0; {
		before := p.awaited
		open = p.serveRound(false)
		gap := min(maxGatherGap, time.Duration(p.syncTime.Load())/time.Duration(1+answered-p.awaited))
		switch now := p.now() - began; {
		case p.awaited < before && now < quickSync:
			last = now
		case now-last > gap || now >= quickSync:
			if p.awaited = 0; last == 0 && gap == maxGatherGap {
				p.impatient = impatientCommits
			}
		}
	}
	return open
}

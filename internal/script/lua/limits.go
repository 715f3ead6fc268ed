package lua

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

// Limits bound one run. A script cannot catch the error of passing one.
type Limits struct {
	Time        time.Duration
	MemoryBytes int
}

// watchdog tells a run when to look at the clock. Its timer is left running
// between runs, so that a short run costs no timer operation.
type watchdog struct {
	rang     *atomic.Bool
	timer    *time.Timer
	ringsAt  time.Time
	deadline time.Time
}

func (w *watchdog) arm() {
	w.rang.Store(false)
	w.ringsAt = w.deadline
	if w.timer == nil {
		rang := w.rang // the timer must not keep the State alive
		w.timer = time.AfterFunc(time.Until(w.deadline), func() { rang.Store(true) })
		return
	}
	w.timer.Reset(time.Until(w.deadline))
}

// meter counts what a run allocates. The count includes garbage, so it can
// only prove a run to be within its limit. Past that, the growth of the Go
// heap decides, which is what could hurt the process.
type meter struct {
	credit    int // bytes that may be allocated before the next audit
	granted   int // all credit given so far
	heapStart int // 0 until the first audit
}

const (
	// A run's first audit, which closes the arenas, comes once it has allocated this fraction of its limit.
	arenasPerLimit = 32
	// After that it is audited each time it allocates this fraction.
	auditsPerLimit = 8
)

func (s *State) startLimits(limits Limits) {
	s.limits = limits
	step := limits.MemoryBytes / arenasPerLimit
	s.meter = meter{credit: step, granted: step}
	s.started = time.Now()
	w := &s.watchdog
	w.deadline = s.started.Add(limits.Time)
	if w.timer == nil || w.deadline.Before(w.ringsAt) {
		w.arm()
	}
}

// Poll ends the run if its time is up.
func (s *State) Poll() {
	if s.watchdog.rang.Load() {
		s.checkClock()
	}
}

func (s *State) checkClock() {
	if time.Now().Before(s.watchdog.deadline) {
		s.watchdog.arm()
		return
	}
	s.abort(fmt.Sprintf("script ran for longer than its time limit of %d ms", s.limits.Time.Milliseconds()))
}

// Charge accounts for bytes about to be allocated. It ends the run if they
// would pass its memory limit, or if its time is up.
func (s *State) Charge(bytes int) {
	s.meter.credit -= bytes
	if s.meter.credit < 0 || s.watchdog.rang.Load() {
		s.audit(bytes)
	}
}

func (s *State) audit(bytes int) {
	s.Poll()
	m, limit := &s.meter, s.limits.MemoryBytes
	if m.credit >= 0 {
		return
	}
	s.arenas.close()
	total := s.allocated()
	if m.heapStart == 0 {
		m.heapStart = max(1, heapBytes()-(total-bytes))
	}
	tooBig := func() bool { return heapBytes()-m.heapStart+bytes > limit }
	if bytes > limit || total > limit && tooBig() && collectAnd(tooBig) {
		s.abort(fmt.Sprintf("script needs more than its memory limit of %d bytes", limit))
	}
	m.credit = limit / auditsPerLimit
	m.granted = total + m.credit
}

func (s *State) allocated() int { return s.meter.granted - s.meter.credit }

func collectAnd(check func() bool) bool {
	runtime.GC()
	return check()
}

func heapBytes() int {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return int(samples[0].Value.Uint64() + samples[1].Value.Uint64())
}

func (s *State) abort(message string) {
	err := s.newError(String(message))
	err.fatal = true
	panic(err)
}

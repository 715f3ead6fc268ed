package engine

import (
	"errors"
	"time"

	"github.com/weir/weir/internal/keyspace"
)

const (
	never         = keyspace.Never
	simulatedTick = 5 * time.Microsecond
)

// clock is the engine's sense of time. One timer stands for everything that
// is due, so an idle engine does not run at all.
type clock struct {
	started time.Time
	epoch   time.Time
	elapsed time.Duration // since epoch, as of the last command
	readAt  time.Duration // when NowMs was read

	untimed, untimedID int // commands run since elapsed, and which they were

	timer     *time.Timer
	armedMs   int64
	sweepAtMs int64 // the next look for idle clients
}

func (e *Engine) readClock() {
	e.tick()
	e.keys.NowMs, e.readAt = e.now().UnixMilli(), e.elapsed
}

// tick follows each command. Under a test's clock each takes the same time, so
// that the load on the machine does not decide where a turn ends.
func (e *Engine) tick() {
	if e.timer == nil {
		e.elapsed += simulatedTick
		return
	}
	e.elapsed = time.Since(e.epoch)
}

// sleep holds up background work. A test's clock may never move, so under one it returns at once.
func (e *Engine) sleep(d time.Duration) {
	if e.timer != nil {
		time.Sleep(d)
	}
}

// smallBytes bounds the request, and the effects and reply, of a command that is not timed alone.
const smallBytes = 4 << 10

// tickAfter is tick, except that the inside of a streak of small commands is
// timed a few at a time: reading the clock would be a sixth of their cost.
func (e *Engine) tickAfter(c *Call, start mark) {
	const together = 16
	if c.request.inStreak && e.untimed < together && e.config.SlowlogThreshold >= time.Millisecond &&
		e.keys.BatchBytes()-c.committedBytes+len(c.Buf)-start.bytes < smallBytes {
		e.untimed, e.untimedID = e.untimed+1, c.Command.id
		return
	}
	e.untimed = 0
	e.tick()
}

// endStreak charges the commands that tickAfter has passed over.
func (e *Engine) endStreak() {
	if e.untimed > 0 {
		began := e.elapsed
		e.tick()
		e.untimed = 0
		e.stats.Commands[e.untimedID].Time += e.elapsed - began
	}
}

// catchUp keeps the time fresh through a long turn.
func (e *Engine) catchUp() {
	if e.elapsed-e.readAt >= time.Millisecond/4 {
		e.readClock()
	}
}

// Tick does whatever is due.
func (e *Engine) Tick() {
	e.lock()
	defer e.unlock()
	e.runTimers()
}

func (e *Engine) armTimer() {
	due := min(e.lazySyncDueMs(), e.idleCheckpointDueMs(), e.remeasureDueMs(), e.scratchDueMs(), e.lookDueMs())
	if e.leading {
		due = min(due, e.keys.NextTimerMs())
	}
	if len(e.deadlines) > 0 {
		due = min(due, e.deadlines[0].atMs)
	}
	if e.config.IdleTimeout > 0 && len(e.clients) > 0 {
		due = min(due, e.sweepAtMs)
	}
	if due >= e.armedMs || e.stopped {
		return
	}
	// The wall clock can step, so a long sleep is cut short to look at it.
	const maxSleepMs = 60_000
	if e.armedMs = due; e.timer != nil {
		e.timer.Reset(time.Duration(min(due-e.keys.NowMs, maxSleepMs)) * time.Millisecond)
	}
}

func (e *Engine) runTimers() {
	if e.armedMs = never; e.stopped {
		return
	}
	now := e.keys.NowMs
	for began := e.elapsed; e.leading && e.elapsed-began < maxTurn/2; e.tick() {
		e.keys.DependsOn = 0
		k := e.keys.PopTimer()
		if k == nil {
			break
		}
		e.maintain(k, &request{})
	}
	e.settle()
	e.expireWaits()
	if now >= e.lazySyncDueMs() {
		e.syncLazily()
	}
	if now >= e.idleCheckpointDueMs() {
		e.requested = true
	}
	if now >= e.remeasureDueMs() {
		e.remeasure()
	}
	if now >= e.scratchDueMs() {
		e.dropScratch()
	}
	if now >= e.lookDueMs() {
		e.relieve()
	}
	if e.config.IdleTimeout > 0 && now >= e.sweepAtMs {
		e.closeIdleClients()
	}
}

// maintain does what is due for a key. If that needs blocks from disk, the
// key's timers rest until they have been read.
func (e *Engine) maintain(k *keyspace.Key, r *request) {
	dependsOn := e.keys.DependsOn // on the key's expiry, if it has just expired
	e.system.DB = k.DB().Index()
	call := e.newCall(e.system, r)
	call.context, e.keys.DependsOn = fromTimer, dependsOn
	var err error
	if k.Exists() && !k.Resting() {
		err = e.table.Maintain(call, k)
	}
	e.endCommand(e.system)
	e.deliverPushes()
	switch {
	case errors.Is(err, errCold):
		k.Rest(never)
		e.fetch(call.wanted, 0, &r.pages, func(err error) {
			if err != nil {
				k.Rest(e.keys.NowMs + retryMs)
				return
			}
			k.Rest(0)
			e.maintain(k, r)
		})
	case err != nil:
		k.Rest(e.keys.NowMs + retryMs)
	}
}

func (e *Engine) closeIdleClients() {
	e.sweepAtMs = e.keys.NowMs + 1000
	for _, c := range e.clients {
		idle := e.keys.NowMs-c.LastActiveMs > e.config.IdleTimeout.Milliseconds()
		if c.parked != nil || c.unsent.Load() > 0 && !c.stalled.Load() {
			c.LastActiveMs = e.keys.NowMs
		} else if idle && !c.Subscribed() && !c.monitoring {
			e.abort(c)
		}
	}
}

package engine

import (
	"errors"
	"sync/atomic"
	"syscall"

	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/stream"
)

const (
	// With many streams being written, checkpoints come further apart, so that
	// each has more than a few entries to make a block of.
	intervalBytesPerStream = 1 << 10
	maxStreamsInterval     = 128 << 20

	// Changes that are too few to call for a checkpoint get one after this long,
	// so that idle streams leave memory and deleted data leaves the disk.
	idleCheckpointMs = 10_000

	// A checkpoint that comes this long after the last has time to tidy up.
	quietMs = 2000

	retryMs = 1000

	// A smaller page is not worth a place in the cache.
	minCachedBytes = 2 << 10
)

// checkpointer decides when to take a checkpoint. One runs at a time.
type checkpointer struct {
	sinceCheckpoint int64 // log since the last snapshot
	savingBytes     int64 // log that the running checkpoint covers
	throttleBytes   int64
	checkpointing   bool
	quiet           bool
	requested       bool
	untidy          bool
	hurry           atomic.Bool

	checkpointStartMs, checkpointEndMs int64
	lastWriteMs, writtenBytes          int64
	retryAtMs                          int64
	last                               storage.CheckpointResult

	awaitNext, awaitRunning []func(error)
}

// Checkpoint asks for a checkpoint that includes everything so far. If done is
// not nil, it is called under the engine's lock with the outcome.
func (c *Call) Checkpoint(done func(error)) {
	e := c.engine
	if e.requested, e.retryAtMs = true, 0; done != nil {
		e.awaitNext = append(e.awaitNext, done)
	}
	e.hurry.Store(e.checkpointing)
}

// interval grows with the checkpoint's own size, which keeps the cost of
// checkpoints in proportion to the writes.
func (e *Engine) interval() int64 {
	base := e.config.CheckpointInterval()
	return max(base, 2*e.store.CheckpointBytes(), min(int64(e.last.FlushedStreams)*intervalBytesPerStream, maxStreamsInterval, 8*base))
}

func (e *Engine) checkpointDue() bool {
	if e.checkpointing {
		if e.sinceCheckpoint >= e.throttleBytes/4 {
			e.hurry.Store(true)
		}
		return false
	}
	return !e.stopped && e.keys.NowMs >= e.retryAtMs && (e.requested || e.sinceCheckpoint >= e.interval())
}

// idleCheckpointDueMs returns when a checkpoint is wanted for no other reason
// than time.
func (e *Engine) idleCheckpointDueMs() int64 {
	took := e.checkpointEndMs - e.checkpointStartMs
	due := int64(never)
	switch {
	case e.checkpointing:
	case e.requested:
		if e.retryAtMs > e.keys.NowMs {
			due = e.retryAtMs
		}
	case e.full != nil && (e.sinceCheckpoint > 0 || e.untidy):
		due = e.checkpointEndMs + max(retryMs/4, took)
	case e.untidy && e.sinceCheckpoint == 0:
		due = max(e.checkpointEndMs, e.lastWriteMs+quietMs)
	case e.untidy || e.sinceCheckpoint > 0:
		due = e.checkpointEndMs + idleCheckpointMs + min(20*took, 6*idleCheckpointMs)
	}
	return due
}

func (e *Engine) beginCheckpoint() *keyspace.Snapshot {
	interval := e.interval()
	e.quiet = e.sinceCheckpoint < interval || e.keys.NowMs-e.checkpointStartMs >= quietMs
	e.checkpointing, e.requested, e.checkpointStartMs = true, false, e.keys.NowMs
	e.savingBytes, e.sinceCheckpoint, e.throttleBytes = e.sinceCheckpoint, 0, interval+interval/4
	e.awaitRunning, e.awaitNext = e.awaitNext, nil
	e.hurry.Store(false)
	return e.keys.Snapshot()
}

// startCheckpoint saves a snapshot whose last batch has been committed.
func (e *Engine) startCheckpoint(c *Commit) {
	snapshot := c.snapshot
	options := storage.CheckpointOptions{
		Log: c.Position, Cluster: c.Cluster, IntervalBytes: e.interval(), Quiet: e.quiet, Hurry: e.hurry.Load,
		Locked: func(step func()) {
			e.acquire()
			defer e.mu.Unlock()
			step()
		},
		Cache: func(at stream.Location, p *stream.Page) {
			if p.Bytes >= minCachedBytes {
				e.cache.Put(at, p)
			}
		},
	}
	e.background(func() func() {
		result, err := e.store.Checkpoint(snapshot, options)
		untidy, space := e.store.Untidy(), e.measureSpace()
		return func() {
			e.untidy = untidy
			e.forgetSegments(result.DeadSegments)
			e.endCheckpoint(result, err)
			e.noteSpace(space)
			e.unthrottle()
			if e.cluster != nil {
				e.cluster.Wake()
			}
		}
	})
}

func (e *Engine) endCheckpoint(result storage.CheckpointResult, err error) {
	e.checkpointing, e.checkpointEndMs = false, e.keys.NowMs
	e.stats.LastSaveError = err
	switch {
	case err == nil:
		e.last, e.stats.LastSave = result, e.now()
		e.stats.Checkpoints++
		if result.Damage != nil {
			_ = e.noteDamage(result.Damage)
		}
	case errors.Is(err, storage.ErrAbandoned) && outOfResources(err):
		e.logger.Error("a checkpoint failed, and will be tried again", "error", err)
		e.requested, e.retryAtMs = true, e.keys.NowMs+retryMs
	default:
		e.fail(err)
	}
	waiting := e.awaitRunning
	e.awaitRunning = nil
	for _, done := range waiting {
		done(err)
	}
}

// outOfResources picks out the failures that say nothing against the disk.
func outOfResources(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

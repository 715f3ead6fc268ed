package engine

import (
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyspace"
)

const (
	// Writers wait while the open batch is over this size.
	maxOpenBatchBytes = 2 << 20

	// Under appendfsync everysec, the log is synced after this long or this much.
	lazySyncMs    = 1000
	lazySyncBytes = 4 << 20

	// A durable batch is padded to a page; part of that counts toward the next
	// checkpoint, which bounds the log's files.
	paddingWeight = 1 << 10
)

// committer is the state of the one task that writes the log. It takes the open
// batch, writes and syncs it outside the lock, releases the output that waited
// for it, and repeats. Whatever arrives during one sync shares the next.
type committer struct {
	committing bool
	mustSync   bool // the open batch is to be synced, even if it is empty
	spare      []byte
	flush      []Conn
	throttled  []*Client // waiting for the log or a checkpoint to catch up

	unsyncedBytes int64
	syncAtMs      int64
	syncing       bool
}

// Commit starts making the effects of earlier calls to Feed durable.
func (e *Engine) Commit() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.startCommit()
}

// AwaitSync holds the reply until everything written so far is on disk.
func (c *Call) AwaitSync() {
	c.engine.mustSync, c.engine.keys.DependsOn = true, c.engine.keys.Batch()
}

func (e *Engine) commitWanted() bool {
	return e.failure == nil && (e.keys.BatchBytes() > 0 || e.mustSync || e.checkpointDue())
}

func (e *Engine) startCommit() {
	if !e.committing && e.commitWanted() {
		e.committing = true
		e.spawn(e.commitAll)
	}
}

func (e *Engine) commitAll() {
	for e.commitOne() {
	}
}

func (e *Engine) commitOne() (again bool) {
	e.lock()
	if !e.commitWanted() {
		e.committing = false
		e.mu.Unlock()
		return false
	}
	batch, durable := e.keys.Batch(), e.mustSync || e.config.AppendFsync == config.FsyncAlways
	data := e.keys.TakeBatch(e.spare)
	e.spare, e.mustSync = nil, false
	snapshot := e.weigh(data, durable)
	e.mu.Unlock()

	began := time.Now()
	position, err := e.store.Commit(data, durable)
	took := time.Since(began)

	e.lock()
	if err != nil {
		e.fail(err)
	} else {
		e.noteCommit(data, durable, took)
		e.release(batch)
		if snapshot != nil {
			e.startCheckpoint(snapshot, position)
		}
		e.unthrottle()
	}
	flush := e.endTurn(e.flush[:0])
	e.mu.Unlock()
	for _, conn := range flush {
		conn.Flush()
	}
	clear(flush)
	e.flush = flush
	return true
}

// weigh counts a batch toward the next checkpoint, and returns that
// checkpoint's snapshot if this batch is its last.
func (e *Engine) weigh(data []byte, durable bool) *keyspace.Snapshot {
	if e.sinceCheckpoint += int64(len(data)); len(data) > 0 {
		if e.sinceCheckpoint += paddingWeight / 8; durable {
			e.sinceCheckpoint += paddingWeight - paddingWeight/8
		}
	}
	if !e.checkpointDue() {
		return nil
	}
	return e.beginCheckpoint()
}

func (e *Engine) noteCommit(data []byte, durable bool, took time.Duration) {
	if cap(data) <= 2*maxOpenBatchBytes {
		e.spare = data
	}
	if len(data) == 0 {
		return
	}
	e.stats.LogBytes += int64(len(data))
	e.lastWriteMs = e.keys.NowMs
	e.spendSpace(int64(len(data)))
	if durable {
		e.stats.noteSync(took)
		return
	}
	if e.unsyncedBytes == 0 {
		e.syncAtMs = e.keys.NowMs + lazySyncMs
	}
	if e.unsyncedBytes += int64(len(data)); e.unsyncedBytes >= lazySyncBytes {
		e.syncLazily()
	}
}

func (e *Engine) lazySyncDueMs() int64 {
	if e.unsyncedBytes == 0 || e.syncing {
		return never
	}
	return e.syncAtMs
}

// syncLazily syncs the log beside the committer.
func (e *Engine) syncLazily() {
	if e.syncing {
		return
	}
	e.syncing, e.unsyncedBytes = true, 0
	e.background(func() func() {
		began := time.Now()
		err := e.store.Sync()
		took := time.Since(began)
		return func() {
			if e.syncing = false; err != nil {
				e.fail(err)
			}
			e.stats.noteSync(took)
		}
	})
}

// logIsBehind reports whether writers must wait, so that neither the open batch
// nor the data that no checkpoint has saved grows without bound.
func (e *Engine) logIsBehind() bool {
	return e.keys.BatchBytes() >= maxOpenBatchBytes || e.checkpointing && e.sinceCheckpoint >= e.throttleBytes
}

func (e *Engine) unthrottle() {
	for len(e.throttled) > 0 && !e.logIsBehind() && !e.stopped {
		c := e.throttled[0]
		e.throttled[0], e.throttled = nil, e.throttled[1:]
		if c.parked != nil {
			e.settle()
			e.wake(c)
		}
	}
}

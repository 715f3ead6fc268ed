package engine

import (
	"sync"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage/wal"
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

// committer is the state of the log's writing. One commit is under way at a
// time, and whatever arrives during it shares the next.
type committer struct {
	committing bool
	spawned    bool // a task is about to call TakeCommit
	commitDone sync.Cond
	mustSync   bool // the open batch is to be synced, even if it is empty
	spare      []byte
	throttled  []*Client // waiting for the log or a checkpoint to catch up

	unsyncedBytes int64
	syncAtMs      int64
	syncing       bool
}

// Commit is a batch on its way to the log. Whoever took it calls Write, or has
// a cluster commit it and fills in the outcome, and then calls Finish.
type Commit struct {
	Batch uint64
	Data  []byte
	// Confirm says that replies wait on this batch, even if it is empty.
	Confirm bool
	// Subscribers says that there is someone for a PUBLISH to be late for.
	Subscribers bool

	// The outcome.
	Position wal.Position // after the batch
	Cluster  []byte       // for a checkpoint's manifest
	Took     time.Duration

	engine   *Engine
	durable  bool
	snapshot *keyspace.Snapshot // if the batch is a checkpoint's last
	err      error
}

// StartCommit has the effects of earlier calls to Feed committed in the background.
func (e *Engine) StartCommit() {
	e.acquire()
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
	if e.committing || e.spawned || !e.commitWanted() {
		return
	}
	if e.spawned = true; e.cluster != nil {
		e.cluster.Wake()
	} else {
		e.spawn(e.commitAll)
	}
}

func (e *Engine) commitAll() {
	var flush []Conn
	for c, ok := e.TakeCommit(); ok; c, ok = e.TakeCommit() {
		c.Write()
		flush = FlushAll(c.Finish(flush))
	}
}

// FlushAll flushes connections, and returns the list emptied.
func FlushAll(conns []Conn) []Conn {
	for _, conn := range conns {
		conn.Flush()
	}
	clear(conns)
	return conns[:0]
}

// TakeLocalCommit is for a caller that would rather commit a batch itself than
// wake another thread to. In a cluster, it passes the batch on and reports false.
func (e *Engine) TakeLocalCommit() (Commit, bool) {
	if e.cluster != nil {
		e.StartCommit()
		return Commit{}, false
	}
	return e.TakeCommit()
}

// TakeCommit closes the open batch. It reports false if there is nothing to commit,
// or a commit is under way. After Finish, the caller must call it again.
func (e *Engine) TakeCommit() (Commit, bool) {
	e.acquire()
	defer e.mu.Unlock()
	if e.spawned = false; e.committing || !e.commitWanted() {
		return Commit{}, false
	}
	c := Commit{engine: e, Batch: e.keys.Batch(), Confirm: e.mustSync, durable: e.mustSync || e.config.AppendFsync == config.FsyncAlways}
	c.Subscribers = len(e.topics[Channel])+len(e.topics[Pattern])+len(e.topics[Shard]) > 0
	c.Data = e.keys.TakeBatch(e.spare)
	e.committing, e.spare, e.mustSync = true, nil, false
	c.snapshot = e.weigh(c.Data, c.durable)
	return c, true
}

// Write appends the batch to the log and waits for the disk.
func (c *Commit) Write() {
	began := time.Since(c.engine.epoch)
	c.Position, c.err = c.engine.store.Commit(c.Data, c.durable)
	c.Took = time.Since(c.engine.epoch) - began
}

// Finish releases the output that waited for the batch. It appends to flush the
// connections that the caller must flush.
func (c *Commit) Finish(flush []Conn) []Conn {
	e := c.engine
	e.lock()
	defer e.mu.Unlock()
	e.committing = false
	e.commitDone.Broadcast()
	if c.err != nil {
		e.fail(c.err)
		return e.endTurn(flush)
	}
	e.noteCommit(c.Data, c.durable, c.Took)
	e.release(c.Batch)
	if c.snapshot != nil {
		e.startCheckpoint(c)
	}
	e.unthrottle()
	return e.endTurn(flush)
}

// drainCommits returns once nothing is left to commit. The engine has stopped.
func (e *Engine) drainCommits() {
	for idle := e.cluster != nil; !idle; {
		e.commitAll()
		e.mu.Lock()
		for e.committing {
			e.commitDone.Wait()
		}
		idle = !e.commitWanted()
		e.mu.Unlock()
	}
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
	// A cluster goes on sending a batch to members that are behind.
	if cap(data) <= 2*maxOpenBatchBytes && e.cluster == nil {
		e.spare = data
	}
	if len(data) == 0 {
		return
	}
	e.stats.LogBytes += int64(len(data))
	e.noteWrite(data)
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

// noteWrite counts a batch that is now in the log, whichever member made it.
func (e *Engine) noteWrite(batch []byte) {
	e.lastWriteMs, e.writtenBytes = e.keys.NowMs, e.writtenBytes+int64(len(batch))
	e.spendSpace(int64(len(batch)))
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

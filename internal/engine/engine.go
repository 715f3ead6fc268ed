// Package engine runs commands. One lock owns all state. Whoever has work takes
// it for a turn: a connection with input, the committer, a timer, a finished
// read from disk. A turn runs a connection's whole pipelined read.
//
// Commands change the keyspace at once, which writes their effects to the open
// batch. The committer takes that batch between turns and makes it durable.
// Output is held until the batch that it depends on is committed, so nobody
// sees what a crash could undo.
//
// Sockets and files are written outside the lock. A command that must wait,
// for data, for a block on disk or for room, is parked and run again later.
package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/stream"
	"github.com/weir/weir/internal/vfs"
)

// Options is what an engine is made from.
type Options struct {
	Config config.Config
	Table  *Table
	Dir    vfs.FS
	Logger *slog.Logger

	// Now, Go and Seed let a test own time, concurrency and chance. With Now
	// set, the engine starts no timer, and the test calls Tick. Go runs a
	// background task; it is called under the lock, so it must not run it at once.
	Now  func() time.Time
	Go   func(task func())
	Seed uint64
}

// Engine is a running broker without its sockets.
type Engine struct {
	table   *Table
	logger  *slog.Logger
	store   *storage.Store
	cluster Cluster // nil for a single node
	now     func() time.Time
	spawn   func(func())
	tasks   sync.WaitGroup
	reads   chan struct{} // a token for each read from disk under way
	done    chan struct{}

	mu             sync.Mutex
	config         config.Config
	keys           *keyspace.Keyspace
	cache          storage.Cache[*stream.Page]
	flights        map[stream.Location]*flight
	aheadFlights   int
	users          *acl.Users
	denials        acl.Log
	runID          string
	random         *rand.Rand
	stats          Stats
	leading        bool // it runs commands and timers
	leadingSinceMs int64
	stopped        bool
	failure        error
	lastDamage     string

	clients        map[int64]*Client
	lastID         int64
	system         *Client   // runs timers
	runnable       []*Client // unparked, with input left to run
	call           Call
	current        request
	nested         [2]nestedCall
	handlerBuffers Buffers
	found          *Command // the last command looked up
	foundAs        []byte
	joinedInput    []byte
	ahead          lookahead

	clock
	gate
	committer
	checkpointer
	disk
	excerpter
	backpressure
	blocking
	broker
	observers
	tracker
	watchers map[keyName][]*Client
}

// New recovers the data in a directory and returns an engine ready for clients.
func New(o Options) (*Engine, error) {
	users, err := o.Config.LoadUsers(o.Table.Catalog)
	if err != nil {
		return nil, err
	}
	store, keys, err := storage.Open(o.Dir, storage.LogFileBytes(o.Config.CheckpointInterval()))
	if err != nil {
		return nil, err
	}
	return NewMember(o, Member{Users: users, Store: store, Keys: keys}), nil
}

// NewMember returns an engine on data that is already open. With a cluster, it
// only applies batches until Lead is called.
func NewMember(o Options, m Member) *Engine {
	e := &Engine{
		table: o.Table, logger: o.Logger, config: o.Config, now: o.Now, spawn: o.Go,
		users: m.Users, store: m.Store, keys: m.Keys, cluster: m.Cluster,
		reads: make(chan struct{}, maxReads), done: make(chan struct{}),
		clients: map[int64]*Client{}, watchers: map[keyName][]*Client{}, flights: map[stream.Location]*flight{},
	}
	if e.spawn == nil {
		e.spawn = e.tasks.Go
	}
	if e.now == nil {
		e.now, o.Seed = time.Now, rand.Uint64()
		e.timer = time.AfterFunc(time.Hour, e.Tick)
	}
	e.random = rand.New(rand.NewPCG(o.Seed, 0))
	e.call = Call{Buffers: &e.handlerBuffers, engine: e}
	e.commitDone.L = &e.mu
	e.runID = fmt.Sprintf("%016x%016x%08x", e.random.Uint64(), e.random.Uint64(), e.random.Uint32())
	e.tracker = newTracker()
	e.cache.MaxBytes, e.outlines.MaxBytes, e.scratch = o.Config.CacheBytes, 2*o.Config.CacheBytes, e.store.NewScratch()
	e.epoch, e.armedMs = time.Now(), never
	e.system = &Client{User: e.users.Default(), engine: e}
	e.stats.Commands = make([]CommandStats, len(o.Table.all))
	if m.Cluster == nil {
		e.lead()
	}

	// What recovery applied is on disk, and counts as the first batch.
	e.keys.TakeBatch(nil)
	e.committed = 1
	space := e.measureSpace()

	e.lock()
	defer e.unlock()
	e.started = e.now()
	e.sinceCheckpoint, e.untidy = e.store.ReplayedBytes(), e.store.Untidy()
	e.checkpointStartMs, e.checkpointEndMs, e.stats.LastSave = e.keys.NowMs, e.keys.NowMs, e.started
	e.noteSpace(space)
	return e
}

// lock begins a turn.
func (e *Engine) lock() {
	e.acquire()
	e.readClock()
}

// acquire takes the lock. Most turns are shorter than it takes to put a thread
// to sleep and wake it, so it tries for that long first.
func (e *Engine) acquire() {
	const patience = 40 * time.Microsecond
	if e.mu.TryLock() {
		return
	}
	for until := time.Since(e.epoch) + patience; time.Since(e.epoch) < until; {
		if e.mu.TryLock() {
			return
		}
	}
	e.mu.Lock()
}

// unlock ends a turn, and sends what may be sent.
func (e *Engine) unlock() {
	var few [8]Conn
	flush := e.endTurn(few[:0])
	e.startCommit()
	e.mu.Unlock()
	FlushAll(flush)
}

// endTurn finishes the work that a turn has set off, and appends to flush the
// connections that have something to write.
func (e *Engine) endTurn(flush []Conn) []Conn {
	e.runWoken()
	e.forgetSharedMessages()
	flush = e.handOver(flush)
	e.armTimer()
	return flush
}

// runWoken serves the clients whose wait is over, and the rest of their input.
func (e *Engine) runWoken() {
	for e.settle(); len(e.runnable) > 0; e.settle() {
		c := e.runnable[0]
		e.runnable[0], e.runnable = nil, e.runnable[1:]
		e.process(c, c.input, true)
	}
}

// settle passes on the news of changed keys, and serves the clients blocked on them.
func (e *Engine) settle() {
	for e.keys.Unsettled() || len(e.ready) > 0 {
		e.settleKeys()
		e.deliverPushes()
		e.serveReady()
	}
}

// settleKeys passes on the news, and runs no command, so a handler may call it.
func (e *Engine) settleKeys() {
	e.keys.Settle(e.keyChanged, e.dbReplaced)
	if e.flushed {
		e.flushed = false
		e.invalidateAll()
	}
}

func (e *Engine) keyChanged(k *keyspace.Key, modified bool) {
	name := keyName{k.DB().Index(), k.Name}
	e.signal(name, modified, e.keys.OnlyGroup())
	if modified {
		e.breakWatches(name)
	}
	if modified && !e.cached.Empty() {
		e.invalidate(k.Name)
	}
}

func (e *Engine) dbReplaced(index int) {
	e.signalDB(index)
	e.breakWatchesIn(index)
	e.flushed = len(e.trackers) > 0
}

// background runs work outside the lock, and then what it returns in a turn.
func (e *Engine) background(work func() (then func())) {
	if e.stopped {
		return
	}
	e.spawn(func() {
		select {
		case <-e.done:
			return // the files may be about to pass to another engine
		default:
		}
		then := work()
		e.lock()
		defer e.unlock()
		then()
	})
}

// fail stops the engine after an error that leaves the disk in doubt. Held
// replies are never sent.
func (e *Engine) fail(err error) {
	if e.failure != nil {
		return
	}
	e.logger.Error("stopping: the data directory cannot be written", "error", err)
	e.failure = err
	e.abandon()
}

func (e *Engine) abandon() {
	for _, c := range e.clients {
		e.abort(c)
	}
	e.stop()
}

// stop keeps any more commands and timers from running.
func (e *Engine) stop() {
	if !e.stopped {
		e.stopped = true
		e.hurry.Store(true)
		close(e.done)
		e.dropScratch()
		if e.cluster != nil {
			e.cluster.Wake()
		}
	}
}

// Done is closed when the engine stops, whether by Close, by command or
// because of a failure that Close then returns.
func (e *Engine) Done() <-chan struct{} { return e.done }

// Drain runs no more commands, and closes each connection once it has had the
// replies that it is owed.
func (e *Engine) Drain() {
	e.lock()
	defer e.unlock()
	e.stop()
	for _, c := range e.clients {
		e.finish(c)
	}
}

// Close commits what has been run, releases its replies, and closes the files.
func (e *Engine) Close() error {
	e.Drain()
	e.drainCommits()
	e.tasks.Wait()

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timer != nil {
		e.timer.Stop()
	}
	if e.failure == nil {
		e.failure = e.store.Sync()
	}
	return errors.Join(e.failure, e.store.Close())
}

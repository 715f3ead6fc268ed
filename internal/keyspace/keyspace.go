// Package keyspace holds the databases, and turns every change to them into an
// effect: a record of the outcome, with nothing left to decide. A method that
// changes state first writes its effect to the open batch. Replay reads effects
// and calls the same methods, for recovery and on replicas. A checkpoint is the
// effects that would build the state from nothing.
//
// The package does no I/O and reads no clock. Only the holder of the engine's
// lock may call it, except where a method says otherwise.
package keyspace

import (
	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/pubsub"
	"github.com/weir/weir/internal/stream"
)

// Never is the time of something that is not due at all.
const Never = stream.Never

// Keyspace is all the durable state.
type Keyspace struct {
	// NowMs is the time that keys expire by. It is zero during recovery.
	NowMs int64

	// DependsOn rises to the number of the latest batch whose effects a lookup
	// or a change has touched. The engine resets it for each command.
	DependsOn uint64

	// OnExpire and OnCreate, if set, hear of keys that expire and appear.
	OnExpire, OnCreate func(*Key)

	dbs []*DB

	captures        pubsub.Patterns[[]Capture]
	capturesVersion uint64           // the last batch that changed them
	captureTargets  map[Capture]bool // built when needed

	log      codec.Writer
	batch    uint64
	selected *Key            // the key of the last effect in the open batch
	warming  [MaxWarm][]byte // memory for WarmMembers

	touched   []*Key
	onlyGroup *stream.Group // if not nil, all that has changed in them
	replaced  []int         // databases that were flushed or swapped

	epoch    uint32
	snapshot *Snapshot
}

// New returns an empty keyspace.
func New() *Keyspace { return &Keyspace{batch: 1} }

// DB returns a database by number. A flush or a swap replaces it, so it is not
// to be kept between commands.
func (ks *Keyspace) DB(index int) *DB {
	for len(ks.dbs) <= index {
		ks.dbs = append(ks.dbs, ks.newDB(len(ks.dbs)))
	}
	return ks.dbs[index]
}

// DBs returns the databases that have been used, by number.
func (ks *Keyspace) DBs() []*DB { return ks.dbs }

// Batch returns the number of the open batch. Numbers start at one in each process.
func (ks *Keyspace) Batch() uint64 { return ks.batch }

// BatchBytes returns the size of the open batch.
func (ks *Keyspace) BatchBytes() int { return len(ks.log.Buf) }

// TakeBatch closes the open batch and returns it. The next is written to spare.
func (ks *Keyspace) TakeBatch(spare []byte) []byte {
	data := ks.log.Buf
	ks.log.Buf, ks.selected = spare[:0], nil
	ks.batch++
	return data
}

// Flush empties a database.
func (ks *Keyspace) Flush(index int) {
	db := ks.DB(index)
	ks.recordGlobal(opFlush).Len(index)
	db.dropped = true
	ks.place(index, ks.newDB(index))
}

// Swap exchanges two databases.
func (ks *Keyspace) Swap(a, b int) {
	first, second := ks.DB(a), ks.DB(b)
	ks.recordGlobal(opSwap).Len(a).Len(b)
	ks.place(a, second)
	ks.place(b, first)
}

func (ks *Keyspace) place(index int, db *DB) {
	ks.dbs[index], db.index, db.version, db.placed = db, index, ks.batch, ks.batch
	ks.replaced = append(ks.replaced, index)
}

// MemoryBytes estimates the memory that the data holds, as of the last Settle.
// Stream entries do not count, since they leave memory by themselves.
func (ks *Keyspace) MemoryBytes() (bytes int64) {
	for _, db := range ks.dbs {
		bytes += db.bytes
	}
	return bytes
}

// Unsettled reports whether Settle has work to do.
func (ks *Keyspace) Unsettled() bool { return len(ks.touched)+len(ks.replaced) > 0 }

// OnlyGroup returns, during Settle, the group that every change was confined to, or nil.
func (ks *Keyspace) OnlyGroup() *stream.Group { return ks.onlyGroup }

// Settle brings timers and memory figures up to date, and reports what has
// changed since the last call. A key is modified if its contents changed, and
// not only the state of its consumer groups. The callbacks must change nothing.
func (ks *Keyspace) Settle(onKey func(k *Key, modified bool), onDB func(index int)) {
	for _, k := range ks.touched {
		if k.Exists() {
			k.account(k.MemoryBytes())
			k.db.timers.advance(k, k.dueMs())
		}
		onKey(k, k.modified)
		k.touched, k.modified = false, false
	}
	for _, index := range ks.replaced {
		onDB(index)
	}
	clear(ks.touched)
	ks.touched, ks.replaced, ks.onlyGroup = ks.touched[:0], ks.replaced[:0], nil
}

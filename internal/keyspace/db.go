package keyspace

import (
	"errors"
	"iter"

	"github.com/weir/weir/internal/collection"
)

// ErrWrongType is the answer to a command for one type on a key of another.
var ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")

// DB is one numbered database.
type DB struct {
	ks    *Keyspace
	index int
	keys  collection.Index[*Key]

	// slots is dense: a removal moves the last key into the gap. Keys only move
	// down, so a walk from the top misses none that stays.
	slots []*Key

	timers   timers
	expiring int
	bytes    int64

	version uint64 // the last batch that added or removed a key
	placed  uint64 // the batch that gave the database its number
	dropped bool

	metLarge bool

	snapshotIndex int
}

func (ks *Keyspace) newDB(index int) *DB { return &DB{ks: ks, index: index} }

// Index returns the database's number.
func (db *DB) Index() int { return db.index }

// Len returns the number of keys.
func (db *DB) Len() int {
	db.ks.depend(db.version)
	return len(db.slots)
}

// Expiring returns the number of keys that have an expiry.
func (db *DB) Expiring() int { return db.expiring }

func (ks *Keyspace) depend(batch uint64) { ks.DependsOn = max(ks.DependsOn, batch) }

// Lookup returns a key, or nil. It removes a key that has expired.
func (db *DB) Lookup(name []byte) *Key {
	k := db.ks.selected
	if k == nil || k.db != db || k.Name != string(name) || k.value == nil {
		k = db.keys.Get(name)
	}
	if k == nil || k.expire() {
		db.ks.depend(db.version)
		return nil
	}
	db.ks.depend(max(k.version, db.placed))
	return k
}

// lookupAs returns a key whose value must be a V. A missing key is no error.
func lookupAs[V Value](db *DB, name []byte) (k *Key, value V, err error) {
	if k = db.Lookup(name); k == nil {
		return nil, value, nil
	}
	value, ok := k.value.(V)
	if !ok {
		return nil, value, ErrWrongType
	}
	return k, value, nil
}

// Create gives a name an empty value of a type, and no expiry. It replaces
// whatever had that name.
func (db *DB) Create(name []byte, t Type) *Key {
	k := db.keys.Get(name)
	existed := k != nil
	if !existed {
		k = db.insert(string(name))
	}
	k.record(opCreate).Uint(uint64(t))
	k.value, k.modified = t.newValue(), true
	k.setExpiry(0)
	if !existed {
		k.created()
	}
	return k
}

func (db *DB) insert(name string) *Key {
	k := &Key{Name: name, db: db, slot: uint32(len(db.slots)), epoch: db.ks.epoch}
	db.keys.Put(name, k)
	db.slots, db.version = append(db.slots, k), db.ks.batch
	return k
}

func (db *DB) remove(k *Key) {
	last := len(db.slots) - 1
	moved := db.slots[last]
	db.slots[k.slot], moved.slot = moved, k.slot
	db.slots[last], db.slots, db.version = nil, db.slots[:last], db.ks.batch
	db.keys.Delete(k.Name)
	db.timers.remove(k)
	k.setExpiry(0)
	k.account(0)
	k.value, k.modified = nil, true
}

// Scan returns an iterator over about count keys, and the cursor to go on
// from. Cursor zero both starts and ends a scan, which sees every key that is
// there throughout. The database must not change during the iteration.
func (db *DB) Scan(cursor uint64, count int) (keys iter.Seq[*Key], next uint64) {
	top := db.Len()
	if cursor != 0 {
		top = int(min(cursor, uint64(top)))
	}
	bottom := max(top-count, 0)
	return func(yield func(*Key) bool) {
		for _, k := range db.slots[bottom:top] {
			if db.ks.depend(k.version); !k.expired() && !yield(k) {
				return
			}
		}
	}, uint64(bottom)
}

// Random returns a key chosen by pick, which returns a number below n, or nil
// if there is none.
func (db *DB) Random(pick func(n int) int) *Key {
	for db.Len() > 0 {
		if k := db.slots[pick(len(db.slots))]; !k.expire() {
			return k
		}
	}
	return nil
}

// Has reports whether a name is in use, without expiring it.
func (db *DB) Has(name string) bool { return db.keys.GetString(name) != nil }

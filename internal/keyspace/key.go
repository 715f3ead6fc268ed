package keyspace

import "github.com/weir/weir/internal/codec"

// keyBytes is about what a key costs besides its name and value.
const keyBytes = 144

// Key is a name with its value. It is not to be kept between commands.
type Key struct {
	Name string

	db         *DB
	value      Value // nil once the key is deleted
	expireAtMs int64
	version    uint64 // the last batch that changed it
	bytes      int64  // its share of db.bytes

	wakeAtMs int64
	restAtMs int64
	timer    uint32 // its place in db.timers plus one, or zero
	slot     uint32
	epoch    uint32 // of the last snapshot that has it, or that it is too new for

	touched, modified bool
}

// DB returns the key's database.
func (k *Key) DB() *DB { return k.db }

// Exists reports whether the key has been neither deleted nor flushed.
func (k *Key) Exists() bool { return k.value != nil && !k.db.dropped }

// Type returns the type of the key's value.
func (k *Key) Type() Type { return k.value.Type() }

// MemoryBytes estimates the memory that the key holds.
func (k *Key) MemoryBytes() int64 { return keyBytes + int64(len(k.Name)) + k.value.MemoryBytes() }

// ExpireAtMs returns when the key expires, or zero if it does not.
func (k *Key) ExpireAtMs() int64 { return k.expireAtMs }

// SetExpiry sets when the key expires. Zero means never.
func (k *Key) SetExpiry(atMs int64) {
	k.record(opExpiry).Int(atMs)
	k.setExpiry(atMs)
	k.modified = true
}

func (k *Key) setExpiry(atMs int64) {
	if k.expireAtMs != 0 {
		k.db.expiring--
	}
	if k.expireAtMs = atMs; atMs != 0 {
		k.db.expiring++
	}
}

func (k *Key) expired() bool { return k.expireAtMs != 0 && k.expireAtMs < k.db.ks.NowMs }

// expire deletes the key if its time is up.
func (k *Key) expire() bool {
	if !k.expired() {
		return false
	}
	k.Delete()
	if notify := k.db.ks.OnExpire; notify != nil {
		notify(k)
	}
	return true
}

func (k *Key) created() {
	if notify := k.db.ks.OnCreate; notify != nil {
		notify(k)
	}
}

// Delete removes the key.
func (k *Key) Delete() {
	k.record(opDelete)
	k.db.remove(k)
}

// Move gives the key's value and expiry to another name, replacing whatever
// had it, and returns the new key.
func (k *Key) Move(to *DB, name []byte) *Key {
	k.record(opMove).Len(to.index).Bytes(name)
	value, expireAtMs := k.value, k.expireAtMs
	k.db.remove(k)
	target := to.keys.Get(name)
	existed := target != nil
	if !existed {
		target = to.insert(string(name))
	}
	target.prepare()
	target.value, target.modified = value, true
	target.setExpiry(expireAtMs)
	if !existed {
		target.created()
	}
	return target
}

// change opens an effect on the key's contents. The caller writes what the
// value's replay method reads, and then makes the change.
func (k *Key) change() *codec.Writer {
	k.modified = true
	return k.record(opChange)
}

// record opens an effect on the key. It must come before the change itself.
func (k *Key) record(op uint64) *codec.Writer {
	ks := k.db.ks
	k.prepare()
	if ks.selected != k {
		ks.selected = k
		writeSelect(&ks.log, k.db.index, k.Name)
	}
	return ks.log.Uint(op)
}

// prepare is called before a key changes.
func (k *Key) prepare() {
	ks := k.db.ks
	if k.epoch != ks.epoch {
		ks.freeze(k)
	}
	k.version, ks.DependsOn = ks.batch, ks.batch
	k.touch()
}

func (k *Key) touch() {
	ks := k.db.ks
	if ks.onlyGroup = nil; !k.touched {
		k.touched, ks.touched = true, append(ks.touched, k)
	}
}

func (k *Key) account(bytes int64) {
	k.db.bytes += bytes - k.bytes
	k.bytes = bytes
}

package keyspace

import (
	"fmt"

	"github.com/weir/weir/internal/codec"
)

// A batch is a sequence of effects, each one of these and its fields. The
// numbers are part of the on-disk format.
const (
	opSelect     = iota + 1 // database, name: the key of the effects that follow
	opCreate                // type
	opChange                // whatever the value's type writes
	opDelete                //
	opExpiry                // time
	opMove                  // database, name
	opFlush                 // database
	opSwap                  // database, database
	opSetCapture            // database, pattern, key, on
	opCopy                  // database, name: the source
)

// maxDatabases bounds the numbers that Replay believes.
const maxDatabases = 1 << 16

func writeSelect(w *codec.Writer, db int, name string) { w.Uint(opSelect).Len(db).String(name) }

// recordGlobal opens an effect that belongs to no key.
func (ks *Keyspace) recordGlobal(op uint64) *codec.Writer {
	ks.selected, ks.DependsOn = nil, ks.batch
	return ks.log.Uint(op)
}

// Replay applies a batch of effects, or one frame of a checkpoint. The open
// batch must be empty. After an error the keyspace is not to be used.
func (ks *Keyspace) Replay(batch []byte) (err error) {
	defer func() {
		// Checksums keep damage out, so an effect that does not fit the state
		// is a fault in Weir. It is reported like damage, with its place.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("an effect does not fit the state: %v", fault)
		}
	}()
	p := replayer{ks: ks, Reader: codec.Reader{Buf: batch}}
	for p.More() {
		p.next()
		ks.log.Buf, ks.selected = ks.log.Buf[:0], p.key
	}
	ks.selected = nil
	ks.Settle(func(*Key, bool) {}, func(int) {})
	return p.Err
}

type replayer struct {
	codec.Reader
	ks   *Keyspace
	db   *DB
	name []byte
	key  *Key
}

func (p *replayer) next() {
	switch p.Uint() {
	case opSelect:
		p.db, p.name = p.ks.DB(p.index()), p.Bytes()
		p.key = p.db.keys.Get(p.name)
	case opCreate:
		p.key = p.db.Create(p.name, Type(p.Uint()))
	case opChange:
		p.key.value.replay(p.key, &p.Reader)
	case opDelete:
		p.key.Delete()
	case opExpiry:
		p.key.SetExpiry(p.Int())
	case opMove:
		p.key.Move(p.ks.DB(p.index()), p.Bytes())
	case opCopy:
		p.key.cloneFrom(p.ks.DB(p.index()).keys.Get(p.Bytes()))
	case opFlush:
		p.ks.Flush(p.index())
	case opSwap:
		p.ks.Swap(p.index(), p.index())
	case opSetCapture:
		p.ks.SetCapture(Capture{p.index(), p.Text(), p.Text()}, p.Bool())
	default:
		p.Fail()
	}
}

func (p *replayer) index() int {
	index := p.Uint()
	if index >= maxDatabases {
		p.Fail()
		return 0
	}
	return int(index)
}

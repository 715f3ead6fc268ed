package keyspace

import (
	"iter"
	"runtime"

	"github.com/weir/weir/internal/collection"
)

// MaxWarm is how many names Warm takes at once.
const MaxWarm = collection.MaxWarm

// Large reports whether the keys are too many to stay in the processor's cache.
func (db *DB) Large() bool { return len(db.slots) > 4096 }

// members is a value that is searched by name: a hash, a set or a sorted set.
type members interface{ Warm(names [][]byte) }

// MetLarge reports whether a command has looked up a large one of those since
// WarmMembers last ran.
func (db *DB) MetLarge() bool { return db.metLarge }

// WarmMembers is Warm for the members that up to MaxWarm requests seem to name in
// one collection. A field follows its key, and a sorted set's member comes last.
func (db *DB) WarmMembers(key []byte, requests iter.Seq[[][]byte]) {
	db.metLarge = false
	k := db.keys.Get(key)
	if k == nil {
		return
	}
	m, ok := k.value.(members)
	if !ok {
		return
	}
	names, sorted := db.ks.warming[:0], k.Type() == TypeSortedSet
	for args := range requests {
		switch {
		case len(args) < 3 || string(args[1]) != k.Name:
		case sorted:
			names = append(names, args[len(args)-1])
		default:
			names = append(names, args[2])
		}
	}
	m.Warm(names)
	clear(names)
}

// Warmed iterates over names that are about to be looked up, and warms them as it goes.
func (db *DB) Warmed(names [][]byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for i, name := range names {
			if i%MaxWarm == 0 && len(names) > 2 && db.Large() {
				db.Warm(names[i:min(i+MaxWarm, len(names))])
			}
			if !yield(i, name) {
				return
			}
		}
	}
}

// Warm loads into the processor's cache what commands on these keys will read.
// Each loop follows one more pointer for all of them, so that the misses overlap.
// It changes nothing.
func (db *DB) Warm(names [][]byte) {
	var room [MaxWarm]*Key
	keys, sum := db.keys.Warm(names, room[:0]), 0
	for _, k := range keys {
		sum += len(k.Name) + int(k.epoch)
	}
	for depth := range 3 {
		for _, k := range keys {
			switch v := k.value.(type) {
			case streamValue:
				sum += v.Warm(depth)
			case hashValue:
				sum += v.Len()
			case *stringValue:
				if sum += len(v.data); depth == 1 && len(v.data) > 0 {
					sum += int(v.data[0]) + int(v.data[len(v.data)-1])
				}
			}
		}
	}
	runtime.KeepAlive(sum)
}

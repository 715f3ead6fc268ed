package lua

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// index finds a key among many entries, by open addressing.
type index struct {
	slots  []int32 // a position in entries, plus one
	recent int     // the entry that it last led to, since a key is often read and then written
}

func (x *index) add(key Value, count int) {
	mask := uint64(len(x.slots) - 1)
	slot := hash(key) & mask
	for x.slots[slot] != 0 {
		slot = (slot + 1) & mask
	}
	x.slots[slot] = int32(count)
}

// The seeds are random so that a script's input cannot choose keys that collide.
var hashSeed, wordSeeds = maphash.MakeSeed(), [2]uint64{rand.Uint64(), rand.Uint64()}

func hash(key Value) uint64 {
	if !key.is(KindString) {
		return mix(key.bits^uint64(uintptr(key.ptr)), 0)
	}
	// Two words that overlap hold all of a typical key.
	switch b := unsafe.Slice((*byte)(key.ptr), key.length()); {
	case len(b) < 4 || len(b) > 16:
		return maphash.Bytes(hashSeed, b)
	case len(b) < 8:
		return mix(uint64(binary.LittleEndian.Uint32(b))<<32|uint64(binary.LittleEndian.Uint32(b[len(b)-4:])), 0) + uint64(len(b))
	default:
		return mix(binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[len(b)-8:])) + uint64(len(b))
	}
}

func mix(a, b uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(a^wordSeeds[0], b^wordSeeds[1])
	return (high ^ low) * odd >> 32
}

package wal

import (
	"encoding/binary"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
)

// A log file is a header page followed by sectors. A disk writes a sector
// whole or not at all, and each carries its own checksum. So a torn write
// leaves valid sectors, some of them old, while damage leaves an invalid one:
// the two are never confused, even in the last batch.
//
//	0          4             12             16
//	checksum   batch index   unsynced lag   payload (496 bytes)
//
// The lag is the batch's index less that of the last batch known to be synced
// when it was written. A batch's payloads, joined, hold:
//
//	0           8      16     17                18
//	data size   term   kind   padding sectors   data
const (
	sectorBytes  = 512
	sectorPrefix = 16
	payloadBytes = sectorBytes - sectorPrefix
	batchPrefix  = 18
	firstOffset  = vfs.PageBytes
)

const (
	kindData    = 1
	kindLink    = 2 // its data names the file where the log goes on
	kindControl = 3
)

type sector []byte

var blankSector = string(make([]byte, sectorBytes))

func (s sector) blank() bool    { return string(s) == blankSector }
func (s sector) index() uint64  { return binary.LittleEndian.Uint64(s[4:]) }
func (s sector) synced() uint64 { return s.index() - uint64(binary.LittleEndian.Uint32(s[12:])) }

func (s sector) valid(offset int64) bool {
	return s.checksum(offset) == binary.LittleEndian.Uint32(s) && s.index() > 0
}

func (s sector) seal(offset int64, index, synced uint64) {
	binary.LittleEndian.PutUint64(s[4:], index)
	binary.LittleEndian.PutUint32(s[12:], uint32(index-synced))
	binary.LittleEndian.PutUint32(s, s.checksum(offset))
}

func (s sector) checksum(offset int64) uint32 {
	return format.Checksum(uint32(offset/sectorBytes), s[4:])
}

// spanBytes returns the room that a batch takes before padding.
func spanBytes(dataBytes int64) int64 {
	return (batchPrefix + dataBytes + payloadBytes - 1) / payloadBytes * sectorBytes
}

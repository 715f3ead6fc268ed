package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weir/weir/internal/storage/format"
	"github.com/weir/weir/internal/vfs"
	"github.com/weir/weir/internal/vfs/memfs"
)

const fileBytes = 6 * vfs.PageBytes

func sameBatch(a, b Batch) bool {
	return a.Index == b.Index && a.Term == b.Term && a.Control == b.Control && bytes.Equal(a.Data, b.Data)
}

func isPrefix(part, whole []Batch) bool {
	return len(part) <= len(whole) && slices.EqualFunc(part, whole[:len(part)], sameBatch)
}

func collect(into *[]Batch) func(Batch) error {
	return func(b Batch) error {
		b.Data = slices.Clone(b.Data)
		*into = append(*into, b)
		return nil
	}
}

// read is what Open would replay.
func read(dir vfs.FS, from Position) (batches []Batch, err error) {
	r, err := NewReader(dir, from)
	if err == nil {
		err = r.Each(collect(&batches))
	}
	if err == nil {
		_, err = r.VerifyEnd()
	}
	return batches, err
}

// model is a log, and the batches that it should hold.
type model struct {
	testing.TB
	dir     *memfs.FS
	log     *Log
	from    Position
	batches []Batch
	safe    int // how many must outlast a power cut
	terms   uint64
}

func newModel(t testing.TB) *model {
	m := &model{TB: t, dir: memfs.New(), from: Start}
	m.must(Create(m.dir, Start, fileBytes))
	m.open()
	return m
}

func (m *model) must(err error) {
	if m.Helper(); err != nil {
		m.Fatal(err)
	}
}

func (m *model) open() {
	var found []Batch
	var err error
	m.log, err = Open(m.dir, m.from, fileBytes, collect(&found))
	m.must(err)
	m.expect(found)
	m.batches, m.safe = found, len(found)
}

func (m *model) expect(found []Batch) {
	if m.Helper(); len(found) < m.safe || !isPrefix(found, m.batches) {
		m.Fatalf("found %d batches, which are not the first %d or more of the %d written", len(found), m.safe, len(m.batches))
	}
}

func (m *model) append(size int, durable bool) {
	m.terms++
	b := Batch{m.log.End(), m.terms, m.terms%5 == 0, bytes.Repeat([]byte{byte(m.terms)}, size)}
	m.batches = append(m.batches, b)
	if m.must(m.log.Append(b, durable)); durable {
		m.safe = len(m.batches)
	}
}

func (m *model) cut(keep int) {
	m.safe = min(m.safe, keep)
	m.must(m.log.Cut(m.batches[keep].Position))
	m.batches, m.safe = m.batches[:keep], keep
}

func (m *model) release(n int) {
	m.must(m.log.Sync())
	m.from, m.batches = m.batches[n].Position, m.batches[n:]
	m.safe = len(m.batches)
	m.must(m.log.Release(m.from, 3*fileBytes))
}

func TestBatchesOfEverySizeComeBack(t *testing.T) {
	m := newModel(t)
	for i, size := range []int{0, 1, 477, 478, 479, 974, 975, 8*payloadBytes - batchPrefix, fileBytes, bufferBytes + 1} {
		m.append(size, i%2 == 0)
		m.append(size, true)
	}
	scanned, err := Scan(m.dir, 0)
	m.must(err)
	m.expect(scanned)
	m.open()
}

func TestAppendCutAndReleaseUnderPowerCuts(t *testing.T) {
	seeds := uint64(30)
	if testing.Short() {
		seeds = 6
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m, random := newModel(t), rand.New(rand.NewPCG(seed, 0))
			cutPower := func(memfs.Op, string) error {
				found, err := read(m.dir.CutPower(random), m.from)
				m.must(err)
				m.expect(found)
				return nil
			}
			for range 60 {
				m.dir.Before = cutPower
				switch op, n := random.IntN(14), len(m.batches); {
				case op < 2 && n > 0:
					m.cut(random.IntN(n))
				case op == 2 && n > 0:
					m.release(random.IntN(n))
				case op == 3:
					m.dir = m.dir.CutPower(random)
					m.dir.Before = cutPower
					m.open()
				default:
					m.append(random.IntN(1<<random.IntN(15)), random.IntN(3) == 0)
				}
			}
		})
	}
}

func TestACutPassesALinkToAnEmptyFile(t *testing.T) {
	m := newModel(t)
	m.append(10, true)
	m.append(2000, true)
	m.append(fileBytes, true)
	m.open() // the last batch's position is now in the second file
	m.cut(2)
	m.cut(1)
	m.open()
}

func TestAFileMayHoldNothingButALink(t *testing.T) {
	m := newModel(t)
	m.must(m.log.roll(2 * fileBytes)) // for a large first batch, which a crash forestalls
	m.open()
	m.append(10, true)
	m.open()
}

func TestFreedFilesAreWrittenOver(t *testing.T) {
	m := newModel(t)
	for range 100 {
		m.append(5000, true)
		m.release(len(m.batches) - 1)
	}
	if numbers, _ := format.Log.Numbers(m.dir); slices.Max(numbers) > 3 || m.log.Bytes() != m.dir.UsedBytes() {
		t.Errorf("files %v of %d bytes, counted as %d", numbers, m.dir.UsedBytes(), m.log.Bytes())
	}
	m.open()
}

// Whatever is written over the log, it gives no batch that was not appended.
// Only a sector of zeros, which a torn write also leaves, can shorten it in silence.
func FuzzDamage(f *testing.F) {
	m := newModel(f)
	for i := range 9 {
		m.append(i*400, i%2 == 0)
	}
	original := m.dir.Files()
	f.Add(false, uint16(firstOffset+20), []byte{0xff})
	f.Add(true, uint16(firstOffset), make([]byte, sectorBytes))
	f.Add(true, uint16(9), []byte{1, 2})
	f.Fuzz(func(t *testing.T, second bool, offset uint16, junk []byte) {
		dir, number := memfs.Of(original), uint32(1)
		if second {
			number++
		}
		file, _ := dir.Open(format.Log.Name(number))
		_, _ = file.WriteAt(junk, int64(offset)%fileBytes)
		found, err := read(dir, Start)
		if _, named := errors.AsType[*format.Damage](err); err != nil && !named || !isPrefix(found, m.batches) {
			t.Fatalf("%d batches, and %v", len(found), err)
		}
		if err == nil && len(found) < len(m.batches) && !bytes.Contains(junk, make([]byte, 8)) {
			t.Fatalf("only %d batches, and no error", len(found))
		}
		scanned, _ := Scan(dir, 0)
		for _, b := range scanned {
			if !slices.ContainsFunc(m.batches, func(written Batch) bool { return sameBatch(b, written) }) {
				t.Fatalf("the scan made up batch %d", b.Index)
			}
		}
	})
}

// Sectors with good checksums may still say anything.
func FuzzSectors(f *testing.F) {
	f.Add([]byte{3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, kindData, 0, 1, 2, 3}, uint8(1))
	f.Add([]byte{4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, kindLink, 0, 1, 0, 0, 0}, uint8(1))
	f.Add(bytes.Repeat([]byte{0xff}, batchPrefix), uint8(40))
	f.Fuzz(func(t *testing.T, payload []byte, sectors uint8) {
		dir := memfs.New()
		if err := Create(dir, Start, fileBytes); err != nil {
			t.Fatal(err)
		}
		file, _ := dir.Open(format.Log.Name(1))
		s := make(sector, sectorBytes)
		copy(s[sectorPrefix:], payload)
		for offset := int64(firstOffset); offset < fileBytes && sectors > 0; offset, sectors = offset+sectorBytes, sectors-1 {
			s.seal(offset, 1, 0)
			_, _ = file.WriteAt(s, offset)
		}
		found, _ := read(dir, Start)
		if scanned, err := Scan(dir, 0); len(found) > 1 || len(scanned) > 1 || err != nil {
			t.Fatalf("one index gave %d and %d batches, and %v", len(found), len(scanned), err)
		}
	})
}

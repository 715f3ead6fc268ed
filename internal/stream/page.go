package stream

import (
	"iter"
	"math/bits"
	"runtime"
	"slices"
	"sort"

	"github.com/weir/weir/internal/codec"
)

// PageBytes is the size that a page does not outgrow, unless one entry does.
// With its frame, it fits the allocator's largest size class.
const PageBytes = 32<<10 - 256

// Location is where a block lies in a segment file.
type Location struct{ Segment, Offset, Size uint32 }

// Block describes a stretch of entries with consecutive ordinals.
type Block struct {
	Start       uint64 // the first entry's ordinal
	First, Last ID
	Count       uint32
	Bodies      uint32 // how many entries are more than placeholders
	Bytes       uint32 // the size before compression
	Location           // zero until the block is on disk
}

// Run returns the block's ordinals.
func (b *Block) Run() Run { return Run{b.Start, b.Start + uint64(b.Count)} }

// Page is a block with its entries in memory. Each is laid out as follows, in
// variable-length integers and length-prefixed strings:
//
//	size of the rest | ms - First.Ms | seq | pairs | size of names | names | values
//
// Names of size zero are those of the page's first entry. An entry with no
// pairs is a placeholder, which keeps the ordinals of its neighbours.
//
// Bytes once written never change, so a copy of the struct is a snapshot.
//
// An excerpt is a page with the shared names and only some entries of its block.
// It keeps the block's First, from which its IDs count, and its Last is the ID
// that follows it, if any does. Its memory is reused after the command.
type Page struct {
	Block
	data    []byte
	offsets []uint32 // of the entries read so far

	namesAt, namesEnd uint32 // of the first entry
	excerpt           bool
}

// Entry is one entry. It points into its page.
type Entry struct {
	ID            ID
	Pairs         int
	names, values []byte
}

// Fields iterates over the entry's names and values.
func (e Entry) Fields() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		names, values := e.names, e.values
		for range e.Pairs {
			var name, value []byte
			name, names = cutString(names)
			value, values = cutString(values)
			if !yield(name, value) {
				return
			}
		}
	}
}

// Flatten appends the entry's names and values, alternating.
func (e Entry) Flatten(into [][]byte) [][]byte {
	for name, value := range e.Fields() {
		into = append(into, name, value)
	}
	return into
}

// pack returns an entry that owns its bytes.
func pack(id ID, fields [][]byte) Entry {
	p := Page{Block: Block{First: id}}
	p.append(id, fields, 0)
	e, _ := p.decode(p.data)
	return e
}

// OpenPage checks the bytes of a block read from disk, and indexes them.
func OpenPage(b Block, data []byte) (*Page, error) {
	p := &Page{Block: b, data: data, offsets: make([]uint32, 0, min(int(b.Count), len(data)))}
	at := 0
	for at < len(data) {
		p.offsets = append(p.offsets, uint32(at))
		size, rest := cutUint(data[at:])
		if size == 0 || size > uint64(len(rest)) {
			return nil, codec.ErrMalformed
		}
		at = len(data) - len(rest) + int(size)
	}
	first := codec.Reader{Buf: data}
	_, ms, seq, _, names := first.Uint(), first.Uint(), first.Uint(), first.Uint(), first.Bytes()
	if first.Err != nil || len(data) != int(b.Bytes) || len(p.offsets) != int(b.Count) || ms != 0 || seq != b.First.Seq {
		return nil, codec.ErrMalformed
	}
	p.namesEnd = uint32(len(data) - len(first.Buf))
	p.namesAt = p.namesEnd - uint32(len(names))
	return p, nil
}

// Data returns the page's encoded entries.
func (p *Page) Data() []byte { return p.data }

// MemoryBytes returns the memory that the page holds.
func (p *Page) MemoryBytes() int64 { return int64(128 + cap(p.data) + 4*cap(p.offsets)) }

// append adds an entry, unless that would take a page that has entries past
// PageBytes. If the page must grow, it grows to at least expectBytes.
func (p *Page) append(id ID, fields [][]byte, expectBytes int) bool {
	return p.appendWithin(id, fields, expectBytes, PageBytes)
}

func (p *Page) appendWithin(id ID, fields [][]byte, expectBytes, maxBytes int) bool {
	namesBytes, valuesBytes := 0, 0
	for i := 1; i < len(fields); i += 2 {
		valuesBytes += stringBytes(fields[i])
	}
	if p.Count == 0 || !p.sharesNames(fields) {
		for i := 0; i < len(fields); i += 2 {
			namesBytes += stringBytes(fields[i])
		}
	}
	ms, pairs := id.Ms-p.First.Ms, uint64(len(fields)/2)
	size := uintBytes(ms) + uintBytes(id.Seq) + uintBytes(pairs) + uintBytes(uint64(namesBytes)) + namesBytes + valuesBytes
	total := len(p.data) + uintBytes(uint64(size)) + size
	if p.Count > 0 && total > maxBytes {
		return false
	}
	if total > cap(p.data) {
		p.data = append(slices.Grow([]byte(nil), max(total, min(max(cap(p.data)+cap(p.data)/2, expectBytes), PageBytes))), p.data...)
	}
	at, data := len(p.data), p.data[:total]
	for _, n := range [...]uint64{uint64(size), ms, id.Seq, pairs, uint64(namesBytes)} {
		at = putUint(data, at, n)
	}
	if p.Count == 0 {
		p.namesAt, p.namesEnd = uint32(at), uint32(at+namesBytes)
	}
	for i := 0; namesBytes > 0 && i < len(fields); i += 2 {
		at = putString(data, at, fields[i])
	}
	for i := 1; i < len(fields); i += 2 {
		at = putString(data, at, fields[i])
	}
	p.data, p.Last, p.Bytes = data, id, uint32(total)
	p.Count++
	if pairs > 0 {
		p.Bodies++
	}
	return true
}

func (p *Page) sharesNames(fields [][]byte) bool {
	names := p.sharedNames()
	for i := 0; i < len(fields); i += 2 {
		if len(names) == 0 {
			return false
		}
		var name []byte
		if name, names = cutString(names); string(name) != string(fields[i]) {
			return false
		}
	}
	return len(names) == 0
}

func (p *Page) sharedNames() []byte { return p.data[p.namesAt:p.namesEnd] }

// decode reads the entry that opens data. Shared names come back empty.
func (p *Page) decode(data []byte) (e Entry, rest []byte) {
	data, rest = cutString(data)
	e.ID.Ms, data = cutUint(data)
	e.ID.Ms += p.First.Ms
	e.ID.Seq, data = cutUint(data)
	pairs, data := cutUint(data)
	e.Pairs = int(pairs)
	e.names, e.values = cutString(data)
	return e, rest
}

// at returns the data from the i-th entry on.
func (p *Page) at(i int) []byte {
	if i >= len(p.offsets) {
		p.index()
	}
	return p.data[p.offsets[i]:]
}

// index extends offsets over new entries. Writers leave this to readers.
func (p *Page) index() {
	rest := p.data
	if n := len(p.offsets); n > 0 {
		_, rest = cutString(rest[p.offsets[n-1]:])
	}
	p.offsets = slices.Grow(p.offsets, int(p.Count)-len(p.offsets))
	for ; len(rest) > 0; _, rest = cutString(rest) {
		p.offsets = append(p.offsets, uint32(len(p.data)-len(rest)))
	}
}

func (p *Page) id(i int) ID {
	_, data := cutUint(p.at(i))
	ms, data := cutUint(data)
	seq, _ := cutUint(data)
	return ID{p.First.Ms + ms, seq}
}

// ID returns the ID of the entry with the given ordinal.
func (p *Page) ID(ordinal uint64) ID { return p.id(int(ordinal - p.Start)) }

// Entry returns the entry with the given ordinal.
func (p *Page) Entry(ordinal uint64) Entry {
	e, _ := p.decode(p.at(int(ordinal - p.Start)))
	if len(e.names) == 0 {
		e.names = p.sharedNames()
	}
	return e
}

// seek returns the ordinal of the first entry at or after id. A binary search
// of a page that has left the processor's cache would wait for memory at every
// step. So each round first touches the few entries that it may compare.
func (p *Page) seek(id ID) uint64 {
	const fanBits = 4
	if len(p.offsets) < int(p.Count) {
		p.index()
	}
	offsets, low, touched := p.offsets, 0, byte(0)
	for shift := (bits.Len32(p.Count) - 1) / fanBits * fanBits; shift >= 0; shift -= fanBits {
		n := min((len(offsets)-low)>>shift, 1<<fanBits-1)
		for i := range n {
			touched += p.data[offsets[low+(i+1)<<shift-1]]
		}
		low += sort.Search(n, func(i int) bool { return !p.id(low + (i+1)<<shift - 1).Less(id) }) << shift
	}
	runtime.KeepAlive(touched)
	return p.Start + uint64(low)
}

// snapshot returns a copy for another goroutine.
func (p *Page) snapshot() *Page {
	return &Page{Block: p.Block, data: p.data, namesAt: p.namesAt, namesEnd: p.namesEnd}
}

// cutUint reads an integer that putUint wrote. It is small enough to inline.
func cutUint(b []byte) (n uint64, rest []byte) {
	for i, c := range b {
		if n |= uint64(c&0x7f) << (7 * uint(i) & 63); c < 0x80 {
			return n, b[i+1:]
		}
	}
	return 0, nil
}

func cutString(b []byte) (s, rest []byte) {
	n, b := cutUint(b)
	return b[:n], b[n:]
}

func putUint(b []byte, at int, n uint64) int {
	for ; n >= 0x80; n, at = n>>7, at+1 {
		b[at] = byte(n) | 0x80
	}
	b[at] = byte(n)
	return at + 1
}

func putString(b []byte, at int, s []byte) int {
	at = putUint(b, at, uint64(len(s)))
	return at + copy(b[at:], s)
}

func uintBytes(n uint64) int   { return (bits.Len64(n|1) + 6) / 7 }
func stringBytes(b []byte) int { return uintBytes(uint64(len(b))) + len(b) }

// Bytes returns the size of the entry's names and values.
func (e Entry) Bytes() int { return len(e.names) + len(e.values) }

package stream

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	// An outline cuts a block into slices of about this size.
	sliceBytes = 1 << 10

	// A read of more slices than this may as well have the whole block.
	maxExcerptSlices = 8
)

// Narrow reports whether a read of these ordinals, or of IDs alone if there are
// none, wants so little of the block that an outline would serve it.
func (b *Block) Narrow(need Run) bool {
	return b.Bytes > 2*sliceBytes && b.Bytes <= math.MaxUint16 && max(need.Len(), 1) < int(b.Count) &&
		need.Len()*int(b.Bytes) <= int(b.Count)*sliceBytes*maxExcerptSlices
}

// Outline is what is worth keeping of a block that is read a little at a time:
// its IDs, and where to find a few entries without the rest. That is about a
// twentieth of its size. Its checksums are taken from bytes that were verified.
type Outline struct {
	start uint64
	names string
	marks []mark // where each slice begins, and where the last ends

	// For each entry but a slice's first: the step in milliseconds, and then the
	// step in sequence or, in a new millisecond, the sequence.
	ids []byte
}

type mark struct {
	first                ID
	sum                  uint32 // of the block's bytes up to here
	index, offset, idsAt uint16
}

// Checksum continues a checksum over more bytes.
type Checksum func(sum uint32, more []byte) uint32

// Outline describes a whole page, for which some need is Narrow.
func (p *Page) Outline(checksum Checksum) *Outline {
	o := &Outline{start: p.Start, names: string(p.sharedNames()), marks: make([]mark, 1, len(p.data)/sliceBytes+2), ids: make([]byte, 0, 2*p.Count)}
	o.marks[0].first = p.First
	cut := func(index, offset int, first ID) {
		last := o.marks[len(o.marks)-1]
		o.marks = append(o.marks, mark{first, checksum(last.sum, p.data[last.offset:offset]), uint16(index), uint16(offset), uint16(len(o.ids))})
	}
	for i, prev := 1, p.First; i < int(p.Count); i++ {
		id, offset := p.id(i), len(p.data)-len(p.at(i))
		if id.Ms != prev.Ms {
			prev.Seq = 0
		}
		if offset-int(o.marks[len(o.marks)-1].offset) >= sliceBytes {
			cut(i, offset, id)
		} else {
			o.ids = binary.AppendUvarint(binary.AppendUvarint(o.ids, id.Ms-prev.Ms), id.Seq-prev.Seq)
		}
		prev = id
	}
	cut(int(p.Count), len(p.data), ID{})
	return o
}

// MemoryBytes returns the memory that the outline holds.
func (o *Outline) MemoryBytes() int64 {
	return int64(128 + len(o.names) + 32*cap(o.marks) + cap(o.ids))
}

// slice returns the index of the last slice that begins at or before a place. It
// walks the marks, since their memory is cold and then loads all at once; a
// binary search would wait at each step.
func (o *Outline) slice(after func(*mark) bool) (i int) {
	for i < len(o.marks)-2 && !after(&o.marks[i+1]) {
		i++
	}
	return i
}

func (o *Outline) sliceAt(ordinal uint64) int {
	return o.slice(func(m *mark) bool { return o.start+uint64(m.index) > ordinal })
}

// walk returns the first entry of a slice at which stop is true, or else the
// ordinal after the slice.
func (o *Outline) walk(slice int, stop func(ordinal uint64, id ID) bool) (uint64, ID) {
	from, to := &o.marks[slice], &o.marks[slice+1]
	ordinal, id, steps := o.start+uint64(from.index), from.first, o.ids[from.idsAt:to.idsAt]
	for ; ordinal < o.start+uint64(to.index) && !stop(ordinal, id); ordinal++ {
		var step ID
		step.Ms, steps = cutUint(steps)
		if step.Seq, steps = cutUint(steps); step.Ms > 0 {
			id.Seq = 0
		}
		id = ID{id.Ms + step.Ms, id.Seq + step.Seq}
	}
	return ordinal, id
}

// seek returns the ordinal of the first entry at or after id.
func (o *Outline) seek(id ID) uint64 {
	ordinal, _ := o.walk(o.slice(func(m *mark) bool { return id.Less(m.first) }), func(_ uint64, at ID) bool { return !at.Less(id) })
	return ordinal
}

// ID returns the ID of the entry with the given ordinal.
func (o *Outline) ID(ordinal uint64) ID {
	_, id := o.walk(o.sliceAt(ordinal), func(at uint64, _ ID) bool { return at == ordinal })
	return id
}

// Excerpt returns a page with just the slices that hold a run, in the memory of
// spare if that has room. Read fills a buffer from an offset in the block's bytes.
// If it fails, or they are not the bytes that were outlined, the result is nil.
func (o *Outline) Excerpt(need Run, spare []byte, checksum Checksum, read func(into []byte, offset int) bool) *Page {
	from, to := &o.marks[o.sliceAt(need.From)], &o.marks[o.sliceAt(need.To-1)+1]
	size := len(o.names) + int(to.offset-from.offset)
	data := slices.Grow(spare[:0], size)[:size]
	entries := data[copy(data, o.names):]
	if !read(entries, int(from.offset)) || checksum(from.sum, entries) != to.sum {
		return nil
	}
	p := &Page{data: data, namesEnd: uint32(len(o.names))}
	p.Block = Block{Start: o.start + uint64(from.index), First: o.marks[0].first, Count: uint32(to.index - from.index), Bytes: uint32(size)}
	p.offsets = append(make([]uint32, 0, p.Count), p.namesEnd)
	return p
}

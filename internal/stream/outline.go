package stream

import (
	"math"
	"slices"
)

const (
	// An outline cuts a block into slices of about this size.
	sliceBytes = 1 << 10

	// A read of more slices than this may as well have the whole block.
	maxExcerptSlices = 8
)

// Need is the part of a block that a read is after: some ordinals or, if there
// are none, the place of an ID.
type Need struct {
	Run
	ID ID
}

// Narrow reports whether an excerpt is likely to meet the need.
func (n Need) Narrow(b *Block) bool {
	return b.Bytes > 2*sliceBytes && b.Bytes <= math.MaxUint16 && max(n.Len(), 1) < int(b.Count) &&
		n.Len()*int(b.Bytes) <= int(b.Count)*sliceBytes*maxExcerptSlices
}

// Meets reports whether the page, which may be an excerpt, has what is needed of its block.
func (p *Page) Meets(b *Block, n Need) bool {
	switch {
	case p.Count == b.Count:
		return true
	case n.Len() > 0:
		return n.within(p.Run()) == n.Run
	}
	return !n.ID.Less(p.id(0)) && !p.Last.Less(n.ID)
}

// Outline is enough of a block, in a fortieth of its size, to read a few entries
// without the rest. Its checksums are taken from bytes that have been verified.
type Outline struct {
	names string
	marks []mark // where each slice begins, and where the last ends
}

type mark struct {
	first         ID
	sum           uint32 // of the block's bytes up to here
	index, offset uint16
}

// Checksum continues a checksum over more bytes.
type Checksum func(sum uint32, more []byte) uint32

// Outline describes a whole page, for which some need is Narrow.
func (p *Page) Outline(checksum Checksum) *Outline {
	o := &Outline{names: string(p.sharedNames()), marks: make([]mark, 1, len(p.data)/sliceBytes+2)}
	last := mark{first: p.First}
	o.marks[0] = last
	for i := 1; i <= int(p.Count); i++ {
		next := mark{index: uint16(i), offset: uint16(len(p.data))}
		if i < int(p.Count) {
			if next.offset -= uint16(len(p.at(i))); next.offset-last.offset < sliceBytes {
				continue
			}
			next.first = p.id(i)
		}
		next.sum = checksum(last.sum, p.data[last.offset:next.offset])
		o.marks, last = append(o.marks, next), next
	}
	return o
}

// MemoryBytes returns the memory that the outline holds.
func (o *Outline) MemoryBytes() int64 { return int64(96 + len(o.names) + 24*cap(o.marks)) }

// Excerpt returns a page with just the slices that meet a need, in the memory of
// spare if that has room. Read fills a buffer from an offset in the block's bytes.
// If it fails, or they are not the bytes that were outlined, the result is nil.
func (o *Outline) Excerpt(b *Block, n Need, spare []byte, checksum Checksum, read func(into []byte, offset int) bool) *Page {
	from, to := o.span(b, n)
	size := len(o.names) + int(to.offset-from.offset)
	data := slices.Grow(spare[:0], size)[:size]
	entries := data[copy(data, o.names):]
	if !read(entries, int(from.offset)) || checksum(from.sum, entries) != to.sum {
		return nil
	}
	p := &Page{Block: *b, data: data, namesEnd: uint32(len(o.names))}
	p.Start, p.Count, p.Bytes = b.Start+uint64(from.index), uint32(to.index-from.index), uint32(len(data))
	p.offsets = append(make([]uint32, 0, p.Count), p.namesEnd)
	p.Last = p.id(int(p.Count) - 1)
	return p
}

// span returns the marks on either side of a need. It walks them, since their
// memory is cold and then loads all at once; a binary search would wait at each step.
func (o *Outline) span(b *Block, n Need) (from, to mark) {
	first, last := 0, 0
	for i := 1; i < len(o.marks)-1; i++ {
		m := &o.marks[i]
		ordinal := b.Start + uint64(m.index)
		switch {
		case n.Len() == 0 && !n.ID.Less(m.first), n.Len() > 0 && ordinal <= n.From:
			first, last = i, i
		case ordinal < n.To:
			last = i
		}
	}
	return o.marks[first], o.marks[last+1]
}

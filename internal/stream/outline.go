package stream

import (
	"encoding/binary"
	"math"
	"slices"
)

const (
	// An outline cuts a block into slices of about this size, or this many entries.
	sliceBytes   = 1 << 10
	sliceEntries = 64

	// A read of more slices than this may as well have the whole block.
	maxExcerptSlices = 8
)

// Need is what a read wants of a block: the entries of a run or, if that is
// empty, the place of an ID.
type Need struct {
	Run
	ID ID
}

// Narrow reports whether a need is so small a part of the block that an excerpt would serve it.
func (b *Block) Narrow(n Need) bool {
	return b.Bytes > 2*sliceBytes && b.Bytes <= math.MaxUint16 && max(n.Len(), 1) < int(b.Count) &&
		n.Len()*int(b.Bytes) <= int(b.Count)*sliceBytes*maxExcerptSlices
}

// Scattered reports whether a need is narrow and away from the block's ends,
// which is where a reader that goes in order first meets it.
func (b *Block) Scattered(n Need) bool {
	return b.Narrow(n) && (n.Len() == 0 || b.Start < n.From && n.To < b.Run().To)
}

// Covers reports whether the page serves a need. A whole block serves any.
func (p *Page) Covers(n Need) bool {
	switch {
	case !p.excerpt:
		return true
	case n.Len() > 0:
		return p.Start <= n.From && n.To <= p.Run().To
	}
	return !p.Last.Less(n.ID) && !n.ID.Less(p.id(0))
}

// Outline says where to find a few entries of a block without the rest, in
// about 1% of its size. Its checksums are taken from bytes that
// were verified. It is the shared names, as a string, and then for each slice:
//
//	checksum of the block so far (4) | bytes (2) | entries (1) | step to the next ID
//
// The step is two integers: milliseconds, and then the step in sequence or, in
// a new millisecond, the sequence. The last slice steps to the block's last ID.
type Outline []byte

const sliceHeadBytes = 7

// Checksum continues a checksum over more bytes.
type Checksum func(sum uint32, more []byte) uint32

// cut is a place between two slices.
type cut struct {
	ordinal uint64
	id      ID
	offset  int
	sum     uint32
}

// Outline describes a whole page, for which some need is Narrow.
func (p *Page) Outline(checksum Checksum) Outline {
	o := binary.AppendUvarint(make([]byte, 0, 512), uint64(len(p.sharedNames())))
	o = append(o, p.sharedNames()...)
	for from := (cut{ordinal: p.Start, id: p.First}); from.offset < len(p.data); {
		to := from
		for to.offset < min(len(p.data), from.offset+sliceBytes) && to.ordinal < from.ordinal+sliceEntries {
			_, rest := cutString(p.data[to.offset:])
			to.ordinal, to.offset = to.ordinal+1, len(p.data)-len(rest)
		}
		to.id, to.sum = p.ID(min(to.ordinal, p.Run().To-1)), checksum(from.sum, p.data[from.offset:to.offset])
		if to.id.Ms != from.id.Ms {
			from.id.Seq = 0
		}
		o = binary.LittleEndian.AppendUint32(o, to.sum)
		o = append(binary.LittleEndian.AppendUint16(o, uint16(to.offset-from.offset)), byte(to.ordinal-from.ordinal))
		o = binary.AppendUvarint(binary.AppendUvarint(o, to.id.Ms-from.id.Ms), to.id.Seq-from.id.Seq)
		from = to
	}
	return slices.Clone(o)
}

// span returns the ends of the slices that hold a need.
func span(b *Block, list []byte, n Need) (from, to cut) {
	to = cut{ordinal: b.Start, id: b.First}
	for len(list) > 0 {
		switch {
		case n.Len() == 0 && n.ID.Less(to.id), n.Len() > 0 && n.To <= to.ordinal:
			return from, to
		case n.Len() == 0, to.ordinal <= n.From:
			from = to
		}
		to.sum = binary.LittleEndian.Uint32(list)
		to.offset += int(binary.LittleEndian.Uint16(list[4:]))
		to.ordinal += uint64(list[6])
		var step ID
		step.Ms, list = cutUint(list[sliceHeadBytes:])
		if step.Seq, list = cutUint(list); step.Ms > 0 {
			to.id.Seq = 0
		}
		to.id = ID{to.id.Ms + step.Ms, to.id.Seq + step.Seq}
	}
	return from, to
}

// Excerpt makes p a page with just the slices of b that hold a need, reusing its
// memory. Read fills a buffer from an offset in the block's bytes. The result is
// false if that fails, or if they are not the bytes that were outlined.
func (o Outline) Excerpt(p *Page, b *Block, n Need, checksum Checksum, read func(into []byte, offset int) bool) bool {
	names, list := cutString(o)
	from, to := span(b, list, n)
	size := len(names) + to.offset - from.offset
	p.data = slices.Grow(p.data[:0], size)[:size]
	entries := p.data[copy(p.data, names):]
	if !read(entries, from.offset) || checksum(from.sum, entries) != to.sum {
		return false
	}
	p.Block = Block{Start: from.ordinal, First: b.First, Last: to.id, Count: uint32(to.ordinal - from.ordinal), Bytes: uint32(size)}
	p.excerpt, p.namesEnd = true, uint32(len(names))
	p.offsets = append(p.offsets[:0], p.namesEnd)
	return true
}

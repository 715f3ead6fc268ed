package stream

import (
	"cmp"
	"iter"
	"sort"
)

// Loader fetches blocks that are on disk.
type Loader interface {
	// Load returns the block's page, or an excerpt that covers the need. It may
	// fail only for now, having noted the block as wanted, so a read asks for
	// every block it needs even after an error.
	Load(b *Block, need Need) (*Page, error)
}

// Entries is the contents of a stream: blocks in order, and which of their
// entries are live. Every live entry is in a block.
type Entries struct {
	liveSet
	stored []Block // read them through block, unless packed is nil
	packed *packedIndex
	fresh  []*Page // the blocks after stored, not yet on disk
	recent int     // the block last searched for, which a read tends to ask for again
}

// BlockCount returns the number of blocks.
func (e *Entries) BlockCount() int { return len(e.stored) + len(e.fresh) }

func (e *Entries) block(i int) *Block {
	if i >= len(e.stored) {
		return &e.fresh[i-len(e.stored)].Block
	}
	if e.packed != nil {
		e.unpack(i)
	}
	return &e.stored[i]
}

func (e *Entries) page(l Loader, i int, need Need) (*Page, error) {
	if i < len(e.stored) {
		return l.Load(e.block(i), need)
	}
	return e.fresh[i-len(e.stored)], nil
}

// locate returns the index of the first block that ends after the ordinal.
func (e *Entries) locate(ordinal uint64) int {
	n := e.BlockCount()
	switch {
	case n == 0 || ordinal < e.block(0).Run().To:
		return 0
	case e.block(n-1).Start <= ordinal && ordinal < e.block(n-1).Run().To:
		return n - 1
	}
	if i := e.recent; i < n && e.block(i).Start <= ordinal && ordinal < e.block(i).Run().To {
		return i
	}
	e.recent = sort.Search(n, func(i int) bool { return ordinal < e.block(i).Run().To })
	return e.recent
}

// locateID returns the index of the last block that begins at or before id, or -1.
func (e *Entries) locateID(id ID) int {
	last := e.BlockCount() - 1
	if last < 0 || !id.Less(e.block(last).First) {
		return last
	}
	if i := e.recent; i < last && !id.Less(e.block(i).First) && id.Less(e.block(i+1).First) {
		return i
	}
	i := sort.Search(last, func(i int) bool { return id.Less(e.block(i).First) }) - 1
	e.recent = max(i, 0)
	return i
}

// OnDisk reports whether any entry from an ordinal on has left memory.
func (e *Entries) OnDisk(from uint64) bool {
	return len(e.stored) > 0 && from < e.block(len(e.stored)-1).Run().To
}

// Blocks iterates over the blocks that overlap r.
func (e *Entries) Blocks(r Run) iter.Seq[*Block] {
	return func(yield func(*Block) bool) {
		for i := e.locate(r.From); i < e.BlockCount() && e.block(i).Start < r.To && yield(e.block(i)); {
			i++
		}
	}
}

// Seek returns the ordinal that parts the entries before id from the rest.
func (e *Entries) Seek(l Loader, id ID) (uint64, error) {
	i := e.locateID(id)
	if i < 0 {
		return e.head, nil
	}
	switch b := e.block(i); {
	case b.Last.Less(id):
		return b.Run().To, nil
	case b.First == id:
		return b.Start, nil
	}
	p, err := e.page(l, i, Need{ID: id})
	if err != nil {
		return 0, err
	}
	return p.seek(id), nil
}

// SeekAfter returns the ordinal that parts the entries after id from the rest.
func (e *Entries) SeekAfter(l Loader, id ID) (uint64, error) {
	next, ok := id.Next()
	if !ok {
		return e.end, nil
	}
	return e.Seek(l, next)
}

// Between returns the ordinals of the entries from start to end, which is not before it.
func (e *Entries) Between(l Loader, start, end ID) (Run, error) {
	if start == end {
		ordinal, found, err := e.Find(l, start)
		if !found {
			return Run{}, err
		}
		return Run{ordinal, ordinal + 1}, nil
	}
	from, errFrom := e.Seek(l, start)
	to, errTo := e.SeekAfter(l, end)
	return Run{from, to}, cmp.Or(errFrom, errTo)
}

// Find returns the ordinal of the live entry with this ID, if there is one.
func (e *Entries) Find(l Loader, id ID) (ordinal uint64, found bool, err error) {
	if ordinal, err = e.Seek(l, id); err != nil || !e.Has(ordinal) {
		return 0, false, err
	}
	at, err := e.IDAt(l, ordinal)
	return ordinal, at == id && err == nil, err
}

// IDAt returns the ID of a live entry.
func (e *Entries) IDAt(l Loader, ordinal uint64) (ID, error) {
	i := e.locate(ordinal)
	switch b := e.block(i); ordinal {
	case b.Start:
		return b.First, nil
	case b.Run().To - 1:
		return b.Last, nil
	}
	p, err := e.page(l, i, Need{Run: Run{ordinal, ordinal + 1}})
	if err != nil {
		return ID{}, err
	}
	return p.ID(ordinal), nil
}

// EntryAt returns a live entry.
func (e *Entries) EntryAt(l Loader, ordinal uint64) (Entry, error) {
	p, err := e.page(l, e.locate(ordinal), Need{Run: Run{ordinal, ordinal + 1}})
	if err != nil {
		return Entry{}, err
	}
	return p.Entry(ordinal), nil
}

// Visit passes the live entries of r to visit, a stretch of one page at a time.
func (e *Entries) Visit(l Loader, r Run, backward bool, visit func(*Page, Run)) (failure error) {
	var p *Page
	loaded := -1
	for run := range e.Runs(r, backward) {
		for run.Len() > 0 {
			i := e.locate(run.From)
			if backward {
				i = e.locate(run.To - 1)
			}
			if i != loaded {
				var err error
				p, err = e.page(l, i, Need{Run: r.within(e.block(i).Run())})
				loaded, failure = i, cmp.Or(failure, err)
			}
			part := run.within(e.block(i).Run())
			if failure == nil {
				visit(p, part)
			}
			if backward {
				run.To = part.From
			} else {
				run.From = part.To
			}
		}
	}
	return failure
}

// Fit returns as much of r, from its start or, if backward, from its end, as
// lies in blocks totalling maxBytes. That is always at least one block.
func (e *Entries) Fit(r Run, maxBytes int, backward bool) Run {
	first, _ := e.nextRun(r, backward)
	if first.Len() == 0 {
		return r
	}
	i, step := e.locate(first.From), 1
	if backward {
		i, step = e.locate(first.To-1), -1
	}
	for ; ; i += step {
		b := e.block(i)
		maxBytes -= int(b.Bytes)
		switch {
		case i+step < 0 || i+step == e.BlockCount() || e.block(i+step).Run().within(r).Len() == 0:
			return r
		case maxBytes > 0:
		case backward:
			return Run{b.Start, r.To}
		default:
			return Run{r.From, b.Run().To}
		}
	}
}

// liveShare scales one of a block's sizes by the share of its entries that
// are live.
func (e *Entries) liveShare(b *Block, size uint32) int64 {
	if b.Bodies == 0 {
		return 0
	}
	return int64(size) * int64(e.Count(b.Run())) / int64(b.Bodies)
}

// dropDeadEnds forgets the blocks before the head. Checkpoints drop dead
// blocks elsewhere.
func (e *Entries) dropDeadEnds() {
	n := e.locate(e.head)
	if n <= len(e.stored) {
		e.stored = e.stored[n:]
	} else {
		clear(e.fresh[:n-len(e.stored)])
		e.stored, e.fresh = nil, e.fresh[n-len(e.stored):]
	}
	if len(e.stored) == 0 {
		e.stored = nil
	}
}

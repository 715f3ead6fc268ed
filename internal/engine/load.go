package engine

import (
	"cmp"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/stream"
)

const (
	maxReads = 8

	// A command may have this much fetched for it. It reads any more in place.
	maxFetchedBytes = 2 * stream.MaxDeliveryBytes

	// A range in blocks of more than this is rendered as the client reads it,
	// a piece of about the lesser size at a time.
	maxRenderedBytes = 1 << 20
	pieceBytes       = 256 << 10

	// A value of this size is not worth copying into a reply.
	minSharedBytes = 128 << 10

	// A script gets its replies whole, so it cannot read a range beyond this.
	maxScriptRangeBytes = 256 << 20
)

// loader is a call's state as a stream.Loader.
type loader struct {
	recent       *stream.Page
	recentAt     stream.Location
	wanted       map[stream.Location]stream.Block
	wantedBytes  int
	excerptBytes int // how much of the engine's memory for them is in use

	// The call can be run again while the open batch is still of this size.
	committedBytes int
}

// Load implements stream.Loader. If the block is not in memory it returns an
// error that has the command run again once it is, so that the disk holds up
// nobody else. A command that is atomic, or has had effects, cannot be run
// again; it reads in place.
func (c *Call) Load(b *stream.Block, need stream.Need) (*stream.Page, error) {
	if c.recentAt == b.Location && c.recent.Meets(b, need) {
		return c.recent, nil
	}
	e := c.engine
	p, fetched := c.request.pages[b.Location]
	if p == nil {
		p = c.inMemory(b, need)
	}
	if p == nil {
		if c.canFetch(b) {
			return nil, errCold
		}
		var err error
		if p, err = e.store.ReadBlock(b); err != nil {
			return nil, e.noteDamage(err)
		}
		e.stats.BlockReads++
		e.cache.Put(b.Location, p, e.config.CacheBytes)
		fetched = true
	}
	if fetched && need.Narrow(b) && !e.outlines.Has(b.Location) {
		if o := storage.Outline(p); o != nil {
			e.outlines.Put(b.Location, o, e.config.CacheBytes)
		}
	}
	c.recent, c.recentAt = p, b.Location
	return p, nil
}

// inMemory looks in the engine's cache and then, for a few entries of a block
// that has been read for a few before, in the operating system's.
func (c *Call) inMemory(b *stream.Block, need stream.Need) *stream.Page {
	e := c.engine
	p := e.cache.Get(b.Location, e.config.CacheBytes)
	if p != nil || !need.Narrow(b) {
		return p
	}
	o := e.outlines.Get(b.Location, e.config.CacheBytes)
	if o == nil {
		return nil
	}
	if p = e.store.ReadExcerpt(b, o, need, e.excerpts[c.excerptBytes:]); p != nil {
		c.excerptBytes = min(c.excerptBytes+int(p.Bytes), len(e.excerpts))
	}
	return p
}

// canFetch notes a block as wanted, if the call can wait for it.
func (c *Call) canFetch(b *stream.Block) bool {
	if c.Atomic() || c.context == fromClient && c.engine.keys.BatchBytes() != c.committedBytes {
		return false
	}
	if _, noted := c.wanted[b.Location]; noted {
		return true
	}
	if c.wanted == nil {
		c.wanted = map[stream.Location]stream.Block{}
		for _, p := range c.request.pages {
			c.wantedBytes += int(p.Bytes)
		}
	}
	if c.wantedBytes > maxFetchedBytes {
		return false
	}
	c.wanted[b.Location] = *b
	c.wantedBytes += int(b.Bytes)
	return true
}

// flight is a read from disk that is under way.
type flight struct {
	waiting []func([]*stream.Page, error)
}

// fetch reads blocks in the background, adds them to *into, and calls then. If
// one of them is already being read, it waits for that read instead; the
// command then asks again for whatever it still lacks.
func (e *Engine) fetch(wanted map[stream.Location]stream.Block, into *map[stream.Location]*stream.Page, then func(error)) {
	blocks := slices.SortedFunc(maps.Values(wanted), func(a, b stream.Block) int { return cmp.Compare(a.Start, b.Start) })
	var f *flight
	for i := 0; i < len(blocks) && f == nil; i++ {
		f = e.flights[blocks[i].Location]
	}
	shared := f != nil
	if !shared {
		f = e.startFlight(blocks)
	}
	f.waiting = append(f.waiting, func(pages []*stream.Page, err error) {
		if *into == nil {
			*into = map[stream.Location]*stream.Page{}
		}
		for _, p := range pages {
			if _, ok := wanted[p.Location]; ok {
				(*into)[p.Location] = p
			}
		}
		if shared {
			err = nil // the damage may be in a block that this command has no use for
		}
		then(err)
	})
}

func (e *Engine) startFlight(blocks []stream.Block) *flight {
	f := &flight{}
	for i := range blocks {
		e.flights[blocks[i].Location] = f
	}
	unpin := e.store.Pin(func(yield func(uint32) bool) {
		for i := 0; i < len(blocks) && yield(blocks[i].Segment); i++ {
		}
	})
	e.background(func() func() {
		pages, err := e.readBlocks(blocks)
		unpin()
		return func() {
			for i := range blocks {
				delete(e.flights, blocks[i].Location)
			}
			for _, p := range pages {
				e.cache.Put(p.Location, p, e.config.CacheBytes)
			}
			if e.stats.BlockReads += int64(len(pages)); err != nil {
				err = e.noteDamage(err)
			}
			for _, then := range f.waiting {
				then(pages, err)
			}
		}
	})
	return f
}

// readBlocks needs no lock. It returns the pages before the first that fails.
func (e *Engine) readBlocks(blocks []stream.Block) ([]*stream.Page, error) {
	e.reads <- struct{}{}
	defer func() { <-e.reads }()
	return e.store.ReadBlocks(blocks)
}

// ReadAhead tells the engine that a reader has just taken a run and will go on
// from its end. The blocks that it needs next are then read before it asks,
// further ahead the more it takes at a time.
func (c *Call) ReadAhead(s *stream.Stream, taken stream.Run) {
	const reads, maxWindowBytes, maxAhead = 32, 1 << 20, 2
	e := c.engine
	if taken.Len() == 0 || e.aheadFlights >= maxAhead || !s.OnDisk(taken.To) {
		return
	}
	// A replay at full speed would take the disk and the processors from live
	// traffic. A group's backlog is live traffic.
	const busyMs = 20
	if c.Command.Is(ReadOnly) && e.keys.NowMs-e.lastWriteMs < busyMs {
		return
	}
	maxBytes := int(min(maxWindowBytes, e.config.CacheBytes/16))
	near := s.Fit(stream.Run{From: taken.To, To: taken.To + uint64(reads*taken.Len())}, maxBytes, false)
	missing := func(b *stream.Block) bool {
		return b.Size > 0 && !e.cache.Has(b.Location) && e.flights[b.Location] == nil
	}
	for last := range s.Blocks(stream.Run{From: near.To - 1, To: near.To}) {
		if !missing(last) || maxBytes < stream.PageBytes {
			return
		}
	}
	var blocks []stream.Block
	for b := range s.Blocks(s.Fit(stream.Run{From: near.From, To: near.To + uint64(near.Len())}, 2*maxBytes, false)) {
		if missing(b) {
			blocks = append(blocks, *b)
		}
	}
	if len(blocks) > 0 {
		e.aheadFlights++
		f := e.startFlight(blocks)
		f.waiting = append(f.waiting, func([]*stream.Page, error) { e.aheadFlights-- })
	}
}

func (e *Engine) noteDamage(err error) error {
	if text := err.Error(); text != e.lastDamage {
		e.lastDamage = text
		e.logger.Error("a block cannot be read", "error", err)
	}
	return err
}

func segmentsOf(blocks iter.Seq[*stream.Block]) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		blocks(func(b *stream.Block) bool { return yield(b.Segment) })
	}
}

// Entries writes the live entries of a run, without an array header. A large
// run is left to the connection to render as the client reads, so it costs
// neither memory nor the engine's time.
func (c *Call) Entries(s *stream.Stream, run stream.Run, backward bool) error {
	switch {
	case run.Len() <= 1 || s.Fit(run, maxRenderedBytes, backward) == run:
	case c.context != fromScript:
		view := s.View()
		source := &rangeSource{view: view, store: c.engine.store, run: run, backward: backward}
		source.unpin = c.engine.store.Pin(segmentsOf(view.Blocks(run)))
		c.Client.out.insert(Part{Source: source})
		return nil
	case s.Fit(run, maxScriptRangeBytes, backward) != run:
		return Errorf("ERR a script cannot read more than %d bytes of entries at once: give a COUNT", maxScriptRangeBytes)
	}
	return s.Visit(c, run, backward, func(p *stream.Page, run stream.Run) {
		if p.Count == 1 && p.Bytes >= minSharedBytes && c.context != fromScript {
			c.largeEntry(p.Entry(run.From))
		} else {
			c.Buf = c.Scratch.Renderer.AppendRun(c.Buf, p, run, backward)
		}
	})
}

// largeEntry writes an entry whose large values go to the socket straight from their page.
func (c *Call) largeEntry(e stream.Entry) {
	c.Array(2)
	c.Buf = c.Scratch.Renderer.AppendID(c.Buf, e.ID)
	c.Array(2 * e.Pairs)
	for name, value := range e.Fields() {
		if c.Bulk(name); len(value) < minSharedBytes {
			c.Bulk(value)
			continue
		}
		c.Buf = resp.AppendHeader(c.Buf, '$', len(value))
		c.Client.out.insert(Part{Data: value[:len(value):len(value)]})
		c.Buf = append(c.Buf, "\r\n"...)
	}
}

// rangeSource renders a range of a stream as it was when the command ran. It
// goes around the cache, which a long scan would only flush.
type rangeSource struct {
	view     *stream.View
	store    *storage.Store
	run      stream.Run // what is left
	backward bool
	unpin    func()
	renderer stream.Renderer
}

func (r *rangeSource) Load(b *stream.Block, _ stream.Need) (*stream.Page, error) {
	return r.store.ReadBlock(b)
}

func (r *rangeSource) Close() { r.unpin() }

func (r *rangeSource) Next(buf []byte) ([]byte, error) {
	piece := r.view.Fit(r.run, pieceBytes, r.backward)
	err := r.view.Visit(r, piece, r.backward, func(p *stream.Page, run stream.Run) {
		buf = r.renderer.AppendRun(buf, p, run, r.backward)
	})
	switch {
	case err != nil:
		// The array's length has gone out, so the error takes an entry's place.
		return append(append(append(buf, "-ERR "...), err.Error()...), "\r\n"...), err
	case piece == r.run:
		return buf, io.EOF
	case r.backward:
		r.run.To = piece.From
	default:
		r.run.From = piece.To
	}
	return buf, nil
}

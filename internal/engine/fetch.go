package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/weir/weir/internal/stream"
)

const (
	// maxReads is how many reads from disk run at once.
	maxReads = 8

	// A replay at full speed would take the disk and the processors from live
	// traffic. So within busyMs of a write it gets no read-ahead, and it rests
	// before each read while it is this many times as fast as the writers.
	busyMs     = 20
	replayLead = 4
	replayRest = time.Millisecond
)

// besideWrites reports whether the call only reads, while others write. A
// group's backlog is live traffic, and is not read that way.
func (c *Call) besideWrites() bool {
	return c.Command.Is(ReadOnly) && c.engine.keys.NowMs-c.engine.lastWriteMs < busyMs
}

// rest returns how long to wait before fetching the blocks that the call wants.
// It is once for a command, which may have had one block already, to seek in.
func (c *Call) rest() time.Duration {
	e, client := c.engine, c.Client
	if c.wantedBytes <= 2*stream.PageBytes || len(c.request.pages) > 1 || !c.besideWrites() {
		return 0
	}
	written := e.writtenBytes - client.writtenAtFetch
	if client.writtenAtFetch = e.writtenBytes; written*replayLead > int64(c.wantedBytes) {
		return 0
	}
	e.stats.ReplayRests++
	return replayRest
}

// wanted is the blocks that a command is waiting for.
type wanted map[stream.Location]want

type want struct {
	block   stream.Block
	outline bool
}

// flight is a read from disk that is under way.
type flight struct {
	waiting []func([]*stream.Page, error)
}

// fetch reads blocks in the background, adds them to *into, and calls then. If
// one of them is already being read, it waits for that read instead; the
// command then asks again for whatever it still lacks.
func (e *Engine) fetch(wanted wanted, rest time.Duration, into *map[stream.Location]*stream.Page, then func(error)) {
	blocks := make([]stream.Block, 0, len(wanted))
	for _, w := range wanted {
		blocks = append(blocks, w.block)
	}
	slices.SortFunc(blocks, func(a, b stream.Block) int { return cmp.Compare(a.Start, b.Start) })
	var f *flight
	for i := 0; i < len(blocks) && f == nil; i++ {
		f = e.flights[blocks[i].Location]
	}
	shared := f != nil
	if !shared {
		f = e.startFlight(blocks, wanted, rest)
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

func (e *Engine) startFlight(blocks []stream.Block, wanted wanted, rest time.Duration) *flight {
	f := &flight{}
	for i := range blocks {
		e.flights[blocks[i].Location] = f
	}
	unpin := e.store.Pin(func(yield func(uint32) bool) {
		for i := 0; i < len(blocks) && yield(blocks[i].Segment); i++ {
		}
	})
	outline := e.outliner()
	e.background(func() func() {
		e.sleep(rest)
		pages, err := e.readBlocks(blocks)
		unpin()
		var outlines []func()
		for _, p := range pages {
			if wanted[p.Location].outline {
				outlines = append(outlines, outline(p))
			}
		}
		return func() {
			for _, keep := range outlines {
				keep()
			}
			for i := range blocks {
				delete(e.flights, blocks[i].Location)
			}
			for _, p := range pages {
				e.cache.Put(p.Location, p)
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
	if taken.Len() == 0 || e.aheadFlights >= maxAhead || !s.OnDisk(taken.To) || c.besideWrites() {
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
		f := e.startFlight(blocks, nil, 0)
		f.waiting = append(f.waiting, func([]*stream.Page, error) { e.aheadFlights-- })
	}
}

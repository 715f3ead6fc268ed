package gateway

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/backoff"
	"github.com/weir/weir/internal/follow"
)

const (
	// A pump holds a connection. The first few streams get one each; the rest
	// share, so that a stream for every user does not mean a connection for each.
	soloPumps       = 16
	maxTailsPerPump = 128
	// Breaking off a blocked read costs its connection. While streams keep
	// joining, a pump blocks only briefly instead.
	briefBlock = 20 * time.Millisecond
	// A write to a follower costs about this much, however few entries it holds.
	writeCost = 10 * time.Microsecond
	maxRest   = 20 * time.Millisecond
)

// pump runs one blocking XREAD after another for its tails, which share a
// cluster slot. It ends when it has none.
type pump struct {
	hub  *hub
	slot uint16

	// Guarded by hub.streamMu.
	tails     []*tail
	changes   int // since the current read began
	interrupt context.CancelFunc
}

// watch has a pump read from the tail's present head.
func (h *hub) watch(t *tail) {
	h.streamMu.Lock()
	defer h.streamMu.Unlock()
	if t.pump == nil {
		t.pump = h.pumpForLocked(t.key)
		t.pump.tails = append(t.pump.tails, t)
	}
	if t.pump.changes++; t.pump.interrupt != nil {
		t.pump.interrupt()
	}
}

func (h *hub) pumpForLocked(key string) *pump {
	var slot uint16
	solo := soloPumps
	if h.client.Mode() == valkey.ClientModeCluster {
		probe := h.client.B().Xlen().Key(key).Build()
		slot, solo = probe.Slot(), 1
	}
	if pumps := h.bySlot[slot]; len(pumps) >= solo {
		p := slices.MinFunc(pumps, func(a, b *pump) int { return cmp.Compare(len(a.tails), len(b.tails)) })
		if len(p.tails) < maxTailsPerPump {
			return p
		}
	}
	p := &pump{hub: h, slot: slot, changes: -1} // its first tail interrupts nothing
	h.bySlot[slot] = append(h.bySlot[slot], p)
	h.pumps.Go(p.run)
	return p
}

func (p *pump) run() {
	for failures := 0; ; {
		ctx, cancel := context.WithCancel(p.hub.ctx)
		tails, block := p.begin(cancel)
		if len(tails) == 0 {
			cancel()
			return
		}
		if err := p.read(ctx, tails, block); err == nil {
			failures = 0
		} else {
			select {
			case <-ctx.Done():
			case <-time.After(backoff.Reconnect(failures)):
				failures++
			}
		}
		cancel()
	}
}

// begin returns the tails for the next read, and how long it may block.
func (p *pump) begin(interrupt context.CancelFunc) ([]*tail, time.Duration) {
	h := p.hub
	h.streamMu.Lock()
	defer h.streamMu.Unlock()
	p.tails = slices.DeleteFunc(p.tails, (*tail).failed)
	if len(p.tails) == 0 || h.ctx.Err() != nil {
		h.bySlot[p.slot] = slices.DeleteFunc(h.bySlot[p.slot], func(q *pump) bool { return q == p })
		return nil, 0
	}
	block := h.timing.recheck
	if p.changes > 0 {
		block, interrupt = briefBlock, nil
	}
	p.changes, p.interrupt = 0, interrupt
	return slices.Clone(p.tails), block
}

func (p *pump) read(ctx context.Context, tails []*tail, block time.Duration) error {
	marks, from := make([]mark, len(tails)), make(map[string]follow.Position, len(tails))
	count := 0 // one COUNT serves all the streams, so it suits the one with the largest entries
	for i, t := range tails {
		marks[i] = t.mark()
		from[t.key] = marks[i].head
		if t.count > 0 && (count == 0 || t.count < count) {
			count = t.count
		}
	}
	count = cmp.Or(count, firstCount)
	batches, err := p.hub.reader.Wait(ctx, from, count, block)
	if err != nil && !hopeless(err) {
		return err
	}
	for i, t := range tails {
		b, ok := batches[t.key]
		switch {
		case ok:
			t.extend(marks[i], b)
		case err != nil || time.Since(t.checked) > 2*p.hub.timing.recheck:
			// A refusal does not say which key it is about, and beside a busy
			// stream a deleted one would never be looked at.
			if err := p.readAlone(ctx, t); err != nil {
				return err
			}
		}
	}
	time.Sleep(p.rest(tails, batches, count))
	return err
}

// rest returns how long the followers need for what they have just been given.
// Reading again any sooner would only cut the next entries into more writes,
// and take the processor from their producers.
func (p *pump) rest(tails []*tail, batches map[string]follow.Batch, count int) time.Duration {
	p.hub.streamMu.Lock()
	defer p.hub.streamMu.Unlock()
	writes := 0
	for _, t := range tails {
		switch n := len(batches[t.key].Entries); {
		case n == count:
			return 0 // more is waiting already
		case n > 0:
			writes += t.followers
		}
	}
	if rest := time.Duration(writes) * writeCost; rest > time.Millisecond { // timers are no finer
		return min(rest, maxRest)
	}
	return 0
}

func (p *pump) readAlone(ctx context.Context, t *tail) error {
	from := t.mark()
	b, err := p.hub.reader.Read(ctx, t.key, from.head, cmp.Or(t.count, firstCount))
	switch {
	case err == nil:
		t.extend(from, b)
	case hopeless(err):
		t.fail(err)
	default:
		return err
	}
	return nil
}

func hopeless(err error) bool { return follow.Refused(err) || errors.Is(err, valkey.ErrClosing) }

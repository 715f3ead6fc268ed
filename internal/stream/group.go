package stream

import (
	"iter"
	"slices"
	"strings"
)

// Group is a consumer group. An entry is unread (at or after the cursor),
// waiting (passed over for its key's sake, or redriven), pending (delivered
// and not acknowledged), or done.
type Group struct {
	Name string

	cursor   Cursor
	policy   Policy
	counters Counters
	pending  idMap[Pending]
	tickets  uint32

	consumers map[string]*Consumer
	owners    []*Consumer // indexed by Pending.owner less one; nil where free
	freeOwner []uint32

	// Pending entries by time. The keys are a time and a ticket.
	owned    *idMap[ID] // by delivery time; built when first needed
	released idMap[ID]  // by when they may be delivered again
	doomed   idMap[ID]  // released, and bound for the dead-letter stream

	lanes
	redriven  idMap[*Entry] // bodies given back from the dead-letter stream
	heldBytes int           // of those, and of consumers' names

	sweep *sweep
	standing
	share

	// Checks not worth making again before these times.
	buryAtMs, consumersAtMs int64
}

// Cursor is how far a group has read.
type Cursor struct {
	LastID      ID
	Next        uint64 // the ordinal that parts the entries after LastID from the rest
	EntriesRead int64  // negative if unknown
}

// Counters are totals over a group's life.
type Counters struct {
	Delivered, Acked, Redelivered, DeadLettered int64

	// Entries that an exact trim or a delete took from the group.
	TrimmedUnread, TrimmedPending int64
}

// Pending is an entry that was delivered and not acknowledged.
type Pending struct {
	Ordinal    uint64
	AtMs       int64 // when it was delivered or, if it is released, when that was
	Deliveries int64
	Lane       uint64
	owner      uint32
	ticket     uint32 // orders entries that have the same time
}

// Released reports whether the entry has no owner.
func (p Pending) Released() bool { return p.owner == 0 }

// Consumer is a member of a group.
type Consumer struct {
	Name     string
	SeenMs   int64 // a read that finds nothing moves this without logging it
	ActiveMs int64 // negative if it has never been given an entry

	owner   uint32
	pending idMap[struct{}]
}

// Len returns the number of entries that the consumer owns.
func (c *Consumer) Len() int { return c.pending.size }

// Cursor returns how far the group has read.
func (g *Group) Cursor() Cursor { return g.cursor }

// PendingLen returns the number of pending entries.
func (g *Group) PendingLen() int { return g.pending.size }

// ReleasedLen returns the number of pending entries with no owner.
func (g *Group) ReleasedLen() int { return g.released.size + g.doomed.size }

// PendingBounds returns the least and greatest pending IDs. There must be some.
func (g *Group) PendingBounds() (first, last ID) { return g.pending.first(), g.pending.last() }

// Pending looks up a pending entry.
func (g *Group) Pending(id ID) (Pending, bool) { return g.pending.get(id) }

// PendingFrom iterates over the pending entries at or after id: those of one
// consumer, or all if it is nil. The group must not change meanwhile.
func (g *Group) PendingFrom(id ID, c *Consumer) iter.Seq2[ID, Pending] {
	if c == nil {
		return g.pending.from(id)
	}
	return func(yield func(ID, Pending) bool) {
		for id := range c.pending.from(id) {
			if p, _ := g.pending.get(id); !yield(id, p) {
				return
			}
		}
	}
}

// Consumer returns the consumer of that name, or nil.
func (g *Group) Consumer(name []byte) *Consumer { return g.consumers[string(name)] }

// ConsumerLen returns the number of consumers.
func (g *Group) ConsumerLen() int { return len(g.consumers) }

// Consumers returns the group's consumers, by name.
func (g *Group) Consumers() []*Consumer {
	all := slices.DeleteFunc(slices.Clone(g.owners), func(c *Consumer) bool { return c == nil })
	slices.SortFunc(all, func(a, b *Consumer) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Owner returns the consumer that owns a pending entry, or nil.
func (g *Group) Owner(p Pending) *Consumer {
	if p.Released() {
		return nil
	}
	return g.owners[p.owner-1]
}

// Lag returns the number of entries that the group has yet to deliver.
func (s *Stream) Lag(g *Group) int { return s.Count(Run{g.cursor.Next, s.end}) + g.waiting.size }

// HasBody reports whether a pending entry can still be read.
func (s *Stream) HasBody(g *Group, id ID, ordinal uint64) bool {
	return s.Has(ordinal) || g.isRedriven(id)
}

// Body returns an entry for which HasBody is true.
func (s *Stream) Body(l Loader, g *Group, id ID, ordinal uint64) (Entry, error) {
	if e, ok := g.redriven.get(id); ok {
		return *e, nil
	}
	return s.EntryAt(l, ordinal)
}

// Holds reports whether an ID is pending or waiting.
func (g *Group) Holds(id ID) bool {
	_, pending := g.pending.get(id)
	_, waiting := g.waiting.get(id)
	return pending || waiting
}

// Needs reports whether the group has yet to read or acknowledge an ID.
func (g *Group) Needs(id ID) bool { return g.Holds(id) || g.cursor.LastID.Less(id) }

func (g *Group) isRedriven(id ID) bool {
	_, ok := g.redriven.get(id)
	return ok
}

// dropBody forgets a redriven body, if there is one.
func (g *Group) dropBody(id ID) {
	if e, found := g.redriven.remove(id); found {
		g.heldBytes -= e.Bytes()
	}
}

func (g *Group) addConsumer(name string) *Consumer {
	c := &Consumer{Name: name}
	if n := len(g.freeOwner) - 1; n >= 0 {
		c.owner, g.freeOwner = g.freeOwner[n], g.freeOwner[:n]
		g.owners[c.owner-1] = c
	} else {
		g.owners = append(g.owners, c)
		c.owner = uint32(len(g.owners))
	}
	if g.consumers == nil {
		g.consumers = map[string]*Consumer{}
	}
	g.consumers[name], g.heldBytes = c, g.heldBytes+len(name)
	return c
}

// put adds or replaces a pending entry. A ticket of zero takes the next one.
//
// Here and below the entry is worked on in place. Copying one whole, just after
// its fields were written, stalls the processor for as long as all the rest takes.
func (g *Group) put(id ID, p Pending) {
	if p.ticket == 0 {
		p.ticket = max(g.tickets+1, 1)
		g.tickets = p.ticket
	}
	g.tickets = max(g.tickets, p.ticket)
	slot, replaced := g.pending.slot(id)
	if replaced {
		g.unindex(id, slot)
	}
	slot.Ordinal, slot.AtMs, slot.Deliveries, slot.Lane, slot.owner, slot.ticket = p.Ordinal, p.AtMs, p.Deliveries, p.Lane, p.owner, p.ticket
	if index, key := g.timeIndex(id, slot); index != nil {
		index.set(key, id)
	}
	if p.owner != 0 {
		g.owners[p.owner-1].pending.set(id, struct{}{})
	}
	g.occupy(p.Lane, +1)
}

// drop removes a pending entry.
func (g *Group) drop(id ID) bool {
	ci, i, found := g.pending.find(id)
	if !found {
		return false
	}
	p := &g.pending.chunks[ci].items[i].value
	g.unindex(id, p)
	g.sweep.free(p.Ordinal)
	g.pending.removeAt(ci, i)
	if g.redriven.size > 0 && !g.Holds(id) {
		g.dropBody(id)
	}
	return true
}

func (g *Group) unindex(id ID, p *Pending) {
	if index, key := g.timeIndex(id, p); index != nil {
		index.remove(key)
	}
	if p.owner != 0 {
		g.owners[p.owner-1].pending.remove(id)
	}
	g.occupy(p.Lane, -1)
}

// timeIndex returns the index that an entry belongs in, and its key there.
func (g *Group) timeIndex(id ID, p *Pending) (*idMap[ID], ID) {
	key := ID{uint64(p.AtMs), uint64(p.ticket)}
	switch {
	case p.owner != 0:
		return g.owned, key
	case g.Exhausted(*p):
		return &g.doomed, key
	}
	key.Ms += uint64(g.policy.backoffMs(id, p.Deliveries))
	return &g.released, key
}

// reindex rebuilds the time indexes.
func (g *Group) reindex(withOwned bool) {
	g.owned, g.released, g.doomed = nil, idMap[ID]{}, idMap[ID]{}
	if withOwned {
		g.owned = new(idMap[ID])
	}
	for id, p := range g.pending.from(ID{}) {
		if index, key := g.timeIndex(id, &p); index != nil {
			index.set(key, id)
		}
	}
}

// byAge returns the index of owned entries.
func (g *Group) byAge() *idMap[ID] {
	if g.owned == nil {
		g.reindex(true)
	}
	return g.owned
}

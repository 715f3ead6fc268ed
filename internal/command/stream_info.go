package command

import (
	"cmp"
	"math"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

func xinfoGroups(c *engine.Call) error {
	s, err := existingStream(c, c.Args[2])
	if err != nil {
		return err
	}
	c.Array(len(s.Groups()))
	for _, g := range s.Groups() {
		c.Map(6)
		textField(c, "name", g.Name)
		intField(c, "consumers", g.ConsumerLen())
		intField(c, "pending", g.PendingLen())
		group{g, s}.writeProgress(c)
	}
	return nil
}

// writeProgress writes three pairs of a map.
func (g group) writeProgress(c *engine.Call) {
	cursor := g.Cursor()
	idField(c, "last-delivered-id", cursor.LastID)
	if c.String("entries-read"); cursor.EntriesRead < 0 {
		c.Null()
	} else {
		c.Int64(cursor.EntriesRead)
	}
	intField(c, "lag", g.s.Lag(g.Group))
}

func xinfoConsumers(c *engine.Call) error {
	s, err := existingStream(c, c.Args[2])
	if err != nil {
		return err
	}
	g := s.Group(c.Args[3])
	if g == nil {
		return errNoGroup(c.Args[2], c.Args[3])
	}
	c.Array(g.ConsumerLen())
	for _, consumer := range g.Consumers() {
		inactiveMs := max(0, c.NowMs()-consumer.ActiveMs)
		if consumer.ActiveMs < 0 {
			inactiveMs = -1
		}
		c.Map(4)
		textField(c, "name", consumer.Name)
		intField(c, "pending", consumer.Len())
		intField(c, "idle", max(0, c.NowMs()-consumer.SeenMs))
		intField(c, "inactive", inactiveMs)
	}
	return nil
}

func xinfoStream(c *engine.Call) error {
	s, err := existingStream(c, c.Args[2])
	if err != nil {
		return err
	}
	o := options{args: c.Args[3:]}
	full, count := o.take("FULL", 0), 10
	if full && len(o.args) == 2 && o.take("COUNT", 1) {
		if n := int(o.int()); n == 0 {
			count = math.MaxInt
		} else if n > 0 {
			count = n
		}
	}
	if o.more() {
		return errSubcommand(c)
	}
	if o.err != nil {
		return o.err
	}
	if full {
		return writeFullInfo(c, s, count)
	}

	c.Map(16)
	err = writeStreamSummary(c, s)
	intField(c, "groups", len(s.Groups()))
	for i, name := range []string{"first-entry", "last-entry"} {
		c.String(name)
		if run, n := s.Take(s.All(), 1, i == 1); n == 0 {
			c.Null()
		} else {
			err = cmp.Or(err, c.Entries(s.Stream, run, false))
		}
	}
	return err
}

// writeStreamSummary writes thirteen pairs of a map.
func writeStreamSummary(c *engine.Call, s keyspace.Stream) (err error) {
	var first stream.ID
	if s.Len() > 0 {
		first, err = s.IDAt(c, s.All().From)
	}
	info, settings, stats := s.Info(), dedupSettings(c, s), s.DedupStats()
	intField(c, "length", s.Len())
	intField(c, "radix-tree-keys", s.BlockCount())
	intField(c, "radix-tree-nodes", s.BlockCount()+1)
	idField(c, "last-generated-id", info.LastID)
	idField(c, "max-deleted-entry-id", info.MaxDeleted)
	intField(c, "entries-added", info.Added)
	idField(c, "recorded-first-entry-id", first)
	intField(c, "idmp-duration", settings.Seconds)
	intField(c, "idmp-maxsize", settings.MaxSize)
	intField(c, "pids-tracked", stats.Producers)
	intField(c, "iids-tracked", stats.Tracked)
	intField(c, "iids-added", stats.Added)
	intField(c, "iids-duplicates", stats.Duplicates)
	return err
}

func writeFullInfo(c *engine.Call, s keyspace.Stream, count int) error {
	c.Map(15)
	err := writeStreamSummary(c, s)
	c.String("entries")
	if err = cmp.Or(err, writeEntries(c, s, s.All(), count, false)); err != nil {
		return err
	}
	c.String("groups")
	c.Array(len(s.Groups()))
	for _, g := range s.Groups() {
		group{g, s}.writeFullInfo(c, count)
	}
	return nil
}

func (g group) writeFullInfo(c *engine.Call, count int) {
	c.Map(8)
	textField(c, "name", g.Name)
	g.writeProgress(c)
	intField(c, "pel-count", g.PendingLen())
	intField(c, "nacked-count", g.ReleasedLen())
	g.writePendingField(c, nil, min(count, g.PendingLen()))
	c.String("consumers")
	c.Array(g.ConsumerLen())
	for _, consumer := range g.Consumers() {
		c.Map(5)
		textField(c, "name", consumer.Name)
		intField(c, "seen-time", consumer.SeenMs)
		intField(c, "active-time", consumer.ActiveMs)
		intField(c, "pel-count", consumer.Len())
		g.writePendingField(c, consumer, min(count, consumer.Len()))
	}
}

// writePendingField lists the first pending entries of a consumer, or of the group.
func (g group) writePendingField(c *engine.Call, of *stream.Consumer, count int) {
	c.String("pending")
	c.Array(count)
	for id, p := range g.PendingFrom(stream.ID{}, of) {
		if count--; count < 0 {
			return
		}
		if of == nil {
			g.writePending(c, id, p, deliveredAtMs(p))
			continue
		}
		c.Array(3)
		writeID(c, id)
		c.Int64(p.AtMs)
		c.Int64(p.Deliveries)
	}
}

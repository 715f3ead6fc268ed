package command

import (
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

const errGroupNeedsKey = engine.Error("ERR The XGROUP subcommand requires the key to exist. " +
	"Note that for CREATE you may want to use the MKSTREAM option to create an empty stream automatically.")

// parseCursorOptions reads what follows the ID in XGROUP CREATE and SETID.
func parseCursorOptions(c *engine.Call, creating bool) (entriesRead int64, mkStream bool, err error) {
	entriesRead = -1
	o := options{args: c.Args[5:]}
	for o.more() {
		switch {
		case creating && o.take("MKSTREAM", 0):
			mkStream = true
		case o.take("ENTRIESREAD", 1):
			entriesRead = o.int()
			o.require(entriesRead >= -1, engine.Error("ERR value for ENTRIESREAD must be positive or -1"))
		default:
			o.fail(errSubcommand(c))
		}
	}
	return entriesRead, mkStream, o.err
}

func setCursor(c *engine.Call, s keyspace.Stream, id stream.ID, entriesRead int64, event string) error {
	if string(c.Args[4]) == "$" {
		id = s.Info().LastID
	}
	next, err := s.SeekAfter(c, id)
	if err != nil {
		return err
	}
	cursor := stream.Cursor{LastID: id, Next: next, EntriesRead: min(entriesRead, s.Info().Added)}
	keyspace.Apply(s, stream.SetCursor{Group: string(c.Args[3]), Cursor: cursor, Reset: true})
	c.Notify(config.EventStream, event, s.Key)
	c.OK()
	return nil
}

func xgroupCreate(c *engine.Call) error {
	entriesRead, mkStream, err := parseCursorOptions(c, true)
	if err != nil {
		return err
	}
	s, err := c.DB().Stream(c.Args[2])
	id, badID := parseID(c.Args[4])
	switch {
	case err != nil:
		return err
	case s.Key == nil && !mkStream:
		return errGroupNeedsKey
	case len(c.Args) > 8:
		return errSubcommand(c)
	case badID != nil && string(c.Args[4]) != "$":
		return badID
	case s.Key == nil:
		s = c.DB().CreateStream(c.Args[2])
	case s.Group(c.Args[3]) != nil:
		return engine.Error("BUSYGROUP Consumer Group name already exists")
	}
	return setCursor(c, s, id, entriesRead, "xgroup-create")
}

// subcommandGroup looks up the group that an XGROUP subcommand names.
func subcommandGroup(c *engine.Call) (group, error) {
	g, err := findGroup(c, c.Args[2], c.Args[3])
	switch {
	case err != nil:
	case g.s.Key == nil:
		err = errGroupNeedsKey
	case g.Group == nil:
		err = errNoGroup(c.Args[2], c.Args[3])
	}
	return g, err
}

func xgroupSetID(c *engine.Call) error {
	entriesRead, _, err := parseCursorOptions(c, false)
	if err != nil {
		return err
	}
	g, err := subcommandGroup(c)
	if err != nil {
		return err
	}
	if len(c.Args) > 7 {
		return errSubcommand(c)
	}
	var id stream.ID
	switch string(c.Args[4]) {
	case "$", "-":
	case "+":
		id = stream.MaxID
	default:
		if id, err = parseID(c.Args[4]); err != nil {
			return err
		}
	}
	return setCursor(c, g.s, id, entriesRead, "xgroup-setid")
}

func xgroupDestroy(c *engine.Call) error {
	g, err := subcommandGroup(c)
	if g.s.Key == nil {
		return err
	}
	if c.Flag(g.Group != nil); g.Group != nil {
		keyspace.Apply(g.s, stream.DestroyGroup{Group: g.Name})
		c.Notify(config.EventStream, "xgroup-destroy", g.s.Key)
	}
	return nil
}

func xgroupCreateConsumer(c *engine.Call) error {
	g, err := subcommandGroup(c)
	if err != nil {
		return err
	}
	isNew := g.Consumer(c.Args[4]) == nil
	if c.Flag(isNew); isNew {
		g.consumer(c, c.Args[4])
	}
	return nil
}

func xgroupDelConsumer(c *engine.Call) error {
	g, err := subcommandGroup(c)
	if err != nil {
		return err
	}
	if consumer := g.Consumer(c.Args[4]); consumer != nil {
		c.Int(consumer.Len())
		g.deleteConsumer(c, consumer)
	} else {
		c.Int(0)
	}
	return nil
}

func (g group) deleteConsumer(c *engine.Call, consumer *stream.Consumer) {
	keyspace.Apply(g.s, stream.DeleteConsumer{Group: g.Name, Consumer: consumer.Name, NowMs: c.NowMs()})
	c.Notify(config.EventStream, "xgroup-delconsumer", g.s.Key)
}

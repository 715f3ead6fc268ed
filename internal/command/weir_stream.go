package command

import (
	"math"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// retentionSet creates a missing stream, so that retention can come before data.
func retentionSet(c *engine.Call) error {
	s, err := c.DB().Stream(c.Args[2])
	if err != nil {
		return err
	}
	var r stream.Retention
	if s.Key != nil {
		r = s.Retention()
	}
	o := options{args: c.Args[3:]}
	for o.more() {
		switch {
		case o.take("MAXAGE", 1):
			r.MaxAgeMs = o.amount("MAXAGE", maxDurationMs)
		case o.take("MAXBYTES", 1):
			r.MaxBytes = o.amount("MAXBYTES", math.MaxInt64)
		case o.take("MAXLEN", 1):
			r.MaxLen = o.amount("MAXLEN", math.MaxInt64)
		default:
			o.unknown("MAXAGE ms, MAXBYTES n or MAXLEN n")
		}
	}
	if o.err != nil {
		return o.err
	}
	if s.Key == nil {
		s = c.DB().CreateStream(c.Args[2])
	}
	keyspace.Apply(s, stream.SetRetention(r))
	c.OK()
	return nil
}

func retentionReset(c *engine.Call) error {
	s, err := existingStream(c, c.Args[2])
	if err != nil {
		return err
	}
	keyspace.Apply(s, stream.SetRetention{})
	c.OK()
	return nil
}

func retentionGet(c *engine.Call) error {
	s, err := existingStream(c, c.Args[2])
	if err != nil {
		return err
	}
	r := s.Retention()
	c.Map(3)
	intField(c, "maxage", r.MaxAgeMs)
	intField(c, "maxbytes", r.MaxBytes)
	intField(c, "maxlen", r.MaxLen)
	return nil
}

func streamInfo(c *engine.Call) error {
	s, err := existingStream(c, c.Args[2])
	if err != nil {
		return err
	}
	size := s.Size()
	c.Map(7)
	intField(c, "length", s.Len())
	intField(c, "bytes", size.LiveBytes)
	intField(c, "disk-bytes", size.DiskBytes)
	intField(c, "scheduled", s.ScheduledLen())
	idField(c, "max-trimmed-id", s.MaxTrimmed())
	if holder := s.HeldBy(); holder != nil {
		textField(c, "held-by", holder.Name)
	} else {
		c.String("held-by")
		c.Null()
	}
	c.String("groups")
	c.Array(len(s.Groups()))
	for _, g := range s.Groups() {
		n := s.Counters(g)
		c.Map(10)
		textField(c, "name", g.Name)
		intField(c, "lag", s.Lag(g))
		intField(c, "pending", g.PendingLen())
		intField(c, "waiting", g.WaitingLen())
		intField(c, "delivered", n.Delivered)
		intField(c, "acked", n.Acked)
		intField(c, "redelivered", n.Redelivered)
		intField(c, "dead-lettered", n.DeadLettered)
		intField(c, "trimmed-unread", n.TrimmedUnread)
		intField(c, "trimmed-pending", n.TrimmedPending)
	}
	return nil
}

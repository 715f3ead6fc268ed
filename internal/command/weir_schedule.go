package command

import (
	"math"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

const (
	defaultScheduledCount = 100

	errBadToken = engine.Error("ERR invalid token: use the one that WEIR.SCHEDULE returned")
)

func schedule(c *engine.Call) error {
	var dueMs int64
	o := options{args: c.Args[2:]}
	switch {
	case o.take("AT", 1):
		dueMs = o.amount("AT", c.NowMs()+maxDurationMs)
	case o.take("IN", 1):
		dueMs = c.NowMs() + o.amount("IN", maxDurationMs)
	default:
		o.unknown("AT unix-ms or IN ms")
	}
	if len(o.args)%2 != 0 {
		o.fail(c.Command.WrongArity())
	}
	if o.err != nil {
		return o.err
	}
	s, err := c.DB().Stream(c.Args[1])
	if err != nil {
		return err
	}
	if s.Key == nil {
		s = c.DB().CreateStream(c.Args[1])
	}
	token := s.NextToken(dueMs)
	keyspace.Apply(s, stream.Schedule{Token: token, Fields: o.args})
	writeID(c, token)
	return nil
}

func (o *options) token() stream.ID {
	token, ok := stream.ParseID(o.next(), 0)
	o.require(ok, errBadToken)
	return token
}

func unschedule(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	token := o.token()
	s, err := c.DB().Stream(c.Args[1])
	if o.fail(err); o.err != nil {
		return o.err
	}
	found := s.Key != nil && s.IsScheduled(token)
	if c.Flag(found); found {
		keyspace.Apply(s, stream.Unschedule{Token: token})
	}
	return nil
}

func scheduled(c *engine.Call) error {
	var from stream.ID
	count := defaultScheduledCount
	o := options{args: c.Args[2:]}
	for o.more() {
		switch {
		case o.take("AFTER", 1):
			var ok bool
			from, ok = o.token().Next()
			o.require(ok, errBadToken)
		case o.take("COUNT", 1):
			count = int(o.amount("COUNT", math.MaxInt32))
		default:
			o.unknown("AFTER token or COUNT n")
		}
	}
	s, err := c.DB().Stream(c.Args[1])
	if o.fail(err); o.err != nil || s.Key == nil {
		c.Array(0)
		return o.err
	}
	list, n := openHeader(c, '*', 0), 0
	for token, e := range s.Scheduled(from) {
		if n == count {
			break
		}
		c.Array(3)
		writeID(c, token)
		c.Int64(int64(token.Ms))
		c.Buf = e.AppendFields(c.Buf)
		n++
	}
	list.close(c, n)
	return nil
}

package command

import (
	"cmp"
	"math"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// reading is the arguments of XREAD and XREADGROUP.
type reading struct {
	count     int
	blocks    bool
	timeoutMs int64
	keys, ids [][]byte

	group, consumer []byte
	noAck           bool
	claims          bool
	minIdleMs       int64
}

// streamsKeys finds the keys after STREAMS, stepping over the values of options.
func streamsKeys(access acl.Access) []engine.KeySpec {
	return []engine.KeySpec{{Access: access, Locate: func(args [][]byte) (first, last int) {
		for i := 1; i < len(args); i++ {
			switch {
			case is(args[i], "STREAMS"):
				return i + 1, i + (len(args)-i-1)/2
			case is(args[i], "GROUP"):
				i += 2
			case !is(args[i], "NOACK"):
				i++
			}
		}
		return 0, 0
	}}}
}

func (r *reading) parse(c *engine.Call, forGroup bool) error {
	o := options{args: c.Args[1:]}
	groupOnly := func(option string) {
		if !forGroup {
			o.fail(engine.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", option))
		}
	}
	for o.more() && !o.take("STREAMS", 1) {
		switch {
		case o.take("COUNT", 1):
			r.count = int(o.int())
		case o.take("BLOCK", 1):
			r.blocks, r.timeoutMs = !c.Atomic(), o.timeoutMs(c.NowMs())
		case o.take("GROUP", 2):
			groupOnly("GROUP")
			r.group, r.consumer = o.next(), o.next()
		case o.take("NOACK", 0):
			groupOnly("NOACK")
			r.noAck = true
		case o.take("CLAIM", 1):
			groupOnly("CLAIM")
			r.claims, r.minIdleMs = true, o.intOr(engine.Error("ERR min-idle-time is not an integer or out of range"))
			o.require(r.minIdleMs >= 0, engine.Error("ERR min-idle-time must be a positive integer"))
		default:
			o.fail(errSyntax)
		}
	}
	o.require(o.more(), errSyntax)
	if forGroup {
		o.require(len(o.args)%2 == 0, engine.Error("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified."))
		o.require(r.group != nil, engine.Error("ERR Missing GROUP option for XREADGROUP"))
	} else {
		o.require(len(o.args)%2 == 0, engine.Error("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified."))
	}
	if r.count <= 0 {
		r.count = math.MaxInt
	}
	r.keys, r.ids = o.args[:len(o.args)/2], o.args[len(o.args)/2:]
	return o.err
}

// The reply to a read has one item for each stream: in a map, or as a pair.
func streamsKind(c *engine.Call) byte {
	if c.Proto == 3 {
		return '%'
	}
	return '*'
}

func writeStreamName(c *engine.Call, key []byte) {
	if c.Proto != 3 {
		c.Array(2)
	}
	c.Bulk(key)
}

// news is the entries that one stream has for an XREAD.
type news struct {
	key []byte
	s   keyspace.Stream
	run stream.Run
}

func xread(c *engine.Call) error {
	var r reading
	if err := r.parse(c, false); err != nil {
		return err
	}
	found := make([]news, 0, 4)
	var unread error
	for i, key := range c.DB().Warmed(r.keys) {
		s, err := c.DB().Stream(key)
		if err != nil && !c.Woken() {
			return err
		}
		run, err := r.after(c, s, i)
		if err != nil && !engine.Unfinished(err) {
			return err
		}
		if unread = cmp.Or(unread, err); run.Len() > 0 {
			found = append(found, news{key, s, run})
		}
	}
	switch {
	case unread != nil:
		return unread
	case len(found) == 0 && r.blocks:
		return c.Block(engine.Wait{Keys: r.keys, TimeoutMs: r.timeoutMs})
	case len(found) == 0:
		c.NullArray()
		return nil
	}
	// Streams that do not fit are left for the next read. They are counted first,
	// since the header cannot be changed once Entries has run.
	found = found[:c.Fitting(len(found), func(i int) (*stream.Stream, stream.Run) { return found[i].s.Stream, found[i].run })]
	openHeader(c, streamsKind(c), len(found))
	for _, n := range found {
		writeStreamName(c, n.key)
		if unread = cmp.Or(unread, writeEntries(c, n.s, n.run, r.count, false)); unread == nil && len(found) == 1 {
			c.ReadAhead(n.s.Stream, n.run)
		}
	}
	return unread
}

// after returns the entries that the i-th ID asks for, or an empty run. It
// replaces "$" with the ID that it stands for now, in case of a wait.
func (r *reading) after(c *engine.Call, s keyspace.Stream, i int) (stream.Run, error) {
	switch arg := string(r.ids[i]); {
	case arg == ">":
		return stream.Run{}, engine.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	case arg == "+" && s.Key != nil && s.Len() > 0:
		return stream.Run{From: s.Newest(1), To: s.All().To}, nil
	case arg == "+" || arg == "$":
		var last stream.ID
		if s.Key != nil {
			last = s.Info().LastID
		}
		r.ids[i] = []byte(last.String())
		return stream.Run{}, nil
	}
	id, err := parseID(r.ids[i])
	if err != nil || s.Key == nil || !id.Less(s.Info().LastID) {
		return stream.Run{}, err
	}
	from, err := s.SeekAfter(c, id)
	if err != nil {
		return stream.Run{}, err
	}
	run, _ := s.Take(stream.Run{From: from, To: s.All().To}, r.count, false)
	return run, nil
}

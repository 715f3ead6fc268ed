package command

import (
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

// By default an approximate trim removes at most this many nodes.
const defaultTrimNodes = 100

// trimming is the options that XADD and XTRIM share.
type trimming struct {
	byLength, byID bool
	approximate    bool
	maxLen         int64
	minID          stream.ID
	hasLimit       bool
	limit          int64
	refs           refPolicy
}

func (t *trimming) wanted() bool { return t.byLength || t.byID }

func (t *trimming) takeOption(o *options) bool {
	switch {
	case o.take("MAXLEN", 1):
		t.takeStrategy(o)
		t.byLength, t.maxLen = true, o.int()
		o.require(t.maxLen >= 0, engine.Error("ERR The MAXLEN argument must be >= 0."))
	case o.take("MINID", 1):
		t.takeStrategy(o)
		t.byID, t.minID = true, o.id()
	case o.take("LIMIT", 1):
		t.hasLimit, t.limit = true, o.int()
		o.require(t.limit >= 0, engine.Error("ERR The LIMIT argument must be >= 0."))
	default:
		return o.takeRefPolicy(&t.refs)
	}
	return true
}

func (t *trimming) takeStrategy(o *options) {
	o.require(!t.wanted(), engine.Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible"))
	if t.approximate = o.take("~", 1); !t.approximate {
		o.take("=", 1)
	}
}

func (t *trimming) check(o *options) {
	o.require(t.limit == 0 || t.wanted(), engine.Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy"))
	o.require(!t.hasLimit || t.approximate, engine.Error("ERR syntax error, LIMIT cannot be used without the special ~ option"))
}

// cut returns the ordinal before which entries may go.
func (t *trimming) cut(c *engine.Call, s keyspace.Stream) (uint64, error) {
	if t.byLength {
		return s.Newest(int(t.maxLen)), nil
	}
	return s.Seek(c, t.minID)
}

// warm loads the block that a trim will need after one more entry, while the
// command can still wait for it.
func (t *trimming) warm(c *engine.Call, s keyspace.Stream) error {
	if !t.wanted() {
		return nil
	}
	cut, err := t.cut(c, s)
	if err == nil && t.byLength && int64(s.Len()) >= t.maxLen && s.Has(cut) {
		_, err = s.IDAt(c, cut)
	}
	if engine.Unfinished(err) {
		return err
	}
	return nil
}

// apply trims, and returns how many entries went.
func (t *trimming) apply(c *engine.Call, s keyspace.Stream) (int, error) {
	if !t.wanted() || t.byLength && int64(s.Len()) <= t.maxLen {
		return 0, nil
	}
	cut, err := t.cut(c, s)
	if err != nil {
		return 0, err
	}
	trim := stream.Trim{Cut: cut, Protect: t.refs == onlyAcked || t.approximate && t.refs == refsUnstated}
	if t.approximate {
		nodeEntries := c.Config().StreamNodeMaxEntries
		if trim.Limit = int(t.limit); !t.hasLimit {
			trim.Limit = defaultTrimNodes * max(nodeEntries, 1)
		}
		if trim.Bounded = trim.Limit > 0; t.refs == refsUnstated || t.refs == keepRefs {
			trim.NodeEntries = nodeEntries
		}
	}
	// ACKED makes up for the entries it keeps by taking later ones.
	if excess := s.Len() - int(t.maxLen); t.refs == onlyAcked && t.byLength {
		if trim.Cut = s.All().To; trim.Limit == 0 || excess < trim.Limit {
			trim.Limit = excess
		}
	}
	removal, err := s.PlanTrim(c, trim, c.Buffers.Runs)
	if err != nil || len(removal.Runs) == 0 {
		return 0, err
	}
	c.Buffers.Runs, removal.DropRefs = removal.Runs, t.refs == deleteRefs
	return applyTrim(c, s, removal), nil
}

func applyTrim(c *engine.Call, s keyspace.Stream, removal stream.Remove) int {
	keyspace.Apply(s, removal)
	c.Notify(config.EventStream, "xtrim", s.Key)
	return removal.Len()
}

func xtrim(c *engine.Call) error {
	var t trimming
	o := options{args: c.Args[2:]}
	for o.more() {
		o.require(t.takeOption(&o), errSyntax)
	}
	o.require(t.wanted() || t.limit > 0, engine.Error("ERR syntax error, XTRIM must be called with a trimming strategy"))
	if t.check(&o); o.err != nil {
		return o.err
	}
	s, err := c.DB().Stream(c.Args[1])
	removed := 0
	if s.Key != nil {
		removed, err = t.apply(c, s)
	}
	c.Int(removed)
	return err
}

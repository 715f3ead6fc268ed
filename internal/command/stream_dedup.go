package command

import (
	"crypto/sha256"
	"slices"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/stream"
)

const (
	maxDedupSeconds = 86400
	maxDedupSize    = 10000
)

// identity is the IDMP or IDMPAUTO option of XADD. Its producer is nil if
// there is none.
type identity struct{ producer, message []byte }

func (i *identity) takeOption(o *options) bool {
	const repeated = engine.Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	switch {
	case o.take("IDMP", 2):
		o.require(i.producer == nil, repeated)
		i.producer, i.message = o.next(), o.next()
		o.require(len(i.producer) > 0, engine.Error("ERR syntax error, IDMP requires a non-empty producer ID"))
		o.require(len(i.message) > 0, engine.Error("ERR syntax error, IDMP requires a non-empty idempotent ID"))
	case o.take("IDMPAUTO", 1):
		o.require(i.producer == nil, repeated)
		i.producer = o.next()
		o.require(len(i.producer) > 0, engine.Error("ERR syntax error, IDMPAUTO requires a non-empty producer ID"))
	default:
		return false
	}
	return true
}

// derive gives IDMPAUTO its identity: a hash of the pairs, whatever their order.
func (i *identity) derive(fields [][]byte) {
	if i.producer == nil || i.message != nil {
		return
	}
	var pairs [][]byte
	for pair := range slices.Chunk(fields, 2) {
		pairs = append(pairs, new(codec.Writer).List(pair).Buf)
	}
	slices.SortFunc(pairs, slices.Compare)
	sum := sha256.Sum256(slices.Concat(pairs...))
	i.message = sum[:16]
}

func (i *identity) duplicate(c *engine.Call, s keyspace.Stream) (stream.ID, bool) {
	if i.producer == nil {
		return stream.ID{}, false
	}
	forgetIdentities(c, s)
	return s.Duplicate(i.producer, i.message)
}

func (i *identity) remember(c *engine.Call, s keyspace.Stream, id stream.ID) {
	if i.producer == nil {
		return
	}
	if settings := dedupSettings(c, s); settings != s.DedupSettings() {
		keyspace.Apply(s, stream.SetDedup(settings))
	}
	keyspace.Apply(s, stream.Remember{Producer: string(i.producer), Message: string(i.message), Entry: id, NowMs: c.NowMs()})
}

func forgetIdentities(c *engine.Call, s keyspace.Stream) {
	if forget, due := s.PlanForget(c.NowMs()); due {
		keyspace.Apply(s, forget)
	}
}

// dedupSettings returns the stream's settings, or the server's if it has none yet.
func dedupSettings(c *engine.Call, s keyspace.Stream) stream.DedupSettings {
	if own := s.DedupSettings(); own != (stream.DedupSettings{}) {
		return own
	}
	return stream.DedupSettings{Seconds: int64(c.Config().StreamIdmpDuration), MaxSize: int64(c.Config().StreamIdmpMaxSize)}
}

func xcfgset(c *engine.Call) error {
	s, err := existingStream(c, c.Args[1])
	if err != nil {
		return err
	}
	settings := dedupSettings(c, s)
	var hasSeconds, hasSize bool
	o := options{args: c.Args[2:]}
	for o.more() {
		switch {
		case o.take("IDMP-DURATION", 1):
			o.require(!hasSeconds, engine.Error("ERR IDMP-DURATION specified multiple times"))
			hasSeconds, settings.Seconds = true, o.int()
			o.require(1 <= settings.Seconds && settings.Seconds <= maxDedupSeconds, engine.Errorf("ERR IDMP-DURATION must be between 1 and %d seconds", maxDedupSeconds))
		case o.take("IDMP-MAXSIZE", 1):
			o.require(!hasSize, engine.Error("ERR IDMP-MAXSIZE specified multiple times"))
			hasSize, settings.MaxSize = true, o.int()
			o.require(1 <= settings.MaxSize && settings.MaxSize <= maxDedupSize, engine.Errorf("ERR IDMP-MAXSIZE must be between 1 and %d entries", maxDedupSize))
		default:
			o.fail(errSyntax)
		}
	}
	if o.require(hasSeconds || hasSize, engine.Error("ERR At least one parameter must be specified")); o.err != nil {
		return o.err
	}
	if settings != s.DedupSettings() {
		keyspace.Apply(s, stream.SetDedup(settings))
	}
	c.OK()
	return nil
}

func xidmprecord(c *engine.Call) error {
	id, err := parseID(c.Args[4])
	if err != nil {
		return err
	}
	s, err := existingStream(c, c.Args[1])
	i := identity{c.Args[2], c.Args[3]}
	switch {
	case err != nil:
		return err
	case len(i.producer) == 0:
		return engine.Error("ERR producer ID must be non-empty")
	case len(i.message) == 0:
		return engine.Error("ERR idempotent ID must be non-empty")
	}
	if _, found, err := s.Find(c, id); err != nil {
		return err
	} else if !found {
		return engine.Error("ERR No such message in stream")
	}
	if known, found := s.Remembered(i.producer, i.message); !found {
		i.remember(c, s, id)
	} else if known != id {
		return engine.Error("ERR IID already exists for this producer with a different stream ID")
	}
	c.OK()
	return nil
}

package command

import (
	"math"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

// writesAndMayRead describes a command that writes its key, and has options that reveal the old value.
func writesAndMayRead(reveals func(args [][]byte) bool) []engine.KeySpec {
	return append(keyAt(1, writes), engine.KeySpec{Access: reads, Locate: func(args [][]byte) (first, last int) {
		if reveals(args) {
			return 1, 1
		}
		return 0, -1
	}})
}

var setKeys = writesAndMayRead(func(args [][]byte) bool {
	s, _ := parseSetting(args[3:], true)
	return s.get || s.condition.keyword != ""
})

// setting is the options of SET and MSETEX.
type setting struct {
	onlyNew, onlyExisting bool
	life                  lifetime
	get                   bool
	condition             comparison
}

func parseSetting(args [][]byte, oneKey bool) (s setting, err error) {
	o := options{args: args}
	for o.more() {
		switch {
		case !s.onlyExisting && o.take("NX", 0):
			s.onlyNew = true
		case !s.onlyNew && o.take("XX", 0):
			s.onlyExisting = true
		case s.life.take(&o, "KEEPTTL"):
		case oneKey && o.take("GET", 0):
			s.get = true
		case oneKey && !s.onlyNew && !s.onlyExisting && s.condition.take(&o):
		default:
			o.fail(errSyntax)
		}
	}
	return s, o.err
}

func (s *setting) allows(old *keyspace.Key) bool {
	return old == nil && !s.onlyExisting || old != nil && !s.onlyNew
}

// put replaces a key, of any type, with a string.
func (s *setting) put(c *engine.Call, name, value []byte) {
	old := c.DB().Lookup(name)
	if s.life.over(c) {
		deleteKey(c, old)
		return
	}
	expireAtMs := s.life.atMs
	if s.life.flagged && old != nil {
		expireAtMs = old.ExpireAtMs()
	}
	overwriting(c, old, keyspace.TypeString)
	var str keyspace.String
	if old != nil && old.Type() == keyspace.TypeString {
		str = old.Text()
	} else {
		str = c.DB().CreateString(name)
	}
	if str.Set(value); str.Key.ExpireAtMs() != expireAtMs {
		str.Key.SetExpiry(expireAtMs)
	}
	c.Notify(config.EventString, "set", str.Key)
	if s.life.atMs != 0 {
		c.Notify(config.EventGeneric, "expire", str.Key)
	}
}

// putOne sets the command's key if the options allow, and replies as SET does.
func (s *setting) putOne(c *engine.Call, value []byte) error {
	if err := s.life.resolve(c); err != nil {
		return err
	}
	allowed := !s.onlyNew && !s.onlyExisting || s.allows(c.DB().Lookup(c.Args[1]))
	if s.get || s.condition.keyword != "" {
		old, err := c.DB().String(c.Args[1])
		if err == nil && allowed {
			allowed, err = s.condition.holds(old)
		}
		if err != nil {
			return err
		}
		if s.get {
			writeString(c, old)
		}
	}
	if allowed {
		s.put(c, c.Args[1], value)
	}
	switch {
	case s.get:
	case allowed:
		c.OK()
	default:
		c.Null()
	}
	return nil
}

// putAll sets every key if the options allow it of each, or else none.
func (s *setting) putAll(c *engine.Call, pairs [][]byte) (bool, error) {
	if len(pairs)%2 != 0 {
		return false, c.Command.WrongArity()
	}
	if err := s.life.resolve(c); err != nil {
		return false, err
	}
	for i := 0; i < len(pairs) && (s.onlyNew || s.onlyExisting); i += 2 {
		if !s.allows(c.DB().Lookup(pairs[i])) {
			return false, nil
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		s.put(c, pairs[i], pairs[i+1])
	}
	return true, nil
}

func set(c *engine.Call) error {
	s, err := parseSetting(c.Args[3:], true)
	if err != nil {
		return err
	}
	return s.putOne(c, c.Args[2])
}

func getset(c *engine.Call) error { return (&setting{get: true}).putOne(c, c.Args[2]) }

func setExpiring(form *timeForm) func(*engine.Call) error {
	return func(c *engine.Call) error {
		return (&setting{life: lifetime{form: form, arg: c.Args[2]}}).putOne(c, c.Args[3])
	}
}

func mset(c *engine.Call) error {
	_, err := (&setting{}).putAll(c, c.Args[1:])
	c.OK()
	return err
}

func msetnx(c *engine.Call) error {
	done, err := (&setting{onlyNew: true}).putAll(c, c.Args[1:])
	c.Flag(done)
	return err
}

func msetex(c *engine.Call) error {
	o := options{args: c.Args[1:]}
	const errCount = engine.Error("ERR invalid numkeys value")
	n := o.atLeast(1, errCount)
	o.require(n <= math.MaxInt32, errCount)
	if o.require(n <= len(o.args)/2, engine.Error("ERR wrong number of key-value pairs")); o.err != nil {
		return o.err
	}
	s, err := parseSetting(o.args[2*n:], false)
	if err != nil {
		return err
	}
	done, err := s.putAll(c, o.args[:2*n])
	c.Flag(done)
	return err
}

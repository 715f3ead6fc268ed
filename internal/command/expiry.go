package command

import (
	"cmp"
	"math"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var expiryCommands = []*engine.Command{
	{Name: "expire", Arity: -3, Flags: write | fast, Categories: acl.Keyspace, Keys: keyAt(1, writes), Handler: inSeconds.expire,
		Summary: "Has a key expire in some seconds."},
	{Name: "expireat", Arity: -3, Flags: write | fast, Categories: acl.Keyspace, Keys: keyAt(1, writes), Handler: atSecond.expire,
		Summary: "Has a key expire at a Unix time in seconds."},
	{Name: "expiretime", Arity: 2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keyAt(1, reads), Handler: atSecond.report,
		Summary: "Returns when a key expires, as a Unix time in seconds."},
	{Name: "persist", Arity: 2, Flags: write | fast, Categories: acl.Keyspace, Keys: keyAt(1, writes), Handler: persist,
		Summary: "Removes a key's expiry."},
	{Name: "pexpire", Arity: -3, Flags: write | fast, Categories: acl.Keyspace, Keys: keyAt(1, writes), Handler: inMilliseconds.expire,
		Summary: "Has a key expire in some milliseconds."},
	{Name: "pexpireat", Arity: -3, Flags: write | fast, Categories: acl.Keyspace, Keys: keyAt(1, writes), Handler: atMillisecond.expire,
		Summary: "Has a key expire at a Unix time in milliseconds."},
	{Name: "pexpiretime", Arity: 2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keyAt(1, reads), Handler: atMillisecond.report,
		Summary: "Returns when a key expires, as a Unix time in milliseconds."},
	{Name: "pttl", Arity: 2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keyAt(1, reads), Handler: inMilliseconds.report,
		Summary: "Returns the milliseconds until a key expires."},
	{Name: "ttl", Arity: 2, Flags: readOnly | fast, Categories: acl.Keyspace, Keys: keyAt(1, reads), Handler: inSeconds.report,
		Summary: "Returns the seconds until a key expires."},
}

// timeForm is one of the four ways to give the time of an expiry.
type timeForm struct {
	keyword  string // as an option of SET
	unitMs   int64
	relative bool
}

var (
	inSeconds      = &timeForm{"EX", 1000, true}
	inMilliseconds = &timeForm{"PX", 1, true}
	atSecond       = &timeForm{"EXAT", 1000, false}
	atMillisecond  = &timeForm{"PXAT", 1, false}
)

func (f *timeForm) originMs(c *engine.Call) int64 {
	if f.relative {
		return c.NowMs()
	}
	return 0
}

// parse returns the Unix time in milliseconds for a number that is no less than least.
func (f *timeForm) parse(c *engine.Call, arg []byte, least int64) (int64, error) {
	n, err := parseInt(arg)
	atMs, ok := addInts(n*f.unitMs, f.originMs(c))
	if err == nil && (!ok || n < least || n < math.MinInt64/f.unitMs || n > math.MaxInt64/f.unitMs) {
		err = engine.Errorf("ERR invalid expire time in '%s' command", c.Command.Name)
	}
	return atMs, err
}

func (f *timeForm) report(c *engine.Call) error {
	switch k := c.DB().Lookup(c.Args[1]); {
	case k == nil:
		c.Int(-2)
	case k.ExpireAtMs() == 0:
		c.Int(-1)
	default:
		ms := k.ExpireAtMs() - f.originMs(c)
		c.Int64(ms/f.unitMs + 2*(ms%f.unitMs)/f.unitMs) // to the nearest unit
	}
	return nil
}

func (f *timeForm) expire(c *engine.Call) error {
	var onlyWithout, onlyWith, onlyLater, onlySooner bool
	o := options{args: c.Args[3:]}
	for o.more() {
		switch {
		case o.take("NX", 0):
			onlyWithout = true
		case o.take("XX", 0):
			onlyWith = true
		case o.take("GT", 0):
			onlyLater = true
		case o.take("LT", 0):
			onlySooner = true
		default:
			o.fail(engine.Errorf("ERR Unsupported option %.128s", o.next()))
		}
	}
	o.require(!onlyWithout || !onlyWith && !onlyLater && !onlySooner,
		engine.Error("ERR NX and XX, GT or LT options at the same time are not compatible"))
	o.require(!onlyLater || !onlySooner, engine.Error("ERR GT and LT options at the same time are not compatible"))
	atMs, err := f.parse(c, c.Args[2], math.MinInt64)
	k := c.DB().Lookup(c.Args[1])
	if err = cmp.Or(o.err, err); err != nil || k == nil {
		return replyCount(c, 0, err)
	}
	oldMs := k.ExpireAtMs()
	refused := onlyWithout || onlyLater && atMs <= oldMs || onlySooner && atMs >= oldMs
	if oldMs == 0 {
		refused = onlyWith || onlyLater
	}
	if c.Flag(!refused); !refused {
		expireAt(c, k, atMs)
	}
	return nil
}

// expireAt sets a key's expiry, or deletes the key if that time has come.
func expireAt(c *engine.Call, k *keyspace.Key, atMs int64) {
	if atMs <= c.NowMs() {
		deleteKey(c, k)
		return
	}
	k.SetExpiry(atMs)
	c.Notify(config.EventGeneric, "expire", k)
}

func persist(c *engine.Call) error {
	k := c.DB().Lookup(c.Args[1])
	c.Flag(k != nil && removeExpiry(c, k))
	return nil
}

func removeExpiry(c *engine.Call, k *keyspace.Key) bool {
	if k.ExpireAtMs() == 0 {
		return false
	}
	k.SetExpiry(0)
	c.Notify(config.EventGeneric, "persist", k)
	return true
}

// lifetime is the expiry options of a string command: a time, or else a flag,
// which is KEEPTTL or PERSIST.
type lifetime struct {
	form    *timeForm
	arg     []byte
	flagged bool
	atMs    int64 // set by resolve, if there is a time
}

// take consumes an option, which may repeat but not contradict an earlier one.
func (l *lifetime) take(o *options, flag string) bool {
	if l.form == nil && o.take(flag, 0) {
		l.flagged = true
		return true
	}
	for _, f := range [...]*timeForm{inSeconds, inMilliseconds, atSecond, atMillisecond} {
		if !l.flagged && (l.form == nil || l.form == f) && o.take(f.keyword, 1) {
			l.form, l.arg = f, o.next()
			return true
		}
	}
	return false
}

func (l *lifetime) resolve(c *engine.Call) (err error) {
	if l.form != nil {
		l.atMs, err = l.form.parse(c, l.arg, 1)
	}
	return err
}

// over reports whether the time has come already.
func (l *lifetime) over(c *engine.Call) bool { return l.form != nil && l.atMs <= c.NowMs() }

// update applies a time, or PERSIST, to a key.
func (l *lifetime) update(c *engine.Call, k *keyspace.Key) {
	if l.form != nil {
		expireAt(c, k, l.atMs)
	} else if l.flagged {
		removeExpiry(c, k)
	}
}

package command

import (
	"slices"
	"strconv"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

var serverCommands = []*engine.Command{
	{Name: "info", Arity: -1, Categories: acl.Dangerous, Handler: info,
		Summary: "Returns the server's state and counters."},
	{Name: "memory", Arity: -2, Summary: "Describes the use of memory.", Subcommands: []*engine.Command{
		{Name: "usage", Arity: -3, Flags: readOnly, Keys: keyAt(2, 0), Handler: memoryUsage,
			Summary: "Estimates the memory that a key holds; a stream's entries on disk do not count."},
	}},
	{Name: "monitor", Arity: 1, Flags: admin | noScript, Handler: monitor,
		Summary: "Shows every command that the server runs."},
	{Name: "role", Arity: 1, Flags: fast | noScript, Categories: acl.Admin | acl.Dangerous, Handler: role,
		Summary: "Returns the server's role."},
	{Name: "shutdown", Arity: -1, Flags: admin | noScript | noMulti, Handler: shutdown,
		Summary: "Stops the server. Every write is kept, so SAVE, NOSAVE, NOW and FORCE make no difference."},
	{Name: "slowlog", Arity: -2, Summary: "Shows commands that took long.", Subcommands: []*engine.Command{
		{Name: "get", Arity: -2, Flags: admin, Handler: slowlogGet,
			Summary: "Returns the latest slow commands."},
		{Name: "len", Arity: 2, Flags: admin, Handler: slowlogLen,
			Summary: "Counts the slow commands that are kept."},
		{Name: "reset", Arity: 2, Flags: admin, Handler: slowlogReset,
			Summary: "Forgets the slow commands."},
	}},
	{Name: "time", Arity: 1, Flags: fast, Handler: serverTime,
		Summary: "Returns the server's time, in seconds and microseconds."},
}

func serverTime(c *engine.Call) error {
	now := c.Now()
	c.Strings(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/1000))
	return nil
}

// memoryUsage needs no SAMPLES: every value keeps its own running estimate.
func memoryUsage(c *engine.Call) error {
	o := options{args: c.Args[3:]}
	for o.more() {
		o.require(o.take("SAMPLES", 1) && o.int() >= 0, errSyntax)
	}
	if o.err != nil {
		return o.err
	}
	if k := c.DB().Lookup(c.Args[2]); k != nil {
		c.Int64(k.MemoryBytes())
	} else {
		c.Null()
	}
	return nil
}

func monitor(c *engine.Call) error {
	if c.Atomic() {
		return engine.Error("ERR MONITOR isn't allowed for DENY BLOCKING client")
	}
	c.Monitor()
	c.OK()
	return nil
}

// shutdown has no reply: clients take the closing of the connection for success.
func shutdown(c *engine.Call) error {
	var save, noSave bool
	for _, arg := range c.Args[1:] {
		switch {
		case is(arg, "SAVE"):
			save = true
		case is(arg, "NOSAVE"):
			noSave = true
		case is(arg, "ABORT") && len(c.Args) == 2:
			return engine.Error("ERR No shutdown in progress.")
		case !is(arg, "NOW") && !is(arg, "FORCE"):
			return errSyntax
		}
	}
	if save && noSave {
		return errSyntax
	}
	c.Logger().Info("stopping on SHUTDOWN", "client", c.Client.Addr, "user", c.Client.User.Name)
	c.Shutdown()
	return nil
}

func slowlogLen(c *engine.Call) error {
	c.Int(len(c.SlowLog().Entries))
	return nil
}

func slowlogReset(c *engine.Call) error {
	c.SlowLog().Entries = nil
	c.OK()
	return nil
}

func slowlogGet(c *engine.Call) error {
	const errCount = engine.Error("ERR count should be greater than or equal to -1")
	o := options{args: c.Args[2:]}
	o.require(len(o.args) <= 1, errSubcommand(c))
	count := int64(10)
	if o.more() {
		count = o.intOr(errCount)
	}
	if o.require(count >= -1, errCount); o.err != nil {
		return o.err
	}
	entries := latest(c.SlowLog().Entries, count)
	c.Array(len(entries))
	for _, e := range slices.Backward(entries) {
		c.Array(6)
		c.Int64(e.ID)
		c.Int64(e.AtMs / 1000)
		c.Int64(e.Took.Microseconds())
		c.Strings(e.Args...)
		c.String(e.Addr)
		c.String(e.Name)
	}
	return nil
}

package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

var transactionCommands = []*engine.Command{
	{Name: "discard", Arity: 1, Flags: fast | noScript | immediate, Categories: acl.Transaction, Handler: discard,
		Summary: "Drops the queued commands."},
	{Name: "exec", Arity: 1, Flags: noScript | immediate | atomic, Categories: acl.Transaction, Handler: exec,
		Summary: "Runs the queued commands as one."},
	{Name: "multi", Arity: 1, Flags: fast | noScript | immediate, Categories: acl.Transaction, Handler: multi,
		Summary: "Starts queueing commands."},
	{Name: "unwatch", Arity: 1, Flags: fast | noScript, Categories: acl.Transaction, Handler: unwatch,
		Summary: "Stops watching keys."},
	{Name: "watch", Arity: -2, Flags: fast | noScript | immediate, Categories: acl.Transaction, Keys: keysFrom(1, 0), Handler: watch,
		Summary: "Has the next EXEC fail if any of the keys changes first."},
}

func inMulti(c *engine.Call) bool { return c.Client.Queued() >= 0 }

func multi(c *engine.Call) error {
	if inMulti(c) {
		return engine.Error("ERR MULTI calls can not be nested")
	}
	c.Begin()
	c.OK()
	return nil
}

func exec(c *engine.Call) error {
	if !inMulti(c) {
		return engine.Error("ERR EXEC without MULTI")
	}
	return c.Exec()
}

func discard(c *engine.Call) error {
	if !inMulti(c) {
		return engine.Error("ERR DISCARD without MULTI")
	}
	c.Discard()
	c.OK()
	return nil
}

func watch(c *engine.Call) error {
	if inMulti(c) {
		return engine.Error("ERR WATCH inside MULTI is not allowed")
	}
	for _, name := range c.Args[1:] {
		c.Watch(name)
	}
	c.OK()
	return nil
}

func unwatch(c *engine.Call) error {
	c.Unwatch()
	c.OK()
	return nil
}

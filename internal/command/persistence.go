package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

var persistenceCommands = []*engine.Command{
	{Name: "bgrewriteaof", Arity: 1, Flags: admin | noScript, Handler: bgrewriteaof,
		Summary: "Starts a checkpoint."},
	{Name: "bgsave", Arity: -1, Flags: admin | noScript, Handler: bgsave,
		Summary: "Starts a checkpoint."},
	{Name: "lastsave", Arity: 1, Flags: fast, Categories: acl.Admin | acl.Dangerous, Handler: lastsave,
		Summary: "Returns when the last checkpoint finished."},
	{Name: "save", Arity: 1, Flags: admin | noScript | noMulti, Handler: save,
		Summary: "Takes a checkpoint and waits for it. Other clients carry on."},
}

func save(c *engine.Call) error { return awaitOK(c, c.Checkpoint) }

func bgsave(c *engine.Call) error {
	if len(c.Args) > 2 || len(c.Args) == 2 && !is(c.Args[1], "SCHEDULE") {
		return errSyntax
	}
	c.Checkpoint(nil)
	c.Status("Background saving started")
	return nil
}

func bgrewriteaof(c *engine.Call) error {
	c.Checkpoint(nil)
	c.Status("Background append only file rewriting started")
	return nil
}

func lastsave(c *engine.Call) error {
	c.Int64(c.Stats().LastSave.Unix())
	return nil
}

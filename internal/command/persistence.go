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
	{Name: "weir.backup", Arity: 1, Flags: admin | noScript | noMulti, Handler: backup,
		Summary: "Takes a checkpoint and returns all the data as one string, for `weir restore`."},
}

func save(c *engine.Call) error { return awaitOK(c, c.Checkpoint) }

func backup(c *engine.Call) error {
	if !c.Allows(func(s *acl.Selector) bool { return s.CanAllKeys(reads) }) {
		return c.DenyKey("*")
	}
	return c.Suspend(func(resume func(func(*engine.Call) error)) {
		c.Checkpoint(func(err error) {
			resume(func(c *engine.Call) error {
				if err == nil {
					c.AwaitSync() // so that a leader that has been cut off gives no stale copy
					c.Backup()
				}
				return err
			})
		})
	})
}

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

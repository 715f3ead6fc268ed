package command

import (
	"math"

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
	{Name: "wait", Arity: 3, Flags: blocking, Categories: acl.Connection, Handler: wait,
		Summary: "Waits for replicas to have the connection's writes."},
	{Name: "waitaof", Arity: 4, Flags: blocking, Categories: acl.Connection, Handler: waitaof,
		Summary: "Waits for the connection's writes to be on disk."},
}

func save(c *engine.Call) error {
	return c.Suspend(func(resume func(func(*engine.Call) error)) {
		c.Checkpoint(func(err error) {
			resume(func(c *engine.Call) error {
				c.OK()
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

// timeoutMs consumes a timeout in milliseconds.
func (o *options) timeoutMs(nowMs int64) int64 {
	ms := o.intOr(engine.Error("ERR timeout is not an integer or out of range"))
	o.require(ms >= 0, engine.Error("ERR timeout is negative"))
	o.require(ms <= math.MaxInt64-nowMs, engine.Error("ERR timeout is out of range"))
	return ms
}

func wait(c *engine.Call) error {
	o := options{args: c.Args[1:]}
	if err := awaitReplicas(c, &o); err != nil {
		return err
	}
	c.Int(0)
	return nil
}

func waitaof(c *engine.Call) error {
	o := options{args: c.Args[1:]}
	local := o.int()
	o.require(local == 0 || local == 1, engine.Error("ERR value is out of range, value must between 0 and 1"))
	if err := awaitReplicas(c, &o); err != nil {
		return err
	}
	c.AwaitSync()
	c.Array(2)
	c.Int(1)
	c.Int(0)
	return nil
}

// awaitReplicas waits out the timeout if any replica is asked for, there being none.
func awaitReplicas(c *engine.Call, o *options) error {
	replicas, timeoutMs := o.int(), o.timeoutMs(c.NowMs())
	if o.err != nil || replicas <= 0 || c.Atomic() || c.Woken() {
		return o.err
	}
	var w engine.Wait
	if timeoutMs > 0 {
		w.RetryAtMs = c.NowMs() + timeoutMs
	}
	return c.Block(w)
}

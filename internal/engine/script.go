package engine

import "github.com/weir/weir/internal/resp"

// Invoke runs a command for a script, and writes its reply, which may be an
// error, to w. It returns an error, and runs nothing, if the client's user may
// not run the command or there is no room for what it adds. A script that has
// begun to write is let finish whatever the room.
func (c *Call) Invoke(w *resp.Writer, cmd *Command, args [][]byte, pastMaxMemory bool) error {
	e := c.engine
	err := e.authorize(c.Client, cmd, args, fromScript)
	switch {
	case err != nil || e.keys.BatchBytes() != e.call.committedBytes:
	case pastMaxMemory:
		err = e.checkDisk(c.Client, cmd, args)
	default:
		err = e.checkRoom(c.Client, cmd, args)
	}
	if err != nil {
		e.stats.Commands[cmd.id].Rejected++
		return err
	}
	c.runNested(w, cmd, args, fromScript)
	return nil
}

// Permitted reports whether the client's user may run a command.
func (c *Call) Permitted(cmd *Command, args [][]byte) bool {
	_, allowed := cmd.Check(c.Client.User, args)
	return allowed
}

// CheckRoom returns the error that a command that adds data would get now.
func (c *Call) CheckRoom() error {
	return c.engine.checkRoom(c.Client, &Command{Flags: Grows | InMemory}, nil)
}

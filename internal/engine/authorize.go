package engine

import "github.com/weir/weir/internal/acl"

// authorize checks a command, its keys and its channels against the client's user.
func (e *Engine) authorize(c *Client, cmd *Command, args [][]byte) error {
	if c.User.Unrestricted() || cmd.Is(NoAuth) {
		return nil
	}
	if !c.User.CanRun(cmd.Name, cmd.Categories) {
		return Errorf("NOPERM User %s has no permissions to run the '%s' command", c.User.Name, cmd.Name)
	}
	for key, access := range cmd.KeysIn(args) {
		if !c.User.CanKey(key, access) {
			return errNoKey
		}
	}
	for _, channel := range cmd.Channels.In(args) {
		if !c.User.CanChannel(channel, cmd.Channels.Patterns) {
			return errNoChannel
		}
	}
	return nil
}

const (
	errNoKey     = Error("NOPERM No permissions to access a key")
	errNoChannel = Error("NOPERM No permissions to access a channel")
)

// AuthorizeKey checks a key that the command reaches without naming it.
func (c *Call) AuthorizeKey(key []byte, access acl.Access) error {
	if !c.Client.User.CanKey(key, access) {
		return errNoKey
	}
	return nil
}

package engine

import (
	"slices"

	"github.com/weir/weir/internal/acl"
)

const (
	errNoKey     = Error("NOPERM No permissions to access a key")
	errNoChannel = Error("NOPERM No permissions to access a channel")
	errWrongPass = Error("WRONGPASS invalid username-password pair or user is disabled.")
)

// Check reports whether one of a user's selectors allows a command with all its
// keys and channels. If none does, it gives the denial that came nearest.
func (cmd *Command) Check(u *acl.User, args [][]byte) (denial acl.Denial, allowed bool) {
	if cmd.Is(NoAuth) {
		return denial, true
	}
	var object []byte
	for _, s := range u.Selectors() {
		reason, what, ok := cmd.checkSelector(s, args)
		if ok {
			return acl.Denial{}, true
		}
		if reason > denial.Reason {
			denial.Reason, object = reason, what
		}
	}
	if denial.Object = string(object); denial.Reason == acl.DeniedCommand {
		denial.Object = cmd.Name
	}
	denial.User = u.Name
	return denial, false
}

func (cmd *Command) checkSelector(s *acl.Selector, args [][]byte) (_ acl.Reason, object []byte, allowed bool) {
	if !cmd.runsUnder(s, args) {
		return acl.DeniedCommand, nil, false
	}
	for key, access := range cmd.KeysIn(args) {
		if !s.CanKey(key, access) {
			return acl.DeniedKey, key, false
		}
	}
	for _, channel := range cmd.Channels.In(args) {
		if !s.CanChannel(channel, cmd.Channels.Patterns) {
			return acl.DeniedChannel, channel, false
		}
	}
	return 0, nil, true
}

func (cmd *Command) runsUnder(s *acl.Selector, args [][]byte) bool {
	var firstArg []byte
	if len(args) > 1 {
		firstArg = args[1]
	}
	return s.CanRunWith(cmd.Name, cmd.Categories, firstArg)
}

// authorize checks a command, its keys and its channels against the client's user.
func (e *Engine) authorize(c *Client, cmd *Command, args [][]byte, from context) error {
	if c.User.Unrestricted() {
		return nil
	}
	if denial, allowed := cmd.Check(c.User, args); !allowed {
		return e.deny(c, denial, from)
	}
	return nil
}

// deny records a denial in the ACL log, and returns its error.
func (e *Engine) deny(c *Client, d acl.Denial, from context) error {
	switch {
	case from == fromScript:
		d.Context = "lua"
	case from == fromTransaction || c.inMulti:
		d.Context = "multi"
	default:
		d.Context = "toplevel"
	}
	e.denials.Add(d, string(c.AppendInfo(nil)), e.keys.NowMs, e.config.ACLLogMaxLen)
	switch d.Reason {
	case acl.DeniedAuth:
		return errWrongPass
	case acl.DeniedKey:
		return errNoKey
	case acl.DeniedChannel:
		return errNoChannel
	default:
		return Errorf("NOPERM User %s has no permissions to run the '%s' command", d.User, d.Object)
	}
}

// Denials returns the ACL log.
func (c *Call) Denials() *acl.Log { return &c.engine.denials }

// Authenticate logs the caller in. A failure leaves it as it was.
func (c *Call) Authenticate(name, password string) error {
	user, ok := c.engine.users.Authenticate(name, password)
	if !ok {
		return c.engine.deny(c.Client, acl.Denial{Reason: acl.DeniedAuth, Object: string(c.Args[0]), User: name}, c.context)
	}
	c.Client.User, c.Client.Authenticated = user, true
	return nil
}

// Allows reports whether a selector that allows this call also passes test.
func (c *Call) Allows(test func(*acl.Selector) bool) bool {
	return c.Client.User.Unrestricted() || slices.ContainsFunc(c.Client.User.Selectors(), func(s *acl.Selector) bool {
		_, _, allowed := c.Command.checkSelector(s, c.Args)
		return allowed && test(s)
	})
}

// AuthorizeKey checks a key that the command reaches without naming it.
func (c *Call) AuthorizeKey(key []byte, access acl.Access) error {
	if c.Allows(func(s *acl.Selector) bool { return s.CanKey(key, access) }) {
		return nil
	}
	return c.DenyKey(string(key))
}

// DenyKey records that the caller may not use a key, and returns the error.
func (c *Call) DenyKey(key string) error {
	return c.engine.deny(c.Client, acl.Denial{Reason: acl.DeniedKey, Object: key, User: c.Client.User.Name}, c.context)
}

// UsersChanged disconnects the clients whose user is gone, or who are being
// sent what their user may no longer receive.
func (c *Call) UsersChanged() {
	for _, client := range c.Clients() {
		if c.Users().Get(client.User.Name) != client.User || !c.engine.mayListen(client) {
			c.Kill(client)
		}
	}
}

func (e *Engine) mayListen(c *Client) bool {
	if c.monitoring {
		if _, allowed := e.table.Get("monitor").Check(c.User, nil); !allowed {
			return false
		}
	}
	for kind := range kinds {
		for name := range c.places[kind] {
			if !slices.ContainsFunc(c.User.Selectors(), func(s *acl.Selector) bool { return s.CanChannel([]byte(name), kind == Pattern) }) {
				return false
			}
		}
	}
	return true
}

package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/version"
)

var connectionCommands = []*engine.Command{
	{Name: "auth", Arity: -2, Flags: fast | noAuth | noScript, Categories: acl.Connection, Handler: auth, Secret: secretFrom(1),
		Summary: "Logs in, as the default user or a named one."},
	{Name: "echo", Arity: 2, Flags: fast, Categories: acl.Connection, Handler: echo,
		Summary: "Returns its argument."},
	{Name: "hello", Arity: -1, Flags: fast | noAuth | noScript, Categories: acl.Connection, Handler: hello, Secret: secretAfterAuth,
		Summary: "Chooses the protocol version, and may log in and name the connection."},
	{Name: "ping", Arity: -1, Flags: fast | subscribed, Categories: acl.Connection, Handler: ping,
		Summary: "Checks that the server answers."},
	{Name: "quit", Arity: -1, Flags: fast | noAuth | noScript | immediate | subscribed, Categories: acl.Connection, Handler: quit,
		Summary: "Closes the connection."},
	{Name: "reset", Arity: 1, Flags: fast | noAuth | noScript | immediate | subscribed, Categories: acl.Connection, Handler: reset,
		Summary: "Makes the connection as good as new."},
	{Name: "select", Arity: 2, Flags: fast, Categories: acl.Connection, Handler: selectDB,
		Summary: "Changes the connection's database."},
}

func ping(c *engine.Call) error {
	var message []byte
	switch len(c.Args) {
	case 1:
	case 2:
		message = c.Args[1]
	default:
		return c.Command.WrongArity()
	}
	switch {
	case c.Client.Subscribed() && c.Client.Proto() == 2:
		c.Strings("pong", string(message))
	case len(c.Args) == 1:
		c.Status("PONG")
	default:
		c.Bulk(message)
	}
	return nil
}

func echo(c *engine.Call) error {
	c.Bulk(c.Args[1])
	return nil
}

func quit(c *engine.Call) error {
	c.OK()
	c.Kill(c.Client)
	return nil
}

func reset(c *engine.Call) error {
	c.ResetClient()
	c.Status("RESET")
	return nil
}

func selectDB(c *engine.Call) error {
	index, err := parseDB(c, c.Args[1])
	if err != nil {
		return err
	}
	c.Client.DB = index
	c.OK()
	return nil
}

const errDBIndex = engine.Error("ERR DB index is out of range")

func parseDB(c *engine.Call, arg []byte) (int, error) {
	index, err := parseInt(arg)
	switch {
	case err != nil:
	case int64(int32(index)) != index:
		err = engine.Error("ERR value is out of range, value must between -2147483648 and 2147483647")
	case index < 0 || index >= int64(c.Config().Databases):
		err = errDBIndex
	}
	return int(index), err
}

func auth(c *engine.Call) error {
	name, password := []byte("default"), c.Args[len(c.Args)-1]
	switch {
	case len(c.Args) > 3:
		return errSyntax
	case len(c.Args) == 3:
		name = c.Args[1]
	case c.Users().Default().NoPass():
		return engine.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := c.Authenticate(string(name), string(password)); err != nil {
		return err
	}
	c.OK()
	return nil
}

func hello(c *engine.Call) error {
	o := options{args: c.Args[1:]}
	proto, name := int64(c.Client.Proto()), c.Client.Name
	if o.more() {
		proto = o.intOr(engine.Error("ERR Protocol version is not an integer or out of range"))
		o.require(proto == 2 || proto == 3, engine.Error("NOPROTO unsupported protocol version"))
	}
	var credentials [][]byte
	for o.more() {
		switch {
		case o.take("AUTH", 2):
			credentials = [][]byte{o.next(), o.next()}
		case o.take("SETNAME", 1):
			name = string(o.next())
			o.fail(checkLabel("Client names", []byte(name)))
		default:
			o.fail(engine.Errorf("ERR Syntax error in HELLO option '%s'", o.next()))
		}
	}
	if o.err == nil && credentials != nil {
		o.fail(c.Authenticate(string(credentials[0]), string(credentials[1])))
	}
	o.require(c.Client.Authenticated, engine.Error("NOAUTH HELLO must be called with the client already authenticated, "+
		"otherwise the HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time"))
	if o.err != nil {
		return o.err
	}
	c.Client.Name = name
	c.Client.SetProto(int(proto))

	// Clients gate features on "version", so it is the Redis version that Weir follows.
	c.Map(8)
	textField(c, "server", "weir")
	textField(c, "version", version.Redis)
	intField(c, "proto", proto)
	intField(c, "id", c.Client.ID)
	textField(c, "mode", "standalone")
	textField(c, "role", "master")
	c.String("modules")
	c.Array(0)
	textField(c, "weir_version", version.Weir)
	return nil
}

package command

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

var clientCommands = []*engine.Command{
	{Name: "client", Arity: -2, Categories: acl.Connection, Summary: "Manages connections.", Subcommands: []*engine.Command{
		{Name: "caching", Arity: 3, Flags: noScript, Categories: acl.Connection, Handler: clientCaching,
			Summary: "Says whether to track the keys of the next command: YES or NO."},
		{Name: "getname", Arity: 2, Flags: noScript, Categories: acl.Connection, Handler: clientGetName,
			Summary: "Returns the connection's name."},
		{Name: "getredir", Arity: 2, Flags: noScript, Categories: acl.Connection, Handler: clientGetRedirect,
			Summary: "Returns the ID of the client that gets this one's invalidations."},
		{Name: "id", Arity: 2, Flags: noScript, Categories: acl.Connection, Handler: clientID,
			Summary: "Returns the connection's ID."},
		{Name: "info", Arity: 2, Flags: noScript, Categories: acl.Connection, Handler: clientInfo,
			Summary: "Describes the connection."},
		{Name: "kill", Arity: -3, Flags: admin | noScript, Categories: acl.Connection, Handler: clientKill,
			Summary: "Closes connections, chosen by ID, ADDR, LADDR, TYPE, USER or MAXAGE."},
		{Name: "list", Arity: -2, Flags: admin | noScript, Categories: acl.Connection, Handler: clientList,
			Summary: "Describes all connections, or those chosen by TYPE or ID."},
		{Name: "no-evict", Arity: 3, Flags: admin | noScript, Categories: acl.Connection, Handler: clientExempt,
			Summary: "Changes nothing: Weir evicts no client."},
		{Name: "no-touch", Arity: 3, Flags: noScript, Categories: acl.Connection, Handler: clientExempt,
			Summary: "Changes nothing: Weir keeps no access times."},
		{Name: "reply", Arity: 3, Flags: noScript | noMulti, Categories: acl.Connection, Handler: clientReply,
			Summary: "Turns replies ON or OFF, or has the server SKIP the next."},
		{Name: "setinfo", Arity: 4, Flags: noScript, Categories: acl.Connection, Handler: clientSetInfo,
			Summary: "Records the client's LIB-NAME or LIB-VER."},
		{Name: "setname", Arity: 3, Flags: noScript, Categories: acl.Connection, Handler: clientSetName,
			Summary: "Names the connection."},
		{Name: "tracking", Arity: -3, Flags: noScript, Categories: acl.Connection, Handler: clientTracking,
			Summary: "Turns invalidations for client-side caching ON or OFF."},
		{Name: "trackinginfo", Arity: 2, Flags: noScript, Categories: acl.Connection, Handler: clientTrackingInfo,
			Summary: "Describes the connection's tracking."},
		{Name: "unblock", Arity: -3, Flags: admin | noScript, Categories: acl.Connection, Handler: clientUnblock,
			Summary: "Ends another client's blocking command, as a TIMEOUT or an ERROR."},
	}},
}

func clientID(c *engine.Call) error {
	c.Int64(c.Client.ID)
	return nil
}

func clientGetName(c *engine.Call) error {
	if c.Client.Name == "" {
		c.Null()
	} else {
		c.String(c.Client.Name)
	}
	return nil
}

// checkLabel accepts text that can stand as one word of CLIENT LIST.
func checkLabel(what string, text []byte) error {
	const maxBytes = 4096
	if len(text) > maxBytes {
		return engine.Errorf("ERR %s cannot be longer than %d bytes.", what, maxBytes)
	}
	if slices.ContainsFunc(text, func(b byte) bool { return b < '!' || b > '~' }) {
		return engine.Errorf("ERR %s cannot contain spaces, newlines or special characters.", what)
	}
	return nil
}

func clientSetName(c *engine.Call) error {
	if err := checkLabel("Client names", c.Args[2]); err != nil {
		return err
	}
	c.Client.Name = string(c.Args[2])
	c.OK()
	return nil
}

func clientSetInfo(c *engine.Call) error {
	var field *string
	switch {
	case is(c.Args[2], "LIB-NAME"):
		field = &c.Client.LibName
	case is(c.Args[2], "LIB-VER"):
		field = &c.Client.LibVer
	default:
		return engine.Errorf("ERR Unrecognized option '%.128s'", c.Args[2])
	}
	if err := checkLabel(string(c.Args[2]), c.Args[3]); err != nil {
		return err
	}
	*field = string(c.Args[3])
	c.OK()
	return nil
}

func clientExempt(c *engine.Call) error {
	if !is(c.Args[2], "ON") && !is(c.Args[2], "OFF") {
		return errSyntax
	}
	c.OK()
	return nil
}

func clientReply(c *engine.Call) error {
	switch mode := c.Args[2]; {
	case is(mode, "ON"):
		c.Client.Reply = engine.ReplyOn
	case is(mode, "OFF"):
		c.Client.Reply = engine.ReplyOff
	case !is(mode, "SKIP"):
		return errSyntax
	case c.Client.Reply != engine.ReplyOff:
		c.Client.Reply = engine.ReplySkipNext
	}
	c.OK()
	return nil
}

func clientInfo(c *engine.Call) error {
	writeClients(c, []*engine.Client{c.Client})
	return nil
}

func writeClients(c *engine.Call, clients []*engine.Client) {
	var text []byte
	for _, client := range clients {
		text = append(client.AppendInfo(text), '\n')
	}
	c.Text(string(text))
}

// clientFilter picks the clients that pass every test.
type clientFilter []func(*engine.Client) bool

func (f clientFilter) apply(c *engine.Call) []*engine.Client {
	return slices.DeleteFunc(c.Clients(), func(client *engine.Client) bool {
		return slices.ContainsFunc(f, func(test func(*engine.Client) bool) bool { return !test(client) })
	})
}

func parseClientType(o *options) func(*engine.Client) bool {
	switch name := o.next(); strings.ToLower(string(name)) {
	case "normal":
		return func(client *engine.Client) bool { return !client.Subscribed() }
	case "pubsub":
		return (*engine.Client).Subscribed
	case "master", "replica", "slave":
	default:
		o.fail(engine.Errorf("ERR Unknown client type '%.128s'", name))
	}
	return func(*engine.Client) bool { return false }
}

func clientList(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	var filter clientFilter
	switch {
	case o.take("TYPE", 1):
		filter = append(filter, parseClientType(&o))
	case o.take("ID", 1):
		ids := map[int64]bool{}
		for o.more() {
			ids[o.intOr(engine.Error("ERR Invalid client ID"))] = true
		}
		filter = append(filter, func(client *engine.Client) bool { return ids[client.ID] })
	}
	if o.require(!o.more(), errSyntax); o.err != nil {
		return o.err
	}
	writeClients(c, filter.apply(c))
	return nil
}

func parseKillFilter(c *engine.Call) (clientFilter, error) {
	const errID = engine.Error("ERR client-id should be greater than 0")
	o := options{args: c.Args[2:]}
	var filter clientFilter
	skipMe := true
	for o.more() {
		switch {
		case o.take("ID", 1):
			id := o.intOr(errID)
			o.require(id > 0, errID)
			filter = append(filter, func(client *engine.Client) bool { return client.ID == id })
		case o.take("TYPE", 1):
			filter = append(filter, parseClientType(&o))
		case o.take("ADDR", 1):
			addr := string(o.next())
			filter = append(filter, func(client *engine.Client) bool { return client.Addr == addr })
		case o.take("LADDR", 1):
			addr := string(o.next())
			filter = append(filter, func(client *engine.Client) bool { return client.LocalAddr == addr })
		case o.take("USER", 1):
			name := o.next()
			user := c.Users().Get(string(name))
			o.require(user != nil, engine.Errorf("ERR No such user '%.128s'", name))
			filter = append(filter, func(client *engine.Client) bool { return client.User == user })
		case o.take("MAXAGE", 1):
			seconds := o.intOr(engine.Error("ERR maxage is not an integer or out of range"))
			o.require(seconds > 0, engine.Error("ERR maxage should be greater than 0"))
			filter = append(filter, func(client *engine.Client) bool { return (c.NowMs()-client.CreatedMs)/1000 >= seconds })
		case o.take("SKIPME", 1):
			answer := o.next()
			skipMe = is(answer, "YES")
			o.require(skipMe || is(answer, "NO"), errSyntax)
		default:
			o.fail(errSyntax)
		}
	}
	return append(filter, func(client *engine.Client) bool { return !skipMe || client != c.Client }), o.err
}

func clientKill(c *engine.Call) error {
	var victims []*engine.Client
	if len(c.Args) == 3 {
		victims = clientFilter{func(client *engine.Client) bool { return client.Addr == string(c.Args[2]) }}.apply(c)
		if len(victims) == 0 {
			return engine.Error("ERR No such client")
		}
		c.OK()
	} else {
		filter, err := parseKillFilter(c)
		if err != nil {
			return err
		}
		victims = filter.apply(c)
		c.Int(len(victims))
	}
	for _, client := range victims {
		c.Kill(client)
	}
	return nil
}

func clientUnblock(c *engine.Call) error {
	var reason error
	switch {
	case len(c.Args) > 4:
		return errSubcommand(c)
	case len(c.Args) == 3 || is(c.Args[3], "TIMEOUT"):
	case is(c.Args[3], "ERROR"):
		reason = engine.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		return engine.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := parseInt(c.Args[2])
	if err != nil {
		return err
	}
	client := c.FindClient(id)
	c.Flag(client != nil && c.Unblock(client, reason))
	return nil
}

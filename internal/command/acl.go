package command

import (
	"crypto/rand"
	"encoding/hex"
	"slices"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

var aclCommands = []*engine.Command{
	{Name: "acl", Arity: -2, Summary: "Manages users and their permissions.", Subcommands: []*engine.Command{
		{Name: "cat", Arity: -2, Flags: noScript, Handler: aclCat,
			Summary: "Lists the categories, or the commands in one."},
		{Name: "deluser", Arity: -3, Flags: admin | noScript, Handler: aclDelUser,
			Summary: "Deletes users, and closes their connections."},
		{Name: "dryrun", Arity: -4, Flags: admin | noScript, Handler: aclDryRun, Secret: secretFrom(4),
			Summary: "Says whether a user may run a command."},
		{Name: "genpass", Arity: -2, Flags: noScript, Handler: aclGenPass,
			Summary: "Returns a random password."},
		{Name: "getuser", Arity: 3, Flags: admin | noScript, Handler: aclGetUser,
			Summary: "Describes a user."},
		{Name: "list", Arity: 2, Flags: admin | noScript, Handler: aclList,
			Summary: "Returns every user's rules."},
		{Name: "load", Arity: 2, Flags: admin | noScript, Handler: aclLoad,
			Summary: "Replaces the users with those in the ACL file."},
		{Name: "log", Arity: -2, Flags: admin | noScript, Handler: aclLog,
			Summary: "Returns the latest denials, or forgets them with RESET."},
		{Name: "save", Arity: 2, Flags: admin | noScript, Handler: aclSave,
			Summary: "Writes the users to the ACL file."},
		{Name: "setuser", Arity: -3, Flags: admin | noScript, Handler: aclSetUser, Secret: secretFrom(2),
			Summary: "Creates a user, or changes its rules."},
		{Name: "users", Arity: 2, Flags: admin | noScript, Handler: aclUsers,
			Summary: "Lists the users' names."},
		{Name: "whoami", Arity: 2, Flags: noScript, Handler: aclWhoAmI,
			Summary: "Returns the connection's user."},
	}},
}

// secretFrom hides the arguments from a position on.
func secretFrom(position int) func([][]byte, int) bool {
	return func(_ [][]byte, i int) bool { return i >= position }
}

// secretAfterAuth hides the name and password in HELLO.
func secretAfterAuth(args [][]byte, i int) bool {
	return i > 2 && (is(args[i-1], "AUTH") || is(args[i-2], "AUTH"))
}

func aclWhoAmI(c *engine.Call) error {
	c.String(c.Client.User.Name)
	return nil
}

func aclUsers(c *engine.Call) error { return writeUsers(c, func(u *acl.User) string { return u.Name }) }
func aclList(c *engine.Call) error  { return writeUsers(c, (*acl.User).String) }

func writeUsers(c *engine.Call, describe func(*acl.User) string) error {
	users := c.Users().All()
	c.Array(len(users))
	for _, u := range users {
		c.String(describe(u))
	}
	return nil
}

func aclGetUser(c *engine.Call) error {
	u := c.Users().Get(string(c.Args[2]))
	if u == nil {
		c.Null()
		return nil
	}
	writeRules := func(s *acl.Selector) {
		textField(c, "commands", s.Commands())
		textField(c, "keys", s.Keys())
		textField(c, "channels", s.Channels())
	}
	c.Map(6)
	c.String("flags")
	c.Set(len(u.Flags()))
	for _, flag := range u.Flags() {
		c.String(flag)
	}
	c.String("passwords")
	c.Strings(u.Passwords()...)
	writeRules(u.Selector)
	c.String("selectors")
	c.Array(len(u.Selectors()) - 1)
	for _, s := range u.Selectors()[1:] {
		c.Map(3)
		writeRules(s)
	}
	return nil
}

func aclSetUser(c *engine.Call) error {
	name, rules := string(c.Args[2]), stringsOf(c.Args[3:])
	if name == acl.DefaultUser {
		// Only this user can open the server to the network, so it is tried on a copy.
		draft := c.Users().Clone()
		if err := draft.SetUser(name, rules...); err != nil {
			return err
		}
		return replaceUsers(c, draft)
	}
	if err := c.Users().SetUser(name, rules...); err != nil {
		return err
	}
	c.UsersChanged()
	c.OK()
	return nil
}

func replaceUsers(c *engine.Call, users *acl.Users) error {
	if err := c.Config().CheckExposure(users); err != nil {
		return err
	}
	c.Users().Replace(users)
	c.UsersChanged()
	c.OK()
	return nil
}

func aclDelUser(c *engine.Call) error {
	names := stringsOf(c.Args[2:])
	if slices.Contains(names, acl.DefaultUser) {
		return engine.Error("ERR The 'default' user cannot be removed")
	}
	deleted := 0
	for _, name := range names {
		if c.Users().Delete(name) {
			deleted++
		}
	}
	c.UsersChanged()
	c.Int(deleted)
	return nil
}

const errNoACLFile = engine.Error("ERR This server is not configured to use an ACL file. Start it with aclfile to save and load users.")

// aclLoad and aclSave touch one small file, on an operator's order, so they do
// it under the lock: no other change to the users can come between.
func aclLoad(c *engine.Call) error {
	if c.Config().ACLFile == "" {
		return errNoACLFile
	}
	users, err := c.Config().LoadUsers(c.Table().Catalog)
	if err != nil {
		return engine.Errorf("ERR %v. No user was changed.", err)
	}
	return replaceUsers(c, users)
}

func aclSave(c *engine.Call) error {
	if c.Config().ACLFile == "" {
		return errNoACLFile
	}
	if err := c.Config().SaveUsers(c.Users()); err != nil {
		return engine.Errorf("ERR the users were not saved: %v", err)
	}
	c.OK()
	return nil
}

func aclCat(c *engine.Call) error {
	switch {
	case len(c.Args) > 3:
		return errSubcommand(c)
	case len(c.Args) == 2:
		c.Strings(acl.All.Names()...)
		return nil
	}
	category, ok := acl.ParseCategory(string(c.Args[2]))
	if !ok {
		return engine.Errorf("ERR Unknown category '%.128s'", c.Args[2])
	}
	writeCommandNames(c, func(cmd *engine.Command) bool { return cmd.Categories&category != 0 })
	return nil
}

func aclGenPass(c *engine.Call) error {
	o := options{args: c.Args[2:]}
	bits := int64(256)
	if o.more() {
		bits = o.int()
	}
	o.require(!o.more(), errSubcommand(c))
	o.require(0 < bits && bits <= 4096,
		engine.Error("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to 4096"))
	if o.err != nil {
		return o.err
	}
	random := make([]byte, (bits+7)/8)
	rand.Read(random)
	c.String(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func aclDryRun(c *engine.Call) error {
	user, args := c.Users().Get(string(c.Args[2])), c.Args[3:]
	if user == nil {
		return engine.Errorf("ERR User '%.128s' not found", c.Args[2])
	}
	cmd, err := c.Table().Find(args)
	if cmd == nil {
		return engine.Errorf("ERR Command '%.128s' not found", args[0])
	} else if err != nil {
		return err
	}
	switch denial, allowed := cmd.Check(user, args); {
	case allowed:
		c.OK()
	case denial.Reason == acl.DeniedCommand:
		c.String("User " + user.Name + " has no permissions to run the '" + denial.Object + "' command")
	default:
		c.String("User " + user.Name + " has no permissions to access the '" + denial.Object + "' " + denial.Reason.String())
	}
	return nil
}

func aclLog(c *engine.Call) error {
	log, o := c.Denials(), options{args: c.Args[2:]}
	count := int64(10)
	switch {
	case len(o.args) > 1:
		return errSubcommand(c)
	case o.take("RESET", 0):
		log.Entries = nil
		c.OK()
		return nil
	case o.more():
		if count = max(o.int(), 0); o.err != nil {
			return o.err
		}
	}
	entries := latest(log.Entries, count)
	c.Array(len(entries))
	for _, e := range slices.Backward(entries) {
		c.Map(10)
		intField(c, "count", e.Count)
		textField(c, "reason", e.Reason.String())
		textField(c, "context", e.Context)
		textField(c, "object", e.Object)
		textField(c, "username", e.User)
		c.String("age-seconds")
		c.Double(float64(c.NowMs()-e.UpdatedMs) / 1000)
		textField(c, "client-info", e.Client)
		intField(c, "entry-id", e.ID)
		intField(c, "timestamp-created", e.CreatedMs)
		intField(c, "timestamp-last-updated", e.UpdatedMs)
	}
	return nil
}

// latest returns the last count entries of a log, or all if count is negative.
func latest[T any](entries []T, count int64) []T {
	if count < 0 || count > int64(len(entries)) {
		return entries
	}
	return entries[len(entries)-int(count):]
}

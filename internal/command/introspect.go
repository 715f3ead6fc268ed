package command

import (
	"slices"
	"strings"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/glob"
)

var introspectionCommands = []*engine.Command{
	{Name: "command", Arity: -1, Categories: acl.Connection, Handler: commandInfo, Summary: "Describes every command.", Subcommands: []*engine.Command{
		{Name: "count", Arity: 2, Categories: acl.Connection, Handler: commandCount,
			Summary: "Counts the commands."},
		{Name: "docs", Arity: -2, Categories: acl.Connection, Handler: commandDocs,
			Summary: "Returns the summaries of commands."},
		{Name: "getkeys", Arity: -3, Categories: acl.Connection, Handler: commandGetKeys(false), Secret: secretFrom(3),
			Summary: "Picks the keys out of a command's arguments."},
		{Name: "getkeysandflags", Arity: -3, Categories: acl.Connection, Handler: commandGetKeys(true), Secret: secretFrom(3),
			Summary: "Picks the keys out of a command's arguments, and says how each is used."},
		{Name: "info", Arity: -2, Categories: acl.Connection, Handler: commandInfo,
			Summary: "Returns the arity, flags, keys and categories of commands."},
		{Name: "list", Arity: -2, Categories: acl.Connection, Handler: commandList,
			Summary: "Lists the names of commands."},
	}},
}

// namedCommands returns the commands that the arguments after a subcommand
// name, with nil for an unknown one; or, with no such arguments, all of them.
func namedCommands(c *engine.Call) []*engine.Command {
	if len(c.Args) <= 2 {
		return slices.DeleteFunc(slices.Clone(c.Table().All()), func(cmd *engine.Command) bool { return cmd.Name != parentName(cmd) })
	}
	var commands []*engine.Command
	for _, name := range c.Args[2:] {
		commands = append(commands, c.Table().Get(strings.ToLower(string(name))))
	}
	return commands
}

// maxNamedCommands keeps a small request from building a huge reply.
const maxNamedCommands = 4096

var errTooManyNames = engine.Errorf("ERR too many command names: the limit is %d", maxNamedCommands)

func commandCount(c *engine.Call) error {
	c.Int(len(namedCommands(c)))
	return nil
}

func commandInfo(c *engine.Call) error {
	if len(c.Args)-2 > maxNamedCommands {
		return errTooManyNames
	}
	commands := namedCommands(c)
	c.Array(len(commands))
	for _, cmd := range commands {
		if cmd == nil {
			c.Null()
		} else {
			writeCommandInfo(c, cmd)
		}
	}
	return nil
}

func writeCommandInfo(c *engine.Call, cmd *engine.Command) {
	first, last, step, movable := keyRange(cmd.Keys)
	c.Array(10)
	c.String(cmd.Name)
	c.Int(cmd.Arity)
	writeFlags(c, c.Status, []namedFlag{
		{"write", cmd.Is(write)}, {"readonly", cmd.Is(readOnly)}, {"denyoom", cmd.Is(grows)}, {"admin", cmd.Is(admin)},
		{"pubsub", cmd.Is(pubSub)}, {"noscript", cmd.Is(noScript)}, {"blocking", cmd.Is(blocking)}, {"fast", cmd.Is(fast)},
		{"no_auth", cmd.Is(noAuth)}, {"no_multi", cmd.Is(noMulti)}, {"movablekeys", movable},
	})
	c.Int(first)
	c.Int(last)
	c.Int(step)
	categories := cmd.Categories.Names()
	c.Set(len(categories))
	for _, name := range categories {
		c.Status("@" + name)
	}
	c.Set(0) // tips, which are for cluster clients
	c.Set(len(cmd.Keys))
	for _, spec := range cmd.Keys {
		writeKeySpec(c, spec)
	}
	if len(cmd.Subcommands) == 0 {
		c.Set(0)
		return
	}
	c.Array(len(cmd.Subcommands))
	for _, sub := range cmd.Subcommands {
		writeCommandInfo(c, sub)
	}
}

// keyRange joins the leading key specifications into one range. The keys are
// movable if that does not cover them all.
func keyRange(specs []engine.KeySpec) (first, last, step int, movable bool) {
	for _, spec := range specs {
		switch {
		case spec.Locate != nil:
			movable = true
		case first == 0:
			first, last, step = spec.First, spec.Last, max(spec.Step, 1)
		case spec.First == last+1 && step == 1 && spec.Step <= 1:
			last = spec.Last
		default:
			movable = true
		}
	}
	return first, last, step, movable
}

func writeKeySpec(c *engine.Call, spec engine.KeySpec) {
	part := func(name, kind string, fields int) {
		c.String(name)
		c.Map(2)
		textField(c, "type", kind)
		c.String("spec")
		c.Map(fields)
	}
	c.Map(3)
	c.String("flags")
	writeAccess(c, spec.Access)
	if spec.Locate != nil {
		// "unknown" sends a client to COMMAND GETKEYS.
		part("begin_search", "unknown", 0)
		part("find_keys", "unknown", 0)
		return
	}
	part("begin_search", "index", 1)
	intField(c, "index", spec.First)
	part("find_keys", "range", 3)
	if spec.Last < 0 {
		intField(c, "lastkey", spec.Last)
	} else {
		intField(c, "lastkey", spec.Last-spec.First)
	}
	intField(c, "keystep", max(spec.Step, 1))
	intField(c, "limit", 0)
}

func writeAccess(c *engine.Call, access acl.Access) {
	changes := access&writes != 0
	writeFlags(c, c.Status, []namedFlag{{"RO", !changes}, {"RW", changes}, {"access", access&reads != 0}, {"update", changes}})
}

func commandDocs(c *engine.Call) error {
	if len(c.Args)-2 > maxNamedCommands {
		return errTooManyNames
	}
	writeDocs(c, slices.DeleteFunc(namedCommands(c), func(cmd *engine.Command) bool { return cmd == nil }))
	return nil
}

func writeDocs(c *engine.Call, commands []*engine.Command) {
	c.Map(len(commands))
	for _, cmd := range commands {
		c.String(cmd.Name)
		c.Map(3 + min(len(cmd.Subcommands), 1))
		textField(c, "summary", cmd.Summary)
		textField(c, "group", family(c.Table().Get(parentName(cmd))))
		c.String("arguments") // the table does not describe them; without the field redis-cli prints "(null)"
		c.Array(0)
		if len(cmd.Subcommands) > 0 {
			c.String("subcommands")
			writeDocs(c, cmd.Subcommands)
		}
	}
}

// families are Redis's groups of commands, by the category that marks each.
var families = []struct {
	name     string
	category acl.Category
}{
	{"stream", acl.Stream}, {"pubsub", acl.PubSub}, {"generic", acl.Keyspace}, {"list", acl.List},
	{"sorted-set", acl.SortedSet}, {"hash", acl.Hash}, {"set", acl.Set}, {"string", acl.String},
	{"transactions", acl.Transaction}, {"scripting", acl.Scripting}, {"connection", acl.Connection}, {"server", acl.All},
}

func family(cmd *engine.Command) string {
	categories := cmd.Categories
	for _, sub := range cmd.Subcommands {
		categories |= sub.Categories
	}
	if categories&acl.List != 0 && categories&acl.Set != 0 {
		return "generic" // it works on several types, as SORT does
	}
	i := 0
	for categories&families[i].category == 0 {
		i++
	}
	return families[i].name
}

func commandList(c *engine.Call) error {
	if len(c.Args) == 2 {
		writeCommandNames(c, func(*engine.Command) bool { return true })
		return nil
	}
	if len(c.Args) != 5 || !is(c.Args[2], "FILTERBY") {
		return errSyntax
	}
	switch by, value := c.Args[3], strings.ToLower(string(c.Args[4])); {
	case is(by, "MODULE"):
		c.Array(0)
	case is(by, "ACLCAT"):
		category, _ := acl.ParseCategory(value)
		writeCommandNames(c, func(cmd *engine.Command) bool { return cmd.Categories&category != 0 })
	case is(by, "PATTERN"):
		writeCommandNames(c, func(cmd *engine.Command) bool { return glob.Match(value, cmd.Name) })
	default:
		return errSyntax
	}
	return nil
}

func writeCommandNames(c *engine.Call, wanted func(*engine.Command) bool) {
	var names []string
	for _, cmd := range c.Table().All() {
		if wanted(cmd) {
			names = append(names, cmd.Name)
		}
	}
	c.Strings(names...)
}

func commandGetKeys(withFlags bool) func(*engine.Call) error {
	return func(c *engine.Call) error {
		args := c.Args[2:]
		cmd, err := c.Table().Find(args)
		switch {
		case cmd == nil:
			return engine.Error("ERR Invalid command specified")
		case len(cmd.Keys) == 0:
			return engine.Error("ERR The command has no key arguments")
		case err != nil:
			return engine.Error("ERR Invalid number of arguments specified for command")
		}
		h, count := openHeader(c, '*', 1), 0
		for key, access := range cmd.KeysIn(args) {
			if count++; !withFlags {
				c.Bulk(key)
				continue
			}
			c.Array(2)
			c.Bulk(key)
			writeAccess(c, access)
		}
		if count == 0 && cmd.Categories&acl.Scripting == 0 {
			return engine.Error("ERR Invalid arguments specified for command")
		}
		h.close(c, count)
		return nil
	}
}

// Package command is every command that Weir knows: one table, and one file for
// each family. A handler parses its arguments, acts on the keyspace, and writes
// its reply. It runs under the engine's lock.
//
// A stream handler reads before it changes anything. A block that is not in
// memory then costs only this client a wait, after which it runs again.
package command

import (
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

// Table returns the command table.
var Table = sync.OnceValue(func() *engine.Table {
	commands := slices.Concat(
		connectionCommands,
		clientCommands,
		serverCommands,
		configCommands,
		aclCommands,
		introspectionCommands,
		keyCommands,
		moveCommands,
		objectCommands,
		expiryCommands,
		stringCommands,
		listCommands,
		hashCommands,
		setCommands,
		sortedSetCommands,
		sortCommands,
		transactionCommands,
		persistenceCommands,
		pubsubCommands,
		replicationCommands,
		sentinelCommands,
		scriptCommands,
		streamCommands,
		weirCommands,
	)
	for _, cmd := range commands {
		if len(cmd.Subcommands) > 0 {
			cmd.Subcommands = append(cmd.Subcommands, &engine.Command{
				Name: "help", Arity: 2, Categories: cmd.Categories, Summary: "Lists the subcommands.", Handler: help,
			})
		}
	}
	table := engine.NewTable(commands)
	table.Maintain, table.Unknown = maintain, explainUnsupported
	return table
})

// Short names for the table's rows.
const (
	write      = engine.Write
	readOnly   = engine.ReadOnly
	grows      = engine.Grows
	inMemory   = engine.InMemory
	fast       = engine.Fast
	blocking   = engine.Blocking
	admin      = engine.Admin
	pubSub     = engine.PubSub
	noAuth     = engine.NoAuth
	noScript   = engine.NoScript
	noMulti    = engine.NoMulti
	immediate  = engine.Immediate
	subscribed = engine.Subscribed
	atomic     = engine.Atomic
	streak     = engine.Streak
	lengthy    = engine.Lengthy

	reads   = acl.ReadKey
	writes  = acl.WriteKey
	updates = acl.ReadKey | acl.WriteKey
)

// keyAt describes a command with one key.
func keyAt(position int, access acl.Access) []engine.KeySpec {
	return []engine.KeySpec{{First: position, Last: position, Access: access}}
}

// keysFrom describes a command whose remaining arguments are all keys.
func keysFrom(position int, access acl.Access) []engine.KeySpec {
	return []engine.KeySpec{{First: position, Last: -1, Access: access}}
}

func help(c *engine.Call) error {
	parent := c.Table().Get(parentName(c.Command))
	c.Array(1 + 2*len(parent.Subcommands))
	c.Status(strings.ToUpper(parent.Name) + " <subcommand> [<arg> ...]. Subcommands are:")
	for _, sub := range parent.Subcommands {
		c.Status(strings.ToUpper(sub.Name[len(parent.Name)+1:]))
		c.Status("    " + sub.Summary)
	}
	return nil
}

func parentName(cmd *engine.Command) string {
	name, _, _ := strings.Cut(cmd.Name, "|")
	return name
}

package engine

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/keyspace"
)

// Command is one row of the command table.
type Command struct {
	Name       string // in lower case; NewTable turns a subcommand's into "parent|name"
	Arity      int    // counting the name; a negative one is a minimum
	Flags      Flags
	Categories acl.Category // NewTable adds those that follow from the flags
	Keys       []KeySpec
	Channels   ChannelSpec
	Summary    string

	// Handler writes the reply, or returns an error, which replaces whatever it
	// has written. It may be run again if it returns what Block or Load gave it.
	Handler func(*Call) error

	// Secret, if set, picks the arguments that MONITOR and SLOWLOG must not show.
	Secret func(args [][]byte, i int) bool

	Subcommands []*Command

	id int
}

// Flags describe a command to the engine.
type Flags uint32

// The flags.
const (
	Write      Flags = 1 << iota // may change data
	ReadOnly                     // reads data, and changes none
	Grows                        // may add data, so it is refused when the disk is full
	InMemory                     // may add data that stays in memory, so maxmemory refuses it
	Fast                         // takes constant or logarithmic time
	Blocking                     // may wait for data
	Admin                        // for operators
	PubSub                       // part of Pub/Sub
	NoAuth                       // allowed before AUTH
	NoScript                     // not allowed in a script
	NoMulti                      // not allowed in a transaction
	Immediate                    // runs at once inside MULTI, without being queued
	Subscribed                   // allowed on a RESP2 connection that is subscribed
	Atomic                       // runs other commands, which may write
	Publishes                    // sends to the channel that is its first argument, which a capture may log

	// Streak marks a command that cannot tell whether blocked clients have been
	// served. They are served after a run of it and not after each, so they get
	// a pipeline's entries in one reply. Any Fast command is treated so while
	// nobody could tell.
	Streak

	// Lengthy marks a command that Redis calls fast, but whose time grows with
	// its key's value. It is always timed alone, for SLOWLOG.
	Lengthy
)

// KeySpec says which arguments are keys, and what is done with them.
type KeySpec struct {
	First, Last, Step int // a negative Last counts from the end; a zero Step is one
	Access            acl.Access

	// Locate, if set, finds First and Last in the arguments. They may be
	// malformed, for which it returns an empty range.
	Locate func(args [][]byte) (first, last int)
}

// ChannelSpec says which arguments are channels. The zero value means none.
type ChannelSpec struct {
	First, Last int
	Patterns    bool
}

// In returns the channels among a command's arguments.
func (s ChannelSpec) In(args [][]byte) [][]byte {
	if s.First == 0 {
		return nil
	}
	return args[s.First : fromEnd(s.Last, len(args))+1]
}

func fromEnd(i, n int) int {
	if i < 0 {
		return n + i
	}
	return min(i, n-1)
}

// KeysIn iterates over the keys among a command's arguments.
func (cmd *Command) KeysIn(args [][]byte) iter.Seq2[[]byte, acl.Access] {
	return func(yield func([]byte, acl.Access) bool) {
		for _, spec := range cmd.Keys {
			first, last := spec.First, spec.Last
			if spec.Locate != nil {
				first, last = spec.Locate(args)
			}
			for i := first; i > 0 && i <= fromEnd(last, len(args)); i += max(spec.Step, 1) {
				if !yield(args[i], spec.Access) {
					return
				}
			}
		}
	}
}

// Is reports whether the command has any of the flags.
func (cmd *Command) Is(flags Flags) bool { return cmd.Flags&flags != 0 }

// Table is the set of commands. It never changes once built.
type Table struct {
	// Maintain does whatever is due for a key whose timer has fired.
	Maintain func(*Call, *keyspace.Key) error

	// Unknown, if set, may explain why there is no command of a name.
	Unknown func(name string) error

	byName map[string]*Command
	all    []*Command
}

// NewTable indexes commands, and takes them over.
func NewTable(commands []*Command) *Table {
	t := &Table{byName: map[string]*Command{}}
	for _, cmd := range commands {
		t.add(cmd)
		for _, sub := range cmd.Subcommands {
			sub.Name = cmd.Name + "|" + sub.Name
			t.add(sub)
		}
	}
	return t
}

func (t *Table) add(cmd *Command) {
	for flag, category := range map[Flags]acl.Category{
		Write: acl.Write, ReadOnly: acl.Read, Fast: acl.Fast, Blocking: acl.Blocking,
		Admin: acl.Admin | acl.Dangerous, PubSub: acl.PubSub,
	} {
		if cmd.Is(flag) {
			cmd.Categories |= category
		}
	}
	if cmd.Categories&acl.Scripting != 0 {
		cmd.Categories &^= acl.Read // +@read must not allow running code
	}
	if !cmd.Is(Fast) {
		cmd.Categories |= acl.Slow
	}
	if t.byName[cmd.Name] != nil {
		panic("two commands are named " + cmd.Name)
	}
	cmd.id, t.byName[cmd.Name], t.all = len(t.all), cmd, append(t.all, cmd)
}

// All returns every command and subcommand.
func (t *Table) All() []*Command { return t.all }

// Get returns a command or "parent|subcommand" by its lower-case name, or nil.
func (t *Table) Get(name string) *Command { return t.byName[name] }

// Catalog implements acl.Catalog. Rules written for Redis may name the commands
// that Weir knows it lacks.
func (t *Table) Catalog(name string) (known, hasSubcommands bool) {
	if cmd := t.byName[name]; cmd != nil {
		return true, len(cmd.Subcommands) > 0
	}
	return t.explain(name) != nil, false
}

func (t *Table) explain(name string) error {
	if t.Unknown == nil {
		return nil
	}
	return t.Unknown(name)
}

const maxNameBytes = 48

// Find returns the command that a request names, and checks its arity. A
// command with the wrong arity comes back along with the error.
func (t *Table) Find(args [][]byte) (*Command, error) {
	var buf [2 * maxNameBytes]byte
	name := appendLower(buf[:0], args[0])
	cmd := t.byName[string(name)]
	if cmd == nil || slices.Contains(name, '|') {
		return nil, t.unknown(string(name), args)
	}
	if len(cmd.Subcommands) > 0 && len(args) > 1 {
		name = appendLower(append(name, '|'), args[1])
		sub := t.byName[string(name)]
		if sub == nil {
			if err := t.explain(string(name)); err != nil {
				return nil, err
			}
			return nil, Errorf("ERR unknown subcommand '%.128s'. Try %s HELP.", args[1], strings.ToUpper(cmd.Name))
		}
		cmd = sub
	}
	return cmd, cmd.checkArity(args)
}

func (cmd *Command) checkArity(args [][]byte) error {
	if len(args) == cmd.Arity || cmd.Arity < 0 && len(args) >= -cmd.Arity {
		return nil
	}
	return cmd.WrongArity()
}

// WrongArity returns the error for a wrong number of arguments.
func (cmd *Command) WrongArity() error {
	return Errorf("ERR wrong number of arguments for '%s' command", cmd.Name)
}

func (t *Table) unknown(name string, args [][]byte) error {
	if err := t.explain(name); err != nil {
		return err
	}
	if len(args) == 1 {
		return Errorf("ERR unknown command '%.128s'", args[0])
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if len(quoted) >= 128 {
			break
		}
		quoted = fmt.Appendf(quoted, "'%s' ", arg[:min(len(arg), 128-len(quoted))])
	}
	return Errorf("ERR unknown command '%.128s', with args beginning with: %s", args[0], quoted)
}

func appendLower(buf, word []byte) []byte {
	for _, c := range word[:min(len(word), maxNameBytes-1)] {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		buf = append(buf, c)
	}
	return buf
}

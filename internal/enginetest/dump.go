package enginetest

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs"
)

// Table returns the command table with each handler passed through wrap, and
// with further commands.
func Table(wrap func(handler func(*engine.Call) error) func(*engine.Call) error, extra ...*engine.Command) *engine.Table {
	clone := func(cmd *engine.Command) *engine.Command {
		c := *cmd
		if _, name, isSub := strings.Cut(c.Name, "|"); isSub {
			c.Name = name
		}
		c.Handler, c.Subcommands = wrap(c.Handler), nil
		return &c
	}
	base, commands := command.Table(), slices.Clone(extra)
	for _, cmd := range base.All() {
		if !strings.Contains(cmd.Name, "|") {
			parent := clone(cmd)
			for _, sub := range cmd.Subcommands {
				parent.Subcommands = append(parent.Subcommands, clone(sub))
			}
			commands = append(commands, parent)
		}
	}
	table := engine.NewTable(commands)
	table.Maintain, table.Unknown = base.Maintain, base.Unknown
	return table
}

// contents has, for each type, the commands that show all of a key.
var contents = map[string][]string{
	"stream": {"XINFO STREAM KEY FULL COUNT 0", "WEIR.STREAM GET KEY", "WEIR.STREAM INFO KEY", "WEIR.SCHEDULED KEY COUNT 1000000"},
	"string": {"GET KEY"}, "list": {"LRANGE KEY 0 -1"}, "set": {"SMEMBERS KEY"},
	"hash": {"HGETALL KEY"}, "zset": {"ZRANGE KEY 0 -1 WITHSCORES"},
}

// unlogged is the fields that a restart, or a checkpoint, may change.
var unlogged = []string{"seen-time", "iids-duplicates", "radix-tree-keys", "radix-tree-nodes", "bytes", "disk-bytes"}

// Dump describes all the durable state, as commands show it, from inside a
// handler. It changes nothing: not even a key whose time is up expires.
func Dump(c *engine.Call) string {
	keys := c.Keyspace()
	defer func(nowMs int64, db int) { keys.NowMs, c.Client.DB = nowMs, db }(keys.NowMs, c.Client.DB)
	keys.NowMs = 0

	var out strings.Builder
	fmt.Fprintln(&out, "captures", keys.Captures())
	for _, db := range keys.DBs() {
		c.Client.DB = db.Index()
		all, _ := db.Scan(0, math.MaxInt)
		for _, k := range slices.SortedFunc(all, func(a, b *keyspace.Key) int { return strings.Compare(a.Name, b.Name) }) {
			fmt.Fprintf(&out, "%d %q %s expires %d\n", db.Index(), k.Name, k.Type(), k.ExpireAtMs())
			for _, line := range contents[k.Type().String()] {
				args := strings.Fields(line)
				args[slices.Index(args, "KEY")] = k.Name
				show(&out, c, args...)
			}
			if s, ok := k.Stream(); ok {
				for _, g := range s.Groups() {
					show(&out, c, "WEIR.GROUP", "GET", k.Name, g.Name)
					fmt.Fprintln(&out, " waiting", g.WaitingLen())
				}
			}
		}
	}
	return out.String()
}

func show(out *strings.Builder, c *engine.Call, words ...string) {
	args := make([][]byte, len(words))
	for i, word := range words {
		args[i] = []byte(word)
	}
	w := resp.Writer{Proto: 3}
	cmd, err := c.Table().Find(args)
	if err == nil {
		err = c.Invoke(&w, cmd, args, false)
	}
	reply, unread := resptest.ReadValue(bufio.NewReaderSize(bytes.NewReader(w.Buf), 256))
	if err != nil || unread != nil || reply.Kind == resptest.Error {
		panic(fmt.Sprintf("%q: %v, %v, %s", words, err, unread, reply))
	}
	out.WriteString(" " + canonical(reply) + "\n")
}

func canonical(v resptest.Value) string {
	if v.Items == nil {
		return fmt.Sprintf("%s%q", v.Kind, v.Text)
	}
	var items []string
	for i := 0; i < len(v.Items); i++ {
		item := canonical(v.Items[i])
		if v.Kind == resptest.Map {
			if i++; slices.Contains(unlogged, v.Items[i-1].Text) {
				continue
			}
			item += "=" + canonical(v.Items[i])
		}
		items = append(items, item)
	}
	if v.Kind == resptest.Map || v.Kind == resptest.Set {
		slices.Sort(items)
	}
	return "[" + strings.Join(items, " ") + "]"
}

// State starts an engine on a directory, and returns its Dump.
func State(t testing.TB, dir vfs.FS) (state string, err error) {
	w := NewWorld(t, 0)
	o := w.Options(dir)
	o.Table = Table(func(h func(*engine.Call) error) func(*engine.Call) error { return h },
		&engine.Command{Name: "dump.state", Arity: 1, Handler: func(c *engine.Call) error {
			state = Dump(c)
			c.OK()
			return nil
		}})
	if err := w.Start(o); err != nil {
		return "", err
	}
	c := w.Connect()
	for _, line := range []string{"MULTI", "DUMP.STATE", "EXEC"} { // a transaction reads blocks in place
		c.Do(line)
	}
	return state, nil
}

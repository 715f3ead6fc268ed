package command

import (
	"context"
	"log/slog"
	"math"
	"strings"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/script"
)

var scriptCommands = []*engine.Command{
	{Name: "eval", Arity: -3, Flags: noScript | atomic, Categories: acl.Scripting, Keys: scriptKeys(updates), Handler: eval,
		Summary: "Runs a Lua script."},
	{Name: "eval_ro", Arity: -3, Flags: noScript | readOnly, Categories: acl.Scripting, Keys: scriptKeys(reads), Handler: eval,
		Summary: "Runs a Lua script that cannot write."},
	{Name: "evalsha", Arity: -3, Flags: noScript | atomic, Categories: acl.Scripting, Keys: scriptKeys(updates), Handler: evalsha,
		Summary: "Runs a cached script."},
	{Name: "evalsha_ro", Arity: -3, Flags: noScript | readOnly, Categories: acl.Scripting, Keys: scriptKeys(reads), Handler: evalsha,
		Summary: "Runs a cached script that cannot write."},
	{Name: "script", Arity: -2, Flags: noScript, Categories: acl.Scripting, Summary: "Manages the script cache.", Subcommands: []*engine.Command{
		{Name: "debug", Arity: 3, Flags: noScript, Categories: acl.Scripting, Handler: scriptDebug,
			Summary: "Takes only NO: there is no debugger."},
		{Name: "exists", Arity: -3, Flags: noScript, Categories: acl.Scripting, Handler: scriptExists,
			Summary: "Says which scripts are cached."},
		{Name: "flush", Arity: -2, Flags: noScript, Categories: acl.Scripting, Handler: scriptFlush,
			Summary: "Empties the script cache."},
		{Name: "kill", Arity: 2, Flags: noScript, Categories: acl.Scripting, Handler: scriptKill,
			Summary: "Finds no script to stop: the time limit stops a long one."},
		{Name: "load", Arity: 3, Flags: noScript, Categories: acl.Scripting, Handler: scriptLoad,
			Summary: "Caches a script and returns its SHA-1."},
	}},
}

const errNoScript = engine.Error("NOSCRIPT No matching script. Please use EVAL.")

func scriptKeys(access acl.Access) []engine.KeySpec {
	return []engine.KeySpec{{Access: access, Locate: func(args [][]byte) (first, last int) {
		keys, _, _ := splitScriptArgs(args)
		return 3, 2 + len(keys)
	}}}
}

func splitScriptArgs(args [][]byte) (keys, rest [][]byte, err error) {
	count, err := parseInt(args[2])
	switch rest = args[3:]; {
	case err != nil:
		return nil, nil, err
	case count < 0:
		return nil, nil, engine.Error("ERR Number of keys can't be negative")
	case count > int64(len(rest)):
		return nil, nil, engine.Error("ERR Number of keys can't be greater than number of args")
	}
	return rest[:count], rest[count:], nil
}

// scripting is an engine's script runner, and the script.Host of what it runs.
type scripting struct {
	*script.Runner

	call     *engine.Call
	readOnly bool
	allowOOM bool
	reply    resp.Writer
}

func scripts(c *engine.Call) *scripting {
	if c.Buffers.Scripting == nil {
		c.Buffers.Scripting = &scripting{Runner: script.NewRunner()}
	}
	return c.Buffers.Scripting.(*scripting)
}

func eval(c *engine.Call) error {
	keys, args, err := splitScriptArgs(c.Args)
	if err != nil {
		return err
	}
	compiled, err := scripts(c).Compile(c.Args[1], false)
	if err != nil {
		return err
	}
	return scripts(c).run(c, compiled, keys, args)
}

func evalsha(c *engine.Call) error {
	keys, args, err := splitScriptArgs(c.Args)
	if err != nil && len(c.Args[1]) == script.SHALength {
		return err
	}
	compiled := scripts(c).Lookup(c.Args[1])
	if compiled == nil {
		return errNoScript
	}
	return scripts(c).run(c, compiled, keys, args)
}

func (s *scripting) run(c *engine.Call, compiled *script.Script, keys, args [][]byte) error {
	if compiled.Declared && !compiled.NoWrites {
		if c.Command.Is(readOnly) {
			return engine.Error("ERR Can not execute a script with write flag using *_ro command.")
		}
		if !compiled.AllowOOM {
			if err := c.CheckRoom(); err != nil {
				return err
			}
		}
	}
	limits := script.Limits{Time: c.Config().ScriptTimeLimit, MemoryBytes: int(c.Config().ScriptMemoryBytes)}
	if limits.Time == 0 {
		limits.Time = math.MaxInt64 / 2
	}
	s.call, s.readOnly, s.allowOOM = c, compiled.NoWrites || c.Command.Is(readOnly), compiled.AllowOOM
	db := c.Client.DB
	err := s.Run(c.Writer, compiled, script.Invocation{Keys: keys, Args: args, Host: s, Limits: limits})
	c.Client.DB, s.call = db, nil
	const maxIdleReplyBytes = 64 << 10
	if cap(s.reply.Buf) > maxIdleReplyBytes {
		s.reply.Buf = nil
	}
	return verbatim(err)
}

// verbatim keeps a script's error as it is worded, even without an error code.
func verbatim(err error) error {
	if err == nil {
		return nil
	}
	return engine.Error(err.Error())
}

// Call implements script.Host.
func (s *scripting) Call(args [][]byte, proto int) []byte {
	s.reply = resp.Writer{Buf: s.reply.Buf[:0], Proto: proto}
	if err := s.invoke(args); err != nil {
		text := err.Error()
		if reason, denied := strings.CutPrefix(text, "NOPERM "); denied {
			text = "ERR ACL failure in script: " + reason
		}
		s.reply.Error(text)
	}
	return s.reply.Buf
}

func (s *scripting) invoke(args [][]byte) error {
	switch cmd, err := s.call.Table().Find(args); {
	case cmd == nil:
		return engine.Error("ERR Unknown Redis command called from script")
	case err != nil:
		return engine.Error("ERR Wrong number of args calling Redis command from script")
	case cmd.Is(noScript):
		return engine.Error("ERR This Redis command is not allowed from script")
	case s.readOnly && (cmd.Is(write) || cmd.Name == "publish" || cmd.Name == "spublish"):
		return engine.Error("ERR Write commands are not allowed from read-only scripts.")
	default:
		return s.call.Invoke(&s.reply, cmd, args, s.allowOOM)
	}
}

// UsedBytes implements script.Host.
func (s *scripting) UsedBytes() int {
	keys := s.call.Keyspace()
	return int(keys.MemoryBytes()) + keys.BatchBytes()
}

// Permitted implements script.Host.
func (s *scripting) Permitted(args [][]byte) (bool, error) {
	switch cmd, err := s.call.Table().Find(args); {
	case cmd == nil:
		return false, engine.Error("ERR Invalid command passed to redis.acl_check_cmd()")
	case err != nil:
		return false, engine.Error("ERR Wrong number of args for redis.acl_check_cmd()")
	default:
		return s.call.Permitted(cmd, args), nil
	}
}

// Log implements script.Host.
func (s *scripting) Log(level int, message string) {
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	s.call.Logger().Log(context.Background(), levels[level], "script", "message", message)
}

func scriptLoad(c *engine.Call) error {
	compiled, err := scripts(c).Compile(c.Args[2], true)
	if err == nil {
		c.String(compiled.SHA)
	}
	return err
}

func scriptExists(c *engine.Call) error {
	c.Array(len(c.Args[2:]))
	for _, sha := range c.Args[2:] {
		c.Flag(scripts(c).Lookup(sha) != nil)
	}
	return nil
}

func scriptFlush(c *engine.Call) error {
	if !isFlushMode(c.Args[2:]) {
		return engine.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	scripts(c).Flush()
	c.OK()
	return nil
}

// scriptKill cannot run while a script does.
func scriptKill(*engine.Call) error {
	return engine.Error("NOTBUSY No scripts in execution right now.")
}

func scriptDebug(c *engine.Call) error {
	if !is(c.Args[2], "NO") {
		return engine.Error("ERR Weir has no Lua debugger")
	}
	c.OK()
	return nil
}

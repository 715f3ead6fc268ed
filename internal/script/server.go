package script

import (
	"strconv"
	"strings"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/script/lua"
	"github.com/weir/weir/internal/version"
)

const (
	replicateAll = 3
	maxLogLevel  = 3
	maxLogBytes  = 1024
	maxLogLines  = 1000
)

// serverLibrary returns the table that scripts know as redis and as server.
func (r *Runner) serverLibrary() *lua.Table {
	s := r.state
	t := s.NewLibrary(lua.Library{
		"call": r.call, "pcall": r.pcall, "setresp": r.setresp, "log": r.log, "acl_check_cmd": r.checkACL,
		"error_reply": errorReply, "status_reply": statusReply, "sha1hex": sha1hex, "set_repl": setRepl,
		"replicate_commands": func(*lua.State, lua.Args) lua.Value { return lua.Bool(true) },
		// These answer as Redis's do when no debugger is attached.
		"breakpoint": func(*lua.State, lua.Args) lua.Value { return lua.Bool(false) },
		"debug":      func(*lua.State, lua.Args) lua.Value { return lua.None },
	})
	for level, name := range []string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"} {
		s.SetField(t, name, lua.Int(level))
	}
	for mode, name := range []string{"REPL_NONE", "REPL_AOF", "REPL_REPLICA", "REPL_ALL"} {
		s.SetField(t, name, lua.Int(mode))
	}
	s.SetField(t, "REPL_SLAVE", t.Field("REPL_REPLICA"))
	number := 0
	for part := range strings.SplitSeq(version.Redis, ".") {
		n, _ := strconv.Atoi(part)
		number = number<<8 | n
	}
	s.SetField(t, "REDIS_VERSION", lua.String(version.Redis))
	s.SetField(t, "WEIR_VERSION", lua.String(version.Weir))
	s.SetField(t, "REDIS_VERSION_NUM", lua.Int(number))
	return t
}

// tagged returns a table of one field, which is how Lua holds most kinds of reply.
func tagged(s *lua.State, tag string, v lua.Value) lua.Value {
	t := s.NewTable(0, 1)
	s.SetField(t, tag, v)
	return t.Value()
}

func failure(s *lua.State, text string) lua.Value { return tagged(s, "err", lua.String(text)) }

func raise(s *lua.State, text string) { s.Raise(failure(s, text)) }

// commandBuffer holds the arguments of one redis.call.
type commandBuffer struct {
	args  [][]byte
	bytes []byte
}

// build returns the arguments as bytes, or the text of an error.
func (b *commandBuffer) build(s *lua.State, values lua.Args) (args [][]byte, problem string) {
	if len(values) == 0 {
		return nil, "ERR Please specify at least one argument for this redis lib call"
	}
	const argumentBytes = 32 // room for a number
	size := 0
	for _, v := range values {
		size += len(v.Str()) + argumentBytes
	}
	s.Charge(size)
	if size > cap(b.bytes) {
		b.bytes = make([]byte, 0, size)
	}
	args, buf := b.args[:0], b.bytes[:0]
	for _, v := range values {
		start := len(buf)
		switch v.Kind() {
		case lua.KindString:
			buf = append(buf, v.Str()...)
		case lua.KindNumber:
			buf = resp.AppendFloat(buf, v.Float()) // every digit, unlike tostring
		default:
			return nil, "ERR Lua redis lib command arguments must be strings or integers"
		}
		args = append(args, buf[start:len(buf):len(buf)])
	}
	b.args = args
	return args, ""
}

// maxIdleBytes is the largest buffer that is kept from one script for the next.
const maxIdleBytes = 64 << 10

func (b *commandBuffer) shrink() {
	if cap(b.bytes) > maxIdleBytes {
		*b = commandBuffer{}
	}
}

func (r *Runner) execute(s *lua.State, values lua.Args) (result lua.Value, failed bool) {
	args, problem := r.command.build(s, values)
	if problem != "" {
		return failure(s, problem), true
	}
	reply := r.host.Call(args, r.proto)
	if used := r.host.UsedBytes(); used > r.usedBytes {
		s.Charge(used - r.usedBytes)
		r.usedBytes = used
	}
	result, _ = readReply(s, reply)
	return result, len(reply) > 0 && reply[0] == '-'
}

func (r *Runner) call(s *lua.State, args lua.Args) lua.Value {
	result, failed := r.execute(s, args)
	if failed {
		return s.Throw(result)
	}
	return result
}

func (r *Runner) pcall(s *lua.State, args lua.Args) lua.Value {
	result, _ := r.execute(s, args)
	return result
}

func (r *Runner) checkACL(s *lua.State, values lua.Args) lua.Value {
	args, problem := r.command.build(s, values)
	if problem != "" {
		raise(s, problem)
	}
	permitted, err := r.host.Permitted(args)
	if err != nil {
		raise(s, err.Error())
	}
	return lua.Bool(permitted)
}

func (r *Runner) setresp(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 {
		raise(s, "ERR redis.setresp() requires one argument.")
	}
	proto, _ := args[0].ToNumber()
	if proto != 2 && proto != 3 {
		raise(s, "ERR RESP version must be 2 or 3.")
	}
	r.proto = int(proto)
	return lua.None
}

func (r *Runner) log(s *lua.State, args lua.Args) lua.Value {
	level, isNumber := args.At(1).ToNumber()
	switch {
	case len(args) < 2:
		raise(s, "ERR redis.log() requires two arguments or more.")
	case !isNumber:
		raise(s, "ERR First argument must be a number (log level).")
	case lua.Unsigned(level) > maxLogLevel:
		raise(s, "ERR Invalid log level.")
	}
	if r.logged++; r.logged > maxLogLines {
		return lua.None
	}
	var message []byte
	for _, v := range args[1:] {
		if text, ok := v.ToString(); ok && len(message) < maxLogBytes {
			message = append(append(message, text[:min(len(text), maxLogBytes-len(message))]...), ' ')
		}
	}
	r.host.Log(int(level), strings.TrimSuffix(string(message), " "))
	return lua.None
}

func errorReply(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 || args[0].Kind() != lua.KindString {
		return failure(s, "ERR wrong number or type of arguments")
	}
	text := strings.TrimPrefix(args[0].Str(), "-")
	if !strings.Contains(text, " ") { // it has no code
		s.Charge(len(text))
		text = "ERR " + text
	}
	return failure(s, strings.TrimRight(text, "\r\n"))
}

func statusReply(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 || args[0].Kind() != lua.KindString {
		return failure(s, "ERR wrong number or type of arguments")
	}
	return tagged(s, "ok", args[0])
}

func sha1hex(s *lua.State, args lua.Args) lua.Value {
	if len(args) != 1 {
		raise(s, "ERR wrong number of arguments")
	}
	text, _ := args[0].ToString()
	s.Charge(len(text))
	sha := digest([]byte(text))
	return s.NewString(sha[:])
}

func setRepl(s *lua.State, args lua.Args) lua.Value {
	mode, _ := args.At(1).ToNumber()
	switch {
	case len(args) != 1:
		raise(s, "ERR redis.set_repl() requires one argument.")
	case lua.Unsigned(mode) > replicateAll:
		raise(s, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	case mode != replicateAll:
		raise(s, "ERR Weir logs every write, so redis.set_repl() takes only REPL_ALL")
	}
	return lua.None
}

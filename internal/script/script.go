// Package script runs Lua scripts as Redis does: it caches them, gives them
// the redis table and Redis's other libraries, and converts between Lua values
// and replies. The language itself is in package lua.
//
// A script reaches the outside only through its Host. Nothing it does to Lua's
// state is seen by the next script. One goroutine at a time may use a Runner.
package script

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/script/lua"
)

// Host is the server, as a running script sees it.
type Host interface {
	// Call runs a command and returns its reply in the given RESP version.
	// Neither side may keep the other's bytes past the next Call.
	Call(args [][]byte, proto int) (reply []byte)
	// UsedBytes says how much memory the server's data takes. A script is
	// charged for its growth, since a short command can copy a large value.
	UsedBytes() int
	// Permitted reports whether the script's user may run a command. Its
	// error, an error reply's text, says that there is no such command.
	Permitted(args [][]byte) (bool, error)
	// Log writes to the server's log. Levels run from 0, debug, to 3, warning.
	Log(level int, message string)
}

// Limits bound one run of a script.
type Limits = lua.Limits

// Script is a compiled script.
type Script struct {
	// SHA is the SHA-1 of its source, in lower-case hexadecimal.
	SHA string
	Header

	program lua.Program
}

// Runner compiles, caches and runs scripts.
type Runner struct {
	state *lua.State
	cache cache

	// Compiled code refers to these two directly, so each run refills them.
	keys, argv *lua.Table
	json       *jsonCodec

	host      Host
	proto     int // the RESP version that redis.call speaks
	usedBytes int // the most that the host has reported
	logged    int
	command   commandBuffer
}

// NewRunner returns a Runner with an empty cache.
func NewRunner() *Runner {
	s := lua.NewState()
	r := &Runner{state: s, cache: cache{maxBytes: maxCacheBytes}, keys: s.NewTable(0, 0), argv: s.NewTable(0, 0)}
	r.json = newJSONCodec(s)
	server := r.serverLibrary()
	s.Publish("redis", server)
	s.Publish("server", server)
	s.Publish("cjson", r.json.library(s))
	s.Publish("cmsgpack", s.NewLibrary(msgpackLibrary))
	s.Publish("bit", s.NewLibrary(bitLibrary))
	s.Publish("struct", s.NewLibrary(structLibrary))
	s.SetField(s.Globals, "KEYS", r.keys.Value())
	s.SetField(s.Globals, "ARGV", r.argv.Value())
	s.Globals.Freeze()
	return r
}

func (r *Runner) compile(sha, source string) (*Script, error) {
	header, body, err := parseHeader(source)
	if err != nil {
		return nil, err
	}
	program, err := r.state.Compile(body, "@user_script")
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	return &Script{SHA: sha, Header: header, program: program}, nil
}

// Invocation is what one run of a script is given.
type Invocation struct {
	Keys, Args [][]byte
	Host       Host
	Limits     Limits
}

// Run runs a script and writes its result. If the script fails, Run writes
// nothing and returns the text of an error reply.
func (r *Runner) Run(w *resp.Writer, script *Script, in Invocation) (problem error) {
	s, start := r.state, len(w.Buf)
	r.host, r.proto, r.usedBytes, r.logged = in.Host, 2, in.Host.UsedBytes(), 0
	s.Run(in.Limits, func() {
		r.fill(r.keys, in.Keys)
		r.fill(r.argv, in.Args)
		r.writeReply(w, s.Call(script.program.Main), 0)
	}, func(err *lua.Error) {
		w.Buf = w.Buf[:start]
		problem = errors.New(describeFailure(script, err))
	})
	r.host = nil
	r.keys.Clear()
	r.argv.Clear()
	r.json.reset()
	r.command.shrink()
	return problem
}

func (r *Runner) fill(t *lua.Table, items [][]byte) {
	r.state.Reserve(t, len(items))
	for _, item := range items {
		r.state.Append(t, r.state.NewString(item))
	}
}

func describeFailure(script *Script, err *lua.Error) string {
	text := "ERR " + err.Value.String()
	if t := err.Value.Table(); t != nil {
		var ok bool
		if text, ok = t.Field("err").ToString(); !ok {
			text = "ERR unknown error"
		}
	}
	text = strings.TrimRight(text, "\r\n")
	if err.Source == "" {
		return strings.Clone(text) // the script's own strings end with it
	}
	return fmt.Sprintf("%s script: %s, on %s:%d.", text, script.SHA, err.Source, err.Line)
}

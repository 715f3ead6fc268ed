package engine

import (
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
	"github.com/weir/weir/internal/stream"
)

// Call is one run of a handler, and its way to the engine. The engine's lock is
// held throughout. Neither the call nor its arguments may be kept.
type Call struct {
	*resp.Writer // the reply

	Command *Command
	Args    [][]byte // the first is the command's name
	Client  *Client

	// Buffers is memory that handlers reuse.
	Buffers *Buffers

	engine  *Engine
	request *request
	context context
	loader

	wait    Wait                          // set by Block
	suspend func(func(func(*Call) error)) // set by Suspend
}

// Buffers is memory that handlers reuse from call to call.
type Buffers struct {
	Renderer stream.Renderer
	Planner  stream.Planner
	IDs      []stream.ID
	Runs     []stream.Run

	// Scripting belongs to the script commands, whose package the engine does not import.
	Scripting any
}

type context uint8

const (
	fromClient context = iota
	fromTimer
	fromTransaction
	fromScript
)

func (e *Engine) newCall(c *Client, r *request) *Call {
	e.keys.DependsOn = 0
	call := &e.call
	call.Writer, call.Command, call.Args, call.Client, call.request = e.writer(c), r.cmd, r.args, c, r
	if call.recent != nil || call.wanted != nil {
		call.loader = loader{}
	}
	call.context, call.committedBytes = fromClient, e.keys.BatchBytes()
	return call
}

func (c *Call) mark() mark {
	if c.context == fromScript {
		return mark{bytes: len(c.Buf)}
	}
	return c.Client.out.mark()
}

func (c *Call) rewind(m mark) {
	if c.context == fromScript {
		c.Buf = c.Buf[:m.bytes]
		return
	}
	c.Client.out.rewind(m)
}

// runNested runs a command as part of this one. Its error is in its reply.
func (c *Call) runNested(w *resp.Writer, cmd *Command, args [][]byte, from context) {
	nested := &c.engine.nested[from-fromTransaction]
	nested.request = request{cmd: cmd, args: args}
	nested.call = Call{Writer: w, Command: cmd, Args: args, Client: c.Client, Buffers: c.Buffers, engine: c.engine, request: &nested.request, context: from}
	_ = nested.call.run()
}

// nestedCall is the memory for a command inside a transaction, or a script.
type nestedCall struct {
	call    Call
	request request
}

// Atomic reports whether the call is part of a transaction or a script, where
// it cannot wait.
func (c *Call) Atomic() bool { return c.context >= fromTransaction }

// Yield returns an error that has the command run again after others have had
// a turn. Its effects so far stand. The call must not be atomic.
func (c *Call) Yield() error { return errYield }

// Continue makes handler stand in for the command's own, should it be run again.
func (c *Call) Continue(handler func(*Call) error) { c.request.continuation = handler }

// Suspend returns an error that parks the client. The engine then calls start,
// under its lock; resume, also under the lock, runs a handler that gives the
// reply. The call must not be atomic.
func (c *Call) Suspend(start func(resume func(handler func(*Call) error))) error {
	c.suspend = start
	return errSuspended
}

// DB returns the client's database.
func (c *Call) DB() *keyspace.DB { return c.engine.keys.DB(c.Client.DB) }

// Keyspace returns all the databases.
func (c *Call) Keyspace() *keyspace.Keyspace { return c.engine.keys }

// NowMs returns the time. It stands still within a transaction or a script.
func (c *Call) NowMs() int64 { return c.engine.keys.NowMs }

// Now returns the time, to the clock's full precision.
func (c *Call) Now() time.Time { return c.engine.now() }

// Config returns the settings in force.
func (c *Call) Config() *config.Config { return &c.engine.config }

// Users returns the ACL users.
func (c *Call) Users() *acl.Users { return c.engine.users }

// Table returns the command table.
func (c *Call) Table() *Table { return c.engine.table }

// Stats returns the server's counters.
func (c *Call) Stats() *Stats { return &c.engine.stats }

// Random returns the engine's source of chance.
func (c *Call) Random() *rand.Rand { return c.engine.random }

// Logger returns the server's logger.
func (c *Call) Logger() *slog.Logger { return c.engine.logger }

// Clients returns the connected clients, by ID.
func (c *Call) Clients() []*Client {
	ids := slices.Sorted(maps.Keys(c.engine.clients))
	clients := make([]*Client, len(ids))
	for i, id := range ids {
		clients[i] = c.engine.clients[id]
	}
	return clients
}

// Kill closes a client's connection. The caller's own gets its reply first.
func (c *Call) Kill(client *Client) {
	if client == c.Client {
		c.engine.finish(client)
	} else {
		c.engine.abort(client)
	}
}

// ResetClient returns the caller to the state of a new connection.
func (c *Call) ResetClient() { c.engine.reset(c.Client) }

// Shutdown stops the engine.
func (c *Call) Shutdown() { c.engine.stop() }

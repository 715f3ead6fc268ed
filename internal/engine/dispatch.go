package engine

import (
	"errors"
	"slices"
	"time"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/stream"
)

const errNoAuth = Error("NOAUTH Authentication required.")

// request is a command that has been accepted.
type request struct {
	cmd      *Command
	args     [][]byte
	begun    bool // its handler has run before
	inStreak bool // it is small and quick, and is neither the first of its kind nor the last of the input

	// The rest is for a command that has had to wait.
	continuation func(*Call) error // replaces the command's handler
	handler      func(*Call) error // replaces both, for one run
	pages        map[stream.Location]*stream.Page
	wait         *wait
	deadlineMs   int64
	woken        bool
}

// own copies the arguments, which point into a connection's input.
func own(args [][]byte) [][]byte {
	all := slices.Concat(args...)
	copies := make([][]byte, len(args))
	for i, arg := range args {
		copies[i], all = all[:len(arg):len(arg)], all[len(arg):]
	}
	return copies
}

// dispatch takes one request from a client. If it is minor, it is small and more follow it.
func (e *Engine) dispatch(c *Client, args [][]byte, minor bool) {
	e.catchUp()
	cmd, err := e.find(args)
	again := cmd == c.LastCommand && cmd != nil && cmd.Is(Streak|Fast) && !cmd.Is(Lengthy)
	if !again || !minor {
		e.endStreak()
	}
	if !again || !cmd.Is(Streak) && e.observed() {
		e.settle()
	}
	c.LastCommand = cmd
	if err == nil {
		err = e.admit(c, cmd, args)
	}
	switch {
	case err != nil:
		e.reject(c, cmd, err)
	case c.inMulti && !cmd.Is(Immediate):
		e.enqueue(c, cmd, args)
	case e.logIsBehind() && e.mayWrite(cmd, args):
		c.parked = &request{cmd: cmd, args: own(args)}
		e.throttled = append(e.throttled, c)
	default:
		// A first run sets no other field; whatever has to wait is a copy.
		r := &e.current
		r.cmd, r.args, r.begun, r.continuation, r.deadlineMs = cmd, args, false, nil, 0
		r.inStreak = again && minor
		e.execute(c, r)
	}
}

// observed reports whether anyone could tell if changes were not settled after each command.
func (e *Engine) observed() bool {
	return e.blocked+len(e.trackers)+len(e.watchers) > 0 || e.config.MaxMemory > 0
}

// mayWrite reports whether a command can add to the log.
func (e *Engine) mayWrite(cmd *Command, args [][]byte) bool {
	return cmd.Is(Write|Atomic) || cmd.Is(Publishes) && len(e.keys.CapturesOf(args[1])) > 0
}

// find is Table.Find, with a short cut for the same command as last time.
func (e *Engine) find(args [][]byte) (*Command, error) {
	if e.found != nil && string(args[0]) == string(e.foundAs) {
		return e.found, e.found.checkArity(args)
	}
	cmd, err := e.table.Find(args)
	if cmd != nil && len(cmd.Name) == len(args[0]) && len(cmd.Subcommands) == 0 {
		e.found, e.foundAs = cmd, append(e.foundAs[:0], args[0]...)
	}
	return cmd, err
}

// admit applies the checks that come before a command is run or queued.
func (e *Engine) admit(c *Client, cmd *Command, args [][]byte) error {
	switch {
	case !c.Authenticated && !cmd.Is(NoAuth):
		return errNoAuth
	case c.inMulti && cmd.Is(NoMulti):
		return Error("ERR Command not allowed inside a transaction")
	case c.subscriptions > 0 && c.Proto() == 2 && !cmd.Is(Subscribed):
		return Errorf("ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed in this context", cmd.Name)
	}
	if err := e.authorize(c, cmd, args, fromClient); err != nil {
		return err
	}
	return e.checkRoom(c, cmd, args)
}

// reject answers a request that will not run.
func (e *Engine) reject(c *Client, cmd *Command, err error) {
	if cmd != nil {
		e.stats.Commands[cmd.id].Rejected++
	}
	w := e.writer(c)
	start := c.out.mark()
	if c.inMulti && cmd != nil && cmd.Name == "exec" {
		e.discard(c)
		err = Error("EXECABORT Transaction discarded because of: " + replyText(err))
	}
	c.spoiled = c.inMulti
	e.stats.ErrorReplies++
	w.Error(replyText(err))
	c.endReply(start)
}

// endReply drops the reply that began at start if the client wants none.
func (c *Client) endReply(start mark) {
	switch c.Reply {
	case ReplyOn:
		return
	case ReplySkipNext:
		c.Reply = replySkip
	case replySkip:
		c.Reply = ReplyOn
	case ReplyOff:
	}
	c.out.rewind(start)
}

// execute runs a client's request, for the first time or again. If it cannot
// finish, the client is parked.
func (e *Engine) execute(c *Client, r *request) {
	call := e.newCall(c, r)
	start := c.out.mark()
	err := call.run()
	e.endCommand(c)
	if err == nil || !Unfinished(err) {
		e.confirm(c, r.cmd)
		c.endReply(start)
		if len(c.out.Buf) >= fullPartBytes {
			c.out.seal()
		}
		e.deliverPushes()
		e.unpark(c)
		return
	}
	e.deliverPushes()
	if c.parked == nil {
		r = &request{cmd: r.cmd, args: own(r.args), deadlineMs: r.deadlineMs, continuation: r.continuation}
		c.parked = r
	}
	r.begun = true
	switch {
	case errors.Is(err, errBlocked):
		e.block(c, call.wait)
	case errors.Is(err, errCold):
		retry := e.retryLater(c)
		e.fetch(call.wanted, call.rest(), &r.pages, func(err error) { retry(failWith(err)) })
	case errors.Is(err, errYield):
		r.pages = nil
		retry := e.retryLater(c)
		e.background(func() func() { return func() { retry(nil) } })
	default:
		call.suspend(e.retryLater(c))
	}
}

// endCommand finishes the effects of a command, and makes its client wait for
// those that it has seen.
func (e *Engine) endCommand(c *Client) {
	if len(e.captured) > 0 {
		e.appendCaptured()
	}
	c.out.dependsOn = max(c.out.dependsOn, e.keys.DependsOn)
}

// retryLater returns a function that runs a parked client's request again,
// with another handler if one is given.
func (e *Engine) retryLater(c *Client) func(handler func(*Call) error) {
	r := c.parked
	// While it is out of line, those behind it are not being served.
	var keys []keyName
	if r.wait != nil {
		keys = r.wait.keys
		e.leaveLines(c)
	}
	return func(handler func(*Call) error) {
		if c.parked == r {
			r.handler = handler
			e.execute(c, r)
		}
		for _, key := range keys {
			e.signal(key, true, nil)
		}
	}
}

func failWith(err error) func(*Call) error {
	if err == nil {
		return nil
	}
	return func(*Call) error { return err }
}

// unpark ends a client's wait, and has its remaining input run.
func (e *Engine) unpark(c *Client) {
	if c.parked == nil {
		return
	}
	e.leaveLines(c)
	c.parked = nil
	if len(c.input) > 0 || c.ended {
		e.runnable = append(e.runnable, c)
	}
}

// run calls the handler. Every command comes through here: from a client, a
// transaction or a script.
func (c *Call) run() error {
	e := c.engine
	began, start := e.elapsed, c.mark()
	handler := c.Command.Handler
	if c.request.handler != nil {
		handler = c.request.handler
	} else if c.request.continuation != nil {
		handler = c.request.continuation
	}
	if len(e.monitors) > 0 {
		c.showMonitors(false)
	}
	if e.config.NotifyKeyspaceEvents&config.EventKeyMiss != 0 && c.Command.Is(ReadOnly) && c.Client.parked == nil {
		c.notifyMisses()
	}
	err := handler(c)
	e.tickAfter(c, start)
	if took := e.elapsed - began; e.isSlow(took) || len(e.monitors)+len(e.noLoop) > 0 || c.Client.Tracking.On {
		c.observe(took, err)
	}

	stats := &e.stats.Commands[c.Command.id]
	stats.Time += e.elapsed - began
	if err != nil {
		if c.rewind(start); Unfinished(err) {
			return err
		}
		stats.Failed++
		e.stats.ErrorReplies++
		c.Error(replyText(err))
	}
	stats.Calls++
	return err
}

// CommandStats are the totals for one command.
type CommandStats struct {
	Calls, Rejected, Failed int64
	Time                    time.Duration
}

package engine

import (
	"fmt"
	"slices"
	"time"
)

// The slow log keeps this much of a command.
const (
	maxSlowArgs     = 32
	maxSlowArgBytes = 128
)

// observers is the state of MONITOR and SLOWLOG.
type observers struct {
	monitors []*Client
	slowLog  SlowLog
}

// SlowLog is the latest commands that took long.
type SlowLog struct {
	Entries []SlowEntry // the oldest first
	nextID  int64
}

// SlowEntry is one such command, shortened and without its secrets.
type SlowEntry struct {
	ID, AtMs   int64
	Took       time.Duration
	Args       []string
	Addr, Name string
}

// SlowLog returns the slow log.
func (c *Call) SlowLog() *SlowLog { return &c.engine.slowLog }

// observe follows a handler, when there is something to log or someone to tell.
func (c *Call) observe(took time.Duration, err error) {
	e := c.engine
	if Unfinished(err) {
		return
	}
	if e.isSlow(took) {
		c.logSlow(took)
	}
	if len(e.monitors) > 0 {
		c.showMonitors(true)
	}
	c.track()
}

// shown returns an argument as others may see it.
func (c *Call) shown(i int) []byte {
	if secret := c.Command.Secret; secret != nil && secret(c.Args, i) {
		return []byte("(redacted)")
	}
	return c.Args[i]
}

// isSlow treats a negative threshold as a huge one.
func (e *Engine) isSlow(took time.Duration) bool {
	return uint64(took) >= uint64(e.config.SlowlogThreshold)
}

func (c *Call) logSlow(took time.Duration) {
	if c.context == fromScript || c.Command.Name == "exec" {
		return // the script, or the transaction's commands, are logged instead
	}
	log := &c.engine.slowLog
	entry := SlowEntry{ID: log.nextID, AtMs: c.NowMs(), Took: took, Addr: c.Client.Addr, Name: c.Client.Name}
	for i := range min(len(c.Args), maxSlowArgs) {
		switch arg := c.shown(i); {
		case i == maxSlowArgs-1 && len(c.Args) > maxSlowArgs:
			entry.Args = append(entry.Args, fmt.Sprintf("... (%d more arguments)", len(c.Args)-i))
		case len(arg) > maxSlowArgBytes:
			entry.Args = append(entry.Args, fmt.Sprintf("%s... (%d more bytes)", arg[:maxSlowArgBytes], len(arg)-maxSlowArgBytes))
		default:
			entry.Args = append(entry.Args, string(arg))
		}
	}
	log.nextID++
	log.Entries = append(log.Entries, entry)
	log.Entries = log.Entries[max(0, len(log.Entries)-c.Config().SlowlogMaxLen):]
}

// Monitor shows the caller every command from now on.
func (c *Call) Monitor() {
	if !c.Client.monitoring {
		c.Client.monitoring, c.engine.monitors = true, append(c.engine.monitors, c.Client)
	}
}

func (e *Engine) stopMonitoring(c *Client) {
	if c.monitoring {
		c.monitoring = false
		e.monitors = slices.DeleteFunc(e.monitors, func(m *Client) bool { return m == c })
	}
}

// showMonitors reports a command when it first runs. EXEC is the exception:
// it is reported after its commands, in the order that the client sent them.
func (c *Call) showMonitors(finished bool) {
	if c.Command.Is(Admin) || c.request.begun || finished != (c.Command.Name == "exec") {
		return
	}
	e, from := c.engine, c.Client.Addr
	if c.context == fromScript {
		from = "lua"
	}
	now := e.now()
	line := fmt.Appendf(nil, "+%d.%06d [%d %s]", now.Unix(), now.Nanosecond()/1000, c.Client.DB, from)
	for i := range c.Args {
		line = appendQuoted(append(line, ' '), c.shown(i))
	}
	line = slices.Clip(append(line, '\r', '\n'))
	for _, m := range e.monitors {
		if m != c.Client || c.Command.Name != "reset" { // nothing may follow the reply that ends it
			e.pushLater(m, line)
		}
	}
}

var escapeLetters = [...]byte{'\a': 'a', '\b': 'b', '\t': 't', '\n': 'n', '\r': 'r', '"': '"', '\\': '\\'}

// appendQuoted writes text as resp.SplitLine and redis-cli read it.
func appendQuoted(buf, text []byte) []byte {
	const hex = "0123456789abcdef"
	buf = append(buf, '"')
	for _, b := range text {
		switch {
		case int(b) < len(escapeLetters) && escapeLetters[b] != 0:
			buf = append(buf, '\\', escapeLetters[b])
		case b < ' ' || b > '~':
			buf = append(buf, '\\', 'x', hex[b>>4], hex[b&15])
		default:
			buf = append(buf, b)
		}
	}
	return append(buf, '"')
}

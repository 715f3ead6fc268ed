package engine

import (
	"container/heap"
	"container/list"
	"slices"

	"github.com/weir/weir/internal/stream"
)

// Wait says what a blocked command is waiting for.
type Wait struct {
	Keys      [][]byte
	TimeoutMs int64 // zero for none; only the first run's counts
	RetryAtMs int64 // if not zero, it is also run again at this time

	// Line names what the command competes for on its keys, such as a group's
	// entries. Those in one line are served in turn until one stays blocked.
	// With no line, every waiter is tried.
	Line string

	// GroupChanges wakes it for changes to Group too, and not only to contents.
	GroupChanges bool
	Group        string
}

// Block returns an error that parks the client. The handler is run again, with
// its arguments as it leaves them, when one of the keys changes. On timeout the
// reply is a null array. The call must not be atomic.
func (c *Call) Block(w Wait) error {
	if r := c.request; !r.woken && w.TimeoutMs > 0 {
		r.deadlineMs = c.NowMs() + 1 + min(w.TimeoutMs, never-c.NowMs()-1)
	}
	c.wait = w
	return errBlocked
}

// Woken reports whether the command has been blocked before this run.
func (c *Call) Woken() bool { return c.request.woken }

// Blocked reports whether the client is waiting for data.
func (c *Client) Blocked() bool { return c.parked != nil && c.parked.wait != nil }

// BlockedClients returns how many clients are waiting for data.
func (c *Call) BlockedClients() int { return c.engine.blocked }

// Unblock ends another client's wait for data, as a timeout or with an error.
func (c *Call) Unblock(client *Client, err error) bool {
	if !client.Blocked() {
		return false
	}
	c.engine.endWait(client, err)
	return true
}

type keyName struct {
	db   int
	name string
}

type blocking struct {
	waiters   map[keyName]*waiters
	ready     []*waiters // whose key has changed
	deadlines deadlines
	blocked   int
}

// waiters is the clients blocked on one key.
type waiters struct {
	key             keyName
	lines           []*line
	ready, modified bool
	only            *stream.Group // if not nil, all that has changed
}

type line struct {
	name, group  string
	groupChanges bool
	clients      list.List
	owner        *waiters
}

// wait is a client's places in line.
type wait struct {
	client *Client
	keys   []keyName
	places []place
	atMs   int64
	index  int // in deadlines, or -1
}

type place struct {
	line    *line
	element *list.Element
}

// block puts a parked client in line, unless it is there already.
func (e *Engine) block(c *Client, w Wait) {
	r := c.parked
	r.woken, r.pages = true, nil
	if r.wait == nil {
		r.wait = &wait{client: c, index: -1}
		e.blocked++
		for _, name := range w.Keys {
			key := keyName{c.DB, string(name)}
			l := e.lineFor(key, w)
			if last := l.clients.Back(); last == nil || last.Value != c {
				r.wait.keys = append(r.wait.keys, key)
				r.wait.places = append(r.wait.places, place{l, l.clients.PushBack(c)})
			}
		}
	}
	atMs := int64(never)
	for _, ms := range []int64{r.deadlineMs, w.RetryAtMs} {
		if ms != 0 {
			atMs = min(atMs, ms)
		}
	}
	e.deadlines.set(r.wait, atMs)
	if c.ended {
		e.finish(c)
	}
}

func (e *Engine) lineFor(key keyName, w Wait) *line {
	ws := e.waiters[key]
	if ws == nil {
		if e.waiters == nil {
			e.waiters = map[keyName]*waiters{}
		}
		ws = &waiters{key: key}
		e.waiters[key] = ws
	}
	for _, l := range ws.lines {
		if l.group == w.Group && l.name == w.Line && l.groupChanges == w.GroupChanges {
			return l
		}
	}
	l := &line{name: w.Line, group: w.Group, groupChanges: w.GroupChanges, owner: ws}
	ws.lines = append(ws.lines, l)
	return l
}

func (e *Engine) leaveLines(c *Client) {
	w := c.parked.wait
	if w == nil {
		return
	}
	c.parked.wait = nil
	e.blocked--
	e.deadlines.set(w, never)
	for _, p := range w.places {
		if p.line.clients.Remove(p.element); p.line.clients.Len() > 0 {
			continue
		}
		ws := p.line.owner
		if ws.lines = slices.DeleteFunc(ws.lines, func(l *line) bool { return l == p.line }); len(ws.lines) == 0 {
			delete(e.waiters, ws.key)
		}
	}
}

// signal notes that the clients blocked on a key should be tried. If only is
// not nil, the readers of other groups have nothing to gain.
func (e *Engine) signal(key keyName, modified bool, only *stream.Group) {
	if ws := e.waiters[key]; ws != nil {
		if ws.modified = ws.modified || modified; !ws.ready {
			ws.ready, ws.only, e.ready = true, only, append(e.ready, ws)
		} else if ws.only != only {
			ws.only = nil
		}
	}
}

func (e *Engine) signalDB(index int) {
	for key := range e.waiters {
		if key.db == index {
			e.signal(key, true, nil)
		}
	}
}

// serveReady runs the commands blocked on keys that have changed, oldest first.
func (e *Engine) serveReady() {
	for i := 0; i < len(e.ready); i++ {
		ws := e.ready[i]
		modified, only := ws.modified, ws.only
		ws.ready, ws.modified, ws.only = false, false, nil
		for _, l := range slices.Clone(ws.lines) {
			if modified || l.groupChanges && (only == nil || only.Name == l.group) {
				e.serve(l)
			}
		}
	}
	clear(e.ready)
	e.ready = e.ready[:0]
}

func (e *Engine) serve(l *line) {
	for element := l.clients.Front(); element != nil && !e.stopped; {
		c, next := element.Value.(*Client), element.Next()
		if e.wake(c); c.parked != nil && l.name != "" {
			return
		}
		element = next
	}
}

// wake runs a blocked command again, if its user still may.
func (e *Engine) wake(c *Client) {
	r := c.parked
	r.handler = failWith(e.authorize(c, r.cmd, r.args, fromClient))
	e.execute(c, r)
}

// expireWaits deals with the blocked clients whose time has come.
func (e *Engine) expireWaits() {
	for len(e.deadlines) > 0 && e.deadlines[0].atMs <= e.keys.NowMs {
		c := e.deadlines[0].client
		if deadline := c.parked.deadlineMs; deadline != 0 && deadline <= e.keys.NowMs {
			e.endWait(c, nil)
		} else {
			e.wake(c)
		}
	}
}

func (e *Engine) endWait(c *Client, err error) {
	w := e.writer(c)
	start := c.out.mark()
	if err != nil {
		w.Error(replyText(err))
	} else {
		w.NullArray()
	}
	e.confirm(c, c.parked.cmd)
	c.endReply(start)
	e.stats.Commands[c.parked.cmd.id].Calls++
	e.unpark(c)
}

// deadlines is a heap of waits, soonest first.
type deadlines []*wait

func (d *deadlines) set(w *wait, atMs int64) {
	switch w.atMs = atMs; {
	case w.index < 0 && atMs != never:
		heap.Push(d, w)
	case w.index < 0:
	case atMs == never:
		heap.Remove(d, w.index)
	default:
		heap.Fix(d, w.index)
	}
}

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].atMs < d[j].atMs }

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].index, d[j].index = i, j
}

func (d *deadlines) Push(x any) {
	w := x.(*wait)
	w.index, *d = len(*d), append(*d, w)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	w := (*d)[last]
	(*d)[last], *d, w.index = nil, (*d)[:last], -1
	return w
}

package engine

import "slices"

// Once a transaction's budget is spent, it keeps only replies up to this size.
const smallReplyBytes = 1 << 10

// transaction is a client's MULTI and WATCH state.
type transaction struct {
	inMulti     bool
	spoiled     bool // a command could not be queued
	queue       []request
	queuedBytes int64

	watched     map[keyName]bool // to whether the key existed
	watchBroken bool
}

// Queued returns how many commands the client has queued, or -1 outside MULTI.
func (c *Client) Queued() int {
	if !c.inMulti {
		return -1
	}
	return len(c.queue)
}

// Begin starts queueing the client's commands.
func (c *Call) Begin() { c.Client.inMulti = true }

func (e *Engine) enqueue(c *Client, cmd *Command, args [][]byte) {
	const overheadBytes = 32
	for _, arg := range args {
		c.queuedBytes += overheadBytes + int64(len(arg))
	}
	if limit := e.maxHeldBytes(); c.queuedBytes > limit {
		c.queue = nil
		e.reject(c, cmd, Errorf("ERR a transaction is limited to %d bytes", limit))
		return
	}
	c.queue = append(c.queue, request{cmd: cmd, args: own(args)})
	w := e.writer(c)
	start := c.out.mark()
	w.Status("QUEUED")
	c.endReply(start)
}

// Exec runs the queued commands, with nothing between them and in one batch.
func (c *Call) Exec() error {
	e, client := c.engine, c.Client
	queue, spoiled, broken := client.queue, client.spoiled, client.watchBroken
	for key, existed := range client.watched {
		// A key that has expired has changed, whether or not it is gone yet.
		broken = e.keys.DB(key.db).Lookup([]byte(key.name)) == nil && existed || broken
	}
	e.discard(client)
	if spoiled {
		return Error("EXECABORT Transaction discarded because of previous errors.")
	}
	for _, r := range queue {
		if err := e.checkRoom(client, r.cmd, r.args); err != nil {
			return Error("EXECABORT Transaction discarded because of: " + replyText(err))
		}
	}
	if broken {
		c.NullArray()
		return nil
	}
	c.Array(len(queue))
	budget := c.Budget()
	for _, r := range queue {
		if err := e.authorize(client, r.cmd, r.args, fromTransaction); err != nil {
			c.Error(replyText(err))
		} else if budget.Spent() {
			c.runOverBudget(r)
		} else {
			c.runNested(c.Writer, r.cmd, r.args, fromTransaction)
		}
	}
	return nil
}

// runOverBudget skips a read. Anything else must run, or the transaction would
// be applied in part.
func (c *Call) runOverBudget(r request) {
	outcome := "was not run"
	if !r.cmd.Is(ReadOnly) {
		start, before := c.mark(), c.replyBytes()
		if c.runNested(c.Writer, r.cmd, r.args, fromTransaction); c.replyBytes()-before <= smallReplyBytes {
			return
		}
		c.rewind(start)
		outcome = "was run, and its reply dropped"
	}
	c.Error(replyText(Errorf("ERR a transaction's replies are limited to %d bytes: this command %s", c.engine.maxHeldBytes(), outcome)))
}

// Discard ends the client's transaction, and its watches.
func (c *Call) Discard() { c.engine.discard(c.Client) }

func (e *Engine) discard(c *Client) {
	e.unwatch(c)
	c.transaction = transaction{}
}

// Watch has the next EXEC fail if the key changes first.
func (c *Call) Watch(name []byte) {
	e, client := c.engine, c.Client
	key := keyName{client.DB, string(name)}
	if _, watched := client.watched[key]; watched {
		return
	}
	exists := c.DB().Lookup(name) != nil
	e.settleKeys() // an expiry just now is no change to come
	if client.watched == nil {
		client.watched = map[keyName]bool{}
	}
	client.watched[key], e.watchers[key] = exists, append(e.watchers[key], client)
}

// Unwatch ends the client's watches.
func (c *Call) Unwatch() { c.engine.unwatch(c.Client) }

func (e *Engine) unwatch(c *Client) {
	for key := range c.watched {
		if e.watchers[key] = slices.DeleteFunc(e.watchers[key], func(w *Client) bool { return w == c }); len(e.watchers[key]) == 0 {
			delete(e.watchers, key)
		}
	}
	c.watched, c.watchBroken = nil, false
}

func (e *Engine) breakWatches(key keyName) {
	for _, c := range e.watchers[key] {
		c.watchBroken = true
	}
}

// breakWatchesIn follows a flush or a swap, which changes only the keys that
// existed before it or exist after.
func (e *Engine) breakWatchesIn(db int) {
	for key, clients := range e.watchers {
		if key.db != db {
			continue
		}
		exists := e.keys.DB(db).Has(key.name)
		for _, c := range clients {
			c.watchBroken = c.watchBroken || exists || c.watched[key]
		}
	}
}

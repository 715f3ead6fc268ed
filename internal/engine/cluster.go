package engine

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/storage"
)

// Cluster commits an engine's batches on a majority of members, in place of
// the local committer. Its methods are called under the engine's lock, so they
// must not wait. Callbacks are to be run through Locked.
type Cluster interface {
	// Wake asks for a call to TakeCommit, or says that the engine has stopped.
	Wake()
	Status() *ClusterStatus

	Add(node uint64, addr string, done func(error))
	Remove(node uint64, done func(error))
	// Transfer hands the lead to a member, or to any if node is zero. Done is
	// called just before the engine is drained.
	Transfer(node uint64, done func(error))
	// Await reports how many other members have a batch, once that many do or
	// the time is up. It gives up when wanted reports false.
	Await(batch uint64, members int, timeoutMs int64, wanted func() bool, done func(members int))
}

// ClusterStatus is the leader's view of its cluster.
type ClusterStatus struct {
	ID           uint64
	Leader, Term uint64
	Committed    uint64 // the index of the last committed batch
	Members      []MemberStatus
}

// MemberStatus is the leader's view of one member.
type MemberStatus struct {
	Node       uint64
	Role       string // leader, follower, learner, or expected if it has yet to join
	PeerAddr   string
	ClientAddr string // empty until it has been heard from
	Connected  bool
	Matched    uint64 // the last batch that it is known to have
}

// Member is the open data of an engine, and the cluster that it belongs to.
type Member struct {
	Users   *acl.Users
	Store   *storage.Store
	Keys    *keyspace.Keyspace
	Cluster Cluster
}

// Cluster returns the cluster, or nil for a single node.
func (c *Call) Cluster() Cluster { return c.engine.cluster }

// SeenBatch returns the latest batch that the client has written to or seen.
func (c *Call) SeenBatch() uint64 { return max(c.Client.out.dependsOn, c.engine.keys.DependsOn) }

// Closed reports whether the client will run no more commands.
func (c *Client) Closed() bool { return c.closed }

// confirm holds a reply that speaks of data until a majority has answered the
// leader once more. So a leader that has been cut off serves no stale read.
func (e *Engine) confirm(c *Client, cmd *Command) {
	if e.cluster != nil && cmd.Is(ReadOnly|Write|Atomic) {
		e.mustSync, c.out.dependsOn = true, e.keys.Batch()
	}
}

// Locked runs a function as a turn.
func (e *Engine) Locked(turn func()) {
	e.lock()
	defer e.unlock()
	turn()
}

// Apply applies a committed batch, on an engine that does not lead. It reports
// false, and does nothing, while checkpoints are too far behind; the cluster is
// woken when they have caught up.
func (e *Engine) Apply(batch []byte) (applied bool, err error) {
	e.lock()
	defer e.unlock()
	if e.logIsBehind() {
		return false, nil
	}
	e.sinceCheckpoint += int64(len(batch)) + paddingWeight
	e.noteWrite(batch)
	return true, e.keys.Replay(batch)
}

// Lead has the engine run commands and timers. It has applied the whole log.
func (e *Engine) Lead() { e.Locked(e.lead) }

func (e *Engine) lead() {
	e.leading, e.keys.OnExpire, e.keys.OnCreate = true, e.onExpire, e.onCreate
	e.leadingSinceMs = e.now().UnixMilli()
}

// LeadingSinceMs returns when this engine began to run commands.
func (c *Call) LeadingSinceMs() int64 { return c.engine.leadingSinceMs }

// Abandon stops an engine whose open batches may never be committed. Its
// connections close without the replies that they wait for.
func (e *Engine) Abandon() { e.Locked(e.abandon) }

// Failure returns the error that stopped the engine, if one did.
func (e *Engine) Failure() error {
	e.acquire()
	defer e.mu.Unlock()
	return e.failure
}

// Settings returns the settings and users in force, for the engine that
// replaces this one.
func (e *Engine) Settings() (config.Config, *acl.Users) {
	e.acquire()
	defer e.mu.Unlock()
	return e.config, e.users
}

// Package replica makes an engine one member of a cluster, with etcd's Raft over
// Weir's own log.
//
// The leader's engine runs commands before they are committed, and holds their
// replies. Every other engine only applies committed batches. So the leader's
// memory can be ahead of the cluster, and one rule keeps that safe: an engine
// that has led never follows. A leader that steps down abandons its engine, with
// the replies that it holds, and opens its data again as if it had crashed.
//
// A Node is a state machine with no goroutine, socket or clock of its own, so a
// simulation can drive it. Runner gives it real ones.
package replica

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
)

// TickInterval is how often a node's Tick is called.
const TickInterval = 50 * time.Millisecond

const helloTicks = 2

// ErrStopped is what Step returns once the node has been stopped on purpose.
var ErrStopped = errors.New("the member has stopped")

// Host is a node's way to the world. No method may wait.
type Host interface {
	// Send may lose, delay or repeat the message.
	Send(addr string, m Message)
	// Fetch asks the node at an address for an Export and, in the background,
	// passes its stream to consume. It then calls done, from any goroutine.
	Fetch(addr string, consume func(io.Reader) error, done func(error))
	// Route says where clients go from now on.
	Route(Route)
	// Wake asks for a call to Step. It may be called from any goroutine.
	Wake()
}

// Route is where clients are served: by this node's engine, by another node, or
// nowhere for the given reason.
type Route struct {
	Engine     *engine.Engine
	LeaderAddr string
	Term       uint64
	Reason     string
}

// Options is what a node is made from. Its number and its first peers come
// from the engine's settings.
type Options struct {
	Engine     engine.Options
	ClientAddr string // where stock clients can reach this node
	Host       Host
}

// Node is one member. One goroutine at a time may call it, except for Post.
type Node struct {
	options Options
	host    Host
	logger  *slog.Logger
	self    uint64
	random  *rand.Rand
	users   *acl.Users

	// An election starts after one to two times this much silence.
	electionTicks uint64

	ticks    uint64
	peers    map[uint64]*peer
	identity identity
	route    Route
	stopping bool
	failure  error

	// Either the node runs, or it waits to be given data.
	run       *run
	hasData   bool // of its own, from before it was to be a member
	damaged   bool
	fetching  bool
	fetchTick uint64 // no fetch begins before this
	complaint string

	status atomic.Pointer[engine.ClusterStatus]
	mu     sync.Mutex
	posted []func()
}

// peer is what is known of another node.
type peer struct {
	cluster uint64
	hello   Hello
	heard   uint64 // the tick of the last hello
}

// Open starts a node on its data directory.
func Open(o Options) (*Node, error) {
	cfg := &o.Engine.Config
	seed := o.Engine.Seed
	if o.Engine.Now == nil {
		seed = rand.Uint64()
	}
	n := &Node{
		options: o, host: o.Host, logger: o.Engine.Logger, self: cfg.Cluster.NodeID,
		random: rand.New(rand.NewPCG(seed, 1)), peers: map[uint64]*peer{},
		electionTicks: uint64(int64(cfg.Cluster.ElectionMs) / TickInterval.Milliseconds()),
	}
	var err error
	if n.users, err = cfg.LoadUsers(o.Engine.Table.Catalog); err != nil {
		return nil, err
	}
	if err := n.open(); err != nil {
		return nil, err
	}
	n.reroute()
	return n, nil
}

// open runs on the directory's data if it is a member's and whole, and otherwise
// leaves the node waiting.
func (n *Node) open() error {
	dir := n.options.Engine.Dir
	isMember, err := IsMember(dir)
	if err != nil {
		return err
	}
	if !isMember {
		return n.inspect()
	}
	if n.identity, err = loadIdentity(dir); err == nil {
		if node := nodeOf(n.identity.raftID); node != n.self {
			return fmt.Errorf("the data directory belongs to node %d, not to node %d", node, n.self)
		}
		if err = n.finishSwap(); err == nil {
			err = n.start()
		}
	}
	if _, n.damaged = errors.AsType[*format.Damage](err); n.damaged {
		n.logger.Error("this member's data is damaged: it will not vote until it has been rebuilt from the others", "error", err)
		return nil
	}
	return err
}

// Post has a function run by the next Step.
func (n *Node) Post(f func()) {
	n.mu.Lock()
	n.posted = append(n.posted, f)
	n.mu.Unlock()
	n.host.Wake()
}

// Tick tells the node that TickInterval has passed. Call Step afterwards.
func (n *Node) Tick() {
	n.guard(func() error {
		if n.ticks++; n.ticks%helloTicks == 1 {
			n.greet()
		}
		if n.run != nil {
			n.run.tick()
		}
		return nil
	})
}

// Receive takes a message from another node. Call Step afterwards.
func (n *Node) Receive(m Message) {
	n.guard(func() error {
		switch {
		case m.Node == n.self:
		case m.Raft == nil:
			n.hear(m)
		case n.run != nil && m.Cluster == n.identity.cluster && m.Raft.GetTo() == n.identity.raftID:
			return n.run.receive(m.Raft)
		}
		return nil
	})
}

// Step does everything that can be done now. After an error, the caller closes
// the node.
func (n *Node) Step() error {
	n.mu.Lock()
	posted := n.posted
	n.posted = nil
	n.mu.Unlock()
	for _, f := range posted {
		n.guard(func() error { f(); return nil })
	}
	n.guard(func() error {
		if n.run != nil {
			return n.run.step()
		}
		return n.form()
	})
	if n.failure == nil && n.stopping && (n.run == nil || n.run.leadership == nil) {
		n.failure = ErrStopped
	}
	if n.failure == nil {
		n.reroute()
	}
	return n.failure
}

// guard runs a step unless the node has failed. A log that cannot be read back
// has the node open its data again, which finds any damage.
func (n *Node) guard(step func() error) {
	if n.failure != nil {
		return
	}
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case unreadable:
			if _, damage := errors.AsType[*format.Damage](fault.err); damage {
				n.logger.Error("the log cannot be read back", "error", fault.err)
				fault.err = n.restart()
			}
			n.failure = fault.err
		default:
			panic(fault)
		}
	}()
	if err := step(); err != nil {
		n.failure = err
	}
}

// Stop has a leader hand over, after which Step returns ErrStopped.
func (n *Node) Stop() {
	n.stopping = true
	if n.run != nil && n.run.leadership != nil {
		n.run.beginHandover(0)
	}
}

// restart drops everything in memory and opens the data again.
func (n *Node) restart() error {
	if err := n.Close(); err != nil || n.stopping {
		return err
	}
	n.host.Wake()
	return n.open()
}

// Close closes the node's engine and files.
func (n *Node) Close() error {
	r := n.run
	if r == nil {
		return nil
	}
	n.run = nil
	r.engine.Abandon()
	n.reroute()
	n.options.Engine.Config, n.users = r.engine.Settings()
	return r.engine.Close()
}

func (n *Node) logFileBytes() int64 {
	return storage.LogFileBytes(n.options.Engine.Config.CheckpointInterval())
}

// alive returns a peer that has been heard from lately, or nil.
func (n *Node) alive(node uint64) *peer {
	if p := n.peers[node]; p != nil && n.ticks-p.heard <= n.electionTicks {
		return p
	}
	return nil
}

// complain logs a warning, unless it is the same as the last.
func (n *Node) complain(text string) {
	if text != n.complaint {
		n.complaint = text
		n.logger.Warn(text)
	}
}

// raftLogger keeps Raft's running commentary at the debug level.
func raftLogger(l *slog.Logger) raft.Logger {
	return &raft.DefaultLogger{Logger: slog.NewLogLogger(l.Handler(), slog.LevelDebug)}
}

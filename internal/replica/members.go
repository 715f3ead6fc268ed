package replica

import (
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/engine"
)

// A learner votes once it is no further behind than this.
const promotionLagBytes = 4 << 20

// change is the change of membership under way on a leader. There is one at a time.
type change struct {
	pending bool
	done    func(error)
}

// tendMembers takes each node that belongs in the cluster one step further:
// from expected, to learner, to voter.
func (r *run) tendMembers() {
	if r.change.pending || !r.settled() {
		return
	}
	all := r.membership
	for _, m := range all.members {
		p := r.node.alive(m.node)
		if p == nil || p.cluster != r.node.identity.cluster || p.hello.RaftID == 0 {
			continue
		}
		switch old := m.raftID; {
		case old == 0:
			m.raftID, m.addr = p.hello.RaftID, p.hello.Addr
			r.propose(pb.ConfChangeAddLearnerNode, m.raftID, all.with(m), nil)
		case old != p.hello.RaftID: // it was wiped, and is not the member that it was
			m.raftID, m.voter = 0, false
			r.propose(pb.ConfChangeRemoveNode, old, all.with(m), nil)
		case m.addr != p.hello.Addr:
			m.addr = p.hello.Addr
			r.propose(pb.ConfChangeUpdateNode, old, all.with(m), nil)
		case !m.voter && r.matched[old] > 0 && r.matched[old] >= r.log.behind(r.committed, promotionLagBytes):
			m.voter = true
			r.propose(pb.ConfChangeAddNode, old, all.with(m), nil)
		default:
			continue
		}
		return
	}
	if all.forming && !slices.ContainsFunc(all.members, func(m member) bool { return !m.voter }) {
		all.forming = false
		r.propose(pb.ConfChangeUpdateNode, r.node.identity.raftID, all, nil)
	}
}

func (r *run) propose(kind pb.ConfChangeType, raftID uint64, next membership, done func(error)) {
	err := errors.New("another change of membership is under way: try again")
	if !r.change.pending {
		err = r.raft.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: &raftID, Context: next.encode(new(codec.Writer)).Buf})
	}
	if err == nil {
		r.change = change{true, done}
	} else if done != nil {
		done(err)
	}
}

func (r *run) endChange() {
	done := r.change.done
	if r.change = (change{}); r.leadership != nil {
		r.publishStatus()
	}
	if done != nil {
		done(nil)
	}
}

// cluster is a run as its engine sees it. Calls come from under the engine's
// lock, so each posts its work to the node.
type cluster struct{ *run }

func (c cluster) Wake() { c.node.host.Wake() }

func (c cluster) Status() *engine.ClusterStatus { return c.node.status.Load() }

// post runs a request, unless the run has ended, and its clients with it.
func (c cluster) post(done func(error), request func(done func(error))) {
	c.node.Post(func() {
		if c.node.run == c.run && !c.deposed() {
			request(func(err error) { c.engine.Locked(func() { done(err) }) })
		}
	})
}

func (c cluster) Add(node uint64, addr string, done func(error)) {
	c.post(done, func(done func(error)) {
		if slices.ContainsFunc(c.membership.members, func(m member) bool { return m.node == node || m.addr == addr }) {
			done(fmt.Errorf("node %d or address %s is already in the cluster", node, addr))
			return
		}
		c.propose(pb.ConfChangeUpdateNode, c.node.identity.raftID, c.membership.with(member{node: node, addr: addr}), done)
	})
}

func (c cluster) Remove(node uint64, done func(error)) {
	c.post(done, func(done func(error)) {
		m, found := c.membership.find(node)
		rest := c.membership.without(node)
		switch {
		case !found:
			done(fmt.Errorf("node %d is not in the cluster", node))
		case node == c.node.self:
			done(fmt.Errorf("node %d is the leader: transfer the lead first", node))
		case !c.hasMajority(rest):
			done(fmt.Errorf("without node %d, the members that are running would be no majority", node))
		case m.raftID == 0:
			c.propose(pb.ConfChangeUpdateNode, c.node.identity.raftID, rest, done)
		default:
			c.propose(pb.ConfChangeRemoveNode, m.raftID, rest, done)
		}
	})
}

func (r *run) hasMajority(of membership) bool {
	margin := 0
	for _, m := range of.members {
		if m.voter && r.connected(m) {
			margin++
		} else if m.voter {
			margin--
		}
	}
	return margin > 0
}

func (c cluster) Transfer(node uint64, done func(error)) {
	c.post(done, func(done func(error)) {
		to := c.successor()
		m, _ := c.membership.find(node)
		switch {
		case node == c.node.self:
			done(nil)
			return
		case node != 0 && (!m.voter || !c.connected(m)):
			done(fmt.Errorf("node %d is not a voter that is running", node))
			return
		case node != 0:
			to = m.raftID
		case to == 0:
			done(errors.New("no other voter is running"))
			return
		}
		done(nil)
		c.beginHandover(to)
	})
}

func (c cluster) Await(batch uint64, members int, timeoutMs int64, wanted func() bool, done func(int)) {
	c.post(nil, func(func(error)) {
		a := &await{batch: batch, members: members, untilTick: ^uint64(0), wanted: wanted, done: done}
		if timeoutMs > 0 {
			a.untilTick = c.node.ticks + 2 + uint64(timeoutMs/TickInterval.Milliseconds())
		}
		c.leadership.awaits = append(c.leadership.awaits, a)
	})
}

package replica

import (
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/engine"
)

// leadership is the state of a node whose engine runs commands.
type leadership struct {
	term uint64

	inFlight  *engine.Commit
	began     time.Time
	asked     bool   // Raft has been given the batch in flight
	askedTick uint64 // when
	confirmed uint64 // the last empty batch that a majority has vouched for
	finished  uint64 // the last batch committed

	handover *handover
	awaits   []*await
}

type handover struct {
	to        uint64 // a Raft identity, or zero for the best
	untilTick uint64 // when it is given up
	asked     bool
	order     *pb.Message // to the successor, to campaign, once Raft has sent it
}

// await is a WAIT command.
type await struct {
	batch, index uint64
	members      int
	untilTick    uint64
	wanted       func() bool
	done         func(int)
}

func (r *run) serving() bool { return r.leadership != nil && r.leadership.handover == nil }

func (r *run) setLeader(leader bool) {
	if leader != r.isLeader {
		r.isLeader, r.change = leader, change{}
		clear(r.matched)
	}
}

// deposed reports whether an engine that has led no longer does.
func (r *run) deposed() bool {
	if r.leadership == nil {
		return false
	}
	status := r.raft.BasicStatus()
	return status.RaftState != raft.StateLeader || status.GetTerm() != r.leadership.term
}

// stepDown answers whoever deposed the node, which may need its vote, and starts over.
func (r *run) stepDown() error {
	r.engine.Abandon()
	if r.raft.HasReady() {
		if err := r.handle(r.raft.Ready()); err != nil {
			return err
		}
	}
	r.node.logger.Info("no longer the leader", "term", r.leadership.term)
	return r.node.restart()
}

// settled reports whether the node leads and has applied its whole log, which
// then ends with an entry of its own term.
func (r *run) settled() bool {
	status := r.raft.BasicStatus()
	return status.RaftState == raft.StateLeader && r.point.term == status.GetTerm()
}

// commit takes the engine's batches and sees them on their way.
func (r *run) commit() {
	if r.leadership == nil && r.isLeader && r.settled() && !r.membership.forming {
		r.leadership = &leadership{term: r.point.term}
		r.publishStatus()
		r.engine.Lead()
		r.node.logger.Info("leading the cluster", "term", r.point.term)
		if r.node.stopping { // it was told in this very step
			r.beginHandover(0)
		}
	}
	l := r.leadership
	if l != nil && l.inFlight != nil && l.confirmed == l.inFlight.Batch {
		r.finishInFlight()
	}
	for l == nil || l.inFlight == nil {
		c, ok := r.engine.TakeCommit()
		switch {
		case !ok:
			return
		case len(c.Data) == 0 && !c.Confirm: // only a checkpoint wants it
			r.finish(&c)
		default:
			l.inFlight, l.began, l.asked = &c, time.Now(), false
		}
	}
	switch c := l.inFlight; {
	case len(c.Data) > 0 && !l.asked:
		l.asked = r.raft.Propose(c.Data) == nil
	case len(c.Data) == 0 && (!l.asked || r.node.ticks > l.askedTick+r.node.electionTicks):
		r.raft.ReadIndex(new(codec.Writer).Uint(c.Batch).Buf)
		l.asked, l.askedTick = true, r.node.ticks
	}
}

func (r *run) finishInFlight() {
	l := r.leadership
	c := l.inFlight
	c.Took, l.inFlight, l.finished = time.Since(l.began), nil, c.Batch
	r.finish(c)
}

func (r *run) readProgress() {
	clear(r.matched)
	r.raft.WithProgress(func(id uint64, _ raft.ProgressType, pr tracker.Progress) {
		if id != r.node.identity.raftID {
			r.matched[id] = pr.Match
		}
	})
}

func (r *run) tickLeader() {
	r.readProgress()
	r.tendMembers()
	if r.leadership == nil {
		return
	}
	r.publishStatus()
	// Raft gives the order once. It can be lost, and a successor ignores it while
	// a change of membership is yet to be applied.
	if h := r.leadership.handover; h != nil && h.order != nil {
		r.send([]*pb.Message{h.order}, false)
	}
}

func (r *run) stepLeader() error {
	l := r.leadership
	select {
	case <-r.engine.Done():
		if l.handover == nil { // the SHUTDOWN command
			r.node.Stop()
		}
	default:
	}
	if len(l.awaits) > 0 {
		r.readProgress()
		l.awaits = slices.DeleteFunc(l.awaits, r.answer)
	}
	h := l.handover
	if h == nil || l.inFlight != nil && r.node.ticks < h.untilTick {
		return nil
	}
	// The member that was chosen may have gone silent since, or come back wiped.
	if m, found := r.membership.find(nodeOf(h.to)); !found || m.raftID != h.to || !r.connected(m) {
		*h = handover{to: r.successor(), untilTick: h.untilTick}
	}
	if h.to == 0 || r.node.ticks >= h.untilTick {
		return r.node.restart()
	}
	if !h.asked {
		h.asked = true
		r.raft.TransferLeader(h.to)
		r.node.host.Wake()
	}
	return nil
}

// answer reports whether a WAIT is over.
func (r *run) answer(a *await) (over bool) {
	if a.index == 0 && a.batch <= r.leadership.finished {
		a.index = r.applied
	}
	have := 0
	for _, matched := range r.matched {
		if a.index != 0 && matched >= a.index {
			have++
		}
	}
	r.engine.Locked(func() {
		if over = have >= a.members && a.index != 0 || r.node.ticks >= a.untilTick || !a.wanted(); over {
			a.done(have)
		}
	})
	return over
}

// beginHandover stops taking commands. Those already run are committed and
// answered before the lead moves, so no client is left in doubt.
func (r *run) beginHandover(to uint64) {
	if r.leadership.handover == nil {
		r.leadership.handover = &handover{to: to, untilTick: r.node.ticks + 2*r.node.electionTicks}
		r.node.reroute()
		r.engine.Drain()
	}
}

// successor returns the reachable voter that is furthest along, or zero.
func (r *run) successor() (best uint64) {
	r.readProgress()
	for _, m := range r.membership.members {
		if m.voter && m.node != r.node.self && r.connected(m) && (best == 0 || r.matched[m.raftID] > r.matched[best]) {
			best = m.raftID
		}
	}
	return best
}

// connected reports whether a member is running, as the identity that it joined with.
func (r *run) connected(m member) bool {
	p := r.node.alive(m.node)
	return m.node == r.node.self || p != nil && m.raftID != 0 && p.hello.RaftID == m.raftID
}

func (r *run) publishStatus() {
	r.readProgress()
	n := r.node
	status := &engine.ClusterStatus{ID: n.identity.cluster, Leader: n.self, Term: r.leadership.term, Committed: r.committed}
	for _, m := range r.membership.members {
		s := engine.MemberStatus{Node: m.node, Role: "expected", PeerAddr: m.addr, Connected: r.connected(m), Matched: min(r.matched[m.raftID], r.committed)}
		if p := n.peers[m.node]; p != nil {
			s.ClientAddr = p.hello.ClientAddr
		}
		switch {
		case m.node == n.self:
			s.Role, s.ClientAddr, s.Matched = "leader", n.options.ClientAddr, r.committed
		case m.voter:
			s.Role = "follower"
		case m.raftID != 0:
			s.Role = "learner"
		}
		status.Members = append(status.Members, s)
	}
	n.status.Store(status)
}

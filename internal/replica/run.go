package replica

import (
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/internal/codec"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/format"
)

const (
	maxMessageBytes = 1 << 20

	// The log is kept past a checkpoint: always for one checkpoint interval, and
	// for up to this many for a member that is catching up.
	maxRetainedIntervals = 128

	// How long the log waits for a member that has just fetched a checkpoint.
	holdTicks = 1200
)

// run is a node from the opening of its data to the closing.
type run struct {
	node   *Node
	raft   *raft.RawNode
	log    *raftLog
	engine *engine.Engine

	isLeader   bool
	committed  uint64     // the last entry that Raft has handed over
	membership membership // as of that entry
	holds      []*hold

	// The engine goes at its own pace.
	applied uint64
	point   point // of that entry
	encoded []byte

	leadership *leadership // once the engine has led
	change     change
	matched    map[uint64]uint64 // by Raft identity, on the leader
}

// hold keeps the log after an index.
type hold struct{ index, untilTick uint64 }

// start opens a member's data at its checkpoint. Raft then says how much of the
// log is committed.
func (n *Node) start() error {
	log := &raftLog{dir: n.options.Engine.Dir}
	store, keys, err := storage.OpenAtCheckpoint(log.dir, n.logFileBytes(), log.add)
	if err != nil {
		return err
	}
	m, id := store.Manifest(), n.identity
	p, err := decodePoint(m.Cluster)
	log.store, log.base, log.baseTerm = store, m.Log.Index-1, p.term
	if err != nil || id.commit > log.last() {
		damage := &format.Damage{File: storage.CheckpointName, Reason: "the data does not go with " + IdentityName}
		return errors.Join(damage, store.Close())
	}
	log.compact(log.base)
	log.hard = &pb.HardState{Term: new(id.term), Vote: new(id.vote), Commit: new(max(id.commit, log.impliedCommit()))}
	log.conf = p.membership.confState()

	r := &run{node: n, log: log, committed: log.base, membership: p.membership, applied: log.base, point: p, matched: map[uint64]uint64{}}
	r.raft, err = raft.NewRawNode(&raft.Config{
		ID: id.raftID, Storage: log, Applied: log.base, Logger: raftLogger(n.logger),
		ElectionTick: int(n.electionTicks), HeartbeatTick: 1, CheckQuorum: true, PreVote: true,
		MaxSizePerMsg: maxMessageBytes, MaxInflightMsgs: 256, MaxInflightBytes: 16 * maxMessageBytes,
		DisableProposalForwarding: true, StepDownOnRemoval: true,
	})
	if err != nil {
		return errors.Join(err, store.Close())
	}
	r.engine = engine.NewMember(n.options.Engine, engine.Member{Users: n.users, Store: store, Keys: keys, Cluster: cluster{r}})
	n.run = r
	return nil
}

func (r *run) tick() {
	r.raft.Tick()
	if r.isLeader {
		r.tickLeader()
	} else if voters := r.membership.confState().GetVoters(); len(voters) == 1 && voters[0] == r.node.identity.raftID {
		_ = r.raft.Campaign() // there is nobody to wait for
	}
	r.compact()
}

func (r *run) receive(m *pb.Message) error {
	// A heartbeat commits only what this member has said that it holds.
	if m.GetType() == pb.MsgHeartbeat && m.GetCommit() > r.log.last() {
		r.node.logger.Error("this member's log lacks writes that it once stored: it will not vote until it has been rebuilt from the others")
		r.node.damaged = true
		return r.node.Close()
	}
	if m.GetType() == pb.MsgSnap {
		// The leader's log begins here. A node that has come that far answers as
		// it would an empty append.
		at := m.GetSnapshot().GetMetadata()
		if at.GetIndex() > r.committed && !r.log.has(at.GetIndex(), at.GetTerm()) {
			if from := r.node.alive(nodeOf(m.GetFrom())); from != nil {
				r.node.fetch(from)
			}
			return nil
		}
		m = &pb.Message{Type: new(pb.MsgApp), From: m.From, To: m.To, Term: m.Term, Index: at.Index, LogTerm: at.Term}
	}
	_ = r.raft.Step(m) // Raft refuses messages from strangers, which is as it should be
	return nil
}

func (r *run) step() error {
	for {
		if err := r.engine.Failure(); err != nil {
			return err
		}
		if r.deposed() {
			return r.stepDown()
		}
		if err := r.apply(); err != nil {
			return err
		}
		r.commit()
		if !r.raft.HasReady() {
			break
		}
		if err := r.handle(r.raft.Ready()); err != nil {
			return err
		}
	}
	if r.leadership != nil {
		return r.stepLeader()
	}
	return nil
}

// handle persists and sends what Raft has ready, in the order that it requires.
func (r *run) handle(rd raft.Ready) error {
	n := r.node
	if rd.SoftState != nil {
		r.setLeader(rd.RaftState == raft.StateLeader)
	}
	if hs := rd.HardState; !raft.IsEmptyHardState(hs) && (hs.GetTerm() != n.identity.term || hs.GetVote() != n.identity.vote) {
		n.identity.term, n.identity.vote = hs.GetTerm(), hs.GetVote()
		if err := n.identity.save(r.log.dir); err != nil {
			return err
		}
	}
	// A leader may write beside its followers: it counts itself only afterwards.
	if r.isLeader {
		r.send(rd.Messages, true)
	}
	if err := r.log.append(rd.Entries); err != nil {
		return fmt.Errorf("write the log: %w", err)
	}
	if !r.isLeader {
		r.send(rd.Messages, true)
	}
	r.send(rd.Messages, false)

	for _, e := range rd.CommittedEntries {
		if r.committed = e.GetIndex(); e.GetType() == pb.EntryConfChange {
			if err := r.applyChange(e); err != nil {
				return err
			}
		}
	}
	r.raft.Advance(rd)
	for _, m := range rd.Messages {
		switch m.GetType() {
		case pb.MsgSnap:
			// Raft then keeps asking, until the follower has fetched what it needs.
			r.raft.ReportSnapshot(m.GetTo(), raft.SnapshotFailure)
		case pb.MsgTimeoutNow:
			if l := r.leadership; l != nil && l.handover != nil {
				l.handover.order = m
			}
		}
	}
	if l := r.leadership; l != nil {
		for _, read := range rd.ReadStates {
			l.confirmed = max(l.confirmed, (&codec.Reader{Buf: read.RequestCtx}).Uint())
		}
	}
	return nil
}

// send sends either the appends among some messages, or the rest.
func (r *run) send(messages []*pb.Message, appends bool) {
	n := r.node
	for _, m := range messages {
		if (m.GetType() == pb.MsgApp) != appends {
			continue
		}
		to, _ := r.membership.find(nodeOf(m.GetTo()))
		if p := n.alive(nodeOf(m.GetTo())); p != nil {
			to.addr = p.hello.Addr
		}
		if to.addr != "" {
			n.host.Send(to.addr, Message{Cluster: n.identity.cluster, Node: n.self, Raft: m})
		}
	}
}

func decodeChange(e *pb.Entry) (*pb.ConfChange, membership, error) {
	var cc pb.ConfChange
	if err := proto.Unmarshal(e.GetData(), &cc); err != nil {
		return nil, membership{}, err
	}
	reader := codec.Reader{Buf: cc.GetContext()}
	m := decodeMembership(&reader)
	return &cc, m, reader.Err
}

func (r *run) applyChange(e *pb.Entry) error {
	cc, m, err := decodeChange(e)
	if id := &r.node.identity; err == nil && id.commit < e.GetIndex() {
		id.commit = e.GetIndex()
		err = id.save(r.log.dir)
	}
	if err != nil {
		return err
	}
	r.raft.ApplyConfChange(cc)
	r.membership = m
	r.endChange()
	return nil
}

// apply brings the engine toward the committed index. It does a bounded amount,
// so that heartbeats go on through a long replay.
func (r *run) apply() error {
	if r.applied == r.committed {
		return nil
	}
	entries, err := r.log.Entries(r.applied+1, r.committed+1, 4*maxMessageBytes)
	if err != nil {
		return err
	}
	for _, e := range entries {
		isBatch := e.GetType() == pb.EntryNormal && len(e.GetData()) > 0
		switch {
		case e.GetType() == pb.EntryConfChange:
			if _, r.point.membership, err = decodeChange(e); err != nil {
				return err
			}
			r.encoded = nil
		case isBatch && r.leadership == nil:
			if applied, err := r.engine.Apply(e.GetData()); err != nil {
				return fmt.Errorf("apply batch %d: %w", e.GetIndex(), err)
			} else if !applied {
				return nil
			}
		}
		if r.applied = e.GetIndex(); r.point.term != e.GetTerm() {
			r.point.term, r.encoded = e.GetTerm(), nil
		}
		// A leader's engine made the batch, and has one in flight at a time.
		if isBatch && r.leadership != nil {
			r.finishInFlight()
		}
	}
	if r.applied < r.committed {
		r.node.host.Wake()
	}
	return nil
}

// finish tells the engine that a batch is committed, as of the applied index.
func (r *run) finish(c *engine.Commit) {
	if r.encoded == nil {
		r.encoded = r.point.encode()
	}
	c.Position, c.Cluster = r.log.after(r.applied), r.encoded
	engine.FlushAll(c.Finish(nil))
}

// compact lets go of the log that no member is likely to need.
func (r *run) compact() {
	cfg := &r.node.options.Engine.Config
	checkpoint := r.log.store.Manifest().Log.Index - 1
	keep := r.log.behind(checkpoint, cfg.CheckpointInterval())
	for raftID, matched := range r.matched {
		if r.node.alive(nodeOf(raftID)) != nil && matched >= r.log.base {
			keep = min(keep, matched)
		}
	}
	holds := r.holds[:0]
	for _, h := range r.holds {
		if h.untilTick > r.node.ticks {
			holds, keep = append(holds, h), min(keep, h.index)
		}
	}
	r.holds = holds
	limit := maxRetainedIntervals * cfg.CheckpointInterval()
	if cfg.MaxDisk > 0 {
		limit = min(limit, cfg.MaxDisk/4)
	}
	r.log.compact(max(keep, r.log.behind(checkpoint, limit)))
}

package replica

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weir/weir/internal/storage"
	"github.com/weir/weir/internal/storage/wal"
)

// inspect finds out whether a directory that is no member's holds data.
func (n *Node) inspect() error {
	store, _, err := storage.OpenAtCheckpoint(n.options.Engine.Dir, n.logFileBytes(), func(wal.Batch) {})
	if err != nil {
		return err
	}
	n.hasData = store.Log().End().Index > wal.Start.Index
	return store.Close()
}

// form is the step of a node that has nothing to run on. It fetches a leader's
// data if there is a leader. Otherwise one node founds the cluster, as its only
// voter, and the rest join it; but only once every peer has said that it knows
// of no cluster, so that a wiped node can never start a second one.
func (n *Node) form() error {
	if leader := n.leader(); leader != nil {
		switch {
		case n.hasData:
			return errors.New("the cluster already exists, and this node has data of its own: join with an empty data directory")
		case !slices.Contains(leader.hello.Roster, n.self):
			n.complain(fmt.Sprintf("this node is not a member yet: run `weir cluster add %d=%s`", n.self, n.addr()))
		default:
			n.fetch(leader)
		}
		return nil
	}
	if n.damaged || n.fetching {
		return nil
	}
	founder, withData := n.self, 0
	if n.hasData {
		withData++
	}
	for node := range n.options.Engine.Config.Cluster.Peers {
		switch p := n.alive(node); {
		case node == n.self:
		case p != nil && p.cluster != 0 && n.hasData:
			n.complain("this node has data of its own, and another belongs to a cluster: to start a new cluster from this data, empty the data directories of the others")
			return nil
		case p == nil || p.cluster != 0 || p.hello.Damaged:
			return nil
		case p.hello.HasData:
			founder, withData = node, withData+1
		case withData == 0:
			founder = min(founder, node)
		}
	}
	if withData > 1 {
		n.complain("more than one node has data, so the cluster cannot form: empty the data directories of all but one")
		return nil
	}
	if founder != n.self {
		return nil
	}
	return n.found()
}

// found turns the directory's data, if any, into the first checkpoint of a cluster.
func (n *Node) found() error {
	id := identity{cluster: n.random.Uint64() | 1, raftID: n.newRaftID(), term: 1}
	first := point{term: id.term, membership: membership{forming: true}}
	for node, addr := range n.options.Engine.Config.Cluster.Peers {
		first.membership = first.membership.with(member{node: node, addr: addr})
	}
	first.membership = first.membership.with(member{n.self, n.addr(), id.raftID, true})

	dir := n.options.Engine.Dir
	store, keys, err := storage.Open(dir, n.logFileBytes())
	if err != nil {
		return err
	}
	// Raft takes a checkpoint at index zero for none at all.
	if err = store.Log().Append(wal.Batch{}, true); err == nil {
		_, err = store.Checkpoint(keys.Snapshot(), storage.CheckpointOptions{
			Log: store.Log().End(), Cluster: first.encode(), Locked: func(step func()) { step() },
		})
	}
	if err = errors.Join(err, store.Close()); err == nil {
		err = id.save(dir)
	}
	if err != nil {
		return err
	}
	n.logger.Info("founded a cluster", "with_data", n.hasData)
	n.hasData = false
	n.host.Wake()
	return n.open()
}

func (n *Node) newRaftID() uint64 { return n.random.Uint64()>>(nodeBits+1)<<nodeBits | n.self }

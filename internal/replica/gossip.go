package replica

import (
	"fmt"
	"maps"
	"slices"
)

// addresses returns the other nodes that this one knows of.
func (n *Node) addresses() map[uint64]string {
	all := maps.Clone(n.options.Engine.Config.Cluster.Peers)
	for node, p := range n.peers {
		if n.alive(node) != nil {
			all[node] = p.hello.Addr
		}
	}
	if n.run != nil {
		for _, m := range n.run.membership.members {
			if n.alive(m.node) == nil {
				all[m.node] = m.addr
			}
		}
	}
	delete(all, n.self)
	return all
}

func (n *Node) addr() string { return n.options.Engine.Config.Cluster.Peers[n.self] }

// greet sends every other node a hello.
func (n *Node) greet() {
	m := Message{Cluster: n.identity.cluster, Node: n.self}
	m.Hello = Hello{Addr: n.addr(), ClientAddr: n.options.ClientAddr, HasData: n.hasData, Damaged: n.damaged}
	if r := n.run; r != nil {
		if m.Hello.RaftID = n.identity.raftID; r.isLeader {
			m.Hello.Term, m.Hello.Serving = n.identity.term, r.serving()
			for _, member := range r.membership.members {
				m.Hello.Roster = append(m.Hello.Roster, member.node)
			}
		}
	}
	addresses := n.addresses()
	for _, node := range slices.Sorted(maps.Keys(addresses)) {
		n.host.Send(addresses[node], m)
	}
}

// hear notes a hello, unless it is from a second machine with the number of a
// member that is running.
func (n *Node) hear(m Message) {
	if p := n.alive(m.Node); p != nil && n.run != nil && p.hello.Addr != m.Hello.Addr && p.hello.RaftID != m.Hello.RaftID {
		if member, _ := n.run.membership.find(m.Node); member.raftID != 0 && member.raftID == p.hello.RaftID {
			n.complain(fmt.Sprintf("ignoring a second node %d at %s: that member is running at %s", m.Node, m.Hello.Addr, p.hello.Addr))
			return
		}
	}
	n.peers[m.Node] = &peer{m.Cluster, m.Hello, n.ticks}
}

// leader returns the peer with the newest claim to lead this node's cluster, or
// any cluster if it has none.
func (n *Node) leader() (best *peer) {
	for node := range n.peers {
		p := n.alive(node)
		ours := p != nil && (p.cluster == n.identity.cluster || n.identity.cluster == 0)
		if ours && p.hello.Term >= max(n.identity.term, 1) && (best == nil || p.hello.Term > best.hello.Term) {
			best = p
		}
	}
	return best
}

// reroute tells the host if clients are to go somewhere else.
func (n *Node) reroute() {
	var route Route
	switch leader := n.leader(); {
	case n.run != nil && n.run.serving():
		route = Route{Engine: n.run.engine, Term: n.identity.term}
	case leader != nil && leader.hello.Serving && !n.hasData:
		route = Route{LeaderAddr: leader.hello.Addr, Term: leader.hello.Term}
	default:
		route.Reason = n.reason()
	}
	if route == n.route {
		return
	}
	ledBefore := n.route.Engine != nil
	n.route = route
	n.host.Route(route)
	if ledBefore || route.Engine != nil {
		n.greet()
	}
}

// counts reports whether a node is a member, or may be for all that this one knows.
func (n *Node) counts(node uint64) bool {
	if n.run == nil {
		return true
	}
	_, found := n.run.membership.find(node)
	return found
}

// reason says why no client can be served.
func (n *Node) reason() string {
	var silent []uint64
	for node := range n.addresses() {
		if n.alive(node) == nil && n.counts(node) {
			silent = append(silent, node)
		}
	}
	slices.Sort(silent)
	switch {
	case len(silent) == 0:
		return "the cluster has no leader yet"
	case n.run == nil && n.identity.cluster == 0 || n.run != nil && n.run.membership.forming:
		return fmt.Sprintf("node %d is waiting for nodes %v to form or join the cluster", n.self, silent)
	}
	return fmt.Sprintf("the cluster has no leader: it needs a majority, and node %d cannot reach nodes %v", n.self, silent)
}

package replica

import (
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/weir/weir/internal/codec"
)

// Message is what one node sends another: a Raft message or, if that is nil, a hello.
type Message struct {
	Cluster uint64 // zero if the sender belongs to none
	Node    uint64
	Raft    *pb.Message
	Hello   Hello
}

// Hello is how a node stands. Every node sends one to the others a few times a
// second. Nodes found a cluster, join it and route clients by these.
type Hello struct {
	Addr, ClientAddr string
	RaftID           uint64 // zero while it has no data to run on
	HasData          bool   // from its time as a single node
	Damaged          bool

	// The rest is set by a leader.
	Term    uint64
	Serving bool
	Roster  []uint64
}

// Append appends the message's encoding.
func (m *Message) Append(buf []byte) ([]byte, error) {
	w := codec.Writer{Buf: buf}
	if w.Uint(m.Cluster).Uint(m.Node).Bool(m.Raft != nil); m.Raft != nil {
		return proto.MarshalOptions{}.MarshalAppend(w.Buf, m.Raft)
	}
	h := &m.Hello
	w.String(h.Addr).String(h.ClientAddr).Uint(h.RaftID).Bool(h.HasData).Bool(h.Damaged).Uint(h.Term).Bool(h.Serving).Len(len(h.Roster))
	for _, node := range h.Roster {
		w.Uint(node)
	}
	return w.Buf, nil
}

// DecodeMessage reads what Append wrote. The result does not point into data.
func DecodeMessage(data []byte) (Message, error) {
	r := codec.Reader{Buf: data}
	m := Message{Cluster: r.Uint(), Node: r.Uint()}
	if r.Bool() {
		m.Raft = new(pb.Message)
		return m, proto.Unmarshal(r.Buf, m.Raft)
	}
	m.Hello = Hello{Addr: r.Text(), ClientAddr: r.Text(), RaftID: r.Uint(), HasData: r.Bool(), Damaged: r.Bool(), Term: r.Uint(), Serving: r.Bool()}
	for range r.Len() {
		m.Hello.Roster = append(m.Hello.Roster, r.Uint())
	}
	return m, r.Err
}

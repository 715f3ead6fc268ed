package replica

import (
	"cmp"
	"slices"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/weir/weir/internal/codec"
)

// A node keeps the number that its operator gave it, but takes a new Raft
// identity whenever it starts from nothing. A wiped member is then a stranger,
// whose forgotten votes and acknowledgements cannot count twice. The node's
// number is the identity's low bits.
const nodeBits = 16

func nodeOf(raftID uint64) uint64 { return raftID & (1<<nodeBits - 1) }

// membership is who belongs to a cluster. Each change to it is a Raft
// configuration change that carries the whole new value.
type membership struct {
	// forming holds clients back until every founding member votes.
	forming bool
	members []member // by node
}

type member struct {
	node   uint64
	addr   string
	raftID uint64 // zero until the node has joined
	voter  bool
}

func (m membership) find(node uint64) (member, bool) {
	i := slices.IndexFunc(m.members, func(x member) bool { return x.node == node })
	if i < 0 {
		return member{}, false
	}
	return m.members[i], true
}

func (m membership) without(node uint64) membership {
	m.members = slices.DeleteFunc(slices.Clone(m.members), func(x member) bool { return x.node == node })
	return m
}

func (m membership) with(x member) membership {
	m = m.without(x.node)
	m.members = append(m.members, x)
	slices.SortFunc(m.members, func(a, b member) int { return cmp.Compare(a.node, b.node) })
	return m
}

func (m membership) confState() *pb.ConfState {
	cs := &pb.ConfState{}
	for _, x := range m.members {
		if x.voter {
			cs.Voters = append(cs.Voters, x.raftID)
		} else if x.raftID != 0 {
			cs.Learners = append(cs.Learners, x.raftID)
		}
	}
	return cs
}

func (m membership) encode(w *codec.Writer) *codec.Writer {
	w.Bool(m.forming).Len(len(m.members))
	for _, x := range m.members {
		w.Uint(x.node).String(x.addr).Uint(x.raftID).Bool(x.voter)
	}
	return w
}

func decodeMembership(r *codec.Reader) membership {
	m := membership{forming: r.Bool()}
	for range r.Len() {
		m.members = append(m.members, member{r.Uint(), r.Text(), r.Uint(), r.Bool()})
	}
	return m
}

// point is what a checkpoint must say about the last batch in it.
type point struct {
	term       uint64
	membership membership
}

func (p point) encode() []byte { return p.membership.encode(new(codec.Writer).Uint(p.term)).Buf }

func decodePoint(data []byte) (point, error) {
	r := codec.Reader{Buf: data}
	p := point{r.Uint(), decodeMembership(&r)}
	return p, r.Err
}

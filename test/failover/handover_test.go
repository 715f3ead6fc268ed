package failover

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/cryptotest"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/vfs/memfs"
)

// calmCluster returns a cluster that has had no fault, and its two followers.
func calmCluster(t *testing.T) (s *simulation, first, second *member) {
	cryptotest.SetGlobalRandom(t, 1)
	s = &simulation{t: t, seed: 1, random: rand.New(rand.NewPCG(1, 2)), table: command.Table(), counts: map[string]int{}}
	s.form()
	leader := s.admin.member.id
	return s, s.members[leader%3], s.members[(leader+1)%3]
}

// expectPromptLead allows less time than an election takes.
func (s *simulation) expectPromptLead(m *member) {
	s.t.Helper()
	for range 8 * stepsPerTick {
		s.step()
	}
	if m.route.Engine == nil {
		s.t.Errorf("node %d does not lead: %+v", m.id, m.route)
	}
}

func TestHandoverOutlastsALostMessage(t *testing.T) {
	s, successor, _ := calmCluster(t)
	lost := false
	s.network.drop = func(m replica.Message) bool {
		drop := !lost && m.Raft.GetType() == pb.MsgTimeoutNow
		lost = lost || drop
		return drop
	}
	s.read("WEIR.CLUSTER", "TRANSFER", fmt.Sprint(successor.id))
	if s.expectPromptLead(successor); !lost {
		t.Error("no message was lost")
	}
}

func TestHandoverPassesOverAWipedSuccessor(t *testing.T) {
	s, wiped, other := calmCluster(t)
	wiped.crash(memfs.New())
	wiped.downUntil = s.now + 2*stepsPerTick
	s.read("WEIR.CLUSTER", "TRANSFER", fmt.Sprint(wiped.id))
	s.expectPromptLead(other)
}

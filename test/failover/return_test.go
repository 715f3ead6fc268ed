package failover

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/resptest"
)

func TestAMemberPutBackFromACopyIsRebuilt(t *testing.T) {
	s, m, _ := calmCluster(t)
	copied := m.dir.Kill()
	m.crash(m.dir.Kill())
	for i := range 20 {
		s.read("SET", "k", fmt.Sprint(i))
	}
	s.await("full cluster", caughtUp, "WEIR.CLUSTER", "STATUS")
	m.crash(copied)
	for range 100 * stepsPerTick {
		s.step()
	}
	s.await("lead for it", func(resptest.Value) bool { return s.admin.member == m }, "WEIR.CLUSTER", "TRANSFER", fmt.Sprint(m.id))
	if got := s.read("GET", "k"); got.Text != "19" {
		t.Errorf("it has %s", got)
	}
}

func TestASecondMachineDoesNotDisplaceARunningMember(t *testing.T) {
	s, m, _ := calmCluster(t)
	var second replica.Message
	s.network.drop = func(sent replica.Message) bool {
		if sent.Raft == nil && sent.Node == uint64(m.id) {
			second = sent
			second.Hello.Addr, second.Hello.RaftID = address(4), sent.Hello.RaftID+1<<40
		}
		return false
	}
	leader, before := s.admin.member, s.read("WEIR.CLUSTER", "STATUS").Field("members").String()
	for range 100 * stepsPerTick {
		if s.step(); second.Node != 0 {
			leader.node.Receive(second)
			leader.Wake()
		}
	}
	if after := s.read("WEIR.CLUSTER", "STATUS").Field("members").String(); after != before {
		t.Errorf("before: %s\n after: %s", before, after)
	}
}

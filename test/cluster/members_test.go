package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/testenv"
)

func TestMembers(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"growing": testGrowing, "wiped": testWiped, "damaged": testDamaged, "replaced": testReplaced, "majority lost": testMajorityLost,
	})
}

var singleNode = map[string]string{"disk-reserve": "0"}

func testGrowing(t *testing.T) {
	all := newMembers(t)
	first := all[1]
	must(t, first.open(singleNode))
	fill(t, first.dial(), 500)
	first.stop()

	all.start().lead(all[0]).Expect("XLEN s", ":500")

	first.stop()
	if err := first.open(singleNode); err == nil || !strings.Contains(err.Error(), "belongs to a member of a cluster") {
		t.Errorf("a member's directory, opened as a single node: %v", err)
	}
	first.settings["node-id"], first.settings["peers"] = "1", testenv.Peers(t, 1)
	if err := first.open(first.settings); err == nil || !strings.Contains(err.Error(), "belongs to node 2") {
		t.Errorf("a member's directory, opened as another node: %v", err)
	}
}

// testRebuild harms a follower's directory, and then reads from its new copy.
func testRebuild(t *testing.T, harm func(*member)) {
	all := newMembers(t).start()
	leader, follower := all.settle()
	c := leader.dial()
	fill(t, c, 500)
	c.Expect("SAVE", "+OK")
	follower.stop()
	harm(follower)
	fill(t, c, 100)
	follower.start().awaitLog("installing the fetched checkpoint")
	all.lead(follower).Expect("XLEN s", ":600")
}

func testWiped(t *testing.T) { testRebuild(t, (*member).wipe) }

func testDamaged(t *testing.T) {
	testRebuild(t, func(m *member) {
		paths, err := filepath.Glob(filepath.Join(m.dir, "*.wchk"))
		if len(paths) != 1 {
			t.Fatalf("checkpoints: %v, %v", paths, err)
		}
		must(t, os.Truncate(paths[0], 10))
	})
}

func testReplaced(t *testing.T) {
	all := newMembers(t).start()
	c := all.lead(all[0])
	fill(t, c, 100)
	all[2].stop()
	c.Expect("WEIR.CLUSTER REMOVE 3", "+OK")

	peer := fmt.Sprint("4=127.0.0.1:", testenv.FreePort(t))
	fourth := newMember(t, 4, all[0].settings["peers"]+","+peer).start()
	fourth.awaitLog("weir cluster add " + peer)
	c.Expect("WEIR.CLUSTER ADD "+peer, "+OK")
	testenv.AwaitLeader(t, fourth.Addr(), 3)

	// The majority that is left needs the new member.
	all[0].stop()
	testenv.AwaitLeader(t, fourth.Addr(), 2)
	fourth.dial().Expect("XLEN s", ":100")
}

// testMajorityLost follows the steps of docs/replication.md.
func testMajorityLost(t *testing.T) {
	all := newMembers(t).start()
	leader, survivor := all.settle()
	c := leader.dial()
	fill(t, c, 100)
	c.Expect("WAIT 2 0", ":2")
	survivor.stop()
	for _, m := range all {
		m.stop()
	}
	must(t, os.Remove(filepath.Join(survivor.dir, replica.IdentityName)))

	// Until the others are emptied, nothing forms and nothing is lost.
	leader.start()
	survivor.start().awaitLog("empty the data directories of the others")
	leader.stop()

	for _, m := range all {
		if m != survivor {
			m.wipe()
		}
	}
	c = all.start().lead(leader)
	fill(t, c, 1)
	c.Expect("XLEN s", ":101")
}

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func mustRun(t *testing.T, args ...string) {
	t.Helper()
	if out, err := exec.Command("weir", args...).CombinedOutput(); err != nil {
		t.Fatalf("weir %s: %v\n%s", args, err, out)
	}
}

func openDir(t *testing.T, dir string) *weir.Broker {
	b, err := weir.Open(weir.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func TestBackupThroughEveryMemberUnderWrites(t *testing.T) {
	t.Parallel()
	var members []*weir.Broker
	peers := testenv.Peers(t, 2)
	for _, node := range []string{"1", "2"} {
		members = append(members, weirtest.Start(t, "node-id", node, "peers", peers, "election-timeout", testenv.CalmElectionMs))
	}
	for _, m := range members {
		if !eventually(func() bool { return exec.Command("weir", "add", "before", "f", "v", "--url", m.URL()).Run() == nil }) {
			t.Fatal("the cluster does not form")
		}
	}
	conn, err := dial.Open(members[0].URL())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	go func() {
		const script = "redis.call('XADD', 's', '*', 'f', ARGV[1]) redis.call('INCR', 'count') return 1"
		for range 300 {
			conn.Do(t.Context(), conn.B().Eval().Script(script).Numkeys(0).Arg(strings.Repeat("v", 2000)).Build())
		}
	}()
	for _, m := range members {
		file, dir := filepath.Join(t.TempDir(), "backup"), t.TempDir()
		mustRun(t, "backup", file, "--url", m.URL())
		mustRun(t, "restore", file, dir)
		c := resptest.Dial(t, openDir(t, dir).Addr())
		if before := c.Do("XRANGE", "before", "-", "+"); len(before.Items) < len(members) {
			t.Errorf("confirmed entries are missing: %s", before)
		}
		c.Expect(`EVAL "return redis.call('XLEN', 's') - (redis.call('GET', 'count') or 0)" 0`, ":0")
	}
}

func TestABackupOfDamageFailsAndLeavesNoFile(t *testing.T) {
	t.Parallel()
	dir, target := t.TempDir(), t.TempDir()
	b := openDir(t, dir)
	c := resptest.Dial(t, b.Addr())
	c.Expect("XADD s 1 f v", "1-0")
	c.Expect("SAVE", "+OK")
	if out, _ := exec.Command("weir", "check", dir).CombinedOutput(); !strings.Contains(string(out), "in use") {
		t.Errorf("a check of a running server's directory: %s", out)
	}
	if err := os.Truncate(filepath.Join(dir, "00000001.wseg"), 30); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("weir", "backup", filepath.Join(target, "backup"), "--url", b.URL()).CombinedOutput()
	if left, _ := os.ReadDir(target); err == nil || len(left) > 0 || !strings.Contains(string(out), "the server's log") {
		t.Errorf("%v, leaving %v: %s", err, left, out)
	}
}

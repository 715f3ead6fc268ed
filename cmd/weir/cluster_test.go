package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/weirtest"
)

func TestClusterVerbs(t *testing.T) {
	t.Parallel()
	single, peers := weirtest.Start(t).URL(), testenv.Peers(t, 3)
	var url string
	for node := range 3 {
		url = weirtest.Start(t, "node-id", fmt.Sprint(node+1), "peers", peers, "election-timeout", testenv.CalmElectionMs).URL()
	}
	testenv.AwaitLeader(t, strings.TrimPrefix(url, "redis://"), 3)
	for _, step := range []struct {
		line string
		code int
		want string
	}{
		{"cluster status", 0, `^NODE +ROLE +STATE +LAG +ADDRESS +PEER ADDRESS\n1 .*\n2 .*\n3 +\w+ +up +\d+ +127`},
		{"cluster transfer 2", 0, `\n2 +leader +up +0 `},
		{"cluster transfer 2 --json", 0, `{"node":2,"role":"leader","connected":true,`},
		{"cluster remove 2", exitFailure, "transfer the lead first"},
		{"cluster transfer", 0, `\n2 +follower `},
		{fmt.Sprint("cluster add 4=127.0.0.1:", testenv.FreePort(t)), 0, `\n4 +expected +unreachable +\d+ +- `},
		{"doctor --watch 0", exitAttention, "Node 4 of the cluster, at 127.*, cannot be reached"},
		{"cluster transfer 4", exitFailure, "not a voter"},
		{"cluster remove 4", 0, `\n3 .*\n$`},
		{"cluster remove 4", exitFailure, "not in the cluster"},
		{"cluster remove 0", exitUsage, "not a node's number"},
		{"cluster add 4", exitUsage, "number=host:port"},
		{"cluster status --url " + single, exitFailure, "this is a single node"},
	} {
		cmd := exec.Command("weir", strings.Fields(step.line)...)
		cmd.Env = append(cmd.Environ(), "WEIR_URL="+url)
		out, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != step.code || !regexp.MustCompile(step.want).Match(out) {
			t.Fatalf("weir %s: exit code %d, want %d and %s\n%s", step.line, code, step.code, step.want, out)
		}
	}
}

//go:build integration

package clients

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

// output runs a program to its end, and returns all that it printed.
func output(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestIntegrationRedisCLI(t *testing.T) {
	port := strconv.Itoa(testenv.Weir(t).Port)
	for _, c := range []struct{ args, input, want string }{
		{"XADD s 1 f v", "", "1-0\n"},
		{"", "XLEN s\nXRANGE s - +\n", "1\n1-0\nf\nv\n"},
		{"--json XREAD STREAMS s 0", "", `{"s":[["1-0",["f","v"]]]}`},
		{"--pipe", strings.Repeat(resptest.Encode("XADD", "s", "*", "f", "v"), 10000), "errors: 0, replies: 10000"},
		{"--scan", "", "s\n"},
		{"--bigkeys", "", "1 streams with 10001 entries"},
		{"--memkeys", "", "1 streams with"},
		{"INFO server", "", "weir_version:"},
	} {
		got := output(t, c.input, testenv.Tool(t, "redis", "redis-cli"), append([]string{"-p", port}, strings.Fields(c.args)...)...)
		if !strings.Contains(got, c.want) {
			t.Errorf("redis-cli %s printed %q, want %q", c.args, got, c.want)
		}
	}
}

func TestIntegrationRedisBenchmark(t *testing.T) {
	server := testenv.Weir(t)
	got := output(t, "", testenv.Tool(t, "redis", "redis-benchmark"), "-p", strconv.Itoa(server.Port), "-n", "1000", "--csv")
	if !strings.Contains(got, `"XADD"`) || strings.Contains(got, "WARNING") || strings.Contains(got, "ERR") {
		t.Errorf("redis-benchmark printed:\n%s", got)
	}
	resptest.Dial(t, server.Addr()).Expect("XLEN mystream", ":1000")
}

func TestIntegrationRedisPy(t *testing.T) {
	equal(t, output(t, "", testenv.Tool(t, "python", "python"), "testdata/redis_py.py", testenv.Weir(t).URL()), "ok\n")
}

func TestIntegrationNodeRedis(t *testing.T) {
	equal(t, output(t, "", testenv.Tool(t, "node", "node"), "testdata/node/node-redis.js", testenv.Weir(t).URL()), "ok\n")
}

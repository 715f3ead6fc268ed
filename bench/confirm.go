//go:build linux

package main

import (
	"bytes"
	"encoding/csv"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/testenv"
)

// confirmRows repeat the XADD rows with a load generator that is not ours.
var confirmRows = []row{
	{name: "confirm-pipelined", title: "redis-benchmark: XADD, `-c 16 -P 64`", run: redisBenchmark(16, 64, 1_000_000), must: 3},
	{name: "confirm-50", title: "redis-benchmark: XADD, `-c 50`", run: redisBenchmark(50, 1, 100_000), must: 1.5},
	{name: "confirm-single", title: "redis-benchmark: XADD, `-c 1`", run: redisBenchmark(1, 1, 7000), must: 1.2},
}

// redisBenchmark reports the tool's own rate. The tool takes a number of
// requests and no time limit, so rate sizes the sample.
func redisBenchmark(conns, depth, rate int) workload {
	return func(t *trial) sample {
		n := (t.scaled(rate)/depth + 1) * depth
		host, port, _ := net.SplitHostPort(t.server.addr)
		tool := exec.CommandContext(t.ctx, filepath.Join(testenv.ToolsDir(), "redis", "bin", "redis-benchmark"),
			"-h", host, "-p", port, "-c", strconv.Itoa(conns), "-P", strconv.Itoa(depth), "-n", strconv.Itoa(n), "--csv",
			"XADD", "s", "*", "type", "order.shipped", "payload", strings.Repeat("x", payloadBytes))
		var out, complaints bytes.Buffer
		tool.Stdout, tool.Stderr = &out, &complaints
		s := t.timed(func(time.Time) int {
			if err := tool.Run(); err != nil {
				failf("redis-benchmark: %w\n%s", err, &complaints)
			}
			return n
		})
		verify("XLEN", t.admin.do("XLEN", "s"), n)
		table, err := csv.NewReader(&out).ReadAll()
		check(err)
		if len(table) != 2 || len(table[0]) < 2 || table[0][1] != "rps" {
			failf("redis-benchmark printed %q", table)
		}
		s[perSecond], err = strconv.ParseFloat(table[1][1], 64)
		check(err)
		return s
	}
}

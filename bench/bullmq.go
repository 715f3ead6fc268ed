//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/weir/weir/internal/testenv"
)

// bullMQ counts jobs that the real library adds, runs and completes.
func bullMQ(t *trial) sample {
	node := exec.CommandContext(t.ctx, filepath.Join(testenv.ToolsDir(), "node", "bin", "node"), "bullmq-bench.js")
	node.Dir = filepath.Join(testenv.Root(), "test", "libraries", "testdata", "node")
	node.Env, node.Stderr = append(os.Environ(), "BROKER_URL=redis://"+t.server.addr), os.Stderr
	in, err := node.StdinPipe()
	check(err)
	out, err := node.StdoutPipe()
	check(err)
	check(node.Start())
	t.background.Go(func() {
		<-t.ctx.Done()
		_ = node.Wait() // the counts say whether it did its work
	})
	total := 0
	jobs := func() (n int) {
		if _, err := fmt.Fscanln(out, &n); err != nil {
			failf("read BullMQ's count: %w (scripts/install-tools installs it)", err)
		}
		total += n
		return n
	}
	jobs()
	result := t.timed(func(time.Time) int {
		_, err := fmt.Fprintln(in, t.duration.Milliseconds())
		check(err)
		return jobs()
	})
	verify("completed jobs", t.admin.do("ZCARD", "bull:bench:completed"), total)
	return result
}

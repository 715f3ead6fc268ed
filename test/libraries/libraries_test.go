//go:build integration

package libraries

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/testenv"
)

var onRedis = flag.Bool("redis", false, "run against Redis, to tell a fault in a test from a fault in Weir")

func startBroker(t *testing.T) *testenv.Server {
	if *onRedis {
		return testenv.Redis(t, "--appendonly", "yes", "--appendfsync", "always")
	}
	return testenv.Weir(t)
}

// run runs a program in testdata/dir against a new broker. When the program
// prints the line "kill", the broker gets SIGKILL and is started again.
func run(t *testing.T, dir string, argv ...string) (kills int) {
	t.Parallel()
	broker := startBroker(t)
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = filepath.Join("testdata", dir), &stderr, 5*time.Second
	cmd.Env = append(os.Environ(), "BROKER_URL="+broker.URL())
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		t.Log(lines.Text())
		if lines.Text() == "kill" {
			broker.Kill()
			broker.Start()
			kills++
		}
	}
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s\nbroker's log:\n%s", strings.Join(argv, " "), err, &stderr, broker.Log())
	}
	return kills
}

func node(t *testing.T, script string) (kills int) {
	return run(t, "node", testenv.Tool(t, "node", "node"), script)
}

func python(t *testing.T, script string) {
	run(t, "python", testenv.Tool(t, "python", "python"), script)
}

func TestIntegrationCelery(t *testing.T)   { python(t, "use_celery.py") }
func TestIntegrationRQ(t *testing.T)       { python(t, "use_rq.py") }
func TestIntegrationAsynq(t *testing.T)    { run(t, "asynq", "go", "run", ".") }
func TestIntegrationBullMQ(t *testing.T)   { node(t, "bullmq.js") }
func TestIntegrationIoredis(t *testing.T)  { node(t, "ioredis.js") }
func TestIntegrationSocketIO(t *testing.T) { node(t, "socketio.js") }

func TestIntegrationBullMQFinishesEveryJobAcrossKills(t *testing.T) {
	if kills := node(t, "bullmq-kill.js"); kills != 2 {
		t.Errorf("the broker was killed %d times, want 2", kills)
	}
}

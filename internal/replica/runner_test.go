package replica

import (
	"errors"
	"log/slog"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/vfs"
)

// startFirst starts node 1 of a cluster whose other members never come.
func startFirst(t *testing.T, members int, patience time.Duration) *Runner {
	t.Helper()
	cfg := config.Default()
	dir, err := vfs.OpenDir(t.TempDir())
	if err := errors.Join(err, cfg.Set("node-id", "1"), cfg.Set("peers", testenv.Peers(t, members)), cfg.Set("disk-reserve", "0")); err != nil {
		t.Fatal(err)
	}
	r, err := Start(engine.Options{Config: cfg, Table: command.Table(), Dir: dir, Logger: slog.New(slog.DiscardHandler)}, "127.0.0.1:1")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(r.Close(), dir.Close()); err != nil {
			t.Error(err)
		}
	})
	r.patience = patience
	return r
}

func awaitLead(r *Runner) {
	for w := r.currentWay(); !w.servesHere(); w = r.currentWay() {
		<-w.ctx.Done()
	}
}

func connect(t *testing.T, r *Runner) *resptest.Conn {
	near, far := net.Pipe()
	r.Adopt(far)
	return resptest.Wrap(t, near)
}

// stopEngine stops a leader's engine, and keeps the node from noticing until
// resume is called.
func stopEngine(t *testing.T, r *Runner, stop func(*engine.Engine)) (resume func()) {
	stopped, resumed := make(chan struct{}), make(chan struct{})
	r.node.Post(func() {
		stop(r.node.run.engine)
		close(stopped)
		<-resumed
		r.node.failure = r.node.restart()
	})
	<-stopped
	resume = sync.OnceFunc(func() { close(resumed) })
	t.Cleanup(resume)
	return resume
}

// Whatever ends a lead abandons or drains the engine, and the route changes later.
func TestClientArrivesAsTheEngineStops(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*engine.Engine){"abandoned": (*engine.Engine).Abandon, "drained": (*engine.Engine).Drain} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startFirst(t, 1, time.Minute)
			connect(t, r).Expect("SET k 1", "+OK")
			resume := stopEngine(t, r, stop)
			direct := connect(t, r)

			near, far := net.Pipe()
			_ = near.Close()
			if r.forward(r.newWay(Route{LeaderAddr: r.node.addr()}), far, "127.0.0.1:2") == nil {
				t.Error("a client was forwarded to the stopped engine")
			}

			resume()
			direct.Expect("GET k", "1")
		})
	}
}

func TestClientGivesUpOnAStoppedEngine(t *testing.T) {
	t.Parallel()
	r := startFirst(t, 1, 0)
	awaitLead(r)
	stopEngine(t, r, (*engine.Engine).Abandon)
	if got := connect(t, r).Receive().String(); got != "-CLUSTERDOWN the leader is stepping down" {
		t.Errorf("a client that had yet to ask got %s", got)
	}
}

func TestStopInTheStepThatWinsTheLead(t *testing.T) {
	t.Parallel()
	r := startFirst(t, 1, 0)
	awaitLead(r)
	r.node.Post(func() {
		r.node.failure = r.node.restart()
		r.node.guard(r.node.run.step)
		r.node.Tick() // the only voter campaigns at once
		r.node.Stop()
	})
	select {
	case <-r.Done():
	case <-time.After(30 * time.Second):
		t.Error("the member went on to lead")
	}
}

func TestSlowClientIsToldThereIsNoLeader(t *testing.T) {
	t.Parallel()
	c := connect(t, startFirst(t, 3, 0))
	c.Expect("HELLO 3", "/^-CLUSTERDOWN/")
	time.Sleep(refusalRound * 3 / 2)
	c.Expect("GET k", "/^-CLUSTERDOWN/")
}

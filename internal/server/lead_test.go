package server_test

import (
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/server"
	"github.com/weir/weir/internal/vfs/memfs"
)

func serve(t *testing.T, dir *memfs.FS) (addr string) {
	logger := slog.New(slog.DiscardHandler)
	cfg := config.Default()
	if err := cfg.Set("checkpoint-size", "64kb"); err != nil { // small files are quick to sync
		t.Fatal(err)
	}
	e, err := engine.New(engine.Options{Config: cfg, Table: command.Table(), Dir: dir, Logger: logger})
	if err != nil {
		t.Fatal(err)
	}
	s, err := server.New(e, logger)
	if err != nil {
		t.Fatal(err)
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var accepting sync.WaitGroup
	accepting.Go(func() { server.Accept(l, logger, s.Adopt) })
	t.Cleanup(func() {
		_ = l.Close()
		accepting.Wait()
		_, _ = e.Close(), s.Close()
	})
	return l.Addr().String()
}

// stallingDisk holds up a write of the log when told to.
type stallingDisk struct {
	next            atomic.Bool
	stalled, resume chan struct{}
}

func serveOnStallingDisk(t *testing.T) (addr string, _ *stallingDisk) {
	d, dir := &stallingDisk{stalled: make(chan struct{}, 1), resume: make(chan struct{})}, memfs.New()
	dir.Before = func(op memfs.Op, name string) error {
		if op == memfs.Write && strings.HasSuffix(name, ".wlog") && d.next.CompareAndSwap(true, false) {
			d.stalled <- struct{}{}
			<-d.resume
		}
		return nil
	}
	addr = serve(t, dir)
	t.Cleanup(func() { close(d.resume) })
	return addr, d
}

// The syncs before each stall are quick, so the poller waits for it in person.
func TestAStalledSyncHoldsUpOnlyThoseWhoWaitForIt(t *testing.T) {
	addr, disk := serveOnStallingDisk(t)
	writer, other := resptest.Dial(t, addr), resptest.Dial(t, addr)
	other.Expect("SET old 1", "+OK")
	for round := range 20 {
		for range round {
			writer.Expect("SET k 1", "+OK")
		}
		disk.next.Store(true)
		writer.Send("SET", "k", "2")
		<-disk.stalled
		other.Expect("GET old", "1")
		disk.resume <- struct{}{}
		if got := writer.Receive().String(); got != "+OK" {
			t.Fatalf("the writer got %s", got)
		}
	}
}

// The first script has the next two requests read together. The second uses up the round.
func TestInputThatWasReadBeforeAStalledSyncIsRun(t *testing.T) {
	addr, disk := serveOnStallingDisk(t)
	busy, writer, other, subscriber := resptest.Dial(t, addr), resptest.Dial(t, addr), resptest.Dial(t, addr), resptest.Dial(t, addr)
	for _, c := range []*resptest.Conn{busy, writer, other} {
		c.Expect("PING", "+PONG")
	}
	subscriber.Do("SUBSCRIBE", "c") // no sync counts as quick now
	for range 10 {
		disk.next.Store(true)
		busy.Send("EVAL", "for i = 1, 3e6 do end", "0")
		writer.Send("EVAL", "redis.call('SET', 'k', 1) for i = 1, 1e6 do end", "0")
		other.Expect("PING", "+PONG")
		<-disk.stalled
		disk.resume <- struct{}{}
		_, _ = busy.Receive(), writer.Receive()
	}
}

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

// The syncs before each stall are quick, so the poller waits for it in person.
func TestAStalledSyncHoldsUpOnlyThoseWhoWaitForIt(t *testing.T) {
	var stallNext atomic.Bool
	stalled, resume := make(chan struct{}), make(chan struct{})
	dir := memfs.New()
	dir.Before = func(op memfs.Op, name string) error {
		if op == memfs.Write && strings.HasSuffix(name, ".wlog") && stallNext.CompareAndSwap(true, false) {
			stalled <- struct{}{}
			<-resume
		}
		return nil
	}
	addr := serve(t, dir)
	defer close(resume)
	writer, other := resptest.Dial(t, addr), resptest.Dial(t, addr)
	other.Expect("SET old 1", "+OK")
	for round := range 20 {
		for range round {
			writer.Expect("SET k 1", "+OK")
		}
		stallNext.Store(true)
		writer.Send("SET", "k", "2")
		<-stalled
		other.Expect("GET old", "1")
		resume <- struct{}{}
		if got := writer.Receive().String(); got != "+OK" {
			t.Fatalf("the writer got %s", got)
		}
	}
}

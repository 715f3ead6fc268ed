package server_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/vfs/memfs"
)

func TestDeletingAKilledReadersFilesHoldsUpNobody(t *testing.T) {
	var stall atomic.Bool
	dir, stalled, resume := memfs.New(), make(chan struct{}), make(chan struct{})
	dir.Before = func(op memfs.Op, name string) error {
		if op == memfs.Remove && strings.HasSuffix(name, ".wseg") && stall.CompareAndSwap(true, false) {
			close(stalled)
			<-resume
		}
		return nil
	}
	addr := serve(t, dir)
	defer close(resume)
	c, reader := resptest.Dial(t, addr), resptest.Dial(t, addr)
	for range 24 { // more than the sockets hold
		c.Do("XADD", "s", "*", "f", strings.Repeat("v", 1<<20))
	}
	c.Expect("SAVE", "+OK")
	id := reader.Do("CLIENT", "ID").Text
	reader.Send("XRANGE", "s", "-", "+")
	for !strings.Contains(c.Do("CLIENT", "LIST").Text, "cmd=xrange") {
	}
	c.Expect("DEL s", ":1")
	c.Expect("SAVE", "+OK")

	stall.Store(true)
	c.Send("CLIENT", "KILL", "ID", id)
	<-stalled
	resptest.Dial(t, addr).Expect("PING", "+PONG")
}

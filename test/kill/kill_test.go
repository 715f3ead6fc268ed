// Package kill_test kills the real server under load, again and again, and
// checks that it kept every promise it made.
package kill_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

var kills = flag.Int("kills", 25, "times to kill the server")

// A ledger is what the clients have been told, by entry ID.
type ledger struct {
	sync.Mutex
	bodies    map[string]string // confirmed to a producer, or shown to a reader
	delivered map[string]bool   // handed to the group
	kept      map[string]bool   // delivered, and no XACK was ever sent
	acked     map[string]bool   // XACK was confirmed
	wanted    int               // the round ends when bodies has this many
	reached   chan struct{}
}

func TestKillUnderLoad(t *testing.T) {
	// Small checkpoints make many kills land in the middle of one.
	server := testenv.Weir(t, "--checkpoint-size", "128kb")
	resptest.Dial(t, server.Addr()).Expect("XGROUP CREATE s g 0 MKSTREAM", "+OK")
	l := &ledger{bodies: map[string]string{}, delivered: map[string]bool{}, kept: map[string]bool{}, acked: map[string]bool{}}
	random := rand.New(rand.NewPCG(1, 1))
	if testing.Short() {
		*kills = min(*kills, 5)
	}
	for round := range *kills {
		reached := make(chan struct{})
		l.wanted, l.reached = len(l.bodies)+1+random.IntN(1500), reached
		var clients sync.WaitGroup
		run := func(client func(*resptest.Conn)) {
			conn := resptest.Dial(t, server.Addr())
			clients.Go(func() { client(conn) })
		}
		run(func(c *resptest.Conn) { l.follow(t, c) })
		run(func(c *resptest.Conn) { l.consume(t, c, "a") })
		run(func(c *resptest.Conn) { l.consume(t, c, "b") })
		for _, depth := range []int{1, 4, 32} {
			run(func(c *resptest.Conn) { l.produce(t, c, round, depth) })
		}
		select {
		case <-reached:
		case <-time.After(time.Minute):
			t.Error("the load made no progress")
		}
		server.Kill()
		clients.Wait()
		server.Start()
		l.verify(t, resptest.Dial(t, server.Addr()))
		if t.Failed() {
			t.Fatalf("after kill %d", round+1)
		}
	}
	if len(l.acked) == 0 || len(l.kept) == 0 {
		t.Fatal("the consumers did no work")
	}
	t.Logf("%d kills, %d entries, %d acknowledged, %d left pending", *kills, len(l.bodies), len(l.acked), len(l.kept))
}

// alive reports whether the server answered. An error is a failure: only the kill may stop a client.
func alive(t *testing.T, reply resptest.Value) bool {
	if reply.Kind == resptest.Error {
		t.Error(reply)
	}
	return reply.Kind != resptest.Closed && reply.Kind != resptest.Error
}

func (l *ledger) saw(t *testing.T, id, body string) {
	l.Lock()
	defer l.Unlock()
	if earlier, ok := l.bodies[id]; ok && earlier != body {
		t.Errorf("%s was %q and is now %q", id, earlier, body)
	}
	l.bodies[id] = body
	if len(l.bodies) >= l.wanted && l.reached != nil {
		close(l.reached)
		l.reached = nil
	}
}

func idAndBody(entry resptest.Value) (id, body string) {
	return entry.Items[0].Text, entry.Items[1].Field("body").Text
}

func (l *ledger) produce(t *testing.T, c *resptest.Conn, round, depth int) {
	bodies := make([]string, depth)
	for n := 0; ; {
		var batch strings.Builder
		for i := range bodies {
			n++
			bodies[i] = fmt.Sprintf("%d/%d/%d/%s", round, depth, n, strings.Repeat("x", n*37%200))
			batch.WriteString(resptest.Encode("XADD", "s", "*", "body", bodies[i]))
		}
		c.SendRaw(batch.String())
		for _, body := range bodies {
			reply := c.Receive()
			if !alive(t, reply) {
				return
			}
			l.saw(t, reply.Text, body)
		}
	}
}

// follow reads at the tip, where an entry that is not yet on disk would show.
func (l *ledger) follow(t *testing.T, c *resptest.Conn) {
	for last := "$"; ; {
		reply := c.Do("XREAD", "BLOCK", "0", "STREAMS", "s", last)
		if !alive(t, reply) {
			return
		}
		for _, entry := range reply.Items[0].Items[1].Items {
			id, body := idAndBody(entry)
			l.saw(t, id, body)
			last = id
		}
	}
}

// consume acknowledges all of each batch but its first entry.
func (l *ledger) consume(t *testing.T, c *resptest.Conn, name string) {
	for {
		reply := c.Do("XREADGROUP", "GROUP", "g", name, "COUNT", "50", "BLOCK", "0", "STREAMS", "s", ">")
		if !alive(t, reply) {
			return
		}
		var ids []string
		for _, entry := range reply.Items[0].Items[1].Items {
			id, body := idAndBody(entry)
			l.saw(t, id, body)
			ids = append(ids, id)
		}
		l.mark(t, l.delivered, ids)
		l.mark(t, l.kept, ids[:1])
		if len(ids) > 1 && alive(t, c.Do(append([]string{"XACK", "s", "g"}, ids[1:]...)...)) {
			l.mark(t, l.acked, ids[1:])
		}
	}
}

func (l *ledger) mark(t *testing.T, set map[string]bool, ids []string) {
	l.Lock()
	defer l.Unlock()
	for _, id := range ids {
		if set[id] {
			t.Errorf("%s was delivered as new twice", id)
		}
		set[id] = true
	}
}

func (l *ledger) verify(t *testing.T, c *resptest.Conn) {
	stored := map[string]string{}
	for _, entry := range c.Expect("XRANGE s - +", "[...]").Items {
		id, body := idAndBody(entry)
		stored[id] = body
	}
	for id, body := range l.bodies {
		if stored[id] != body {
			t.Fatalf("entry %s was %q before the kill, and is %q after it", id, body, stored[id])
		}
	}
	pending := map[string]bool{}
	for _, row := range c.Expect("XPENDING s g - + 100000000", "[...]").Items {
		id := row.Items[0].Text
		pending[id] = true
		if l.acked[id] {
			t.Fatalf("entry %s is pending after a confirmed XACK", id)
		}
	}
	for id := range l.kept {
		if !pending[id] {
			t.Fatalf("entry %s was delivered and never acknowledged, but is not pending", id)
		}
	}
}

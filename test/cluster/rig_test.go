package cluster

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/resptest"
	"github.com/weir/weir/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// together runs cases at once, whatever -parallel says: they spend their time
// waiting for elections.
func together(t *testing.T, cases map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, run := range cases {
		running.Go(func() { t.Run(name, run) })
	}
	running.Wait()
}

// member is an embedded broker that can start again on its directory.
type member struct {
	*weir.Broker
	t        *testing.T
	dir      string
	settings map[string]string

	mu  sync.Mutex
	log strings.Builder
}

// newMember takes settings as names and values, alternating.
func newMember(t *testing.T, node int, peers string, settings ...string) *member {
	m := &member{t: t, dir: t.TempDir(), settings: map[string]string{
		"node-id": strconv.Itoa(node), "peers": peers, "disk-reserve": "0", "election-timeout": testenv.CalmElectionMs,
	}}
	for i := 0; i < len(settings); i += 2 {
		m.settings[settings[i]] = settings[i+1]
	}
	t.Cleanup(func() {
		if m.stop(); t.Failed() {
			t.Logf("node %d:\n%s", node, m.log.String())
		}
	})
	return m
}

func (m *member) open(settings map[string]string) (err error) {
	m.Broker, err = weir.Open(weir.Options{Dir: m.dir, Settings: maps.Clone(settings), Logger: slog.New(slog.NewTextHandler(m, nil))})
	return err
}

func (m *member) start() *member {
	m.t.Helper()
	must(m.t, m.open(m.settings))
	return m
}

func (m *member) stop() {
	if m.Broker != nil {
		if err := m.Close(); err != nil {
			m.t.Error(err)
		}
		m.Broker = nil
	}
}

func (m *member) wipe() { must(m.t, os.RemoveAll(m.dir)) }

func (m *member) dial() *resptest.Conn { return resptest.Dial(m.t, m.Addr()) }

func (m *member) Write(p []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.log.Write(p)
}

func (m *member) awaitLog(text string) {
	m.t.Helper()
	eventually(m.t, "the log says: "+text, func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return strings.Contains(m.log.String(), text)
	})
}

// members holds node 1 first.
type members []*member

func newMembers(t *testing.T, settings ...string) (all members) {
	peers := testenv.Peers(t, 3)
	for i := range 3 {
		all = append(all, newMember(t, i+1, peers, settings...))
	}
	return all
}

// start starts the members that are not running.
func (all members) start() members {
	for _, m := range all {
		if m.Broker == nil {
			m.start()
		}
	}
	return all
}

// settle waits until all of them vote, and returns the leader and one follower.
func (all members) settle(first ...string) (leader, follower *member) {
	t, node := all[0].t, 0
	t.Helper()
	for _, m := range all {
		node = testenv.AwaitLeader(t, m.Addr(), len(all), first...)
	}
	return all[node-1], all[node%len(all)]
}

// lead has a member take the lead, so that what clients read is its own copy.
func (all members) lead(m *member) *resptest.Conn {
	m.t.Helper()
	eventually(m.t, "the lead has moved", func() bool {
		leader, _ := all.settle()
		if leader != m {
			leader.dial().Do("WEIR.CLUSTER", "TRANSFER", m.settings["node-id"])
		}
		return leader == m
	})
	return m.dial()
}

// fill adds entries of a kilobyte to the stream s.
func fill(t *testing.T, c *resptest.Conn, entries int) {
	t.Helper()
	for i := range entries {
		c.Send("XADD", "s", "*", "n", fmt.Sprintf("%01000d", i))
	}
	for range entries {
		if reply := c.Receive(); !strings.Contains(reply.Text, "-") {
			t.Fatalf("XADD: %s", reply)
		}
	}
}

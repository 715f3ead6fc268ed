package testenv

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// CalmElectionMs is an election-timeout that a loaded machine does not overrun.
// An election closes every connection.
const CalmElectionMs = "3000"

// Peers returns a value for the peers setting, with nodes 1 to n on free ports.
func Peers(t testing.TB, n int) string {
	peers := make([]string, n)
	for i := range peers {
		peers[i] = fmt.Sprintf("%d=127.0.0.1:%d", i+1, FreePort(t))
	}
	return strings.Join(peers, ",")
}

var leaderField = regexp.MustCompile(`weir_leader:(\d+)`)

// AwaitLeader returns the leader's number, once the member at addr serves clients
// and so many members, the leader included, are running and vote. Each try is a
// new connection, which first runs the given inline commands.
func AwaitLeader(t testing.TB, addr string, voters int, first ...string) int {
	t.Helper()
	var reply []byte
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", addr)
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.SetDeadline(deadline)
		_, _ = io.WriteString(conn, strings.Join(append(first, "INFO replication", "QUIT\r\n"), "\r\n"))
		reply, _ = io.ReadAll(conn)
		conn.Close()
		if m := leaderField.FindSubmatch(reply); m != nil && strings.Count(string(reply), "state=online") == voters-1 {
			node, _ := strconv.Atoi(string(m[1]))
			return node
		}
	}
	t.Fatalf("%s has no leader of %d voters: %s", addr, voters, reply)
	return 0
}

// Members is a replicated cluster of Weir processes.
type Members struct {
	Nodes []*Server // from node 1
	t     testing.TB
}

// WeirCluster starts three members, and waits until they serve clients.
func WeirCluster(t testing.TB, args ...string) *Members {
	t.Helper()
	m, peers := &Members{t: t}, Peers(t, 3)
	for i := range 3 {
		m.Nodes = append(m.Nodes, Weir(t, append([]string{"--node-id", strconv.Itoa(i + 1), "--peers", peers}, args...)...))
	}
	m.Leader()
	return m
}

// Leader waits until every member runs and votes, and returns the one that leads.
func (m *Members) Leader() *Server {
	m.t.Helper()
	return m.Nodes[AwaitLeader(m.t, m.Nodes[0].Addr(), len(m.Nodes))-1]
}

// Addrs returns every member's host:port.
func (m *Members) Addrs() (addrs []string) {
	for _, s := range m.Nodes {
		addrs = append(addrs, s.Addr())
	}
	return addrs
}

// SentinelURL returns a URL that finds the leader through any member.
func (m *Members) SentinelURL() string {
	return m.Nodes[0].URL() + "?master_set=mymaster&addr=" + strings.Join(m.Addrs()[1:], "&addr=")
}

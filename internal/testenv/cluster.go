package testenv

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	clusterShards = 3
	clusterSlots  = 16384

	// The timeout also sets the pace of gossip, so it is brief while a cluster forms.
	briefNodeTimeoutMs = "3000"
)

// Cluster is a Valkey Cluster of three shards with one replica each.
type Cluster struct {
	// Nodes holds the first primaries, then their replicas in the same order.
	Nodes []*Server
}

// ValkeyCluster starts a cluster and waits until every replica is in step.
// The arguments go to every node.
func ValkeyCluster(t testing.TB, args ...string) *Cluster {
	t.Helper()
	c := &Cluster{}
	for range 2 * clusterShards {
		busPort := strconv.Itoa(FreePort(t))
		node := Valkey(t, append([]string{
			"--cluster-enabled", "yes", "--cluster-port", busPort, "--cluster-node-timeout", briefNodeTimeoutMs,
			"--cluster-replica-validity-factor", "0", "--repl-diskless-sync-delay", "0",
		}, args...)...)
		node.call("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(len(c.Nodes)+1))
		for _, other := range c.Nodes {
			other.call("CLUSTER", "MEET", "127.0.0.1", strconv.Itoa(node.Port), busPort)
		}
		c.Nodes = append(c.Nodes, node)
	}
	for i, primary := range c.Nodes[:clusterShards] {
		first, last := i*clusterSlots/clusterShards, (i+1)*clusterSlots/clusterShards-1
		primary.call("CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(first), strconv.Itoa(last))
	}
	for i, replica := range c.Nodes[clusterShards:] {
		id := c.Nodes[i].call("CLUSTER", "MYID")
		replica.await(id, 1, "CLUSTER", "NODES")
		replica.call("CLUSTER", "REPLICATE", id)
	}
	for i, node := range c.Nodes {
		node.await("cluster_state:ok", 1, "CLUSTER", "INFO")
		node.await("slave", clusterShards, "CLUSTER", "NODES")
		if i >= clusterShards {
			node.await("master_link_status:up", 1, "INFO", "replication")
		}
	}
	c.setNodeTimeout("600000") // so that a stall of the machine sets off no failover
	return c
}

func (c *Cluster) setNodeTimeout(ms string) {
	for _, node := range c.Nodes {
		node.call("CONFIG", "SET", "cluster-node-timeout", ms)
	}
}

// FailOver kills a primary once its replica has all of its data. The replica
// takes over some seconds later.
func (c *Cluster) FailOver(primary *Server) {
	primary.AwaitReplica()
	c.setNodeTimeout(briefNodeTimeoutMs)
	primary.Kill()
}

// URL returns a URL that names every node.
func (c *Cluster) URL() string {
	var more []string
	for _, node := range c.Nodes[1:] {
		more = append(more, "addr="+node.Addr())
	}
	return c.Nodes[0].URL() + "?" + strings.Join(more, "&")
}

// Shard returns the node that serves key, and its replica. Every node must be up.
func (c *Cluster) Shard(key string) (primary, replica *Server) {
	i := slices.IndexFunc(c.Nodes, func(node *Server) bool { return node.do("EXISTS", key).Error() == nil })
	if i < 0 {
		c.Nodes[0].t.Fatalf("no node serves %q", key)
	}
	return c.Nodes[i], c.Nodes[(i+clusterShards)%len(c.Nodes)]
}

// MigrateSlot moves the slot of key to another primary, one key at a time,
// and calls between after each key, while the slot is split over two nodes.
func (c *Cluster) MigrateSlot(key string, between func()) {
	from, _ := c.Shard(key)
	from.t.Helper()
	to := c.Nodes[slices.IndexFunc(c.Nodes, func(node *Server) bool {
		return node != from && strings.Contains(node.call("INFO", "replication"), "role:master")
	})]
	slot, toID := from.call("CLUSTER", "KEYSLOT", key), to.call("CLUSTER", "MYID")
	to.call("CLUSTER", "SETSLOT", slot, "IMPORTING", from.call("CLUSTER", "MYID"))
	from.call("CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	for {
		keys, err := from.do("CLUSTER", "GETKEYSINSLOT", slot, "1").AsStrSlice()
		if err != nil {
			from.t.Fatal(err)
		}
		if len(keys) == 0 {
			break
		}
		from.call("MIGRATE", "127.0.0.1", strconv.Itoa(to.Port), keys[0], "0", "30000")
		between()
	}
	to.call("CLUSTER", "SETSLOT", slot, "NODE", toID)
	from.call("CLUSTER", "SETSLOT", slot, "NODE", toID)
}

// do sends one command to this very node, on a connection of its own.
func (s *Server) do(command ...string) valkey.ValkeyResult {
	client, err := valkey.NewClient(valkey.ClientOption{
		InitAddress: []string{s.Addr()}, ForceSingleClient: true, DisableCache: true, DisableRetry: true,
	})
	if err != nil {
		return valkey.NewErrorResult(err)
	}
	defer client.Close()
	return client.Do(s.t.Context(), client.B().Arbitrary(command...).Build())
}

// call is do for commands that must succeed. It returns the reply as text.
func (s *Server) call(command ...string) string {
	s.t.Helper()
	reply, err := s.do(command...).ToMessage()
	if err != nil {
		s.t.Fatalf("%v on %s: %v", command, s.Addr(), err)
	}
	if n, err := reply.ToInt64(); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if text, err := reply.AsBytes(); err == nil {
		return string(text)
	}
	return reply.String()
}

// await repeats a command until its reply holds text at least n times.
func (s *Server) await(text string, n int, command ...string) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		reply := s.call(command...)
		if strings.Count(reply, text) >= n {
			return
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%v on %s never gave %q:\n%s", command, s.Addr(), text, reply)
		}
	}
}

// AwaitReplica waits until a replica has all that this primary has now. A
// failover loses whatever it has not.
func (s *Server) AwaitReplica() {
	s.t.Helper()
	offset := func(pattern string) int {
		match := regexp.MustCompile(pattern).FindStringSubmatch(s.call("INFO", "replication"))
		if match == nil {
			return -1
		}
		n, _ := strconv.Atoi(match[1]) // the pattern takes only digits
		return n
	}
	written := offset(`master_repl_offset:(\d+)`)
	for deadline := time.Now().Add(time.Minute); offset(`slave0:.*state=online,offset=(\d+)`) < written; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("no replica of %s caught up", s.Addr())
		}
	}
}

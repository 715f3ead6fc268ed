package command

import (
	"net"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
)

var replicationCommands = []*engine.Command{
	{Name: "wait", Arity: 3, Flags: blocking, Categories: acl.Connection, Handler: wait,
		Summary: "Waits for other members to have the connection's writes."},
	{Name: "waitaof", Arity: 4, Flags: blocking, Categories: acl.Connection, Handler: waitaof,
		Summary: "Waits for the connection's writes to be on disk, here and on other members."},
	{Name: "weir.cluster", Arity: -2, Summary: "Manages the members of a cluster.", Subcommands: []*engine.Command{
		{Name: "add", Arity: 3, Flags: admin | noScript | noMulti, Handler: clusterAdd,
			Summary: "Lets a node, given as number=host:port, join."},
		{Name: "remove", Arity: 3, Flags: admin | noScript | noMulti, Handler: clusterRemove,
			Summary: "Removes a member."},
		{Name: "status", Arity: 2, Flags: fast, Categories: acl.Connection | acl.Dangerous, Handler: clusterStatus,
			Summary: "Describes the members and how far each has come."},
		{Name: "transfer", Arity: -2, Flags: admin | noScript | noMulti, Handler: clusterTransfer,
			Summary: "Hands the lead to a member, or to the one furthest along."},
	}},
}

const errSingleNode = engine.Error("ERR this is a single node: start it with node-id and peers to make it a cluster")

// replicas returns the members that are following the leader just now.
func replicas(c *engine.Call) (members []engine.MemberStatus, committed uint64) {
	if c.Cluster() == nil {
		return nil, 0
	}
	status := c.Cluster().Status()
	return slices.DeleteFunc(slices.Clone(status.Members), func(m engine.MemberStatus) bool {
		return !m.Connected || m.Node == status.Leader
	}), status.Committed
}

func hostAndPort(m engine.MemberStatus) (host, port string) {
	host, port, _ = net.SplitHostPort(m.ClientAddr)
	return host, port
}

// role always says master: whichever node a client connects to, it is the
// leader that answers. Offsets count batches.
func role(c *engine.Call) error {
	members, committed := replicas(c)
	c.Array(3)
	c.String("master")
	c.Int64(int64(committed))
	c.Array(len(members))
	for _, m := range members {
		host, port := hostAndPort(m)
		c.Strings(host, port, strconv.FormatUint(m.Matched, 10))
	}
	return nil
}

func (r *report) replication() {
	members, committed := replicas(r.Call)
	r.word("role", "master")
	r.line("connected_slaves:%d", len(members))
	for i, m := range members {
		host, port := hostAndPort(m)
		state := "online"
		if m.Role != "follower" {
			state = "send_bulk"
		}
		// Lag is seconds of silence, and a member that is listed has been heard within one.
		r.line("slave%d:ip=%s,port=%s,state=%s,offset=%d,lag=0", i, host, port, state, m.Matched)
	}
	r.line("master_repl_offset:%d", committed)
	if cluster := r.Cluster(); cluster != nil {
		r.line("weir_leader:%d", cluster.Status().Leader)
		r.line("weir_term:%d", cluster.Status().Term)
	}
}

func wait(c *engine.Call) error {
	return awaitReplicas(c, &options{args: c.Args[1:]}, func(c *engine.Call, members int) { c.Int(members) })
}

func waitaof(c *engine.Call) error {
	o := options{args: c.Args[1:]}
	local := o.int()
	o.require(local == 0 || local == 1, engine.Error("ERR value is out of range, value must between 0 and 1"))
	return awaitReplicas(c, &o, func(c *engine.Call, members int) {
		if c.Cluster() == nil {
			c.AwaitSync()
		}
		c.Array(2)
		c.Int(1)
		c.Int(members)
	})
}

// awaitReplicas replies with how many other members have the client's writes.
// A member has a write only once it is on its disk.
func awaitReplicas(c *engine.Call, o *options, reply func(*engine.Call, int)) error {
	wanted, timeoutMs := int(o.int()), o.timeoutMs(c.NowMs())
	cluster, client, batch := c.Cluster(), c.Client, c.SeenBatch()
	switch {
	case o.err != nil:
		return o.err
	case c.Atomic() || cluster == nil && (wanted <= 0 || c.Woken()):
		reply(c, 0)
		return nil
	case cluster == nil && timeoutMs == 0:
		return c.Block(engine.Wait{})
	case cluster == nil:
		return c.Block(engine.Wait{RetryAtMs: c.NowMs() + timeoutMs})
	}
	return c.Suspend(func(resume func(func(*engine.Call) error)) {
		cluster.Await(batch, wanted, timeoutMs, func() bool { return !client.Closed() }, func(members int) {
			resume(func(c *engine.Call) error {
				reply(c, members)
				return nil
			})
		})
	})
}

// awaitOK parks the client until start's work is done, and replies with its outcome.
func awaitOK(c *engine.Call, start func(done func(error))) error {
	return c.Suspend(func(resume func(func(*engine.Call) error)) {
		start(func(err error) {
			resume(func(c *engine.Call) error {
				c.OK()
				return err
			})
		})
	})
}

func clusterAdd(c *engine.Call) error {
	node, addr, err := config.ParsePeer(string(c.Args[2]))
	if err != nil {
		return err
	}
	return changeCluster(c, func(cluster engine.Cluster, done func(error)) { cluster.Add(node, addr, done) })
}

func clusterRemove(c *engine.Call) error {
	node, err := parseNode(c.Args[2])
	if err != nil {
		return err
	}
	return changeCluster(c, func(cluster engine.Cluster, done func(error)) { cluster.Remove(node, done) })
}

func clusterTransfer(c *engine.Call) (err error) {
	var node uint64
	if len(c.Args) > 3 {
		return errSubcommand(c)
	}
	if len(c.Args) == 3 {
		if node, err = parseNode(c.Args[2]); err != nil {
			return err
		}
	}
	return changeCluster(c, func(cluster engine.Cluster, done func(error)) { cluster.Transfer(node, done) })
}

func parseNode(arg []byte) (uint64, error) {
	n, err := parseInt(arg)
	if err != nil || n < 1 || n > config.MaxNodeID {
		return 0, engine.Errorf("ERR a node's number is from 1 to %d", config.MaxNodeID)
	}
	return uint64(n), nil
}

func changeCluster(c *engine.Call, start func(engine.Cluster, func(error))) error {
	cluster := c.Cluster()
	if cluster == nil {
		return errSingleNode
	}
	return awaitOK(c, func(done func(error)) { start(cluster, done) })
}

func clusterStatus(c *engine.Call) error {
	if c.Cluster() == nil {
		return errSingleNode
	}
	status := c.Cluster().Status()
	c.Map(5)
	textField(c, "id", strconv.FormatUint(status.ID, 16))
	intField(c, "leader", int64(status.Leader))
	intField(c, "term", int64(status.Term))
	intField(c, "committed", int64(status.Committed))
	c.String("members")
	c.Array(len(status.Members))
	for _, m := range status.Members {
		c.Map(6)
		intField(c, "node", int64(m.Node))
		textField(c, "role", m.Role)
		textField(c, "peer-address", m.PeerAddr)
		textField(c, "address", m.ClientAddr)
		c.String("connected")
		c.Flag(m.Connected)
		intField(c, "lag", int64(status.Committed-m.Matched))
	}
	return nil
}

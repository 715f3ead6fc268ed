package command

import (
	"fmt"
	"strconv"

	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
)

// Every member stands in for a Sentinel, so that a client can be given all their
// addresses and find the leader.
var sentinelCommands = []*engine.Command{
	{Name: "sentinel", Arity: -2, Categories: acl.Connection, Summary: "Tells Sentinel clients where the leader is.", Subcommands: []*engine.Command{
		{Name: "get-master-addr-by-name", Arity: 3, Flags: fast | noScript, Categories: acl.Connection, Handler: sentinel(masterAddress),
			Summary: "Returns the leader's host and port."},
		{Name: "master", Arity: 3, Flags: fast | noScript, Categories: acl.Connection, Handler: sentinel(writeMaster),
			Summary: "Describes the leader."},
		{Name: "masters", Arity: 2, Flags: fast | noScript, Categories: acl.Connection, Handler: sentinel(listMasters),
			Summary: "Describes the leader, in a list."},
		{Name: "replicas", Arity: 3, Flags: fast | noScript, Categories: acl.Connection, Handler: sentinel(listOthers("slave")),
			Summary: "Describes the other members."},
		{Name: "sentinels", Arity: 3, Flags: fast | noScript, Categories: acl.Connection, Handler: sentinel(listOthers("sentinel")),
			Summary: "Describes the other members, as Sentinels."},
		{Name: "slaves", Arity: 3, Flags: fast | noScript, Categories: acl.Connection, Handler: sentinel(listOthers("slave")),
			Summary: "Describes the other members."},
	}},
}

func sentinel(reply func(c *engine.Call, leader engine.MemberStatus)) func(*engine.Call) error {
	return func(c *engine.Call) error {
		if c.Cluster() == nil {
			return errSingleNode
		}
		if name := c.Config().Cluster.Name; len(c.Args) > 2 && string(c.Args[2]) != name {
			return engine.Errorf("ERR No such master with that name; sentinel-name is '%s'", name)
		}
		status := c.Cluster().Status()
		for _, m := range status.Members {
			if m.Node == status.Leader {
				reply(c, m)
			}
		}
		return nil
	}
}

func masterAddress(c *engine.Call, leader engine.MemberStatus) { c.Strings(hostAndPort(leader)) }

func listMasters(c *engine.Call, leader engine.MemberStatus) {
	c.Array(1)
	writeMaster(c, leader)
}

func writeMaster(c *engine.Call, leader engine.MemberStatus) {
	status := c.Cluster().Status()
	others := strconv.Itoa(len(status.Members) - 1)
	writeInstance(c, leader, c.Config().Cluster.Name, "master",
		"role-reported", "master", "config-epoch", strconv.FormatUint(status.Term, 10),
		"num-slaves", others, "num-other-sentinels", others, "quorum", strconv.Itoa(len(status.Members)/2+1))
}

func listOthers(flags string) func(*engine.Call, engine.MemberStatus) {
	return func(c *engine.Call, leader engine.MemberStatus) {
		members, _ := replicas(c)
		host, port := hostAndPort(leader)
		c.Array(len(members))
		for _, m := range members {
			if flags == "slave" {
				writeInstance(c, m, m.ClientAddr, flags, "role-reported", "slave", "master-link-status", "ok", "master-host", host, "master-port", port)
			} else {
				writeInstance(c, m, m.ClientAddr, flags)
			}
		}
	}
}

// writeInstance writes a map, with further names and values alternating.
func writeInstance(c *engine.Call, m engine.MemberStatus, name, flags string, more ...string) {
	host, port := hostAndPort(m)
	fields := append([]string{"name", name, "ip", host, "port", port, "runid", fmt.Sprintf("%040x", m.Node), "flags", flags}, more...)
	c.Map(len(fields) / 2)
	for _, text := range fields {
		c.String(text)
	}
}

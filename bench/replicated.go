//go:build linux

package main

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

const (
	members         = 3
	replicatedConns = 16
	replicatedDepth = 64
)

var replicatedRows = []row{
	{name: "replicated", title: "XADD, 16 × 64, then WAITAOF for a majority", run: produceAndWait(1), setUp: replicate, must: 2},
	{name: "replicated-all", title: "The same, with WAITAOF for all three", run: produceAndWait(2), setUp: replicate},
}

// replicatedTable runs only with fsync always, as a member of a Weir cluster must.
func (b *bench) replicatedTable() {
	if b.fsync != "always" {
		return
	}
	const caption = "thousand entries a second (CPU of all three per entry, in ns)."
	for i, r := range b.selected(replicatedRows) {
		if i == 0 {
			b.heading("Three nodes: "+caption, b.serverColumns("Ratio", "Must"))
		}
		results := b.onEveryServer(r)
		own, peer := b.rates(results)
		b.line(r, append(throughputs(results), verdict(own/peer, r.must), target(r.must)))
	}
	for i, r := range b.selected(jetStreamRows) {
		if i == 0 {
			b.heading("NATS JetStream with three replicas, for scale: "+caption, []string{"NATS"})
		}
		b.line(r, throughputs(b.compare(contender{nats, r})))
	}
}

// addMembers gives first its others, and returns them all with an address each
// for the traffic between them.
func addMembers(opt options, first *server, row string) (all []*server, peers []string) {
	for i := range members {
		port, err := freePort()
		check(err)
		if peers = append(peers, "127.0.0.1:"+port); i > 0 {
			other, err := newServer(opt, first.name, fmt.Sprint(row, "-", i+1))
			check(err)
			first.others = append(first.others, other)
		}
	}
	return append([]*server{first}, first.others...), peers
}

// replicate makes first a primary or, since the lowest node founds a Weir cluster, the leader.
func replicate(opt options, first *server, row string) {
	all, peers := addMembers(opt, first, row)
	for i := range peers {
		peers[i] = fmt.Sprint(i+1, "=", peers[i])
	}
	host, port, _ := net.SplitHostPort(first.addr)
	for i, s := range all {
		switch {
		case s.name == weir:
			s.argv = append(s.argv, "--node-id", strconv.Itoa(i+1), "--peers", strings.Join(peers, ","))
		case i == 0:
			s.argv = append(s.argv, "--repl-diskless-sync-max-replicas", "2")
		default:
			s.argv = append(s.argv, "--replicaof", host, port)
		}
	}
}

// produceAndWait follows each batch with WAITAOF for so many other nodes.
func produceAndWait(others int) workload {
	return func(t *trial) sample {
		t.admin.do("SET", "warm", "up")
		t.admin.do("WAITAOF", "1", "2", "0")
		entries, wait := xadd("s", payloadBytes), appendCommand(nil, "WAITAOF", "1", strconv.Itoa(others), "0")
		s, n := t.measureBatches(t.dialMany(replicatedConns), func(c *conn, buf []byte) int {
			request, n := entries.take(replicatedDepth, forever)
			c.send(append(append(buf, request...), wait...))
			for range n {
				readID(c)
			}
			c.expect('*')
			verify("local syncs", c.integer(), 1)
			verify("other nodes that have synced", min(c.integer(), others), others)
			return n
		})
		verify("XLEN", t.admin.do("XLEN", "s"), n)
		return s
	}
}

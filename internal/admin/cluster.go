package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/valkey-io/valkey-go"
)

const (
	// A new leader applies its whole log before it serves, which can take a while.
	transferLimit = 30 * time.Second
	transferPoll  = 20 * time.Millisecond
)

// Cluster is a replicated Weir cluster, as its leader sees it.
type Cluster struct {
	ID      string   `json:"id"`
	Leader  int64    `json:"leader"`
	Term    int64    `json:"term"`
	Members []Member `json:"members"`
}

// Member is one node of a Cluster.
type Member struct {
	Node int64 `json:"node"`
	// Role is leader, follower, learner, or expected if it has yet to join.
	Role        string `json:"role"`
	Connected   bool   `json:"connected"`
	Address     string `json:"address"` // for clients; empty until it has been heard from
	PeerAddress string `json:"peer_address"`
	// Lag counts the committed batches that it is not known to have.
	Lag int64 `json:"lag"`
}

// Votes reports whether the member counts toward a majority.
func (m Member) Votes() bool { return m.Role == "leader" || m.Role == "follower" }

// Cluster describes the members.
func (c *Client) Cluster(ctx context.Context) (*Cluster, error) {
	reply, err := c.doCluster(ctx, c.conn.B().Arbitrary("WEIR.CLUSTER", "STATUS").ReadOnly())
	if err != nil {
		return nil, err
	}
	r := asRecord(reply)
	cluster := &Cluster{ID: asText(r["id"]), Leader: asNumber(r["leader"]), Term: asNumber(r["term"])}
	for _, item := range asList(r["members"]) {
		m := asRecord(item)
		cluster.Members = append(cluster.Members, Member{
			Node: asNumber(m["node"]), Role: asText(m["role"]), Connected: asNumber(m["connected"]) == 1,
			Address: asText(m["address"]), PeerAddress: asText(m["peer-address"]), Lag: asNumber(m["lag"]),
		})
	}
	return cluster, nil
}

// AddMember lets a node, given as number=host:port, join.
func (c *Client) AddMember(ctx context.Context, peer string) error {
	return c.changeCluster(ctx, "ADD", peer)
}

// RemoveMember removes a node that is not the leader.
func (c *Client) RemoveMember(ctx context.Context, node int64) error {
	return c.changeCluster(ctx, "REMOVE", itoa(node))
}

// Transfer hands the lead to a node, or to the one furthest along if node is
// zero. It returns once that node serves clients.
func (c *Client) Transfer(ctx context.Context, node int64) error {
	before, err := c.Cluster(ctx)
	if err != nil || before.Leader == node {
		return err
	}
	args := []string{"TRANSFER"}
	if node != 0 {
		args = append(args, itoa(node))
	}
	if err := c.changeCluster(ctx, args...); err != nil {
		return err
	}
	// Every connection closes as the lead moves, so errors are to be expected.
	for giveUp := time.Now().Add(transferLimit); ; time.Sleep(transferPoll) {
		now, err := c.Cluster(ctx)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err == nil && now.Term > before.Term:
			if now.Leader == before.Leader || node != 0 && now.Leader != node {
				return fmt.Errorf("the transfer failed, and node %d won the election that followed", now.Leader)
			}
			return nil
		case time.Now().Before(giveUp):
		case err != nil:
			return fmt.Errorf("no new leader after %v: %w", transferLimit, err)
		default:
			return fmt.Errorf("node %d still leads after %v", now.Leader, transferLimit)
		}
	}
}

func (c *Client) changeCluster(ctx context.Context, args ...string) error {
	_, err := c.doCluster(ctx, c.conn.B().Arbitrary("WEIR.CLUSTER").Args(args...).Build())
	return err
}

func (c *Client) doCluster(ctx context.Context, cmd valkey.Completed) (valkey.ValkeyMessage, error) {
	if !c.weir {
		return valkey.ValkeyMessage{}, fmt.Errorf("WEIR.CLUSTER: %w", ErrNeedsWeir)
	}
	return c.conn.Do(ctx, cmd).ToMessage()
}

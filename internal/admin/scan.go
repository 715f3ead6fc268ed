package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/valkey-io/valkey-go"
)

// primaries returns a client for each node that owns keys, in address order.
func (c *Client) primaries(ctx context.Context) ([]valkey.Client, error) {
	if !c.IsCluster() {
		return []valkey.Client{c.conn}, nil
	}
	// CLUSTER SLOTS names the owners alone, so a dead replica fails nothing.
	ranges, err := c.conn.Do(ctx, c.conn.B().ClusterSlots().Build()).ToArray()
	if err != nil {
		return nil, fmt.Errorf("CLUSTER SLOTS: %w", err)
	}
	nodes, owners := c.conn.Nodes(), map[string]valkey.Client{}
	for _, slots := range ranges {
		addr := ownerAddress(slots)
		if owners[addr] = nodes[addr]; owners[addr] == nil {
			return nil, fmt.Errorf("the cluster is changing: no connection to its node %q yet", addr)
		}
	}
	var clients []valkey.Client
	for _, addr := range slices.Sorted(maps.Keys(owners)) {
		clients = append(clients, owners[addr])
	}
	return clients, nil
}

// ScanKeys calls visit with batches of the keys that match a glob pattern, on
// every shard. An empty kind means every type. As with SCAN, a key can be
// visited twice.
func (c *Client) ScanKeys(ctx context.Context, pattern, kind string, visit func(keys []string) error) error {
	nodes, err := c.primaries(ctx)
	if err != nil {
		return err
	}
	args := []string{"COUNT", "2000"}
	if pattern != "" {
		args = append(args, "MATCH", pattern)
	}
	if kind != "" {
		args = append(args, "TYPE", kind)
	}
	for _, node := range nodes {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			scan := node.B().Arbitrary("SCAN", strconv.FormatUint(cursor, 10)).Args(args...).Build()
			page, err := node.Do(ctx, scan).AsScanEntry()
			if err != nil {
				return fmt.Errorf("SCAN: %w", err)
			}
			if cursor = page.Cursor; len(page.Elements) == 0 {
				continue
			}
			if err := visit(page.Elements); err != nil {
				return err
			}
		}
	}
	return nil
}

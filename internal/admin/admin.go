// Package admin inspects and repairs streams, groups and channels. It is the
// one layer of logic under the CLI, the dashboard and the metrics.
//
// It is only a client of the protocol, so it serves Weir, Redis, Valkey and
// their clusters alike. Away from Weir, results leave out what only Weir
// knows, and operations that only Weir has return ErrNeedsWeir. Work over many
// streams is pipelined in batches, and no call reads a whole stream.
//
// A Client keeps no mutable state: any goroutine may call it.
package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/valkey-io/valkey-go"
)

var (
	// ErrNeedsWeir reports an operation that Redis and Valkey do not have.
	ErrNeedsWeir = errors.New("only a Weir server has this feature")
	// ErrNotFound reports a stream or group that does not exist.
	ErrNotFound = errors.New("not found")
)

// Client runs operators' questions and actions against one deployment.
type Client struct {
	conn valkey.Client
	weir bool
}

// New finds out what kind of server conn talks to. The caller still owns conn.
func New(ctx context.Context, conn valkey.Client) (*Client, error) {
	c := &Client{conn: conn}
	info, err := c.conn.Do(ctx, conn.B().Info().Section("server").Build()).ToString()
	if IsDenied(err) {
		// Users barred from INFO still learn whether a WEIR command exists.
		err = c.conn.Do(ctx, conn.B().Arbitrary("WEIR.CAPTURE", "LIST").Build()).Error()
		c.weir = err == nil || IsDenied(err)
		return c, nil
	}
	if err != nil {
		return nil, fmt.Errorf("INFO: %w", err)
	}
	c.weir = parseInfo(info)["weir_version"] != ""
	return c, nil
}

// IsWeir reports whether the server is Weir.
func (c *Client) IsWeir() bool { return c.weir }

// IsCluster reports whether keys are spread over the shards of a cluster.
func (c *Client) IsCluster() bool { return c.conn.Mode() == valkey.ClientModeCluster }

// Conn returns the connection that was given to New.
func (c *Client) Conn() valkey.Client { return c.conn }

// Millis is a duration in the protocol's unit, which is also its unit in JSON.
type Millis int64

// Duration converts m for use with package time.
func (m Millis) Duration() time.Duration { return time.Duration(m) * time.Millisecond }

// String rounds m for people, as in 250ms, 4.2s, 3m10s, 5h2m or 12d3h.
func (m Millis) String() string {
	const second, minute, hour, day = 1000, 60_000, 3_600_000, 86_400_000
	pair := func(large, small Millis, largeUnit, smallUnit string) string {
		if rest := m % large / small; rest != 0 {
			return fmt.Sprintf("%d%s%d%s", int64(m/large), largeUnit, int64(rest), smallUnit)
		}
		return fmt.Sprintf("%d%s", int64(m/large), largeUnit)
	}
	switch {
	case m < second:
		return m.Duration().String()
	case m < minute:
		return m.Duration().Truncate(100 * time.Millisecond).String()
	case m < hour:
		return pair(minute, second, "m", "s")
	case m < day:
		return pair(hour, minute, "h", "m")
	}
	return pair(day, hour, "d", "h")
}

// Command builds a command whose one key follows its name, of one or two words.
func (c *Client) Command(name, key string, args ...string) valkey.Completed {
	name, subcommand, hasTwoWords := strings.Cut(name, " ")
	cmd := c.conn.B().Arbitrary(name)
	if hasTwoWords {
		cmd = cmd.Args(subcommand)
	}
	return cmd.Keys(key).Args(args...).Build()
}

func (c *Client) do(ctx context.Context, name, key string, args ...string) valkey.ValkeyResult {
	return c.conn.Do(ctx, c.Command(name, key, args...))
}

// doWeir runs a command that only Weir has.
func (c *Client) doWeir(ctx context.Context, name, key string, args ...string) (valkey.ValkeyMessage, error) {
	if !c.weir {
		return valkey.ValkeyMessage{}, fmt.Errorf("%s: %w", name, ErrNeedsWeir)
	}
	reply, err := c.do(ctx, name, key, args...).ToMessage()
	return reply, explain(err, key)
}

// doWeirGroup is doWeir for a command on a group.
func (c *Client) doWeirGroup(ctx context.Context, name, key, group string, args ...string) (valkey.ValkeyMessage, error) {
	reply, err := c.doWeir(ctx, name, key, append([]string{group}, args...)...)
	if hasCode(err, "NOGROUP") {
		err = c.explainGroup(ctx, err, key, group)
	}
	return reply, err
}

// batch pipelines questions about many keys, each with its own reader.
type batch struct {
	client  *Client
	cmds    []valkey.Completed
	readers []func(valkey.ValkeyMessage)
}

func (b *batch) ask(read func(valkey.ValkeyMessage), name, key string, args ...string) {
	b.cmds = append(b.cmds, b.client.Command(name, key, args...))
	b.readers = append(b.readers, read)
}

// run sends the questions and empties the batch. A reader is not called if its
// key has gone since it was listed, or is closed to this user.
func (b *batch) run(ctx context.Context) error {
	cmds, readers := b.cmds, b.readers
	b.cmds, b.readers = nil, nil
	for i, result := range b.client.conn.DoMulti(ctx, cmds...) {
		reply, err := result.ToMessage()
		switch {
		case err == nil:
			readers[i](reply)
		case !IsGone(err) && !IsDenied(err):
			return err
		}
	}
	return nil
}

// IsGone reports whether a server's error says that the stream or group asked
// about does not exist, or that its key now holds something else.
func IsGone(err error) bool {
	return hasCode(err, "NOGROUP") || hasCode(err, "WRONGTYPE") || hasCode(err, "no such key")
}

// IsDenied reports whether an error is the server's access control saying no.
func IsDenied(err error) bool { return hasCode(err, "NOPERM") }

// hasCode reports whether err is a server's error that begins with code.
func hasCode(err error, code string) bool {
	var reply *valkey.ValkeyError
	return errors.As(err, &reply) && strings.HasPrefix(strings.TrimPrefix(reply.Error(), "ERR "), code)
}

// explain rewords the errors that a mistyped name causes.
func explain(err error, key string) error {
	switch {
	case hasCode(err, "no such key"), hasCode(err, "The XGROUP subcommand requires the key"):
		return fmt.Errorf("stream %q: %w", key, ErrNotFound)
	case hasCode(err, "WRONGTYPE"):
		return fmt.Errorf("key %q is not a stream: %w", key, err)
	}
	return err
}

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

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
	"fmt"
	"strings"

	"github.com/valkey-io/valkey-go"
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

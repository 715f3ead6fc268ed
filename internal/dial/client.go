package dial

import (
	"context"

	"github.com/valkey-io/valkey-go"
)

// Connect is [valkey.NewClient] for options that came from [Option].
func Connect(opt valkey.ClientOption) (valkey.Client, error) {
	client, err := valkey.NewClient(opt)
	if err != nil {
		return nil, err
	}
	return pinning{client}, nil
}

// pinning keeps the client from reusing the memory of a read. When a connection
// breaks, the client tries the read on another, and recycles it once that is
// answered, although the broken connection may still be writing it out.
type pinning struct{ valkey.Client }

func pin(cmd valkey.Completed) {
	if cmd.IsRetryable() {
		cmd.Pin()
	}
}

func (c pinning) Do(ctx context.Context, cmd valkey.Completed) valkey.ValkeyResult {
	pin(cmd)
	return c.Client.Do(ctx, cmd)
}

func (c pinning) DoMulti(ctx context.Context, cmds ...valkey.Completed) []valkey.ValkeyResult {
	for _, cmd := range cmds {
		pin(cmd)
	}
	return c.Client.DoMulti(ctx, cmds...)
}

func (c pinning) Nodes() map[string]valkey.Client {
	nodes := c.Client.Nodes()
	for addr, node := range nodes {
		nodes[addr] = pinning{node}
	}
	return nodes
}

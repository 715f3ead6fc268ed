package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/valkey-io/valkey-go"

	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/produce"
)

// callTimeout is how long a reply may take before the link counts as dead.
const callTimeout = 10 * time.Second

// Client is a connection to a server, a Sentinel set or a Cluster. It
// reconnects by itself. One is enough for a process.
type Client struct {
	conn  valkey.Client
	owned bool // Close closes conn
	log   *slog.Logger

	closed context.Context // done after Close
	close  context.CancelFunc

	mu        sync.Mutex
	layouts   map[layout]bool      // those the server has agreed with
	trimmedAt map[string]time.Time // by stream
}

// Option adjusts a [Client].
type Option func(*Client)

// WithLogger sends the client's log to l instead of [slog.Default].
func WithLogger(l *slog.Logger) Option { return func(c *Client) { c.log = l } }

// Open connects to the server that the URL names:
//
//	redis://[user:password@]host[:port][/db]     one server, or any node of a Cluster
//	redis://host:port?addr=host:port             a Cluster, with more nodes to try
//	redis://host:26379?master_set=name           Sentinel; addr adds sentinels
//	rediss://host?tls_ca=ca.pem                  TLS; tls_cert and tls_key name a client certificate
//	unix:///path/to/socket[?db=n]
func Open(url string, options ...Option) (*Client, error) {
	conn, err := dial.OpenWith(url, func(opt *valkey.ClientOption) {
		opt.AlwaysPipelining = true // otherwise a call with a deadline ignores cancellation
		opt.PipelineMultiplex = -1  // one connection a node makes the largest pipelines
		// The server starts on a batch when the first buffer of it is full.
		opt.WriteBufferEachConn = 32 << 10
	})
	if err != nil {
		return nil, err
	}
	c := Borrow(conn, options...)
	c.owned = true
	return c, nil
}

// Borrow is [Open] for a valkey-go client that the caller made, and will close.
// Unless it has AlwaysPipelining set, a stop can take a second longer.
func Borrow(conn valkey.Client, options ...Option) *Client {
	c := &Client{conn: conn, log: slog.Default(), layouts: map[layout]bool{}, trimmedAt: map[string]time.Time{}}
	c.closed, c.close = context.WithCancel(context.Background())
	for _, option := range options {
		option(c)
	}
	return c
}

// Close drops the connections. Calls still running fail with [ErrClosed], so
// let Consume return first.
func (c *Client) Close() {
	c.close()
	if c.owned {
		c.conn.Close()
	}
}

// Logger returns the logger that the client writes to.
func (c *Client) Logger() *slog.Logger { return c.log }

func (c *Client) do(ctx context.Context, cmd valkey.Completed) valkey.ValkeyResult {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return c.conn.Do(ctx, cmd)
}

func (c *Client) eval(ctx context.Context, script *valkey.Lua, keys []string, args ...string) valkey.ValkeyResult {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return script.Exec(ctx, c.conn, keys, args)
}

// awaitEntry returns once the stream has an entry after the given ID, or block
// has passed. It changes nothing on the server, so cancelling it loses nothing.
func (c *Client) awaitEntry(ctx context.Context, stream, after string, block time.Duration) error {
	err := c.do(ctx, c.conn.B().Xread().Count(1).Block(blockMs(block)).Streams().Key(stream).Id(after).Build()).Error()
	if valkey.IsValkeyNil(err) {
		return nil
	}
	return err
}

// blockMs avoids BLOCK 0, which would wait for ever.
func blockMs(d time.Duration) int64 { return max(d.Milliseconds(), 1) }

// beside names a key that belongs with a stream and shares its hash slot.
func (c *Client) beside(stream, suffix string) string { return produce.Beside(c.conn, stream, suffix) }

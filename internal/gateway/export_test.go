package gateway

import (
	"net"
	"time"

	"github.com/valkey-io/valkey-go"
)

// StartQuick is Start on a given listener, with short intervals and a given time
// for a request to arrive.
func StartQuick(o Options, l net.Listener, requestTimeout time.Duration) (*Gateway, error) {
	quick := timing{
		header: requestTimeout, request: requestTimeout,
		heartbeat: 100 * time.Millisecond, recheck: 100 * time.Millisecond, linger: 200 * time.Millisecond,
	}
	return start(o, quick, []net.Listener{l})
}

// Usage returns what the gateway holds for its followers.
func (g *Gateway) Usage() (followers, hubs int, windowBytes int64) {
	g.hubs.mu.Lock()
	defer g.hubs.mu.Unlock()
	return int(g.hubs.followers.Load()), len(g.hubs.byLogin), g.hubs.windowBytes.Load()
}

// Operations returns the API's routes, as "METHOD path" with their query parameters.
func Operations() map[string][]string {
	operations := map[string][]string{}
	for _, rt := range routes {
		operations[rt.method+" "+rt.path] = rt.params
	}
	return operations
}

const MaxWindowBytes = maxWindowBytes

// FollowWhileClosing is a request that was admitted just before a shutdown.
func (g *Gateway) FollowWhileClosing(client valkey.Client, key string) (code string) {
	g.stopServing(errShutdown)
	c := &caller{gateway: g, client: client}
	ctx, cancel := c.session()
	defer cancel()
	_, err := c.followStream(ctx, streamStart{key: key})
	return explain(err).code
}

package broker

import (
	"cmp"
	"errors"
	"net"
	"strconv"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/replica"
	"github.com/weir/weir/internal/server"
)

// node is what serves the broker's connections: a single engine, or a member
// of a cluster.
type node interface {
	Adopt(net.Conn)
	RequirePass() string
	Done() <-chan struct{}
	Close() error
}

func (b *Broker) startNode(o engine.Options) (node, error) {
	if o.Config.Cluster.NodeID != 0 {
		return replica.Start(o, b.announcedAddr(&o.Config))
	}
	if member, err := replica.IsMember(o.Dir); err != nil {
		return nil, err
	} else if member {
		return nil, errors.New("the data directory belongs to a member of a cluster: start it with --node-id and --peers, or see docs/replication.md")
	}
	e, err := engine.New(o)
	if err != nil {
		return nil, err
	}
	s, err := server.New(e, o.Logger)
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return single{e, s}, nil
}

type single struct {
	*engine.Engine
	*server.Server
}

func (s single) Close() error { return errors.Join(s.Engine.Close(), s.Server.Close()) }

// announcedAddr returns where clients elsewhere can reach this member.
func (b *Broker) announcedAddr(cfg *config.Config) string {
	host, _, _ := net.SplitHostPort(cfg.PeerListenAddr())
	if addr, ok := b.listeners[0].Addr().(*net.TCPAddr); ok && !addr.IP.IsUnspecified() && !addr.IP.IsLoopback() {
		host = addr.IP.String()
	}
	return net.JoinHostPort(cmp.Or(cfg.Cluster.AnnounceHost, host), strconv.Itoa(cmp.Or(cfg.Cluster.AnnouncePort, cfg.Port, cfg.TLS.Port)))
}

// Package broker wires a configuration into a running server: the directory,
// the engine, the command table and the listeners. Both `weir serve` and the
// embedded broker start here.
package broker

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/weir/weir/internal/command"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/server"
	"github.com/weir/weir/internal/vfs"
)

// AnyPort, as Config.Port, asks for a port that is free.
const AnyPort = -1

// Broker is a running server.
type Broker struct {
	dir       *vfs.Dir
	node      node
	accepting sync.WaitGroup
	listeners []listener
	http      httpPort
}

// Start recovers the data directory and begins to serve.
func Start(cfg config.Config, logger *slog.Logger) (*Broker, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	b, anyPort := &Broker{}, cfg.Port == AnyPort
	var err error
	if b.dir, err = vfs.OpenDir(cfg.Dir); err != nil {
		return nil, err
	}
	// Listening comes first, so that a port in use costs no recovery, and
	// clients that arrive during it wait instead of being refused.
	if err = b.listen(&cfg); err == nil {
		b.node, err = b.startNode(engine.Options{Config: cfg, Table: command.Table(), Dir: b.dir, Logger: logger})
	}
	if err != nil {
		b.closeListeners()
		return nil, errors.Join(err, b.dir.Close())
	}
	for _, l := range b.listeners {
		b.accepting.Go(func() { server.Accept(l, logger, b.node.Adopt) })
	}
	if err := b.startHTTP(cfg, anyPort, logger); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Addr returns the first address that the broker listens on.
func (b *Broker) Addr() string { return b.listeners[0].Addr().String() }

// Done is closed when the broker stops serving.
func (b *Broker) Done() <-chan struct{} { return b.node.Done() }

// Close stops the broker, and returns the failure that stopped it, if one did.
func (b *Broker) Close() error {
	b.http.close()
	b.closeListeners()
	return errors.Join(b.node.Close(), b.dir.Close())
}

func (b *Broker) closeListeners() {
	for _, l := range b.listeners {
		_ = l.Close()
	}
	b.accepting.Wait()
}

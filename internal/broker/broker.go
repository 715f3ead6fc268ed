// Package broker wires a configuration into a running server: the directory,
// the engine, the command table and the listeners. Both `weir serve` and the
// embedded broker start here.
package broker

import (
	"errors"
	"log/slog"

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
	engine    *engine.Engine
	server    *server.Server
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
		b.engine, err = engine.New(engine.Options{Config: cfg, Table: command.Table(), Dir: b.dir, Logger: logger})
	}
	if err == nil {
		if b.server, err = server.New(b.engine, logger); err != nil {
			err = errors.Join(err, b.engine.Close())
		}
	}
	if err != nil {
		for _, l := range b.listeners {
			_ = l.Close()
		}
		return nil, errors.Join(err, b.dir.Close())
	}
	for _, l := range b.listeners {
		b.server.Serve(l)
	}
	if err := b.startHTTP(cfg, anyPort, logger); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Addr returns the first address that the broker listens on.
func (b *Broker) Addr() string { return b.listeners[0].Addr().String() }

// Done is closed when the broker stops serving.
func (b *Broker) Done() <-chan struct{} { return b.engine.Done() }

// Close stops the broker, and returns the failure that stopped it, if one did.
func (b *Broker) Close() error {
	b.http.close()
	return errors.Join(b.server.Close(), b.dir.Close())
}

// Package weir embeds the Weir message broker in a Go program. It is the same
// broker that `weir serve` runs, and any Redis client can connect to it.
package weir

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/weir/weir/internal/broker"
	"github.com/weir/weir/internal/config"
)

// Options configures a broker.
type Options struct {
	// Dir is the data directory. It is created if it is missing.
	Dir string

	// Settings has the names and values of docs/settings.md. The defaults are
	// those of `weir serve`, except that the broker takes any free port and
	// serves no HTTP. With no "port", an "http-port" of "auto" is any free port too.
	Settings map[string]string

	// Logger gets the broker's log. The default is slog.Default.
	Logger *slog.Logger
}

// Broker is a running broker.
type Broker struct {
	running *broker.Broker
	close   func() error
}

// Open recovers the data in a directory and starts listening.
func Open(o Options) (*Broker, error) {
	if o.Dir == "" {
		return nil, errors.New("weir: Options.Dir is required")
	}
	cfg := config.Default()
	cfg.Dir, cfg.Port, cfg.HTTP.Port = o.Dir, broker.AnyPort, 0
	for _, name := range slices.Sorted(maps.Keys(o.Settings)) {
		if err := cfg.Set(name, o.Settings[name]); err != nil {
			return nil, fmt.Errorf("weir: setting %s: %w", name, err)
		}
	}
	if o.Logger == nil {
		o.Logger = slog.Default()
	}
	running, err := broker.Start(cfg, o.Logger)
	if err != nil {
		return nil, fmt.Errorf("weir: %w", err)
	}
	return &Broker{running, sync.OnceValue(running.Close)}, nil
}

// Addr returns the host and port that the broker listens on.
func (b *Broker) Addr() string { return b.running.Addr() }

// URL returns the broker's redis:// URL or, if port is 0, its rediss:// or
// unix:// URL. It holds no password.
func (b *Broker) URL() string { return b.running.URLs()[0] }

// HTTPURL returns the address of the HTTP API and dashboard, such as
// http://127.0.0.1:8379, or "" if the broker serves no HTTP.
func (b *Broker) HTTPURL() string { return b.running.HTTPURL() }

// Done is closed when the broker stops serving: after Close, the SHUTDOWN
// command, or a failure of the disk. Close then returns the cause.
func (b *Broker) Done() <-chan struct{} { return b.running.Done() }

// Close confirms the writes that have been accepted, closes the connections and
// unlocks the directory. Further calls return the same result.
func (b *Broker) Close() error { return b.close() }

package broker

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"syscall"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/server"
)

// listener is a listener, and the scheme of the URL that reaches it.
type listener struct {
	net.Listener
	scheme string
}

// listen opens the listeners, and puts the port that it was given in cfg.
func (b *Broker) listen(cfg *config.Config) error {
	secure, err := cfg.TLS.ServerConfig()
	if err != nil {
		return err
	}
	if err := b.listenTCP(cfg, &cfg.Port, nil); err != nil {
		return fmt.Errorf("%w: choose another with --port or --bind", err)
	}
	if err := b.listenTCP(cfg, &cfg.TLS.Port, secure); err != nil {
		return fmt.Errorf("%w: choose another with --tls-port or --bind", err)
	}
	if cfg.UnixSocket != "" {
		if err := b.listenUnix(cfg.UnixSocket, cmp.Or(cfg.UnixSocketPerm, 0o700)); err != nil {
			return fmt.Errorf("unixsocket: %w", err)
		}
	}
	if len(b.listeners) == 0 {
		return errors.New("there is nothing to listen on: set port, tls-port or unixsocket, and bind an address that this machine has")
	}
	return nil
}

func (b *Broker) listenTCP(cfg *config.Config, port *int, secure *tls.Config) error {
	if *port == 0 {
		return nil
	}
	listeners, err := cfg.ListenTCP(max(*port, 0))
	for _, l := range listeners {
		if *port = l.Addr().(*net.TCPAddr).Port; secure != nil {
			b.listeners = append(b.listeners, listener{server.ListenTLS(l, secure), "rediss"})
		} else {
			b.listeners = append(b.listeners, listener{l, "redis"})
		}
	}
	return err
}

func (b *Broker) listenUnix(path string, perm fs.FileMode) error {
	// A killed server leaves its socket behind. A live one's, or any other file, stays.
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // if it stays, Listen says so
		}
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	b.listeners = append(b.listeners, listener{l, "unix"})
	return os.Chmod(path, perm)
}

// URLs returns a URL for each listener: plain TCP first, then TLS, then the Unix socket.
func (b *Broker) URLs() []string {
	urls := make([]string, len(b.listeners))
	for i, l := range b.listeners {
		u := url.URL{Scheme: l.scheme, Host: l.Addr().String()}
		if l.scheme == "unix" {
			u.Host, u.Path = "", u.Host
		}
		urls[i] = u.String()
	}
	return urls
}

package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"syscall"

	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/dial"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/httpaccess"
)

// httpPort is the gateway of a broker. It is an ordinary client of the server,
// over connections that never leave the process.
type httpPort struct {
	gateway *gateway.Gateway // nil if HTTP is off

	mu     sync.RWMutex // keeps connections from arriving once the server may close
	closed bool
}

// startHTTP serves HTTP if cfg asks for it. With anyPort, the protocol port was
// chosen by the system, and an automatic HTTP port is too.
func (b *Broker) startHTTP(cfg config.Config, anyPort bool, logger *slog.Logger) error {
	auto, port := cfg.HTTP.Port == config.HTTPPortAuto, cfg.HTTPPort()
	if auto && anyPort {
		port = 0
	} else if port == 0 {
		return nil
	}
	option, err := dial.Option("redis://in-process?client_name=weir-http")
	if err != nil {
		return err
	}
	option.ForceSingleClient = true
	option.DialCtxFn = func(context.Context, string, *net.Dialer, *tls.Config) (net.Conn, error) { return b.connect() }
	b.http.gateway, err = gateway.Start(gateway.Options{Settings: cfg, Server: option, TokenLogin: b.tokenLogin(cfg.HTTP), Logger: logger}, port)
	// A port that nobody asked for must not keep a replacement for Redis from starting.
	if auto && errors.Is(err, syscall.EADDRINUSE) {
		logger.Warn("not serving HTTP: choose another http-port, or 0 for none", "error", err)
		return nil
	}
	return err
}

func (b *Broker) tokenLogin(settings config.HTTP) func() httpaccess.Credentials {
	login := httpaccess.Credentials{User: settings.TokenUser, Password: settings.TokenPassword}
	if login.Password == "" && (login.User == "" || login.User == "default") {
		return func() httpaccess.Credentials { return httpaccess.Credentials{Password: b.node.RequirePass()} }
	}
	return func() httpaccess.Credentials { return login }
}

func (b *Broker) connect() (net.Conn, error) {
	b.http.mu.RLock()
	defer b.http.mu.RUnlock()
	if b.http.closed {
		return nil, net.ErrClosed
	}
	near, far := net.Pipe()
	b.node.Adopt(httpConn{far})
	return near, nil
}

// httpConn appears in CLIENT LIST as http:0.
type httpConn struct{ net.Conn }

func (httpConn) LocalAddr() net.Addr    { return &net.UnixAddr{Net: "unix", Name: "http"} }
func (c httpConn) RemoteAddr() net.Addr { return c.LocalAddr() }

func (p *httpPort) close() {
	if p.gateway != nil {
		p.gateway.Close()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
}

// HTTPURL returns the address of the HTTP port, or "" if it is off.
func (b *Broker) HTTPURL() string {
	if b.http.gateway == nil {
		return ""
	}
	return b.http.gateway.URL()
}

package server

import (
	"errors"
	"log/slog"
	"net"
	"time"
)

const acceptRetry = 50 * time.Millisecond

// Accept passes each connection of a listener to adopt, until the listener is closed.
func Accept(l net.Listener, logger *slog.Logger, adopt func(net.Conn)) {
	for {
		nc, err := l.Accept()
		switch {
		case err == nil:
			adopt(nc)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			logger.Warn("cannot accept a connection", "error", err)
			time.Sleep(acceptRetry)
		}
	}
}

// Addresses returns the two ends of a connection as CLIENT LIST shows them.
func Addresses(nc net.Conn) (remote, local string) {
	if addr := nc.LocalAddr(); addr.Network() == "unix" {
		return addr.String() + ":0", addr.String() + ":0"
	}
	return nc.RemoteAddr().String(), nc.LocalAddr().String()
}

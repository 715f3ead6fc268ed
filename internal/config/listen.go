package config

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"syscall"
)

// ListenTCP listens on one port of every bind address, or with 0 on any that is
// free. It passes over optional addresses that the machine lacks, so it can return
// no listener. After an error none is left open.
func (c *Config) ListenTCP(port int) ([]net.Listener, error) {
	var listeners []net.Listener
	for _, address := range c.bindAddresses() {
		l, err := net.Listen(network(address.Host), net.JoinHostPort(address.Host, strconv.Itoa(port)))
		switch {
		case err == nil:
			listeners, port = append(listeners, l), l.Addr().(*net.TCPAddr).Port
		// A port in use is another server, which clients would reach by mistake.
		case !address.Optional || errors.Is(err, syscall.EADDRINUSE):
			for _, l := range listeners {
				l.Close()
			}
			return nil, err
		}
	}
	return listeners, nil
}

// network keeps 0.0.0.0 and :: each to its own family. Plain "tcp" would have
// either listen on both.
func network(host string) string {
	switch ip, err := netip.ParseAddr(host); {
	case err != nil:
		return "tcp"
	case ip.Is4():
		return "tcp4"
	default:
		return "tcp6"
	}
}

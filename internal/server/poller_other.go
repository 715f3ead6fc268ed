//go:build !linux

package server

import "net"

// poller takes no sockets here, so each gets a goroutine.
type poller struct{}

func newPoller(*Server) (*poller, error) { return &poller{}, nil }

func (*poller) adopt(*conn, net.Conn) socket { return nil }

func (*poller) close() error { return nil }

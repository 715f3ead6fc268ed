package config

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/acl"
)

// HTTPPortAuto is the http-port that follows the protocol port.
const HTTPPortAuto = -1

// HTTP holds the http-* settings.
type HTTP struct {
	Port                     int
	Origins, Hosts           []string
	TokenSecret              string
	TokenUser, TokenPassword string
}

// HTTPPort returns the port to serve HTTP on, or 0 for none.
func (c *Config) HTTPPort() int {
	const offset = 2000
	if c.HTTP.Port != HTTPPortAuto {
		return c.HTTP.Port
	}
	if port := cmp.Or(c.Port, c.TLS.Port); port != 0 && port+offset <= 65535 {
		return port + offset
	}
	return 0
}

// NeedsPassword reports whether protected mode forbids serving the bind
// addresses without a password.
func (c *Config) NeedsPassword() bool { return c.CheckExposure(acl.NewUsers("", nil)) != nil }

var httpPort = field(func(c *Config) *int { return &c.HTTP.Port },
	func(port int) string {
		if port == HTTPPortAuto {
			return "auto"
		}
		return strconv.Itoa(port)
	},
	func(s string) (int, error) {
		if strings.EqualFold(s, "auto") {
			return HTTPPortAuto, nil
		}
		port, err := parseInteger(s, 0, 65535)
		return int(port), err
	})

// words is a list separated by spaces or commas.
func words(at func(*Config) *[]string) Value {
	return field(at, func(list []string) string { return strings.Join(list, " ") },
		func(s string) ([]string, error) { return splitList(s), nil })
}

func splitList(s string) []string { return strings.Fields(strings.ReplaceAll(s, ",", " ")) }

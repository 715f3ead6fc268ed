// Package dial turns a server URL into a client. Every part of Weir that is a
// client of the protocol connects through it, so that they all accept the
// same URLs.
package dial

import (
	"fmt"

	"github.com/valkey-io/valkey-go"
)

// Option parses a redis://, rediss:// or unix:// URL.
func Option(url string) (valkey.ClientOption, error) {
	opt, err := valkey.ParseURL(url)
	if err != nil {
		return opt, fmt.Errorf("server URL: %w", err)
	}
	opt.DisableCache = true
	return opt, nil
}

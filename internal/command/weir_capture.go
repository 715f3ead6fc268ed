package command

import (
	"github.com/weir/weir/internal/acl"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

var capturePattern = engine.ChannelSpec{First: 2, Last: 2, Patterns: true}

func captureAdd(c *engine.Call) error {
	if _, err := c.DB().Stream(c.Args[3]); err != nil {
		return err
	}
	return setCapture(c, true)
}

func captureDel(c *engine.Call) error { return setCapture(c, false) }

func setCapture(c *engine.Call, on bool) error {
	c.Flag(c.Keyspace().SetCapture(keyspace.Capture{DB: c.Client.DB, Pattern: string(c.Args[2]), Key: string(c.Args[3])}, on))
	return nil
}

// captureList leaves out the captures whose key the user may not read.
func captureList(c *engine.Call) error {
	list, n := openHeader(c, '*', 0), 0
	for _, capture := range c.Keyspace().Captures() {
		if capture.DB == c.Client.DB && c.Allows(func(s *acl.Selector) bool { return s.CanKey([]byte(capture.Key), reads) }) {
			c.Strings(capture.Pattern, capture.Key)
			n++
		}
	}
	list.close(c, n)
	return nil
}

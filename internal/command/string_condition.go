package command

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/keyspace"
)

func digestOf(value []byte) []byte { return fmt.Appendf(nil, "%016x", xxh3.Hash(value)) }

func digest(c *engine.Call) error {
	s, err := c.DB().String(c.Args[1])
	if s.Key == nil {
		c.Null()
	} else {
		c.Bulk(digestOf(s.Bytes()))
	}
	return err
}

// comparison is a condition on a string: IFEQ, IFNE, IFDEQ or IFDNE, and its operand.
type comparison struct {
	keyword string // empty for no condition
	operand []byte
}

// take consumes a condition, which may repeat but not contradict an earlier one.
func (p *comparison) take(o *options) bool {
	for _, keyword := range [...]string{"IFEQ", "IFNE", "IFDEQ", "IFDNE"} {
		if (p.keyword == "" || p.keyword == keyword) && o.take(keyword, 1) {
			p.keyword, p.operand = keyword, o.next()
			return true
		}
	}
	return false
}

func (p *comparison) holds(s keyspace.String) (bool, error) {
	wantEqual := strings.HasSuffix(p.keyword, "EQ")
	switch {
	case p.keyword == "" || s.Key == nil:
		return !wantEqual, nil
	case !strings.HasPrefix(p.keyword, "IFD"):
		return bytes.Equal(s.Bytes(), p.operand) == wantEqual, nil
	case len(p.operand) != 16:
		return false, engine.Error("ERR must be exactly 16 hexadecimal characters")
	}
	return bytes.EqualFold(digestOf(s.Bytes()), p.operand) == wantEqual, nil
}

var delexKeys = writesAndMayRead(func(args [][]byte) bool { return len(args) > 2 })

func delex(c *engine.Call) error {
	if len(c.Args) == 2 {
		return del(c)
	}
	if len(c.Args) != 4 {
		return c.Command.WrongArity()
	}
	s, err := c.DB().String(c.Args[1])
	var condition comparison
	switch {
	case err != nil:
		return engine.Error("ERR Key should be of string type if conditions are specified")
	case s.Key == nil:
		return replyCount(c, 0, nil)
	case !condition.take(&options{args: c.Args[2:]}):
		return engine.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	holds, err := condition.holds(s)
	if c.Flag(holds); holds {
		deleteKey(c, s.Key)
	}
	return err
}

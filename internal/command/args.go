package command

import (
	"math"
	"strings"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/resp"
)

const (
	errSyntax     = engine.Error("ERR syntax error")
	errNotInteger = engine.Error("ERR value is not an integer or out of range")
	errNoSuchKey  = engine.Error("ERR no such key")
)

// is reports whether an argument is a keyword, which is given in upper case.
func is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if c != keyword[i] && (c < 'a' || c > 'z' || c-('a'-'A') != keyword[i]) {
			return false
		}
	}
	return true
}

func parseInt(arg []byte) (int64, error) {
	n, ok := resp.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}

// errSubcommand is the error for arguments that a subcommand cannot use.
func errSubcommand(c *engine.Call) error {
	return engine.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try %s HELP.",
		c.Args[1], strings.ToUpper(parentName(c.Command)))
}

// options reads a command's arguments from left to right. It keeps the first
// error, and is empty from then on, so a loop over it checks once at the end.
type options struct {
	args [][]byte
	err  error
}

func (o *options) more() bool { return len(o.args) > 0 }

// take consumes a keyword, if it comes next and that many values follow it.
func (o *options) take(keyword string, values int) bool {
	if len(o.args) <= values || !is(o.args[0], keyword) {
		return false
	}
	o.args = o.args[1:]
	return true
}

// next consumes an argument.
func (o *options) next() []byte {
	if !o.more() {
		o.fail(errSyntax)
		return nil
	}
	arg := o.args[0]
	o.args = o.args[1:]
	return arg
}

// int consumes an integer.
func (o *options) int() int64 { return o.intOr(errNotInteger) }

// intOr consumes an integer, or fails with the given error.
func (o *options) intOr(invalid error) int64 {
	n, ok := resp.ParseInt(o.next())
	o.require(ok, invalid)
	return n
}

func (o *options) require(ok bool, err error) {
	if !ok {
		o.fail(err)
	}
}

func (o *options) fail(err error) {
	if o.err == nil && err != nil {
		o.args, o.err = nil, err
	}
}

// timeoutMs consumes a timeout in milliseconds.
func (o *options) timeoutMs(nowMs int64) int64 {
	ms := o.intOr(engine.Error("ERR timeout is not an integer or out of range"))
	o.require(ms >= 0, engine.Error("ERR timeout is negative"))
	o.require(ms <= math.MaxInt64-max(nowMs, 0), engine.Error("ERR timeout is out of range"))
	return ms
}

func stringsOf(args [][]byte) []string {
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = string(arg)
	}
	return texts
}

// atLeast consumes an integer that is no less than least, or fails with the given error.
func (o *options) atLeast(least int, invalid error) int {
	n := int(o.intOr(invalid))
	o.require(n >= least, invalid)
	return n
}

// signedCount consumes an integer whose sign is a direction, so it must have an opposite.
func (o *options) signedCount() int {
	n := o.int()
	o.require(n != math.MinInt64,
		engine.Error("ERR value is out of range, value must between -9223372036854775807 and 9223372036854775807"))
	return int(n)
}

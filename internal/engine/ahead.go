package engine

import (
	"github.com/weir/weir/internal/keyspace"
	"github.com/weir/weir/internal/resp"
)

// lookahead parses a pipeline's requests a few before their turn, so that their
// keys can be fetched from memory together. In a large database, waiting for
// each in turn would be most of a simple command's time.
type lookahead struct {
	parser   resp.Parser
	args     [][]byte
	names    [][]byte
	requests []parsed
	taken    int
}

type parsed struct {
	args [][]byte
	size int
}

// parse is the client's Parser.Parse, for each request of its input in turn.
func (e *Engine) parse(c *Client, input []byte) (args [][]byte, size int, err error) {
	a := &e.ahead
	if a.taken < len(a.requests) {
		a.taken++
		return a.requests[a.taken-1].args, a.requests[a.taken-1].size, nil
	}
	limit := int(e.config.MaxRequestBytes)
	if !c.Authenticated {
		limit = min(limit, maxAnonymousBytes)
	}
	args, size, err = c.parser.Parse(input, limit)
	if size == 0 || size == len(input) || size >= maxAnonymousBytes/8 {
		return args, size, err
	}
	// A request with one member has a key, the member, and perhaps a value or a score.
	db := e.keys.DB(c.DB)
	members := db.MetLarge() && (len(args) == 3 || len(args) == 4)
	if db.Large() || members {
		// Requests this small are within the limit, whatever those before them do to it.
		a.fill(input[size:min(len(input), size+min(limit, maxAnonymousBytes))])
		db.Warm(a.names)
	}
	if members {
		db.WarmMembers(args[1], a.all)
	}
	return args, size, err
}

func (a *lookahead) all(yield func(args [][]byte) bool) {
	for i := 0; i < len(a.requests) && yield(a.requests[i].args); i++ {
	}
}

// fill stops at a request that is incomplete or malformed, and leaves it to the
// client's own parser. The first argument is a key more often than not.
func (a *lookahead) fill(input []byte) {
	a.drop()
	for len(a.requests) < keyspace.MaxWarm {
		args, size, _ := a.parser.Parse(input, len(input))
		if size == 0 {
			a.parser.Abandon()
			return
		}
		from := len(a.args)
		a.args, input = append(a.args, args...), input[size:]
		a.requests = append(a.requests, parsed{a.args[from:len(a.args):len(a.args)], size})
		if n := len(a.names); len(args) > 1 && (n == 0 || string(args[1]) != string(a.names[n-1])) {
			a.names = append(a.names, args[1])
		}
	}
}

// drop forgets the requests, and the input that they point into.
func (a *lookahead) drop() {
	if len(a.requests) > 0 {
		clear(a.args)
		clear(a.names)
		clear(a.requests)
		a.parser.Release()
	}
	a.args, a.names, a.requests, a.taken = a.args[:0], a.names[:0], a.requests[:0], 0
}

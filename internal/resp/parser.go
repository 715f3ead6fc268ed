// Package resp reads requests and writes replies in the Redis protocol,
// versions 2 and 3. It does no I/O, and its types are for one goroutine.
package resp

import (
	"bytes"
	"fmt"
)

const (
	maxInlineBytes = 64 << 10
	maxLengthBytes = 24 // a type byte, a length and CRLF
	minBulkBytes   = len("$0\r\n\r\n")
	keptArgs       = 4096
)

// ProtocolError is a malformed request. The connection does not survive it,
// because nothing says where the next request begins.
type ProtocolError string

func (e ProtocolError) Error() string { return "ERR Protocol error: " + string(e) }

// Parser splits one connection's bytes into requests. It never allocates on
// the strength of a declared length, and the time it takes is linear however
// a request is cut into pieces.
type Parser struct {
	args [][]byte

	// Progress through a request that has not all arrived.
	checkedBytes int
	missingArgs  int
}

// Parse reads the request at the start of in and returns its size. A size of
// zero asks for another call, with the same bytes and more. The arguments
// point into in and hold until the next call; a blank request has none.
func (p *Parser) Parse(in []byte, limitBytes int) (args [][]byte, size int, err error) {
	if len(in) == 0 {
		return nil, 0, nil
	}
	if in[0] != '*' {
		return p.parseInline(in, min(limitBytes, maxInlineBytes))
	}
	if p.missingArgs > 0 {
		if _, err := p.bulks(in, p.checkedBytes, p.missingArgs, limitBytes); err != nil || p.missingArgs > 0 {
			return nil, 0, err
		}
	}
	count, pos := length(in, 0)
	switch {
	case pos == 0:
		return nil, 0, nil
	case pos < 0 || count > limitBytes:
		return nil, 0, ProtocolError("invalid multibulk length")
	}
	if count > max(cap(p.args), keptArgs) && count <= len(in)/minBulkBytes {
		p.args = make([][]byte, 0, count)
	}
	size, err = p.bulks(in, pos, count, limitBytes)
	if size == 0 {
		return nil, 0, err
	}
	return p.args, size, nil
}

// Abandon forgets a request that has not all arrived.
func (p *Parser) Abandon() { p.checkedBytes, p.missingArgs = 0, 0 }

// Release drops the parser's references to its input.
func (p *Parser) Release() {
	if cap(p.args) > keptArgs {
		p.args = nil
	}
	clear(p.args[:cap(p.args)])
}

// bulks reads count strings from pos and returns where they end, or zero. Beyond
// keptArgs it keeps only those that there is room for, which Parse makes once
// enough bytes have arrived to hold them all.
func (p *Parser) bulks(in []byte, pos, count, limitBytes int) (int, error) {
	args := p.args[:0]
	for ; count > 0 && pos < len(in); count-- {
		if in[pos] != '$' {
			return 0, ProtocolError(fmt.Sprintf("expected '$', got '%c'", in[pos]))
		}
		n, start := length(in, pos)
		end := start + n
		if start < 0 || n < 0 {
			return 0, ProtocolError("invalid bulk length")
		}
		if end > limitBytes {
			return 0, ProtocolError(fmt.Sprintf("invalid bulk length: a request is limited to %d bytes", limitBytes))
		}
		if start == 0 || end+2 > len(in) {
			break
		}
		if in[end] != '\r' || in[end+1] != '\n' {
			return 0, ProtocolError("expected CRLF after bulk string")
		}
		if len(args) < max(cap(args), keptArgs) {
			args = append(args, in[start:end:end])
		}
		pos = end + 2
	}
	p.args, p.checkedBytes, p.missingArgs = args, pos, max(count, 0)
	if count > 0 {
		return 0, nil
	}
	return pos, nil
}

// length reads the number after the type byte at pos. It returns where the
// line ends: 0 if the line is incomplete, and -1 if it is malformed.
func length(in []byte, pos int) (n, next int) {
	line := in[pos+1:]
	if len(line) >= 4 && line[0]-'0' <= 9 {
		if line[1] == '\r' && line[2] == '\n' {
			return int(line[0] - '0'), pos + 4
		}
		if line[0] != '0' && line[1]-'0' <= 9 && line[2] == '\r' && line[3] == '\n' {
			return int(line[0]-'0')*10 + int(line[1]-'0'), pos + 5
		}
		if len(line) >= 5 && line[0] != '0' && line[1]-'0' <= 9 && line[2]-'0' <= 9 && line[3] == '\r' && line[4] == '\n' {
			return int(line[0]-'0')*100 + int(line[1]-'0')*10 + int(line[2]-'0'), pos + 6
		}
	}
	for i, c := range line {
		switch {
		case i >= maxLengthBytes:
			return 0, -1
		case c != '\r':
		case i+1 == len(line):
			return 0, 0
		default:
			v, ok := ParseInt(line[:i])
			if !ok || line[i+1] != '\n' || v > 1<<31-1 {
				return 0, -1
			}
			return int(max(v, -1)), pos + i + 3
		}
	}
	return 0, 0
}

func (p *Parser) parseInline(in []byte, limitBytes int) ([][]byte, int, error) {
	end := bytes.IndexByte(in[p.checkedInline():], '\n')
	if end >= 0 {
		end += p.checkedInline()
	}
	if end > limitBytes || end < 0 && len(in) > limitBytes {
		return nil, 0, ProtocolError("too big inline request")
	}
	if end < 0 {
		p.checkedBytes, p.missingArgs = len(in), 1
		return nil, 0, nil
	}
	p.missingArgs = 0
	args, ok := SplitLine(in[:end])
	if !ok {
		return nil, 0, ProtocolError("unbalanced quotes in request")
	}
	return args, end + 1, nil
}

func (p *Parser) checkedInline() int {
	if p.missingArgs == 0 {
		return 0
	}
	return p.checkedBytes
}

// ParseInt reads a decimal integer in its one canonical form: no plus sign,
// spaces or leading zeros.
func ParseInt(b []byte) (int64, bool) {
	digits := b
	if len(b) > 1 && b[0] == '-' {
		digits = b[1:]
	}
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(b) > 1 {
		return 0, false
	}
	var n uint64
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + uint64(c-'0')
	}
	if len(digits) < len(b) {
		return -int64(n), n <= 1<<63
	}
	return int64(n), n < 1<<63
}

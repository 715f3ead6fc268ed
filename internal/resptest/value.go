package resptest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// Kind is a value's type, spelled as it opens the value in the notation.
type Kind string

// The kinds of reply.
const (
	Bulk     Kind = ""
	Status   Kind = "+"
	Error    Kind = "-"
	Int      Kind = ":"
	Double   Kind = ","
	Bool     Kind = "#"
	Verbatim Kind = "="
	BigInt   Kind = "(big)"
	Array    Kind = "["
	Map      Kind = "{"
	Set      Kind = "~["
	Push     Kind = ">["
	Nil      Kind = "(nil)"
	NilArray Kind = "(nil-array)"
	Null     Kind = "(null)"
	Closed   Kind = "(closed)"
)

// The kinds that occur only in patterns.
const (
	Any       Kind = "?"
	AnyInt    Kind = ":?"
	Rest      Kind = "..."
	Regexp    Kind = "/"
	Variable  Kind = "${"
	Unordered Kind = "(unordered)["
	Pairs     Kind = "(pairs)["
)

// closers ends each kind that holds items.
var closers = map[Kind]string{Array: "]", Map: "}", Set: "]", Push: "]", Unordered: "]", Pairs: "]"}

// Value is a reply, or a pattern for one. A map's items alternate keys and values.
type Value struct {
	Kind  Kind
	Text  string
	Items []Value
}

// Field returns what follows name in a map, or in the flat array RESP2 has for one.
func (v Value) Field(name string) Value {
	for i := 0; i+1 < len(v.Items); i += 2 {
		if v.Items[i].Text == name {
			return v.Items[i+1]
		}
	}
	return Value{Kind: Null}
}

// String writes v on one line, in the form that Parse reads.
func (v Value) String() string {
	if v.Kind == Error && strconv.CanBackquote(strings.ReplaceAll(v.Text, "`", "")) &&
		v.Text == strings.TrimSpace(v.Text) && !strings.HasPrefix(v.Text, `"`) {
		return "-" + v.Text
	}
	return v.nested()
}

var (
	bareBulk   = regexp.MustCompile(`^\w[\w.:*@|=/-]*$`)
	bareScalar = regexp.MustCompile(`^[\w.+-]+$`)
)

func (v Value) nested() string {
	if closer, ok := closers[v.Kind]; ok {
		items := make([]string, len(v.Items))
		for i, item := range v.Items {
			items[i] = item.nested()
		}
		return string(v.Kind) + strings.Join(items, " ") + closer
	}
	switch v.Kind {
	case Nil, NilArray, Null, Closed, Any, AnyInt, Rest:
		return string(v.Kind)
	case Regexp:
		return "/" + v.Text + "/"
	case Variable:
		return "${" + v.Text + "}"
	}
	if bareBulk.MatchString(v.Text) || v.Kind != Bulk && bareScalar.MatchString(v.Text) {
		return string(v.Kind) + v.Text
	}
	return string(v.Kind) + strconv.Quote(v.Text)
}

// ErrMalformed reports bytes that are not a RESP value.
var ErrMalformed = errors.New("malformed reply")

var wireKinds = map[byte]Kind{
	'$': Bulk, '+': Status, '-': Error, ':': Int, ',': Double, '#': Bool, '=': Verbatim, '(': BigInt,
	'*': Array, '%': Map, '~': Set, '>': Push, '_': Null,
}

// ReadValue reads one reply from the wire.
func ReadValue(in *bufio.Reader) (Value, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return Value{}, err
	}
	kind, known := wireKinds[line[0]]
	text, ended := strings.CutSuffix(line[1:], "\r\n")
	if !known || !ended {
		return Value{}, fmt.Errorf("%w: %q", ErrMalformed, line)
	}
	if kind != Bulk && kind != Verbatim && closers[kind] == "" {
		return Value{Kind: kind, Text: text}, nil
	}
	n, err := strconv.Atoi(text)
	switch {
	case n == -1 && kind == Bulk:
		return Value{Kind: Nil}, nil
	case n == -1 && kind == Array:
		return Value{Kind: NilArray}, nil
	case err != nil || n < 0:
		return Value{}, fmt.Errorf("%w: %q", ErrMalformed, line)
	case kind == Bulk || kind == Verbatim:
		return readString(in, kind, n)
	case kind == Map:
		n *= 2
	}
	v := Value{Kind: kind}
	for range n {
		item, err := ReadValue(in)
		if err != nil {
			return Value{}, err
		}
		v.Items = append(v.Items, item)
	}
	return v, nil
}

func readString(in io.Reader, kind Kind, size int) (Value, error) {
	data := make([]byte, size+2)
	if _, err := io.ReadFull(in, data); err != nil {
		return Value{}, err
	}
	if string(data[size:]) != "\r\n" {
		return Value{}, fmt.Errorf("%w: no CRLF after a string of %d bytes", ErrMalformed, size)
	}
	return Value{Kind: kind, Text: string(data[:size])}, nil
}

package script

import (
	"math"
	"strings"

	"github.com/weir/weir/internal/script/lua"
)

var structLibrary = lua.Library{"pack": structPack, "unpack": structUnpack, "size": structSize}

type byteOrder bool

const (
	littleEndian byteOrder = false
	bigEndian    byteOrder = true
)

// shift returns how far byte i of an integer of that size is from its low end, in bits.
func (order byteOrder) shift(i, size int) int {
	if order == bigEndian {
		i = size - 1 - i
	}
	return 8 * i
}

func appendInteger(buf []byte, n uint64, size int, order byteOrder) []byte {
	for i := range size {
		buf = append(buf, byte(n>>order.shift(i, size)))
	}
	return buf
}

func readInteger(data string, order byteOrder) (n uint64) {
	for i := range len(data) {
		n |= uint64(data[i]) << order.shift(i, len(data))
	}
	return n
}

func signExtend(n uint64, size int) int64 {
	unused := max(0, 64-8*size)
	return int64(n<<unused) >> unused
}

// layout reads a format string. Sizes are those of a 64-bit, little-endian machine.
type layout struct {
	state     *lua.State
	format    string
	order     byteOrder
	alignment int

	// The current item.
	letter byte
	size   int
}

func newLayout(s *lua.State, args lua.Args) *layout {
	return &layout{state: s, format: s.StringArg(args, 1), alignment: 1}
}

var itemSizes = [256]int8{'x': 1, 'b': 1, 'B': 1, 'h': 2, 'H': 2, 'f': 4, 'l': 8, 'L': 8, 'T': 8, 'd': 8}

// next moves to the next item that takes up bytes.
func (l *layout) next() bool {
	const maxIntegerBytes = 32
	for l.format != "" {
		l.state.Poll()
		l.letter, l.format = l.format[0], l.format[1:]
		switch l.letter {
		case ' ':
		case '<':
			l.order = littleEndian
		case '>':
			l.order = bigEndian
		case '!':
			if l.alignment = l.number(8); l.alignment == 0 || l.alignment&(l.alignment-1) != 0 {
				l.state.Failf("alignment %d is not a power of 2", l.alignment)
			}
		case 'c':
			l.size = l.number(1)
			return true
		case 'i', 'I':
			if l.size = l.number(4); l.size > maxIntegerBytes {
				l.state.Failf("integral size %d is larger than limit of %d", l.size, maxIntegerBytes)
			}
			return true
		default:
			if l.size = int(itemSizes[l.letter]); l.size == 0 && l.letter != 's' {
				l.state.ArgError(1, "invalid format option '"+string(rune(l.letter))+"'")
			}
			return true
		}
	}
	return false
}

func (l *layout) number(absent int) int {
	rest := l.format
	for rest != "" && '0' <= rest[0] && rest[0] <= '9' {
		rest = rest[1:]
	}
	n, ok := lua.ParseNumber(l.format[:len(l.format)-len(rest)])
	if l.format = rest; !ok {
		return absent
	}
	if n > math.MaxInt32 {
		l.state.Fail("integral size overflow")
	}
	return int(n)
}

// padding returns how many bytes come before the item, if it would start at offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.letter == 'c' {
		return 0
	}
	unit := min(l.size, l.alignment)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func structPack(s *lua.State, args lua.Args) lua.Value {
	buf, n := make([]byte, 0, 64), 1
	for l := newLayout(s, args); l.next(); {
		s.Charge(l.padding(len(buf)) + 1)
		for range l.padding(len(buf)) {
			buf = append(buf, 0)
		}
		if l.letter == 'x' {
			buf = append(buf, 0)
			continue
		}
		n++
		buf = l.pack(buf, args, n)
	}
	return s.NewString(buf)
}

func (l *layout) pack(buf []byte, args lua.Args, n int) []byte {
	s := l.state
	switch l.letter {
	case 's':
		return append(s.AppendText(buf, s.StringArg(args, n)), 0)
	case 'c':
		text := s.StringArg(args, n)
		if len(text) < l.size {
			s.ArgError(n+1, "string too short") // Redis numbers it so
		}
		if l.size > 0 {
			text = text[:l.size]
		}
		return s.AppendText(buf, text)
	case 'f':
		return appendInteger(buf, uint64(math.Float32bits(float32(s.NumberArg(args, n)))), l.size, l.order)
	case 'd':
		return appendInteger(buf, math.Float64bits(s.NumberArg(args, n)), l.size, l.order)
	}
	return appendInteger(buf, lua.Unsigned(s.NumberArg(args, n)), l.size, l.order)
}

func structUnpack(s *lua.State, args lua.Args) lua.Value {
	l, data, offset := newLayout(s, args), s.StringArg(args, 2), s.OptionalInt(args, 3, 1)-1
	if offset < 0 {
		s.ArgError(3, "offset must be 1 or greater")
	}
	values := make([]lua.Value, 0, 8)
	for l.next() {
		if offset += l.padding(offset); l.letter == 'c' && l.size == 0 {
			values = l.takeSize(values)
		}
		if l.size < 0 || offset > len(data) || l.size > len(data)-offset {
			s.ArgError(2, "data string too short")
		}
		if len(values) == lua.MaxResults {
			s.Fail("stack overflow (too many results)")
		}
		if l.letter != 'x' {
			values = append(values, l.unpack(data[offset:]))
		}
		offset += l.size
	}
	return s.Results(append(values, lua.Int(offset+1))...)
}

// takeSize gives c0 its size, which is the value before it.
func (l *layout) takeSize(values []lua.Value) []lua.Value {
	var previous lua.Value
	if len(values) > 0 {
		previous = values[len(values)-1]
	}
	size, ok := previous.ToNumber()
	if !ok {
		l.state.Fail("format 'c0' needs a previous size")
	}
	l.size = int(lua.Truncate(size))
	return values[:len(values)-1]
}

func (l *layout) unpack(data string) lua.Value {
	switch l.letter {
	case 'c':
		return lua.String(data[:l.size])
	case 's':
		text, _, found := strings.Cut(data, "\x00")
		if !found {
			l.state.Fail("unfinished string in data")
		}
		l.size = len(text) + 1
		return lua.String(text)
	}
	switch n := readInteger(data[:l.size], l.order); l.letter {
	case 'f':
		return lua.Number(float64(math.Float32frombits(uint32(n))))
	case 'd':
		return lua.Number(math.Float64frombits(n))
	case 'b', 'h', 'i', 'l':
		return lua.Number(float64(signExtend(n, l.size)))
	default:
		return lua.Number(float64(n))
	}
}

func structSize(s *lua.State, args lua.Args) lua.Value {
	size := 0
	for l := newLayout(s, args); l.next(); size += l.padding(size) + l.size {
		if l.letter == 's' {
			s.ArgError(1, "option 's' has no fixed size")
		}
		if l.letter == 'c' && l.size == 0 {
			s.ArgError(1, "option 'c0' has no fixed size")
		}
	}
	return lua.Int(size)
}

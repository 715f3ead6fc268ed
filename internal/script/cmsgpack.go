package script

import (
	"math"
	"math/bits"

	"github.com/weir/weir/internal/script/lua"
)

// MessagePack's type bytes. Each sized type is followed by its wider forms.
const (
	packFixMap   = 0x80
	packFixArray = 0x90
	packFixStr   = 0xa0
	packNil      = 0xc0
	packFalse    = 0xc2
	packTrue     = 0xc3
	packFloat32  = 0xca
	packFloat64  = 0xcb
	packUint8    = 0xcc
	packInt8     = 0xd0
	packInt64    = 0xd3
	packStr8     = 0xd9
	packArray16  = 0xdc
	packMap16    = 0xde
	packNegative = 0xe0

	// Tables nested more deeply are packed as nil, as in Redis.
	maxPackDepth = 16
)

var msgpackLibrary = lua.Library{
	"pack": msgpackPack,
	"unpack": func(s *lua.State, args lua.Args) lua.Value {
		return msgpackUnpack(s, s.StringArg(args, 1), 0, 0)
	},
	"unpack_one": func(s *lua.State, args lua.Args) lua.Value {
		return msgpackUnpack(s, s.StringArg(args, 1), 1, s.OptionalInt(args, 2, 0))
	},
	"unpack_limit": func(s *lua.State, args lua.Args) lua.Value {
		return msgpackUnpack(s, s.StringArg(args, 1), s.IntArg(args, 2), s.OptionalInt(args, 3, 0))
	},
}

func msgpackPack(s *lua.State, args lua.Args) lua.Value {
	if len(args) == 0 {
		s.ArgError(0, "MessagePack pack needs input.")
	}
	buf := make([]byte, 0, 256)
	for _, v := range args {
		buf = packValue(s, buf, v, 0)
	}
	return s.NewString(buf)
}

func packValue(s *lua.State, buf []byte, v lua.Value, depth int) []byte {
	const longestHeader = 9
	s.Charge(longestHeader)
	switch kind := v.Kind(); {
	case kind == lua.KindNumber:
		return packNumber(buf, v.Float())
	case kind == lua.KindString && len(v.Str()) < 32:
		return s.AppendText(append(buf, packFixStr|byte(len(v.Str()))), v.Str())
	case kind == lua.KindString:
		return s.AppendText(packSized(buf, packStr8, 1, uint64(len(v.Str()))), v.Str())
	case kind == lua.KindBool && v.Truthy():
		return append(buf, packTrue)
	case kind == lua.KindBool:
		return append(buf, packFalse)
	case kind == lua.KindTable && depth < maxPackDepth:
		return packTable(s, buf, v.Table(), depth+1)
	}
	return append(buf, packNil)
}

// packSized writes n in the narrowest form of a type that holds it.
func packSized(buf []byte, kind byte, size int, n uint64) []byte {
	for ; bits.Len64(n) > 8*size; size *= 2 {
		kind++
	}
	return appendInteger(append(buf, kind), n, size, bigEndian)
}

func packNumber(buf []byte, f float64) []byte {
	switch n := lua.Truncate(f); {
	case float64(n) != f && float64(float32(f)) == f:
		return appendInteger(append(buf, packFloat32), uint64(math.Float32bits(float32(f))), 4, bigEndian)
	case float64(n) != f:
		return appendInteger(append(buf, packFloat64), math.Float64bits(f), 8, bigEndian)
	case -32 <= n && n < 128:
		return append(buf, byte(n))
	case n > 0:
		return packSized(buf, packUint8, 1, uint64(n))
	default:
		kind, size := byte(packInt8), 1
		for ; signExtend(uint64(n), size) != n; size *= 2 {
			kind++
		}
		return appendInteger(append(buf, kind), uint64(n), size, bigEndian)
	}
}

func packTable(s *lua.State, buf []byte, t *lua.Table, depth int) []byte {
	header := func(fixed, sized byte, count int) []byte {
		if count < 16 {
			return append(buf, fixed|byte(count))
		}
		return packSized(buf, sized, 2, uint64(count))
	}
	if highest, count, isList := listShape(t); isList && highest == count {
		buf = header(packFixArray, packArray16, count)
		for i := range count {
			buf = packValue(s, buf, t.At(i+1), depth)
		}
		return buf
	}
	buf = header(packFixMap, packMap16, countKeys(t))
	for key, value := range t.All() {
		buf = packValue(s, packValue(s, buf, key, depth), value, depth)
	}
	return buf
}

// msgpackUnpack returns every value, or else the next offset and up to limit values.
func msgpackUnpack(s *lua.State, data string, limit, offset int) lua.Value {
	if offset < 0 || limit < 0 {
		s.Failf("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	}
	if offset > len(data) {
		s.Failf("Start offset %d greater than input length %d.", offset, len(data))
	}
	u, all := unpacker{s, data[offset:]}, limit == 0 && offset == 0
	values := make([]lua.Value, 1, 4)
	for u.rest != "" && (all || len(values) <= limit) {
		if len(values) > lua.MaxResults {
			s.Fail("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		values = append(values, u.value(0))
	}
	if all {
		return s.Results(values[1:]...)
	}
	if values[0] = lua.Int(len(data) - len(u.rest)); u.rest == "" {
		values[0] = lua.Int(-1)
	}
	return s.Results(values...)
}

type unpacker struct {
	state *lua.State
	rest  string
}

func (u *unpacker) need(size int) {
	if size > len(u.rest) {
		u.state.Fail("Missing bytes in input.")
	}
}

func (u *unpacker) take(size int) string {
	u.need(size)
	taken := u.rest[:size]
	u.rest = u.rest[size:]
	return taken
}

func (u *unpacker) integer(size int) uint64 { return readInteger(u.take(size), bigEndian) }

func (u *unpacker) value(depth int) lua.Value {
	switch kind := u.take(1)[0]; {
	case kind < packFixMap || kind >= packNegative:
		return lua.Int(int(int8(kind)))
	case kind < packFixArray:
		return u.table(int(kind-packFixMap), true, depth)
	case kind < packFixStr:
		return u.table(int(kind-packFixArray), false, depth)
	case kind < packNil:
		return lua.String(u.take(int(kind - packFixStr)))
	case kind == packNil:
		return lua.Nil
	case kind == packFalse || kind == packTrue:
		return lua.Bool(kind == packTrue)
	case kind == packFloat32:
		return lua.Number(float64(math.Float32frombits(uint32(u.integer(4)))))
	case kind == packFloat64:
		return lua.Number(math.Float64frombits(u.integer(8)))
	case kind >= packMap16:
		return u.table(int(u.integer(2<<(kind-packMap16))), true, depth)
	case kind >= packArray16:
		return u.table(int(u.integer(2<<(kind-packArray16))), false, depth)
	case kind >= packStr8:
		return lua.String(u.take(int(u.integer(1 << (kind - packStr8)))))
	case packInt8 <= kind && kind <= packInt64:
		size := 1 << (kind - packInt8)
		return lua.Number(float64(signExtend(u.integer(size), size)))
	case packUint8 <= kind && kind < packInt8:
		return lua.Number(float64(u.integer(1 << (kind - packUint8))))
	}
	u.state.Fail("Bad data format in input.")
	return lua.Nil
}

func (u *unpacker) table(count int, isMap bool, depth int) lua.Value {
	s := u.state
	if depth == maxDataDepth {
		s.Fail("stack overflow (MessagePack data is nested too deeply)")
	}
	u.need(count) // before making room for that many
	if !isMap {
		t := s.NewTable(count, 0)
		for range count {
			s.Append(t, u.value(depth+1))
		}
		return t.Value()
	}
	t := s.NewTable(0, count)
	for range count {
		s.Poll()
		s.Set(t, u.value(depth+1), u.value(depth+1))
	}
	return t.Value()
}

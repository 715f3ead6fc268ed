package script

import (
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/weir/weir/internal/script/lua"
)

// bitLibrary works on 32 bits and gives signed results.
var bitLibrary = lua.Library{
	"tobit":   unaryBits(func(x uint32) uint32 { return x }),
	"bnot":    unaryBits(func(x uint32) uint32 { return ^x }),
	"bswap":   unaryBits(bits.ReverseBytes32),
	"band":    foldBits(func(x, y uint32) uint32 { return x & y }),
	"bor":     foldBits(func(x, y uint32) uint32 { return x | y }),
	"bxor":    foldBits(func(x, y uint32) uint32 { return x ^ y }),
	"lshift":  shiftBits(func(x uint32, n int) uint32 { return x << n }),
	"rshift":  shiftBits(func(x uint32, n int) uint32 { return x >> n }),
	"arshift": shiftBits(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
	"rol":     shiftBits(bits.RotateLeft32),
	"ror":     shiftBits(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
	"tohex":   bitTohex,
}

// bitsArg rounds to the nearest integer, modulo 2^32. The addition leaves that
// integer in the low bits of the float.
func bitsArg(s *lua.State, args lua.Args, n int) uint32 {
	return uint32(math.Float64bits(s.NumberArg(args, n) + (1<<52 + 1<<51)))
}

func signedBits(x uint32) lua.Value { return lua.Int(int(int32(x))) }

func unaryBits(op func(uint32) uint32) lua.Builtin {
	return func(s *lua.State, args lua.Args) lua.Value { return signedBits(op(bitsArg(s, args, 1))) }
}

func foldBits(op func(x, y uint32) uint32) lua.Builtin {
	return func(s *lua.State, args lua.Args) lua.Value {
		x := bitsArg(s, args, 1)
		for n := 2; n <= len(args); n++ {
			x = op(x, bitsArg(s, args, n))
		}
		return signedBits(x)
	}
}

func shiftBits(op func(x uint32, n int) uint32) lua.Builtin {
	return func(s *lua.State, args lua.Args) lua.Value {
		return signedBits(op(bitsArg(s, args, 1), int(bitsArg(s, args, 2)%32)))
	}
}

// bitTohex takes a negative number of digits to mean upper case.
func bitTohex(s *lua.State, args lua.Args) lua.Value {
	text, digits := fmt.Sprintf("%08x", bitsArg(s, args, 1)), 8
	if len(args) > 1 {
		digits = int(int32(bitsArg(s, args, 2)))
	}
	if digits < 0 {
		text, digits = strings.ToUpper(text), -digits
	}
	return s.NewString([]byte(text[max(0, len(text)-digits):]))
}

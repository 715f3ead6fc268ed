// Package lua runs untrusted Lua 5.1 within limits on time, memory and
// nesting. Source is parsed by gopher-lua. Statements and calls compile to linked
// steps, and other expressions to trees of Go closures. gopher-lua's own machine
// is not used, because it cannot be held to a limit: one of its instructions can
// allocate gigabytes.
//
// Invariants:
//   - The globals are frozen before anything is compiled, so compiled code
//     treats them as constants and a run cannot leave anything in them.
//   - Every value made during State.Run, strings included, dies when it
//     returns: the next run reuses the memory.
//   - Whatever can repeat or take long calls Poll or Charge.
//   - A Lua error is a panic, or a Builtin's return of Throw. State.catch takes both.
//   - Only a call from Go into Lua deepens the Go stack.
//
// One goroutine at a time may use a State and what it compiled.
package lua

import (
	"fmt"
	"math"
	"unsafe"
)

// Kind is a Lua type.
type Kind uint8

// The types a script can see.
const (
	KindNil Kind = iota
	KindBool
	KindNumber
	KindString
	KindTable
	KindFunction
	KindUserdata
	KindThread

	kindCell    // a local variable that closures share
	kindResults // stands for a call's results, which are on top of the stack
)

func (k Kind) String() string {
	return [...]string{"nil", "boolean", "number", "string", "table", "function", "userdata", "thread"}[k]
}

// Value is any Lua value, in two words, so that making a number or a substring
// allocates nothing. The zero Value is nil.
//
//	            ptr           bits
//	nil, false  nil           kind<<56
//	number      &numberMark   the float
//	string      its bytes     kind<<56 | length
//	others      the object    kind<<56
type Value struct {
	ptr  unsafe.Pointer
	bits uint64
}

const (
	kindShift  = 56
	lengthMask = 1<<kindShift - 1
)

var numberMark, presentMark byte

// Values that are the same in every State.
var (
	Nil = Value{}
	// Null is the only userdata: a nil that can be stored in a table.
	Null = object(KindUserdata, &presentMark)
	// None is what a Builtin returns to give no results.
	None = results(0)

	// interrupted is the result of a call that threw an error or yielded.
	interrupted = results(lengthMask)
)

func object[T any](kind Kind, p *T) Value {
	return Value{unsafe.Pointer(p), uint64(kind) << kindShift}
}

func results(count int) Value {
	return Value{bits: uint64(kindResults)<<kindShift | uint64(count)}
}

// Bool returns b as a Value.
func Bool(b bool) Value {
	if b {
		return object(KindBool, &presentMark)
	}
	return object[byte](KindBool, nil)
}

// Number returns f as a Value.
func Number(f float64) Value { return Value{unsafe.Pointer(&numberMark), math.Float64bits(f)} }

// Int returns n as a Value.
func Int(n int) Value { return Number(float64(n)) }

// String returns s as a Value, without copying it.
func String(s string) Value {
	if s == "" {
		return object(KindString, &presentMark)
	}
	return Value{unsafe.Pointer(unsafe.StringData(s)), uint64(KindString)<<kindShift | uint64(len(s))}
}

// ownString turns bytes that will not be written again into a string.
func ownString(b []byte) Value { return String(unsafe.String(unsafe.SliceData(b), len(b))) }

// Kind returns v's type.
func (v Value) Kind() Kind {
	if v.isNumber() {
		return KindNumber
	}
	return Kind(v.bits >> kindShift)
}

func (v Value) isNumber() bool { return v.ptr == unsafe.Pointer(&numberMark) }
func (v Value) is(k Kind) bool { return Kind(v.bits>>kindShift) == k && !v.isNumber() }
func (v Value) length() int    { return int(v.bits & lengthMask) }

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v == Value{} }

// Truthy reports whether v is neither nil nor false.
func (v Value) Truthy() bool { return v.ptr != nil }

// Float returns the number in v, which must be one.
func (v Value) Float() float64 { return math.Float64frombits(v.bits) }

// float lets a number be read and changed in place, without passing through an integer register.
func (v *Value) float() *float64 { return (*float64)(unsafe.Pointer(&v.bits)) }

func (v *Value) floatOrNaN() float64 {
	if v.isNumber() {
		return *v.float()
	}
	return nan
}

var nan = math.NaN()

// Str returns the string in v, or "" if v is not one.
func (v Value) Str() string {
	if !v.is(KindString) {
		return ""
	}
	return v.text()
}

func (v Value) text() string { return unsafe.String((*byte)(v.ptr), v.length()) }

// Table returns the table in v, or nil if v is not one.
func (v Value) Table() *Table {
	if !v.is(KindTable) {
		return nil
	}
	return (*Table)(v.ptr)
}

func (v Value) function() *function {
	if !v.is(KindFunction) {
		return nil
	}
	return (*function)(v.ptr)
}

func (v Value) cell() *Value { return (*Value)(v.ptr) }

// ToNumber returns v as a number, converting a string as Lua does.
func (v Value) ToNumber() (float64, bool) {
	if v.isNumber() {
		return v.Float(), true
	}
	return ParseNumber(v.Str())
}

// ToString returns v as a string, converting a number as Lua does.
func (v Value) ToString() (string, bool) {
	if v.isNumber() {
		var digits [maxNumberBytes]byte
		return string(AppendNumber(digits[:0], v.Float(), Precision)), true
	}
	return v.Str(), v.is(KindString)
}

// String describes v as tostring does, ignoring metatables.
func (v Value) String() string {
	switch kind := v.Kind(); kind {
	case KindNil:
		return "nil"
	case KindBool:
		return fmt.Sprint(v.Truthy())
	case KindUserdata:
		return "userdata: (nil)"
	case KindTable, KindFunction, KindThread:
		return fmt.Sprintf("%v: %p", kind, v.ptr)
	default:
		text, _ := v.ToString()
		return text
	}
}

// sameText reports whether two values that have the same bits, but not the same
// ptr, are equal strings. Most that are not differ in their first byte.
func sameText(a, b Value) bool {
	return a.is(KindString) && !b.isNumber() && *(*byte)(a.ptr) == *(*byte)(b.ptr) && a.text() == b.text()
}

func rawEqual(a, b Value) bool {
	if a.isNumber() && b.isNumber() {
		return a.Float() == b.Float()
	}
	return a.bits == b.bits && (a.ptr == b.ptr || sameText(a, b))
}

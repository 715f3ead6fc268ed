package lua

import (
	"math"
	"slices"
)

// Builtin is a function written in Go. It returns its one result, or None, or
// what State.Results, State.Pushed or State.Throw returned.
type Builtin func(s *State, args Args) Value

// Value returns b as a function that outlives every run.
func (b Builtin) Value() Value { return object(KindFunction, &function{builtin: b}) }

// Args are a Builtin's arguments. They are numbered from 1, as in error messages.
type Args []Value

// At returns argument n, or nil if there are fewer.
func (a Args) At(n int) Value {
	if n > len(a) {
		return Nil
	}
	return a[n-1]
}

// ArgError raises an error about argument n of the running Builtin.
func (s *State) ArgError(n int, problem string) {
	name := "?"
	if at := s.frame.site; at != nil && len(at.operands) > 0 && at.operands[0].role != "" {
		name = at.operands[0].name
		if at.operands[0].role == "method" {
			n--
		}
	}
	s.Failf("bad argument #%d to '%s' (%s)", n, name, problem)
}

func (s *State) argTypeError(args Args, n int, want Kind) {
	got := "no value"
	if n <= len(args) {
		got = args.At(n).Kind().String()
	}
	s.ArgError(n, want.String()+" expected, got "+got)
}

func (s *State) anyArg(args Args, n int) Value {
	if n > len(args) {
		s.ArgError(n, "value expected")
	}
	return args[n-1]
}

func (s *State) tableArg(args Args, n int) *Table { return s.kindArg(args, n, KindTable).Table() }

func (s *State) kindArg(args Args, n int, kind Kind) Value {
	if !args.At(n).is(kind) {
		s.argTypeError(args, n, kind)
	}
	return args[n-1]
}

// StringArg returns argument n, which must be a string or a number.
func (s *State) StringArg(args Args, n int) string {
	if v := args.At(n); v.is(KindString) {
		return v.Str()
	}
	text, ok := args.At(n).ToString()
	if !ok {
		s.argTypeError(args, n, KindString)
	}
	return text
}

// NumberArg returns argument n, which must be a number or spell one.
func (s *State) NumberArg(args Args, n int) float64 {
	if v := args.At(n); v.isNumber() {
		return v.Float()
	}
	s.Poll()
	f, ok := args.At(n).ToNumber()
	if !ok {
		s.argTypeError(args, n, KindNumber)
	}
	return f
}

// IntArg is NumberArg without the fraction, clamped so that sums cannot overflow.
func (s *State) IntArg(args Args, n int) int {
	const bound = 1 << 53
	if v := args.At(n); v.isNumber() && math.Abs(v.Float()) < bound {
		return int(v.Float())
	}
	return int(min(max(Truncate(s.NumberArg(args, n)), -bound), bound))
}

// OptionalInt is IntArg with a value for when the argument is nil or absent.
func (s *State) OptionalInt(args Args, n, absent int) int {
	if args.At(n).IsNil() {
		return absent
	}
	return s.IntArg(args, n)
}

// Library is a set of functions by name.
type Library map[string]Builtin

// Install adds the functions to t, in order of name, and returns t.
func (s *State) Install(t *Table, functions Library) *Table {
	names := make([]string, 0, len(functions))
	for name := range functions {
		names = append(names, name)
	}
	slices.Sort(names)
	for _, name := range names {
		s.SetField(t, name, functions[name].Value())
	}
	return t
}

// NewLibrary returns a new table of functions.
func (s *State) NewLibrary(functions Library) *Table {
	return s.Install(s.NewTable(0, 0), functions)
}

// Publish freezes t and makes it a global.
func (s *State) Publish(name string, t *Table) { s.SetField(s.Globals, name, t.Freeze().Value()) }

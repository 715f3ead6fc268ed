package lua

import (
	"math"
	"slices"
)

const (
	// maxDepth allows about 20,000 calls of a small function, as Lua does.
	maxDepth       = 120_000
	maxNativeDepth = 200
)

// Builtin is a function written in Go. It returns its one result, or None, or
// what State.Results or State.Pushed returned.
type Builtin func(s *State, args Args) Value

// Value returns b as a function that outlives every run.
func (b Builtin) Value() Value { return object(KindFunction, &function{builtin: b}) }

type function struct {
	builtin  Builtin
	proto    *proto
	upvalues []Value // a copy of each captured variable, or its cell if it is ever assigned
}

// proto is a compiled function body.
type proto struct {
	chunk   *chunk
	body    *step
	params  int
	slots   int
	nesting int
	vararg  bool
}

// frame is one running call. Frames form a list that is reused.
type frame struct {
	state          *State
	fn             *function
	locals         []Value
	varargs        []Value
	site           *site // what it is doing; nil for a Go function
	result         Value
	tailBase       int // where the arguments of a tail call start
	caller, callee *frame
}

// site is a place in the source that can raise an error.
type site struct {
	line     int
	operands []operand
}

// operand says how the source names a value, such as field 'x'.
type operand struct{ role, name string }

func (s *State) enter() *frame {
	f := s.frame.callee
	if f == nil {
		f = &frame{caller: s.frame}
		s.frame.callee = f
	}
	f.state, f.site = s, nil
	s.frame = f
	return f
}

// invoke calls callee with the stack from base up as arguments, and returns as
// a Builtin does. The caller must follow it with first or spread.
func (s *State) invoke(callee Value, base int) Value {
	s.Poll()
	fn := callee.function()
	if fn == nil {
		fn = s.callHandler(callee, base)
	}
	if fn.builtin != nil {
		return fn.builtin(s, s.stack[base:s.top:s.top])
	}
	for {
		p := fn.proto
		if s.depth += p.nesting; s.depth > maxDepth {
			s.Fail("stack overflow")
		}
		// The arguments become the first locals where they are, unless some must stay behind as varargs.
		start, given, top := base, min(s.top-base, p.params), s.top
		if p.vararg {
			start = top
		}
		s.top = start
		s.reserve(p.slots)
		s.top += p.slots
		f, locals := s.enter(), s.stack[start:s.top]
		f.fn, f.locals = fn, locals
		if p.vararg {
			f.varargs = s.stack[base+given : top]
			copy(locals, s.stack[base:base+given])
		}
		for i := given; i < p.params; i++ {
			locals[i] = Nil
		}
		flow := p.body.run(f)
		s.frame = f.caller
		s.depth -= p.nesting
		switch flow {
		case flowReturn:
			return f.result
		case flowTailCall:
			fn = f.result.function()
			s.top = base + copy(s.stack[base:], s.stack[f.tailBase:s.top])
		default:
			return None
		}
	}
}

// callHandler returns callee's __call and makes callee its first argument.
func (s *State) callHandler(callee Value, base int) *function {
	fn := s.handler(callee, "__call").function()
	if fn == nil {
		s.typeError("call", callee, 0)
	}
	s.Push(Nil)
	copy(s.stack[base+1:s.top], s.stack[base:])
	s.stack[base] = callee
	return fn
}

// first ends a call and returns its first result.
func (s *State) first(result Value, base int) Value {
	top := s.top
	s.top = base
	switch {
	case !result.is(kindResults):
		return result
	case result == None:
		return Nil
	}
	return s.stack[top-result.length()]
}

// spread ends a call and leaves its results on the stack from base up.
func (s *State) spread(result Value, base int) {
	if result.is(kindResults) {
		values := s.stack[s.top-result.length() : s.top]
		s.top = base
		for _, v := range values { // usually too few for copy to pay
			s.put(v)
		}
		return
	}
	s.top = base
	s.reserve(1)
	s.put(result)
}

// reenter is invoke for Go code that is itself called from Lua.
func (s *State) reenter(callee Value, args []Value) Value {
	if s.nativeDepth++; s.nativeDepth > maxNativeDepth {
		s.Fail("C stack overflow")
	}
	base := s.top
	s.reserve(len(args))
	for _, v := range args {
		s.put(v)
	}
	result := s.invoke(callee, base)
	s.nativeDepth--
	return result
}

func (s *State) callMeta(handler Value, args ...Value) Value {
	base := s.top
	return s.first(s.reenter(handler, args), base)
}

// callAll calls a function for a Builtin and pushes all its results.
func (s *State) callAll(callee Value, args ...Value) {
	base, f := s.top, s.enter()
	s.spread(s.reenter(callee, args), base)
	s.frame = f.caller
}

// Call calls a function and returns its first result.
func (s *State) Call(callee Value, args ...Value) Value {
	base, f := s.top, s.enter()
	result := s.reenter(callee, args)
	s.frame = f.caller
	return s.first(result, base)
}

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

package lua

import "unsafe"

const (
	maxCalls       = 20_000 // in one thread, as in Lua
	maxNativeDepth = 200
)

type function struct {
	builtin  Builtin
	proto    *proto
	upvalues []Value // a copy of each captured variable, or its cell if it is ever assigned
}

// proto is a compiled function body.
type proto struct {
	chunk  *chunk
	body   *step
	params int
	slots  int
	vararg bool
}

// frame is one running call. Frames form a list that is reused.
type frame struct {
	state          *State
	fn             *function
	locals         []Value
	varargs        []Value
	site           *site // what it is doing; nil for a Go function
	step           *step // the call it is waiting for
	base           int   // where its arguments start on the stack
	depth          int
	caller, callee *frame
}

// site is a place in the source that can raise an error.
type site struct {
	line     int
	operands []operand
	prefix   string // of its error messages, once one has been made
}

// operand says how the source names a value, such as field 'x'.
type operand struct{ role, name string }

func (s *State) enter() *frame {
	f := s.frame.callee
	if f == nil {
		f = s.newFrame()
	}
	f.state, f.site, s.frame = s, nil, f
	return f
}

func (s *State) newFrame() *frame {
	if s.frame.depth == maxCalls {
		s.Fail("stack overflow")
	}
	s.Charge(int(unsafe.Sizeof(frame{})))
	s.frame.callee = &frame{caller: s.frame, depth: s.frame.depth + 1}
	return s.frame.callee
}

// begin enters a Lua function, with the stack from base up as arguments, and returns its first step.
func (s *State) begin(fn *function, base int) *step {
	// The arguments become the first locals where they are, unless some must stay behind as varargs.
	p := fn.proto
	start, given := base, min(s.top-base, p.params)
	if p.vararg {
		start = s.top
	}
	s.reserve(start + p.slots - s.top)
	s.top = start + p.slots
	f, locals := s.frame.callee, s.stack[start:s.top]
	if f == nil { // this is enter, which is too large to be inlined
		f = s.newFrame()
	}
	f.state, f.site, f.fn, f.locals, f.base, s.frame = s, nil, fn, locals, base, f
	if p.vararg {
		f.varargs = s.stack[base+given : start]
		fill(locals[:given], s.stack[base:])
	}
	for i := given; i < p.params; i++ {
		locals[i] = Nil
	}
	return p.body
}

// fill copies values, cut or padded to fit. They are usually too few for copy to pay.
func fill(slots, values []Value) {
	for i := range slots {
		if i < len(values) {
			slots[i] = values[i]
		} else {
			slots[i] = Nil
		}
	}
}

// call is what a call step does.
type call struct {
	at     *site
	target expression
	args   list
	// The results go to the slots from slot up.
	slot, wanted int
	tail         bool // a Lua function takes the caller's place
}

// allResults wants one slot. If the results are not just one, it says so, and State.kept holds them.
const allResults = -1

// start makes the call that is f's step st. It returns the next step, which is
// in a new frame if the function is Lua's, or nil if a Builtin interrupts.
func (c *call) start(f *frame, st *step) *step {
	s := f.state
	callee, base := c.target.get(f), s.top
	s.reserve(len(c.args.single))
	for i := range c.args.single {
		s.put(c.args.single[i].get(f))
	}
	if c.args.rest != nil {
		s.Results(c.args.rest(f)...)
	}
	f.site, f.step = c.at, st
	s.Poll()
	fn := callee.function()
	if fn == nil {
		fn = s.callHandler(callee, base)
	}
	if fn.builtin != nil {
		result := fn.builtin(s, s.stack[base:s.top:s.top])
		if result == interrupted {
			return nil
		}
		c.receive(f, result, base)
		return st.next
	}
	if c.tail {
		s.top = f.base + copy(s.stack[f.base:], s.stack[base:s.top])
		s.frame, base = f.caller, f.base
	}
	return s.begin(fn, base)
}

// receive ends the call, whose arguments started at base.
func (c *call) receive(f *frame, result Value, base int) {
	if c.wanted != 0 {
		c.keep(f, result)
	}
	f.state.top = base
}

func (c *call) keep(f *frame, result Value) {
	if !result.is(kindResults) {
		f.locals[c.slot] = result
		for i := 1; i < c.wanted; i++ {
			f.locals[c.slot+i] = Nil
		}
		return
	}
	s := f.state
	if values := s.stack[s.top-result.length() : s.top]; c.wanted == allResults {
		f.locals[c.slot], s.kept = result, append(s.kept[:0], values...)
	} else {
		fill(f.locals[c.slot:][:c.wanted], values)
	}
}

// invoke calls callee from Go, with the stack from base up as arguments, and
// returns as a Builtin does. Unless it was interrupted, first or spread must follow.
func (s *State) invoke(callee Value, base int) Value {
	s.Poll()
	fn := callee.function()
	if fn == nil {
		fn = s.callHandler(callee, base)
	}
	if fn.builtin != nil {
		return fn.builtin(s, s.stack[base:s.top:s.top])
	}
	floor := s.frame
	return s.run(s.begin(fn, base), floor)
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

// first ends a call and returns its first result, or raises what it threw.
func (s *State) first(result Value, base int) Value {
	top := s.top
	s.top = base
	switch {
	case !result.is(kindResults):
		return result
	case result == None:
		return Nil
	case result == interrupted:
		panic(s.thrown)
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
func (s *State) reenter(callee Value, base int) Value {
	if s.nativeDepth++; s.nativeDepth > maxNativeDepth {
		s.Fail("C stack overflow")
	}
	result := s.invoke(callee, base)
	s.nativeDepth--
	return result
}

func (s *State) callMeta(handler Value, args ...Value) Value {
	base := s.top
	s.Results(args...)
	return s.first(s.reenter(handler, base), base)
}

// Call calls a function and returns its first result.
func (s *State) Call(callee Value, args ...Value) Value {
	f := s.enter()
	result := s.callMeta(callee, args...)
	s.frame = f.caller
	return result
}

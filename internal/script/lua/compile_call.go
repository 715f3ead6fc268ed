package lua

import "github.com/yuin/gopher-lua/ast"

func (c *compiler) checkVararg(e *ast.Comma3Expr) {
	if !c.fn.proto.vararg {
		fail(e, "cannot use '...' outside a vararg function near '...'")
	}
}

func hasManyValues(e ast.Expr) bool {
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		return !e.AdjustRet
	case *ast.Comma3Expr:
		return !e.AdjustRet
	}
	return false
}

// pusher compiles an expression that hasManyValues.
func (c *compiler) pusher(e ast.Expr) pusher {
	c.nest(e)
	defer c.unnest()
	if dots, ok := e.(*ast.Comma3Expr); ok {
		c.checkVararg(dots)
		return func(f *frame) { f.state.Results(f.varargs...) }
	}
	return c.call(e.(*ast.FuncCallExpr)).push
}

func (c *compiler) expressions(sources []ast.Expr) []*expression {
	compiled := make([]*expression, len(sources))
	for i, e := range sources {
		compiled[i] = c.expression(e)
	}
	return compiled
}

// list is expressions separated by commas. Only the last can have many values.
type list struct {
	single []*expression
	rest   pusher
}

func (c *compiler) list(sources []ast.Expr) *list {
	if last := len(sources) - 1; last >= 0 && hasManyValues(sources[last]) {
		return &list{c.expressions(sources[:last]), c.pusher(sources[last])}
	}
	return &list{single: c.expressions(sources)}
}

func (l *list) push(f *frame) {
	s := f.state
	s.reserve(len(l.single))
	for _, e := range l.single {
		s.put(e.get(f))
	}
	if l.rest != nil {
		l.rest(f)
	}
}

// pushExactly pushes the values, cut or padded to count, and returns them.
func (l *list) pushExactly(f *frame, count int) []Value {
	s := f.state
	base := s.top
	l.push(f)
	for s.top < base+count {
		s.Push(Nil)
	}
	s.top = base + count
	return s.stack[base:s.top]
}

// call is a compiled function or method call.
type call struct {
	at     *site
	target expression // the function, or the receiver of a method
	args   list

	method       *member // nil for a function
	stringMethod Value   // what a string has by that name
}

func (c *compiler) call(e *ast.FuncCallExpr) *call {
	if e.Func != nil {
		return &call{at: c.site(e, e.Func), target: *c.expression(e.Func), args: *c.list(e.Args)}
	}
	return &call{
		at:     &site{e.Line(), []operand{{"method", e.Method}}},
		target: *c.expression(e.Receiver), args: *c.list(e.Args),
		method: &member{key: c.intern(e.Method), at: c.site(e, e.Receiver)}, stringMethod: c.stringLibrary.Field(e.Method),
	}
}

// prepare pushes the arguments and returns what to invoke.
func (c *call) prepare(f *frame) (callee Value, base int) {
	s := f.state
	callee, base = c.target.get(f), s.top
	s.reserve(1 + len(c.args.single))
	if c.method != nil {
		if s.put(callee); callee.is(KindString) {
			callee = c.stringMethod
		} else {
			callee = c.method.get(f, callee)
		}
	}
	for _, e := range c.args.single {
		s.put(e.get(f))
	}
	if c.args.rest != nil {
		c.args.rest(f)
	}
	f.site = c.at
	return callee, base
}

//go:noinline
func (c *call) first() computation {
	if c.method != nil || c.args.rest != nil {
		return func(f *frame) Value {
			callee, base := c.prepare(f)
			return f.state.first(f.state.invoke(callee, base), base)
		}
	}
	return func(f *frame) Value {
		callee, s := c.target.get(f), f.state
		base := s.top
		s.reserve(len(c.args.single))
		for _, e := range c.args.single {
			s.put(e.get(f))
		}
		f.site = c.at
		return s.first(s.invoke(callee, base), base)
	}
}

func (c *call) push(f *frame) {
	callee, base := c.prepare(f)
	f.state.spread(f.state.invoke(callee, base), base)
}

func (c *call) tail(f *frame) flow {
	callee, base := c.prepare(f)
	if fn := callee.function(); fn != nil && fn.proto != nil {
		f.state.Poll()
		f.result, f.tailBase = callee, base
		return flowTailCall
	}
	f.result = f.state.invoke(callee, base)
	return flowReturn
}

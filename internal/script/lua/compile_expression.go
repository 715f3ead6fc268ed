package lua

import "github.com/yuin/gopher-lua/ast"

// The three forms an expression compiles to.
type (
	expression func(f *frame) Value // gives one value
	condition  func(f *frame) bool  // gives its truth
	pusher     func(f *frame)       // pushes every value it has
)

// constant returns e's value, if that is known before the script runs. A
// frozen table's fields are, which makes redis.call as cheap as a literal.
func (c *compiler) constant(e ast.Expr) (Value, bool) {
	switch e := e.(type) {
	case *ast.NilExpr:
		return Nil, true
	case *ast.TrueExpr:
		return Bool(true), true
	case *ast.FalseExpr:
		return Bool(false), true
	case *ast.StringExpr:
		return String(e.Value), true
	case *ast.NumberExpr:
		f, ok := ParseNumber(e.Value)
		if !ok {
			fail(e, "malformed number near '%.80s'", e.Value)
		}
		return Number(f), true
	case *ast.IdentExpr:
		v := c.globals.Field(e.Value)
		return v, c.variables[e.Value] == nil && !v.IsNil()
	case *ast.AttrGetExpr:
		name, isName := e.Object.(*ast.IdentExpr)
		key, isString := e.Key.(*ast.StringExpr)
		if isName && isString && c.variables[name.Value] == nil {
			if t := c.globals.Field(name.Value).Table(); t != nil && t.frozen {
				v := t.Field(key.Value)
				return v, !v.IsNil()
			}
		}
	}
	return Nil, false
}

func (c *compiler) expression(e ast.Expr) expression {
	c.nest(e)
	defer c.unnest()
	if v, ok := c.constant(e); ok {
		return func(*frame) Value { return v }
	}
	switch e := e.(type) {
	case *ast.IdentExpr:
		return c.name(e)
	case *ast.AttrGetExpr:
		return c.index(e)
	case *ast.FuncCallExpr:
		return c.call(e).first
	case *ast.Comma3Expr:
		c.checkVararg(e)
		return func(f *frame) Value { return Args(f.varargs).At(1) }
	case *ast.FunctionExpr:
		return c.closure(e, false)
	case *ast.TableExpr:
		return c.table(e)
	case *ast.StringConcatOpExpr:
		return c.concat(e)
	case *ast.ArithmeticOpExpr:
		return c.arithmetic(e)
	case *ast.UnaryMinusOpExpr:
		return c.negation(e)
	case *ast.UnaryLenOpExpr:
		return c.length(e)
	case *ast.LogicalOpExpr:
		left, right, stopsOn := c.expression(e.Lhs), c.expression(e.Rhs), e.Operator == "or"
		return func(f *frame) Value {
			if v := left(f); v.Truthy() == stopsOn {
				return v
			}
			return right(f)
		}
	default: // a comparison or a not
		test := c.condition(e)
		return func(f *frame) Value { return Bool(test(f)) }
	}
}

func (c *compiler) name(e *ast.IdentExpr) expression {
	v := c.variables[e.Value]
	if v == nil {
		at, globals, key := c.site(e), c.globals.Value(), String(e.Value)
		return func(f *frame) Value { return f.at(at).index(globals, key) }
	}
	p := c.locate(e, v)
	switch i := p.index; {
	case p.inCell:
		return func(f *frame) Value { return *p.raw(f).cell() }
	case p.upvalue:
		return func(f *frame) Value { return f.fn.upvalues[i] }
	default:
		return func(f *frame) Value { return f.locals[i] }
	}
}

// at records where the frame is, before something that can raise an error.
func (f *frame) at(where *site) *State {
	f.site = where
	return f.state
}

func (c *compiler) index(e *ast.AttrGetExpr) expression {
	at, container := c.site(e, e.Object), c.expression(e.Object)
	if key, ok := c.constant(e.Key); ok {
		return func(f *frame) Value {
			v := container(f)
			if t := v.Table(); t != nil && t.meta == nil {
				return t.Get(key)
			}
			return f.at(at).index(v, key)
		}
	}
	key := c.expression(e.Key)
	return func(f *frame) Value {
		v, k := container(f), key(f)
		if t := v.Table(); t != nil && t.meta == nil && k.isNumber() {
			return t.Get(k)
		}
		return f.at(at).index(v, k)
	}
}

func (c *compiler) closure(e *ast.FunctionExpr, method bool) expression {
	at := c.site(e)
	p, captures := c.function(e, method)
	return func(f *frame) Value {
		fn := f.at(at).newFunction(p)
		fn.capture(f, captures)
		return object(KindFunction, fn)
	}
}

func (c *compiler) concat(e *ast.StringConcatOpExpr) expression {
	var operands []ast.Expr
	var rest ast.Expr = e
	for link, ok := e, true; ok; link, ok = rest.(*ast.StringConcatOpExpr) {
		operands, rest = append(operands, link.Lhs), link.Rhs
	}
	operands = append(operands, rest)
	at, parts := c.site(e, operands...), c.expressions(operands)
	return func(f *frame) Value {
		s := f.state
		base := s.top
		for _, part := range parts {
			s.Push(part(f))
		}
		v := f.at(at).concat(s.stack[base:s.top])
		s.top = base
		return v
	}
}

func (c *compiler) arithmetic(e *ast.ArithmeticOpExpr) expression {
	at, left, right, op := c.site(e, e.Lhs, e.Rhs), c.expression(e.Lhs), c.expression(e.Rhs), operators[e.Operator]
	return func(f *frame) Value {
		a, b := left(f), right(f)
		if a.isNumber() && b.isNumber() {
			return Number(op.apply(a.Float(), b.Float()))
		}
		return f.at(at).arithmetic(op, a, b)
	}
}

func (c *compiler) negation(e *ast.UnaryMinusOpExpr) expression {
	at, value := c.site(e, e.Expr), c.expression(e.Expr)
	return func(f *frame) Value {
		v := value(f)
		if v.isNumber() {
			return Number(-v.Float())
		}
		return f.at(at).arithmetic(negation, v, v)
	}
}

func (c *compiler) length(e *ast.UnaryLenOpExpr) expression {
	at, value := c.site(e, e.Expr), c.expression(e.Expr)
	return func(f *frame) Value {
		v := value(f)
		if t := v.Table(); t != nil {
			return Int(t.border)
		}
		if !v.is(KindString) {
			f.at(at).typeError("get length of", v, 0)
		}
		return Int(v.length())
	}
}

func (c *compiler) condition(e ast.Expr) condition {
	c.nest(e)
	defer c.unnest()
	switch e := e.(type) {
	case *ast.RelationalOpExpr:
		if e.Operator == "==" || e.Operator == "~=" {
			return c.equality(e)
		}
		return c.order(e)
	case *ast.UnaryNotOpExpr:
		test := c.condition(e.Expr)
		return func(f *frame) bool { return !test(f) }
	case *ast.LogicalOpExpr:
		left, right := c.condition(e.Lhs), c.condition(e.Rhs)
		if e.Operator == "or" {
			return func(f *frame) bool { return left(f) || right(f) }
		}
		return func(f *frame) bool { return left(f) && right(f) }
	}
	value := c.expression(e)
	return func(f *frame) bool { return value(f).Truthy() }
}

func (c *compiler) equality(e *ast.RelationalOpExpr) condition {
	left, want := c.expression(e.Lhs), e.Operator == "=="
	if b, ok := c.constant(e.Rhs); ok && !b.is(KindTable) {
		return func(f *frame) bool { return rawEqual(left(f), b) == want }
	}
	at, right := c.site(e), c.expression(e.Rhs)
	return func(f *frame) bool {
		a, b := left(f), right(f)
		return f.at(at).equal(a, b) == want
	}
}

func (c *compiler) order(e *ast.RelationalOpExpr) condition {
	at, left, right := c.site(e), c.expression(e.Lhs), c.expression(e.Rhs)
	swapped, orEqual := e.Operator[0] == '>', len(e.Operator) == 2
	return func(f *frame) bool {
		a, b := left(f), right(f)
		if swapped {
			a, b = b, a
		}
		if a.isNumber() && b.isNumber() {
			return a.Float() < b.Float() || orEqual && a.Float() == b.Float()
		}
		return f.at(at).less(a, b, orEqual)
	}
}

func (c *compiler) table(e *ast.TableExpr) expression {
	type field struct {
		key, value expression // no key for a list item
		position   int
	}
	var (
		fields []field
		rest   pusher
		items  int
	)
	for i, source := range e.Fields {
		switch {
		case source.Key != nil:
			fields = append(fields, field{key: c.expression(source.Key), value: c.expression(source.Value)})
		case i == len(e.Fields)-1 && hasManyValues(source.Value):
			rest = c.pusher(source.Value)
		default:
			items++
			fields = append(fields, field{value: c.expression(source.Value), position: items})
		}
	}
	at := c.site(e)
	return func(f *frame) Value {
		s := f.at(at)
		t := s.NewTable(items, len(fields)-items)
		for _, field := range fields {
			if field.key == nil {
				s.setListItem(t, field.position, field.value(f))
				continue
			}
			key, value := field.key(f), field.value(f)
			f.at(at).setIndex(t.Value(), key, value)
		}
		if rest != nil {
			base := s.top
			rest(f)
			for i, v := range s.stack[base:s.top] {
				s.setListItem(t, items+i+1, v)
			}
			s.top = base
		}
		return t.Value()
	}
}

// setListItem keeps a place for a nil, so that #{1, nil, 3} is 3 as in Lua.
func (s *State) setListItem(t *Table, position int, v Value) {
	if position == len(t.items)+1 {
		s.Append(t, v)
	} else {
		s.Set(t, Int(position), v)
	}
}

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

func (c *compiler) expressions(sources []ast.Expr) []expression {
	compiled := make([]expression, len(sources))
	for i, e := range sources {
		compiled[i] = c.expression(e)
	}
	return compiled
}

// list is expressions separated by commas. Only the last can have many values.
type list struct {
	single []expression
	rest   pusher
}

func (c *compiler) list(sources []ast.Expr) list {
	if last := len(sources) - 1; last >= 0 && hasManyValues(sources[last]) {
		return list{c.expressions(sources[:last]), c.pusher(sources[last])}
	}
	return list{single: c.expressions(sources)}
}

func (l *list) push(f *frame) {
	s := f.state
	for _, e := range l.single {
		s.Push(e(f))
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
	lookup *site      // set for a method
	method Value
	args   list
}

func (c *compiler) call(e *ast.FuncCallExpr) *call {
	if e.Func != nil {
		return &call{at: c.site(e, e.Func), target: c.expression(e.Func), args: c.list(e.Args)}
	}
	return &call{
		at:     &site{e.Line(), []operand{{"method", e.Method}}},
		target: c.expression(e.Receiver), lookup: c.site(e, e.Receiver), method: String(e.Method),
		args: c.list(e.Args),
	}
}

// prepare pushes the arguments and returns what to invoke.
func (c *call) prepare(f *frame) (callee Value, base int) {
	callee, base = c.target(f), f.state.top
	if c.lookup != nil {
		f.state.Push(callee)
		callee = f.at(c.lookup).index(callee, c.method)
	}
	c.args.push(f)
	f.site = c.at
	return callee, base
}

func (c *call) first(f *frame) Value {
	callee, base := c.prepare(f)
	return f.state.first(f.state.invoke(callee, base), base)
}

func (c *call) push(f *frame) {
	callee, base := c.prepare(f)
	f.state.spread(f.state.invoke(callee, base), base)
}

package lua

import "github.com/yuin/gopher-lua/ast"

// The forms an expression compiles to. A small function that returns one of
// these, or a statement, is marked noinline: once it has been inlined, Go no
// longer inlines the calls within its closure.
type (
	computation func(f *frame) Value   // gives one value
	condition   func(f *frame) bool    // gives its truth
	many        func(f *frame) []Value // gives every value it has
)

// expression gives one value. Half of all expressions are a local variable or a
// constant, and those need no call.
type expression struct {
	slot     int // of the local variable, or negative
	compute  computation
	constant Value
}

func local(slot int) *expression               { return &expression{slot: slot} }
func constant(v Value) *expression             { return &expression{slot: -1, constant: v} }
func computed(compute computation) *expression { return &expression{slot: -1, compute: compute} }

func (e *expression) get(f *frame) Value {
	if e.slot >= 0 {
		return f.locals[e.slot]
	}
	if e.compute == nil {
		return e.constant
	}
	return e.compute.run(f)
}

// run keeps get small enough to inline: the compiler counts the call of a
// parameter as much cheaper than that of a field.
func (compute computation) run(f *frame) Value { return compute(f) }

func (c *compiler) intern(text string) Value {
	if _, seen := c.strings[text]; !seen {
		c.strings[text] = String(text)
	}
	return c.strings[text]
}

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
		return c.intern(e.Value), true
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

// expression compiles e, whose calls must have been hoisted.
func (c *compiler) expression(e ast.Expr) *expression {
	if slot, ok := c.hoisted[e]; ok {
		return local(slot)
	}
	c.nest(e)
	defer c.unnest()
	if v, ok := c.constant(e); ok {
		return constant(v)
	}
	if name, ok := e.(*ast.IdentExpr); ok {
		return c.name(name)
	}
	return computed(c.computation(e))
}

func (c *compiler) computation(e ast.Expr) computation {
	switch e := e.(type) {
	case *ast.AttrGetExpr:
		return c.index(e)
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
			if v := left.get(f); v.Truthy() == stopsOn {
				return v
			}
			return right.get(f)
		}
	default: // a comparison or a not
		test := c.condition(e)
		return func(f *frame) Value { return Bool(test(f)) }
	}
}

func (c *compiler) name(e *ast.IdentExpr) *expression {
	v := c.variables[e.Value]
	if v == nil {
		at, globals, key := c.site(e), c.globals.Value(), String(e.Value)
		return computed(func(f *frame) Value { return f.at(at).index(globals, key) })
	}
	p := c.locate(e, v)
	switch i := p.index; {
	case p.inCell:
		return computed(func(f *frame) Value { return *p.raw(f).cell() })
	case p.upvalue:
		return computed(func(f *frame) Value { return f.fn.upvalues[i] })
	default:
		return local(i)
	}
}

// at records where the frame is, before something that can raise an error.
func (f *frame) at(where *site) *State {
	f.site = where
	return f.state
}

func (c *compiler) index(e *ast.AttrGetExpr) computation {
	at, container, key := c.site(e, e.Object), c.expression(e.Object), c.expression(e.Key)
	if key.constant.is(KindString) {
		return (&member{key: key.constant, at: at}).of(container)
	}
	return (&element{*container, *key, at}).load()
}

// pair is two operands. A closure that captures just this starts faster than
// one that captures each part.
type pair struct {
	left, right expression
	at          *site
}

func (c *compiler) pair(at *site, left, right ast.Expr) *pair {
	return &pair{*c.expression(left), *c.expression(right), at}
}

func (c *compiler) closure(e *ast.FunctionExpr, method bool) computation {
	at := c.site(e)
	p, captures := c.function(e, method)
	return func(f *frame) Value {
		fn := f.at(at).newFunction(p, len(captures))
		fn.capture(f, captures)
		return object(KindFunction, fn)
	}
}

func (c *compiler) concat(e *ast.StringConcatOpExpr) computation {
	operands, _ := operandsOf(e)
	at, parts := c.site(e, operands...), &list{single: c.expressions(operands)}
	return func(f *frame) Value {
		s := f.state
		base := s.top
		parts.push(f)
		v := f.at(at).concat(s.stack[base:s.top])
		s.top = base
		return v
	}
}

func (c *compiler) arithmetic(e *ast.ArithmeticOpExpr) computation {
	b, op := c.pair(c.site(e, e.Lhs, e.Rhs), e.Lhs, e.Rhs), arithmetic(e.Operator[0])
	switch op {
	case '+':
		return func(f *frame) Value {
			x, y := b.left.get(f), b.right.get(f)
			if x.isNumber() && y.isNumber() {
				return Number(x.Float() + y.Float())
			}
			return f.at(b.at).arithmetic('+', x, y)
		}
	case '-':
		return func(f *frame) Value {
			x, y := b.left.get(f), b.right.get(f)
			if x.isNumber() && y.isNumber() {
				return Number(x.Float() - y.Float())
			}
			return f.at(b.at).arithmetic('-', x, y)
		}
	}
	return func(f *frame) Value {
		x, y := b.left.get(f), b.right.get(f)
		if x.isNumber() && y.isNumber() && op != '^' {
			return Number(op.basic(x.Float(), y.Float()))
		}
		return f.at(b.at).arithmetic(op, x, y)
	}
}

func (c *compiler) negation(e *ast.UnaryMinusOpExpr) computation {
	at, value := c.site(e, e.Expr), c.expression(e.Expr)
	return func(f *frame) Value {
		v := value.get(f)
		if v.isNumber() {
			return Number(-v.Float())
		}
		return f.at(at).arithmetic(negation, v, v)
	}
}

func (c *compiler) length(e *ast.UnaryLenOpExpr) computation {
	at, value := c.site(e, e.Expr), c.expression(e.Expr)
	return func(f *frame) Value {
		v := value.get(f)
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
	if _, ok := c.hoisted[e]; ok {
		return c.truth(e)
	}
	c.nest(e)
	defer c.unnest()
	switch e := e.(type) {
	case *ast.RelationalOpExpr:
		return c.comparison(e)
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
	return c.truth(e)
}

//go:noinline
func (c *compiler) truth(e ast.Expr) condition {
	value := c.expression(e)
	return func(f *frame) bool { return value.get(f).Truthy() }
}

func (c *compiler) comparison(e *ast.RelationalOpExpr) condition {
	if isEquality(e) {
		return c.equality(e)
	}
	return c.order(e)
}

func (c *compiler) equality(e *ast.RelationalOpExpr) condition {
	b, want := c.pair(c.site(e), e.Lhs, e.Rhs), e.Operator == "=="
	return func(f *frame) bool {
		x, y := b.left.get(f), b.right.get(f)
		switch {
		case x.isNumber():
			return (y.isNumber() && x.Float() == y.Float()) == want
		case x.bits != y.bits || x.ptr == y.ptr: // their kinds or lengths differ, or they are one
			return (x == y) == want
		}
		return f.at(b.at).equal(x, y) == want
	}
}

func (c *compiler) order(e *ast.RelationalOpExpr) condition {
	b, swapped, orEqual := c.pair(c.site(e), e.Lhs, e.Rhs), e.Operator[0] == '>', len(e.Operator) == 2
	return func(f *frame) bool {
		x, y := b.left.get(f), b.right.get(f)
		if swapped {
			x, y = y, x
		}
		if x.isNumber() && y.isNumber() {
			return x.Float() < y.Float() || orEqual && x.Float() == y.Float()
		}
		return f.at(b.at).less(x, y, orEqual)
	}
}

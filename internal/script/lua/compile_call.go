package lua

import (
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

// Every call is a step of its own, so that no expression is half done while a
// function runs. That is what lets a coroutine stop and go on without a Go
// stack. Before an expression is compiled, its calls are hoisted out of it,
// with whatever must be evaluated before them:
//
//	return t.x + f(y)    becomes    s1 = t.x; s2 = f(y); return s1 + s2

// operandsOf returns the expressions directly inside e, in the order they are
// evaluated, and whether the last may give many values.
func operandsOf(e ast.Expr) (operands []ast.Expr, open bool) {
	switch e := e.(type) {
	case *ast.AttrGetExpr:
		return []ast.Expr{e.Object, e.Key}, false
	case *ast.ArithmeticOpExpr:
		return []ast.Expr{e.Lhs, e.Rhs}, false
	case *ast.RelationalOpExpr:
		return []ast.Expr{e.Lhs, e.Rhs}, false
	case *ast.LogicalOpExpr:
		return []ast.Expr{e.Lhs, e.Rhs}, false
	case *ast.UnaryMinusOpExpr:
		return []ast.Expr{e.Expr}, false
	case *ast.UnaryNotOpExpr:
		return []ast.Expr{e.Expr}, false
	case *ast.UnaryLenOpExpr:
		return []ast.Expr{e.Expr}, false
	case *ast.StringConcatOpExpr:
		var rest ast.Expr = e
		for link, ok := e, true; ok; link, ok = rest.(*ast.StringConcatOpExpr) {
			operands, rest = append(operands, link.Lhs), link.Rhs
		}
		return append(operands, rest), false
	case *ast.TableExpr:
		for _, field := range e.Fields {
			if open = field.Key == nil; !open {
				operands = append(operands, field.Key)
			}
			operands = append(operands, field.Value)
		}
	}
	return operands, open
}

// hasCall reports whether evaluating e can call a function other than a metamethod.
func (c *compiler) hasCall(e ast.Expr) bool {
	switch e.(type) {
	case *ast.FuncCallExpr:
		return true
	case *ast.IdentExpr, ast.ConstExpr:
		return false
	}
	found, known := c.withCalls[e]
	if !known {
		c.nest(e)
		defer c.unnest()
		operands, _ := operandsOf(e)
		found = c.lastWithCall(operands) >= 0
		c.withCalls[e] = found
	}
	return found
}

func (c *compiler) lastWithCall(operands []ast.Expr) int {
	last := len(operands) - 1
	for last >= 0 && !c.hasCall(operands[last]) {
		last--
	}
	return last
}

// hoist emits the calls in e. The slots it takes last until the scope is closed.
func (c *compiler) hoist(e ast.Expr) {
	if !c.hasCall(e) {
		return
	}
	c.nest(e)
	defer c.unnest()
	switch e := e.(type) {
	case *ast.FuncCallExpr:
		c.call(e, 1)
	case *ast.LogicalOpExpr:
		if c.hasCall(e.Rhs) {
			c.hoistChoice(e)
		} else {
			c.hoist(e.Lhs)
		}
	case *ast.TableExpr, *ast.StringConcatOpExpr:
		c.hoistAll(operandsOf(e))
	default:
		operands, _ := operandsOf(e)
		c.hoistAll(slices.DeleteFunc(operands, c.readLate), false)
	}
}

// readLate reports whether e is a local of this function. As an operand of
// arithmetic, a comparison or an index, Lua reads one after the calls beside it.
func (c *compiler) readLate(e ast.Expr) bool {
	name, ok := e.(*ast.IdentExpr)
	return ok && c.variables[name.Value] != nil && c.variables[name.Value].owner == c.fn
}

func (c *compiler) hoistAll(operands []ast.Expr, open bool) {
	last := c.lastWithCall(operands)
	if last < 0 {
		return
	}
	for _, e := range operands[:last] {
		c.settle(e)
	}
	if e := operands[last]; open && last == len(operands)-1 && hasManyValues(e) {
		c.nest(e)
		defer c.unnest()
		c.call(e.(*ast.FuncCallExpr), allResults)
	} else {
		c.hoist(e)
	}
}

// hoistChoice emits an "and" or an "or" whose right side must not run unless it is needed.
func (c *compiler) hoistChoice(e *ast.LogicalOpExpr) {
	slot := c.evaluate(e.Lhs)
	decided := c.emit(step{kind: stepJumpIf, when: e.Operator == "or", test: c.truth(e.Lhs)})
	c.closeScope(slot)
	c.evaluate(e.Rhs)
	c.land(decided)
	c.hoisted[e] = slot
}

// settle evaluates e now, unless it would give the same value after any call.
func (c *compiler) settle(e ast.Expr) {
	if name, ok := e.(*ast.IdentExpr); ok {
		if v := c.variables[name.Value]; v != nil && !v.inCell {
			return
		}
	}
	if _, known := c.constant(e); !known {
		c.evaluate(e)
	}
}

// evaluate puts e's value in the next free slot, which it takes and returns.
func (c *compiler) evaluate(e ast.Expr) int {
	slot := len(c.fn.active)
	c.hoist(e)
	value, shortcut := c.expression(e), c.formula(e)
	c.closeScope(slot)
	c.hoisted[e] = c.hold(value, shortcut)
	return slot
}

// hold is evaluate for what has been compiled.
func (c *compiler) hold(value *expression, shortcut formula) int {
	slot := c.takeSlots(1)
	if value.slot != slot {
		c.emit(step{kind: stepSetLocal, slot: slot, value: value, formula: shortcut})
	}
	return slot
}

// evaluateList puts a list's values, cut or padded to count, in the next free slots.
func (c *compiler) evaluateList(sources []ast.Expr, count int) {
	end := len(c.fn.active) + count
	for i, e := range sources {
		missing := end - len(c.fn.active)
		if source, ok := e.(*ast.FuncCallExpr); ok && i == len(sources)-1 && missing > 1 && hasManyValues(e) {
			c.call(source, missing)
		} else if i == len(sources)-1 && missing > 1 && hasManyValues(e) {
			values, slot := c.many(e), c.takeSlots(missing)
			c.emitStatement(func(f *frame) { fill(f.locals[slot:end], values(f)) })
		} else {
			c.evaluate(e)
		}
	}
	for len(c.fn.active) < end {
		c.hold(constant(Nil), nil)
	}
	c.closeScope(end)
}

// call emits a call, and takes the next free slots for the results it wants.
func (c *compiler) call(e *ast.FuncCallExpr, wanted int) {
	k := &call{slot: len(c.fn.active), wanted: wanted}
	callsInArgs := c.lastWithCall(e.Args) >= 0
	var self []expression
	switch {
	case e.Func == nil:
		c.settle(e.Receiver)
		self = []expression{*c.expression(e.Receiver)}
		k.at = &site{line: e.Line(), operands: []operand{{"method", e.Method}}}
		method := &member{key: c.intern(e.Method), at: c.site(e, e.Receiver)}
		if k.target = *computed(method.method(self[0], c.stringLibrary.Field(e.Method))); callsInArgs {
			k.target = *local(c.hold(new(k.target), nil))
		}
	case callsInArgs:
		c.settle(e.Func)
	default:
		c.hoist(e.Func)
	}
	if e.Func != nil {
		k.at, k.target = c.site(e, e.Func), *c.expression(e.Func)
	}
	k.args = c.list(e.Args)
	k.args.single = append(self, k.args.single...)
	c.closeScope(k.slot)
	c.hoisted[e] = c.takeSlots(max(wanted, 1))
	c.emit(step{kind: stepCall, call: k})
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

// many compiles an expression that hasManyValues.
func (c *compiler) many(e ast.Expr) many {
	if dots, ok := e.(*ast.Comma3Expr); ok {
		c.checkVararg(dots)
		return func(f *frame) []Value { return f.varargs }
	}
	slot := c.hoisted[e]
	return func(f *frame) []Value {
		if f.locals[slot].is(kindResults) {
			return f.state.kept
		}
		return f.locals[slot : slot+1]
	}
}

func (c *compiler) expressions(sources []ast.Expr) []expression {
	compiled := make([]expression, len(sources))
	for i, e := range sources {
		compiled[i] = *c.expression(e)
	}
	return compiled
}

// list is expressions separated by commas. Only the last can have many values.
type list struct {
	single []expression
	rest   many
}

// list hoists the calls in a list, and compiles what is left.
func (c *compiler) list(sources []ast.Expr) list {
	c.hoistAll(sources, true)
	if last := len(sources) - 1; last >= 0 && hasManyValues(sources[last]) {
		return list{c.expressions(sources[:last]), c.many(sources[last])}
	}
	return list{single: c.expressions(sources)}
}

func (l *list) push(f *frame) {
	s := f.state
	s.reserve(len(l.single))
	for i := range l.single {
		s.put(l.single[i].get(f))
	}
	if l.rest != nil {
		s.Results(l.rest(f)...)
	}
}

package lua

import (
	"math"
	"slices"

	"github.com/yuin/gopher-lua/ast"
)

func (c *compiler) scope(sources []ast.Stmt) {
	defer c.closeScope(len(c.fn.active))
	c.statements(sources)
}

func (c *compiler) statements(sources []ast.Stmt) {
	for _, source := range sources {
		c.statement(source)
	}
}

func (c *compiler) statement(source ast.Stmt) {
	c.nest(source)
	defer c.unnest()
	if st, ok := source.(*ast.LocalAssignStmt); ok {
		c.local(st)
		return
	}
	defer c.closeScope(len(c.fn.active))
	switch st := source.(type) {
	case *ast.AssignStmt:
		c.assignment(st)
	case *ast.FuncDefStmt:
		c.definition(st)
	case *ast.FuncCallStmt:
		c.call(st.Expr.(*ast.FuncCallExpr), 0)
	case *ast.DoBlockStmt:
		c.statements(st.Stmts)
	case *ast.IfStmt:
		c.branch(st)
	case *ast.WhileStmt:
		c.while(st)
	case *ast.RepeatStmt:
		c.repeat(st)
	case *ast.NumberForStmt:
		c.numericFor(st)
	case *ast.GenericForStmt:
		c.genericFor(st)
	case *ast.ReturnStmt:
		c.returning(st)
	case *ast.BreakStmt:
		if c.fn.breaks == nil {
			fail(st, "no loop to break")
		}
		*c.fn.breaks = append(*c.fn.breaks, c.emit(step{kind: stepJump}))
	default:
		fail(source, "goto and labels are not part of Lua 5.1")
	}
}

func (c *compiler) local(st *ast.LocalAssignStmt) {
	// The parser gives "local function f" the shape of "local f = function",
	// and tells them apart only by recording where the former ends.
	if st.LastLine() != 0 {
		c.emitStatement(c.localFunction(st))
		return
	}
	slot := len(c.fn.active)
	c.evaluateList(st.Exprs, len(st.Names))
	c.closeScope(slot)
	c.bind(st, st.Names...)
}

// localFunction stores the function before it captures, so it can capture itself.
func (c *compiler) localFunction(st *ast.LocalAssignStmt) statement {
	at, self := c.site(st), c.locate(st, c.declare(st, st.Names...)[0])
	p, captures := c.function(st.Exprs[0].(*ast.FunctionExpr), false)
	return func(f *frame) {
		fn := f.at(at).newFunction(p, len(captures))
		if f.locals[self.index] = object(KindFunction, fn); self.inCell {
			f.locals[self.index] = f.state.newCell(f.locals[self.index])
		}
		fn.capture(f, captures)
	}
}

// target is the left side of an assignment: a variable, or container[key].
type target struct {
	variable       place
	container, key *expression
	at             *site
}

func (c *compiler) target(e ast.Expr) target {
	if field, ok := e.(*ast.AttrGetExpr); ok {
		return target{container: c.expression(field.Object), key: c.expression(field.Key), at: c.site(e, field.Object)}
	}
	name := e.(*ast.IdentExpr).Value
	if v := c.variables[name]; v != nil {
		v.assigned = true
		return target{variable: c.locate(e, v)}
	}
	return target{container: constant(c.globals.Value()), key: constant(String(name)), at: c.site(e)}
}

func (c *compiler) assign(to target, value *expression, shortcut formula) {
	switch p := to.variable; {
	case to.container != nil && to.key.constant.is(KindString):
		c.emitStatement((&member{key: to.key.constant, at: to.at}).store(to.container, value))
	case to.container != nil:
		c.emitStatement((&element{*to.container, *to.key, to.at}).store(value))
	case p.inCell:
		c.emitStatement(p.store(value, shortcut))
	default:
		c.emit(step{kind: stepSetLocal, slot: p.index, value: value, formula: shortcut})
	}
}

//go:noinline
func (p place) store(value *expression, shortcut formula) statement {
	return func(f *frame) {
		if shortcut != nil {
			if n := shortcut(f); !math.IsNaN(n) {
				p.assign(f, Number(n))
				return
			}
		}
		p.assign(f, value.get(f))
	}
}

func (c *compiler) assignment(st *ast.AssignStmt) {
	if len(st.Lhs) == 1 && len(st.Rhs) == 1 {
		operands, _ := operandsOf(st.Lhs[0])
		c.hoistAll(append(slices.DeleteFunc(operands, c.readLate), st.Rhs[0]), false)
		c.assign(c.target(st.Lhs[0]), c.expression(st.Rhs[0]), c.formula(st.Rhs[0]))
		return
	}
	// Everything waits in a slot until the last value is known.
	targets := make([]target, len(st.Lhs))
	for i, e := range st.Lhs {
		operands, _ := operandsOf(e)
		for _, operand := range operands {
			if _, known := c.constant(operand); !known && (!c.readLate(operand) || assigns(st.Lhs[i+1:], operand.(*ast.IdentExpr))) {
				c.evaluate(operand)
			}
		}
		targets[i] = c.target(e)
	}
	waiting := len(c.fn.active)
	if last := len(targets) - 1; last == len(st.Rhs)-1 {
		for _, e := range st.Rhs[:last] {
			c.evaluate(e)
		}
		c.hoist(st.Rhs[last])
		c.assign(targets[last], c.expression(st.Rhs[last]), c.formula(st.Rhs[last]))
		targets = targets[:last]
	} else {
		c.evaluateList(st.Rhs, len(targets))
	}
	for i, to := range slices.Backward(targets) {
		c.assign(to, local(waiting+i), nil)
	}
}

func assigns(targets []ast.Expr, variable *ast.IdentExpr) bool {
	return slices.ContainsFunc(targets, func(e ast.Expr) bool {
		name, ok := e.(*ast.IdentExpr)
		return ok && name.Value == variable.Value
	})
}

func (c *compiler) definition(st *ast.FuncDefStmt) {
	name, method := st.Name.Func, st.Name.Func == nil
	if method {
		name = &ast.AttrGetExpr{Object: st.Name.Receiver, Key: &ast.StringExpr{Value: st.Name.Method}}
		name.SetLine(st.Line())
	}
	c.assign(c.target(name), computed(c.closure(st.Func, method)), nil)
}

func (c *compiler) branch(st *ast.IfStmt) {
	toElse := c.jumpIf(st.Condition, false)
	c.scope(st.Then)
	if len(st.Else) == 0 {
		c.land(toElse...)
		return
	}
	toEnd := c.emit(step{kind: stepJump})
	c.land(toElse...)
	c.scope(st.Else)
	c.land(toEnd)
}

// jumpIf emits jumps that are taken if e's truth is when. They have yet to land.
func (c *compiler) jumpIf(e ast.Expr, when bool) []int {
	c.nest(e)
	defer c.unnest()
	switch e := e.(type) {
	case *ast.UnaryNotOpExpr:
		return c.jumpIf(e.Expr, !when)
	case *ast.LogicalOpExpr:
		decidesOn := e.Operator == "or"
		decided, jumps := c.jumpIf(e.Lhs, decidesOn), c.jumpIf(e.Rhs, when)
		if decidesOn == when {
			return append(decided, jumps...)
		}
		c.land(decided...)
		return jumps
	}
	defer c.closeScope(len(c.fn.active))
	c.hoist(e)
	if e, ok := e.(*ast.RelationalOpExpr); ok {
		st := step{kind: stepJumpIf, when: when, signs: trueSigns[e.Operator], test: c.comparison(e), formula: c.difference(e)}
		if !when {
			st.signs = ^st.signs
		}
		return []int{c.emit(st)}
	}
	return []int{c.emit(step{kind: stepJumpIf, when: when, test: c.truth(e)})}
}

func (c *compiler) returning(st *ast.ReturnStmt) {
	if len(st.Exprs) == 1 && !hasManyValues(st.Exprs[0]) {
		c.hoist(st.Exprs[0])
		c.emit(step{kind: stepReturn, value: c.expression(st.Exprs[0])})
		return
	}
	values := c.list(st.Exprs)
	if len(st.Exprs) == 1 && c.hasCall(st.Exprs[0]) {
		c.steps[len(c.steps)-1].call.tail = true
	}
	c.emit(step{kind: stepReturn, value: computed(func(f *frame) Value {
		base := f.state.top
		values.push(f)
		return results(f.state.top - base)
	})})
}

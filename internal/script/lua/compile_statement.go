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
	switch st := source.(type) {
	case *ast.LocalAssignStmt:
		c.local(st)
	case *ast.AssignStmt:
		c.assignment(st)
	case *ast.FuncDefStmt:
		c.definition(st)
	case *ast.FuncCallStmt:
		c.emit(step{kind: stepEvaluate, value: computed(c.call(st.Expr.(*ast.FuncCallExpr)).first())})
	case *ast.DoBlockStmt:
		c.scope(st.Stmts)
	case *ast.IfStmt:
		c.branch(st)
	case *ast.WhileStmt:
		c.while(st)
	case *ast.RepeatStmt:
		c.repeat(st)
	case *ast.NumberForStmt:
		c.numericFor(st)
	case *ast.GenericForStmt:
		c.emitStatement(c.genericFor(st))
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
	if len(st.Names) == 1 && len(st.Exprs) == 1 {
		value, shortcut := c.expression(st.Exprs[0]), c.formula(st.Exprs[0])
		c.initialize(c.declarePlaces(st, st.Names...)[0], value, shortcut)
		return
	}
	values := c.list(st.Exprs)
	places := c.declarePlaces(st, st.Names...)
	c.emitStatement(func(f *frame) flow {
		for i, v := range values.pushExactly(f, len(places)) {
			places[i].initialize(f, v)
		}
		f.state.top -= len(places)
		return flowNext
	})
}

func (c *compiler) initialize(p place, value *expression, shortcut formula) {
	st := step{kind: stepSetLocal, slot: p.index, value: value, formula: shortcut}
	if p.inCell {
		st.value, st.formula = computed(func(f *frame) Value { return f.state.newCell(value.get(f)) }), nil
	}
	c.emit(st)
}

// localFunction stores the function before it captures, so it can capture itself.
func (c *compiler) localFunction(st *ast.LocalAssignStmt) statement {
	at, self := c.site(st), c.declarePlaces(st, st.Names...)[0]
	p, captures := c.function(st.Exprs[0].(*ast.FunctionExpr), false)
	return func(f *frame) flow {
		fn := f.at(at).newFunction(p, len(captures))
		self.initialize(f, object(KindFunction, fn))
		fn.capture(f, captures)
		return flowNext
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
		c.emitStatement(to.store(value))
	case p.inCell:
		c.emitStatement(p.store(value, shortcut))
	default:
		c.emit(step{kind: stepSetLocal, slot: p.index, value: value, formula: shortcut})
	}
}

//go:noinline
func (p place) store(value *expression, shortcut formula) statement {
	return func(f *frame) flow {
		if shortcut != nil {
			if n := shortcut(f); !math.IsNaN(n) {
				p.assign(f, Number(n))
				return flowNext
			}
		}
		p.assign(f, value.get(f))
		return flowNext
	}
}

// store handles a value that replaces another, or that a list has room for. It leaves the rest to setIndex.
//
//go:noinline
func (to *target) store(value *expression) statement {
	return func(f *frame) flow {
		container, key, v := to.container.get(f), to.key.get(f), value.get(f)
		if t := container.Table(); t != nil && t.meta == nil && !t.frozen && v != Nil {
			switch i, whole := item(key); {
			case whole && i < uint(t.border):
				t.items[i] = v
				return flowNext
			case whole && i <= uint(len(t.items)):
				if i == uint(len(t.items)) && i < uint(cap(t.items)) && len(t.entries) == 0 {
					t.items, t.border = append(t.items, v), int(i)+1
					return flowNext
				}
			default:
				if at := t.find(key); at >= 0 {
					t.entries[at].value = v
					return flowNext
				}
			}
		}
		f.at(to.at).setIndex(container, key, v)
		return flowNext
	}
}

func (c *compiler) assignment(st *ast.AssignStmt) {
	const maxWaiting = 4
	if len(st.Lhs) == 1 && len(st.Rhs) == 1 {
		c.assign(c.target(st.Lhs[0]), c.expression(st.Rhs[0]), c.formula(st.Rhs[0]))
		return
	}
	targets := make([]target, len(st.Lhs))
	for i, e := range st.Lhs {
		targets[i] = c.target(e)
	}
	if len(st.Rhs) != len(targets) || len(targets) > maxWaiting || slices.ContainsFunc(targets, func(to target) bool { return to.container != nil }) {
		c.emitStatement(assignAll(targets, c.list(st.Rhs)))
		return
	}
	// Each variable's new value waits in a slot until the last is known.
	defer c.closeScope(len(c.fn.active))
	last, waiting := len(targets)-1, len(c.fn.active)
	for _, e := range st.Rhs[:last] {
		c.initialize(c.declareHidden(st), c.expression(e), c.formula(e))
	}
	c.assign(targets[last], c.expression(st.Rhs[last]), c.formula(st.Rhs[last]))
	for i := last - 1; i >= 0; i-- {
		c.assign(targets[i], local(waiting+i), nil)
	}
}

//go:noinline
func assignAll(targets []target, sources *list) statement {
	return func(f *frame) flow {
		s := f.state
		base := s.top
		for _, to := range targets {
			if to.container != nil {
				s.Results(to.container.get(f), to.key.get(f))
			}
		}
		operands := s.top
		values := sources.pushExactly(f, len(targets))
		for i := len(targets) - 1; i >= 0; i-- {
			if to := &targets[i]; to.container == nil {
				to.variable.assign(f, values[i])
			} else {
				operands -= 2
				f.at(to.at).setIndex(s.stack[operands], s.stack[operands+1], values[i])
			}
		}
		s.top = base
		return flowNext
	}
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
	case *ast.RelationalOpExpr:
		st := step{kind: stepJumpIf, when: when, signs: trueSigns[e.Operator], test: c.comparison(e), formula: c.difference(e)}
		if !when {
			st.signs = ^st.signs
		}
		return []int{c.emit(st)}
	}
	return []int{c.emit(step{kind: stepJumpIf, when: when, test: c.truth(e)})}
}

func (c *compiler) returning(st *ast.ReturnStmt) {
	if len(st.Exprs) == 1 {
		if !hasManyValues(st.Exprs[0]) {
			c.emit(step{kind: stepReturn, value: c.expression(st.Exprs[0])})
			return
		}
		if e, ok := st.Exprs[0].(*ast.FuncCallExpr); ok {
			c.emitStatement(c.call(e).tail)
			return
		}
	}
	values := c.list(st.Exprs)
	c.emit(step{kind: stepReturn, value: computed(func(f *frame) Value {
		base := f.state.top
		values.push(f)
		return results(f.state.top - base)
	})})
}

package lua

import "github.com/yuin/gopher-lua/ast"

type statement func(f *frame) flow

// flow says what happens after a statement.
type flow uint8

const (
	flowNext flow = iota
	flowBreak
	flowReturn   // frame.result is the result, in a Builtin's form
	flowTailCall // frame.result is the function to call in this one's place
)

func sequence(steps []statement) statement {
	if len(steps) == 1 {
		return steps[0]
	}
	return func(f *frame) flow {
		for _, step := range steps {
			if next := step(f); next != flowNext {
				return next
			}
		}
		return flowNext
	}
}

func (c *compiler) block(sources []ast.Stmt) statement {
	defer c.closeScope(len(c.fn.active))
	return c.statements(sources)
}

func (c *compiler) statements(sources []ast.Stmt) statement {
	steps := make([]statement, len(sources))
	for i, source := range sources {
		steps[i] = c.statement(source)
	}
	return sequence(steps)
}

func (c *compiler) statement(source ast.Stmt) statement {
	c.nest(source)
	defer c.unnest()
	switch st := source.(type) {
	case *ast.LocalAssignStmt:
		return c.local(st)
	case *ast.AssignStmt:
		return c.assignment(st)
	case *ast.FuncDefStmt:
		return c.definition(st)
	case *ast.FuncCallStmt:
		call := c.call(st.Expr.(*ast.FuncCallExpr))
		return func(f *frame) flow {
			call.first(f)
			return flowNext
		}
	case *ast.DoBlockStmt:
		return c.block(st.Stmts)
	case *ast.IfStmt:
		return c.branch(st)
	case *ast.WhileStmt:
		return c.while(st)
	case *ast.RepeatStmt:
		return c.repeat(st)
	case *ast.NumberForStmt:
		return c.numericFor(st)
	case *ast.GenericForStmt:
		return c.genericFor(st)
	case *ast.ReturnStmt:
		return c.returning(st)
	case *ast.BreakStmt:
		if c.fn.loops == 0 {
			fail(st, "no loop to break")
		}
		return func(*frame) flow { return flowBreak }
	}
	fail(source, "goto and labels are not part of Lua 5.1")
	return nil
}

func (c *compiler) local(st *ast.LocalAssignStmt) statement {
	// The parser gives "local function f" the shape of "local f = function",
	// and tells them apart only by recording where the former ends.
	if st.LastLine() != 0 {
		return c.localFunction(st)
	}
	if len(st.Names) == 1 && len(st.Exprs) == 1 {
		value := c.expression(st.Exprs[0])
		p := c.declarePlaces(st, st.Names...)[0]
		return func(f *frame) flow {
			p.initialize(f, value(f))
			return flowNext
		}
	}
	values := c.list(st.Exprs)
	places := c.declarePlaces(st, st.Names...)
	return func(f *frame) flow {
		for i, v := range values.pushExactly(f, len(places)) {
			places[i].initialize(f, v)
		}
		f.state.top -= len(places)
		return flowNext
	}
}

// localFunction stores the function before it captures, so it can capture itself.
func (c *compiler) localFunction(st *ast.LocalAssignStmt) statement {
	at, self := c.site(st), c.declarePlaces(st, st.Names...)[0]
	p, captures := c.function(st.Exprs[0].(*ast.FunctionExpr), false)
	return func(f *frame) flow {
		fn := f.at(at).newFunction(p)
		self.initialize(f, object(KindFunction, fn))
		fn.capture(f, captures)
		return flowNext
	}
}

// target is the left side of an assignment: a variable, or container[key].
type target struct {
	variable       place
	container, key expression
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
	globals := c.globals.Value()
	return target{
		container: func(*frame) Value { return globals },
		key:       func(*frame) Value { return String(name) },
		at:        c.site(e),
	}
}

func assign(to target, value expression) statement {
	if to.container == nil {
		p := to.variable
		return func(f *frame) flow {
			p.assign(f, value(f))
			return flowNext
		}
	}
	return func(f *frame) flow {
		container, key, v := to.container(f), to.key(f), value(f)
		f.at(to.at).setIndex(container, key, v)
		return flowNext
	}
}

func (c *compiler) assignment(st *ast.AssignStmt) statement {
	if len(st.Lhs) == 1 && len(st.Rhs) == 1 {
		return assign(c.target(st.Lhs[0]), c.expression(st.Rhs[0]))
	}
	targets := make([]target, len(st.Lhs))
	for i, e := range st.Lhs {
		targets[i] = c.target(e)
	}
	sources := c.list(st.Rhs)
	return func(f *frame) flow {
		s := f.state
		base := s.top
		for _, to := range targets {
			if to.container != nil {
				s.Results(to.container(f), to.key(f))
			}
		}
		operands := s.top
		values := sources.pushExactly(f, len(targets))
		for i := len(targets) - 1; i >= 0; i-- {
			if to := targets[i]; to.container == nil {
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

func (c *compiler) definition(st *ast.FuncDefStmt) statement {
	name, method := st.Name.Func, st.Name.Func == nil
	if method {
		name = &ast.AttrGetExpr{Object: st.Name.Receiver, Key: &ast.StringExpr{Value: st.Name.Method}}
		name.SetLine(st.Line())
	}
	return assign(c.target(name), c.closure(st.Func, method))
}

func (c *compiler) branch(st *ast.IfStmt) statement {
	test, then := c.condition(st.Condition), c.block(st.Then)
	if len(st.Else) == 0 {
		return func(f *frame) flow {
			if test(f) {
				return then(f)
			}
			return flowNext
		}
	}
	otherwise := c.block(st.Else)
	return func(f *frame) flow {
		if test(f) {
			return then(f)
		}
		return otherwise(f)
	}
}

func (c *compiler) returning(st *ast.ReturnStmt) statement {
	if len(st.Exprs) == 1 && !hasManyValues(st.Exprs[0]) {
		value := c.expression(st.Exprs[0])
		return func(f *frame) flow {
			f.result = value(f)
			return flowReturn
		}
	}
	if len(st.Exprs) == 1 {
		if e, ok := st.Exprs[0].(*ast.FuncCallExpr); ok {
			return c.call(e).tail
		}
	}
	values := c.list(st.Exprs)
	return func(f *frame) flow {
		base := f.state.top
		values.push(f)
		f.result = results(f.state.top - base)
		return flowReturn
	}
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

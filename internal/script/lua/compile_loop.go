package lua

import "github.com/yuin/gopher-lua/ast"

// loop is the body of any loop, with the variables that each turn starts.
type loop struct {
	at        *site
	variables []place
	body      statement
}

// loop compiles a body and leaves its scope open, for the sake of "until".
func (c *compiler) loop(at ast.Stmt, names []string, body []ast.Stmt) *loop {
	c.fn.loops++
	defer func() { c.fn.loops-- }()
	return &loop{c.site(at), c.declarePlaces(at, names...), c.statements(body)}
}

func (l *loop) turn(f *frame) flow {
	f.at(l.at).Poll()
	return l.body(f)
}

// leave is what follows a loop whose body did not run to its end.
func (next flow) leave() flow {
	if next == flowBreak {
		return flowNext
	}
	return next
}

func (c *compiler) while(st *ast.WhileStmt) statement {
	defer c.closeScope(len(c.fn.active))
	test, l := c.condition(st.Condition), c.loop(st, nil, st.Stmts)
	return func(f *frame) flow {
		for test(f) {
			if next := l.turn(f); next != flowNext {
				return next.leave()
			}
		}
		return flowNext
	}
}

func (c *compiler) repeat(st *ast.RepeatStmt) statement {
	defer c.closeScope(len(c.fn.active))
	l, done := c.loop(st, nil, st.Stmts), c.condition(st.Condition)
	return func(f *frame) flow {
		for {
			if next := l.turn(f); next != flowNext || done(f) {
				return next.leave()
			}
		}
	}
}

func (c *compiler) forOperand(e ast.Expr, role string) func(*frame) float64 {
	if e == nil {
		return func(*frame) float64 { return 1 }
	}
	at, value := c.site(e), c.expression(e)
	return func(f *frame) float64 {
		n, ok := value(f).ToNumber()
		if f.at(at).Poll(); !ok {
			f.state.Failf("'for' %s must be a number", role)
		}
		return n
	}
}

func (c *compiler) numericFor(st *ast.NumberForStmt) statement {
	defer c.closeScope(len(c.fn.active))
	from, to, by := c.forOperand(st.Init, "initial value"), c.forOperand(st.Limit, "limit"), c.forOperand(st.Step, "step")
	l := c.loop(st, []string{st.Name}, st.Stmts)
	counter := l.variables[0]
	return func(f *frame) flow {
		i, limit, step := from(f), to(f), by(f)
		for ; step > 0 && i <= limit || step <= 0 && i >= limit; i += step {
			counter.initialize(f, Number(i))
			if next := l.turn(f); next != flowNext {
				return next.leave()
			}
		}
		return flowNext
	}
}

func (c *compiler) genericFor(st *ast.GenericForStmt) statement {
	defer c.closeScope(len(c.fn.active))
	sources, l := c.list(st.Exprs), c.loop(st, st.Names, st.Stmts)
	return func(f *frame) flow {
		s := f.state
		values := sources.pushExactly(f, 3)
		step, subject, control := values[0], values[1], values[2]
		s.top -= 3
		switch t := subject.Table(); {
		case t != nil && step == s.next && control.IsNil():
			return l.overPairs(f, t)
		case t != nil && step == s.ipairsStep && control == Int(0):
			return l.overList(f, t)
		}
		return l.overCalls(f, step, subject, control)
	}
}

func (l *loop) turnWith(f *frame, values ...Value) flow {
	for i, p := range l.variables {
		p.initialize(f, Args(values).At(i+1))
	}
	return l.turn(f)
}

func (l *loop) overPairs(f *frame, t *Table) flow {
	for key, value := range t.All() {
		if next := l.turnWith(f, key, value); next != flowNext {
			return next.leave()
		}
	}
	return flowNext
}

func (l *loop) overList(f *frame, t *Table) flow {
	for i := 0; i < t.border && !t.items[i].IsNil(); i++ {
		if next := l.turnWith(f, Int(i+1), t.items[i]); next != flowNext {
			return next.leave()
		}
	}
	return flowNext
}

func (l *loop) overCalls(f *frame, step, subject, control Value) flow {
	s := f.state
	for base := s.top; ; {
		f.at(l.at).Results(subject, control)
		s.spread(s.invoke(step, base), base)
		values := s.stack[base:s.top]
		s.top = base
		if control = Args(values).At(1); control.IsNil() {
			return flowNext
		}
		if next := l.turnWith(f, values...); next != flowNext {
			return next.leave()
		}
	}
}

package lua

import "github.com/yuin/gopher-lua/ast"

// loopBody compiles a body and returns its breaks. It leaves the scope open, for the sake of "until".
func (c *compiler) loopBody(body []ast.Stmt) (breaks []int) {
	outer := c.fn.breaks
	c.fn.breaks = &breaks
	c.statements(body)
	c.fn.breaks = outer
	return breaks
}

func (c *compiler) while(st *ast.WhileStmt) {
	defer c.closeScope(len(c.fn.active))
	start := c.next()
	exits := append(c.jumpIf(st.Condition, false), c.loopBody(st.Stmts)...)
	c.emit(step{kind: stepJumpBack, to: start, at: c.site(st)})
	c.land(exits...)
}

func (c *compiler) repeat(st *ast.RepeatStmt) {
	defer c.closeScope(len(c.fn.active))
	start := c.next()
	exits := append(c.loopBody(st.Stmts), c.jumpIf(st.Condition, true)...)
	c.emit(step{kind: stepJumpBack, to: start, at: c.site(st)})
	c.land(exits...)
}

func (c *compiler) forOperand(e ast.Expr, role string) *expression {
	if e == nil {
		return constant(Int(1))
	}
	at, value := c.site(e), c.expression(e)
	if value.constant.isNumber() {
		return value
	}
	return computed(func(f *frame) Value {
		n, ok := value.get(f).ToNumber()
		if f.at(at).Poll(); !ok {
			f.state.Failf("'for' %s must be a number", role)
		}
		return Number(n)
	})
}

func (c *compiler) numericFor(st *ast.NumberForStmt) {
	defer c.closeScope(len(c.fn.active))
	slot := len(c.fn.active)
	c.initialize(c.declareHidden(st), c.forOperand(st.Init, "initial value"), nil)
	c.initialize(c.declareHidden(st), c.forOperand(st.Limit, "limit"), nil)
	c.initialize(c.declareHidden(st), c.forOperand(st.Step, "step"), nil)
	skip := c.emit(step{kind: stepJumpIf, when: false, test: startFor(slot)})
	start := c.next()
	if variable := c.declarePlaces(st, st.Name)[0]; variable.inCell {
		c.initialize(variable, local(variable.index), nil)
	}
	breaks := c.loopBody(st.Stmts)
	c.emit(step{kind: stepForNext, slot: slot, to: start, at: c.site(st)})
	c.land(append(breaks, skip)...)
}

// startFor sets the variable of a numeric for, and reports whether it has a first turn.
//
//go:noinline
func startFor(slot int) condition {
	return func(f *frame) bool {
		f.locals[slot+3] = f.locals[slot]
		n, limit, by := f.locals[slot].Float(), f.locals[slot+1].Float(), f.locals[slot+2].Float()
		return by > 0 && n <= limit || by <= 0 && n >= limit
	}
}

// loop is the body of a generic for, with the variables that each turn starts.
type loop struct {
	at        *site
	variables []place
	body      *step
}

func (c *compiler) loop(st *ast.GenericForStmt) *loop {
	return &loop{c.site(st), c.declarePlaces(st, st.Names...), c.collect(func() {
		for _, jump := range c.loopBody(st.Stmts) {
			c.steps[jump] = step{statement: func(*frame) flow { return flowBreak }}
		}
	})}
}

// leave is what follows a loop whose body did not run to its end.
func (next flow) leave() flow {
	if next == flowBreak {
		return flowNext
	}
	return next
}

func (c *compiler) genericFor(st *ast.GenericForStmt) statement {
	defer c.closeScope(len(c.fn.active))
	sources, l := c.list(st.Exprs), c.loop(st)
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
	f.at(l.at).Poll()
	return l.body.run(f)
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

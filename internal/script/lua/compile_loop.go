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
	start := c.next()
	exits := append(c.jumpIf(st.Condition, false), c.loopBody(st.Stmts)...)
	c.emit(step{kind: stepJumpBack, to: start, at: c.site(st)})
	c.land(exits...)
}

func (c *compiler) repeat(st *ast.RepeatStmt) {
	start := c.next()
	exits := append(c.loopBody(st.Stmts), c.jumpIf(st.Condition, true)...)
	c.emit(step{kind: stepJumpBack, to: start, at: c.site(st)})
	c.land(exits...)
}

// forOperand puts one of a numeric for's three numbers in the next free slot.
func (c *compiler) forOperand(e ast.Expr, role string) {
	if e == nil {
		c.hold(constant(Int(1)), nil)
		return
	}
	at, slot := c.site(e), c.evaluate(e)
	if v, _ := c.constant(e); v.isNumber() {
		return
	}
	c.emitStatement(func(f *frame) {
		n, ok := f.locals[slot].ToNumber()
		if f.at(at).Poll(); !ok {
			f.state.Failf("'for' %s must be a number", role)
		}
		f.locals[slot] = Number(n)
	})
}

func (c *compiler) numericFor(st *ast.NumberForStmt) {
	slot := len(c.fn.active)
	c.forOperand(st.Init, "initial value")
	c.forOperand(st.Limit, "limit")
	c.forOperand(st.Step, "step")
	skip := c.emit(step{kind: stepJumpIf, when: false, test: startFor(slot)})
	start := c.next()
	c.bind(st, st.Name)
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

// loop is a generic for. Its slots hold the iterator, its subject, the control
// value and then the variables, of which there is room for at least two.
type loop struct {
	at              *site
	slot, variables int
}

// A loop over pairs or ipairs calls nothing. One of these takes the iterator's
// place, and the control value is a position in the table.
var overPairs, overList = results(1), results(2)

func (c *compiler) genericFor(st *ast.GenericForStmt) {
	l := &loop{c.site(st), len(c.fn.active), len(st.Names)}
	c.evaluateList(st.Exprs, 3)
	c.emitStatement(l.start)
	enter := c.emit(step{kind: stepJump})
	body := c.next()
	c.bind(st, st.Names...)
	c.takeSlots(max(0, 2-l.variables))
	breaks := c.loopBody(st.Stmts)
	c.land(enter)
	c.emit(step{kind: stepJumpIf, when: true, test: l.walk, to: body})
	walked := c.emit(step{kind: stepJumpIf, when: true, test: l.isWalk})
	c.emit(step{kind: stepCall, call: &call{
		at: l.at, target: *local(l.slot), args: list{single: []expression{*local(l.slot + 1), *local(l.slot + 2)}},
		slot: l.slot + 3, wanted: l.variables,
	}})
	c.emit(step{kind: stepJumpIf, when: true, test: l.goesOn, to: body})
	c.land(append(breaks, walked)...)
}

func (l *loop) start(f *frame) {
	switch slots := f.locals[l.slot:]; {
	case !slots[1].is(KindTable):
	case slots[0] == f.state.next && slots[2].IsNil():
		slots[0], slots[2] = overPairs, results(0)
	case slots[0] == f.state.ipairsStep && slots[2] == Int(0):
		slots[0], slots[2] = overList, results(0)
	}
}

func (l *loop) isWalk(f *frame) bool { return f.locals[l.slot].is(kindResults) }

// walk sets the variables to the table's next pair, if it is that kind of loop and there is one.
func (l *loop) walk(f *frame) bool {
	if !l.isWalk(f) {
		return false
	}
	slots := f.locals[l.slot:][:5]
	t, position := (*Table)(slots[1].ptr), slots[2].length()
	if slots[0] == overPairs {
		if slots[3], slots[4], position = t.from(position); position == 0 {
			return false
		}
	} else {
		if position >= t.border || t.items[position].IsNil() {
			return false
		}
		slots[3], slots[4] = Int(position+1), t.items[position]
		position++
	}
	slots[2].bits = results(position).bits
	if l.variables > 2 {
		clear(f.locals[l.slot+5 : l.slot+3+l.variables])
	}
	f.poll(l.at)
	return true
}

// goesOn takes the control value from what the iterator returned.
func (l *loop) goesOn(f *frame) bool {
	control := f.locals[l.slot+3]
	f.locals[l.slot+2] = control
	return !control.IsNil()
}
